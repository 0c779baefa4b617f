sources += files('cell.c', 'results.c', 'writer.c')
