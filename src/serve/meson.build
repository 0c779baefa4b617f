sources += files(
    'cached.c',
    'copy.c',
    'details.c',
    'drawings.c',
    'events.c',
    'http.c',
    'interval.c',
    'queries.c',
    'request.c',
    'row_choice.c',
    'serve.c',
    'server.c',
    'status.c',
    'tables.c',
)
loaded_libraries += dependency('libmicrohttpd', version: '>= 0.9.71')
