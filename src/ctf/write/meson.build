sources += files('frame.c', 'json.c', 'metadata.c', 'output.c', 'specs.c', 'tsdl.c', 'writer.c')
