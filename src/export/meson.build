sources += files(
    'file.c',
)
