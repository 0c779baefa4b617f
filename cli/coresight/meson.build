cli_sources += files('itm_text.c', 'options.c', 'ptm2human.c')
