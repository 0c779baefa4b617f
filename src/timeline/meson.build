sources += files('copying.c', 'drawn.c', 'halves.c', 'recorder.c', 'timeline.c')
