cli_sources += files('analyses.c', 'compare.c', 'parameters.c')
