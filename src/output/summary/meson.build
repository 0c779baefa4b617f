sources += files('json.c', 'survey.c', 'text.c')
