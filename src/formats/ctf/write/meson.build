sources += files(
    'framing.c', 'index.c', 'json.c', 'metadata.c', 'output.c', 'specs.c', 'tsdl.c', 'writer.c',
)
