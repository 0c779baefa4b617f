sources += files(
    'cell.c',
    'distribution.c',
    'results.c',
    'table.c',
    'writer.c',
)
