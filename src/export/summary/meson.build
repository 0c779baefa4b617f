sources += files(
    'json.c',
    'metadata.c',
    'survey.c',
    'text.c',
)
