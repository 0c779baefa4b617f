sources += files(
    'cell.c',
    'distribution.c',
    'histogram.c',
    'results.c',
    'table.c',
    'writer.c',
)
