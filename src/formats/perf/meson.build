sources += files(
    'classes.c',
    'feed.c',
    'file.c',
    'history.c',
    'notes.c',
    'open.c',
    'pipe.c',
    'records.c',
    'runs.c',
    'survey.c',
    'tracks.c',
    'walk.c',
)
