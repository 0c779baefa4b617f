sources += files('drawn.c', 'halves.c', 'recorder.c', 'timeline.c')
