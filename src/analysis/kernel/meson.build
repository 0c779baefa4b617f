sources += files('cpu.c')
