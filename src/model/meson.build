sources += files('clock.c', 'type.c')
