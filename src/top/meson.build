sources += files('frame.c', 'ranking.c', 'top.c')
