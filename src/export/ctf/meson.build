sources += files(
    'convert.c',
    'copier.c',
    'foreign.c',
    'names.c',
    'target.c',
)
