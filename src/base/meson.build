sources += files(
    'arena.c',
    'arguments.c',
    'buffer.c',
    'build_id.c',
    'digits.c',
    'error.c',
    'library.c',
    'json.c',
    'list.c',
    'map.c',
    'nearest.c',
    'pool.c',
    'simplex.c',
    'text.c',
    'zeros.c',
)
dependencies += dependency('dl')
