sources += files(
    'cell.c',
    'csv.c',
    'distribution.c',
    'histogram.c',
    'relay.c',
    'results.c',
    'sink.c',
    'table.c',
    'worst.c',
    'writer.c',
)
