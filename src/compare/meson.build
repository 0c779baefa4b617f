sources += files('changes.c', 'comparison.c', 'named_rows.c', 'runs.c', 'text.c')
