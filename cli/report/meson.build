cli_sources += files('report.c')
