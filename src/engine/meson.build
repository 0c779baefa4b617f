sources += files(
    'gaps.c',
    'pass.c',
    'registry.c',
    'run.c',
)
