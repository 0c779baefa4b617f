sources += files('debug_file.c', 'declarations.c', 'elf.c', 'functions.c', 'lines.c', 'variables.c', 'written_at.c')
dependencies += [
    dependency('libelf'),
    dependency('libdw'),
    dependency('zlib'),
    cc.find_library('stdc++'),
]
