sources += files('coverage.c', 'hits.c')
