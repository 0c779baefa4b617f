cli_sources += files('debug_info.c')
