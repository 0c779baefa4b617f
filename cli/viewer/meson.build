cli_sources += files('viewer.c')
