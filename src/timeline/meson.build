sources += files('copying.c', 'drawn.c', 'halves.c', 'pairs.c', 'recorder.c', 'timeline.c')
