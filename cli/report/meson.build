cli_sources += files('page.c', 'report.c', 'view.c')
