sources += files(
    'archive.c',
    'cache.c',
    'channel.c',
    'file.c',
    'members.c',
    'search.c',
    'socket.c',
    'sorter.c',
    'spool.c',
    'staging.c',
    'unpacked.c',
)
dependencies += dependency('zlib')
loaded_libraries += dependency('libarchive')
