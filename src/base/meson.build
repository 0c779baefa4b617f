sources += files('arena.c', 'buffer.c', 'error.c', 'file.c', 'list.c', 'map.c', 'pool.c', 'text.c')
