sources += files(
    'analyses.c',
    'catalog.c',
    'deviation.c',
    'events.c',
    'functions.c',
    'member.c',
    'mistakes.c',
    'module.c',
    'percentile.c',
    'plan.c',
    'query.c',
    'scan.c',
    'session.c',
    'spaces.c',
    'spill.c',
    'table.c',
    'value.c',
)
dependencies += dependency('sqlite3', version: '>= 3.38')
dependencies += dependency('libpcre2-8', version: '>= 10.36')
