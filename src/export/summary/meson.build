sources += files(
    'json.c',
    'metadata.c',
    'census.c',
    'text.c',
)
