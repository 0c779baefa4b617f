sources += files(
    'arguments.c',
    'chrome.c',
    'export.c',
    'intervals.c',
    'nesting.c',
    'pairs.c',
    'perfetto.c',
    'rows.c',
    'switches.c',
)
