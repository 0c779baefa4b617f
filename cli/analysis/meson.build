cli_sources += files('analyses.c')
