sources += files(
    'format.c',
    'layout.c',
    'markers.c',
    'message.c',
    'names.c',
    'pack.c',
    'tracing_data.c',
)
dependencies += dependency('libtraceevent').partial_dependency(compile_args: true, includes: true)
