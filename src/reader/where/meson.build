sources += files('advice.c', 'bind.c', 'compare.c', 'parse.c')
