sources += files(
    'cursor.c',
    'intersection.c',
    'merge.c',
    'open.c',
    'rank.c',
    'selector.c',
    'slices.c',
    'supply.c',
    'tally.c',
    'traffic.c',
)
