sources += files('convert.c', 'copier.c', 'file.c', 'names.c', 'target.c')
