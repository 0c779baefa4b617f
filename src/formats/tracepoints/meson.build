sources += files(
    'chunks.c',
    'format.c',
    'layout.c',
    'markers.c',
    'message.c',
    'names.c',
    'pack.c',
    'syntax.c',
    'tracing_data.c',
)
loaded_libraries += dependency('libtraceevent')
