sources += files(
    'convert.c',
    'copier.c',
    'names.c',
    'target.c',
)
