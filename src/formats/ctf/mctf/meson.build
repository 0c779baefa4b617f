sources += files(
    'assemble.c', 'encodings.c', 'evaluate.c', 'expression.c', 'functions.c', 'generate.c',
    'items.c', 'mctf.c', 'open.c', 'scanner.c',
)
dependencies += [dependency('zlib'), cc.find_library('bz2', has_headers: ['bzlib.h'])]
