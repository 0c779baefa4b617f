cli_sources += files('prompt.c', 'sql.c')
cli_dependencies += dependency('libedit')
