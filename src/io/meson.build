sources += files(
    'archive.c',
    'channel.c',
    'file.c',
    'members.c',
    'search.c',
    'socket.c',
    'sorter.c',
    'staging.c',
    'unpacked.c',
)
# libarchive is loaded on first use.
dependencies += [dependency('libarchive').partial_dependency(compile_args: true), dependency('zlib')]
