sources += files(
    'file.c',
    'staging.c',
)
