cli_sources += files('options.c')
