cli_sources += files('assemble.c', 'convert.c', 'index.c')
