sources += files('../../base/staging.c', 'file.c')
