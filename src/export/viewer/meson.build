sources += files(
    'arguments.c',
    'chrome.c',
    'export.c',
    'nesting.c',
    'pairs.c',
    'perfetto.c',
    'rows.c',
    'switches.c',
)
