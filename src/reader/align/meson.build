sources += files('align.c', 'fit.c', 'hosts.c', 'match.c', 'route.c')
