sources += files(
    'cell.c',
    'csv.c',
    'distribution.c',
    'histogram.c',
    'relay.c',
    'results.c',
    'table.c',
    'worst.c',
    'writer.c',
)
