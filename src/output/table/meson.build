sources += files('cell.c', 'lcov.c', 'results.c', 'writer.c')
