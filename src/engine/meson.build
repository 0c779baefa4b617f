sources += files(
    'alone.c',
    'analysis.c',
    'arguments.c',
    'engine.c',
    'finishing.c',
    'interval_table.c',
    'list.c',
    'losses.c',
    'reading.c',
    'rows.c',
)
analysis_list_template = files('analyses.c.in')
