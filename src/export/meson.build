sources += files(
    'file.c',
    'observer.c',
)
