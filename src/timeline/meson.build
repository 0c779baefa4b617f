sources += files(
    'copying.c',
    'cutout.c',
    'drawn.c',
    'halves.c',
    'packing.c',
    'pairs.c',
    'recorder.c',
    'summaries.c',
    'timeline.c',
)
