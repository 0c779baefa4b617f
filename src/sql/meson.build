sources += files('module.c', 'plan.c', 'query.c', 'scan.c', 'session.c', 'spill.c', 'table.c')
dependencies += dependency('sqlite3', version: '>= 3.38')
