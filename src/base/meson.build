sources += files('arena.c', 'buffer.c', 'digits.c', 'error.c', 'file.c', 'list.c', 'map.c', 'nearest.c', 'pool.c', 'staging.c', 'text.c')
