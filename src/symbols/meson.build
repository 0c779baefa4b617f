sources += files('debug_file.c', 'elf.c', 'functions.c', 'lines.c', 'origin.c')
dependencies += [
    dependency('libelf'),
    dependency('libdw'),
    dependency('zlib'),
    cc.find_library('stdc++'),
]
