sources += files(
    'chunk.c',
    'clock.c',
    'feed.c',
    'field.c',
    'interpreter.c',
    'lookup.c',
    'plan.c',
    'recurring.c',
    'trace.c',
    'type.c',
    'value.c',
    'walk.c',
)
