cli_sources += files('analyses.c', 'parameters.c')
