sources += files('../../base/staging.c', 'convert.c', 'copier.c', 'file.c', 'names.c', 'target.c')
