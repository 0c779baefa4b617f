sources += files(
    'binaries.c',
    'call_tree.c',
    'calls.c',
    'heaps.c',
    'history.c',
    'mappings.c',
    'memory.c',
    'open_spans.c',
    'space.c',
    'spans.c',
    'stacks.c',
)
