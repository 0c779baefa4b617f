sources += files(
    'batcher.c',
    'cursor.c',
    'intersection.c',
    'merge.c',
    'open.c',
    'options.c',
    'prefetch.c',
    'rank.c',
    'segment.c',
    'selector.c',
    'tally.c',
    'transform.c',
)
