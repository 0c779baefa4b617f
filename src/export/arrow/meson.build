sources += files(
    'array.c',
    'events.c',
    'fill.c',
    'layout.c',
    'names.c',
    'payload.c',
    'results.c',
    'shape.c',
    'stream.c',
    'values.c',
)
