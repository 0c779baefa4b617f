cli_sources += files('screen.c', 'top.c')
