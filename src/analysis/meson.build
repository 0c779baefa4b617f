sources += files(
    'distribution.c',
    'fields.c',
    'gaps.c',
    'lifecycle.c',
    'pass.c',
    'registry.c',
    'run.c',
    'scheduling.c',
    'table.c',
    'task_state.c',
    'tracker.c',
)
