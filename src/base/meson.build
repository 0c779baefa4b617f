sources += files(
    'arena.c',
    'buffer.c',
    'digits.c',
    'error.c',
    'list.c',
    'map.c',
    'nearest.c',
    'pool.c',
    'text.c',
)
