sources += files(
    'cell.c',
    'distribution.c',
    'lcov.c',
    'results.c',
    'table.c',
    'writer.c',
)
