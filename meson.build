project(
    'unspool',
    'c',
    version: '0.1.0',
    license: 'MIT',
    meson_version: '>= 1.0.0',
    default_options: ['c_std=c11', 'buildtype=release', 'optimization=2', 'warning_level=2'],
)

fs = import('fs')
cc = meson.get_compiler('c')
add_project_arguments(
    '-D_GNU_SOURCE',
    '-D_FILE_OFFSET_BITS=64',
    '-DUSP_VERSION="@0@"'.format(meson.project_version()),
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wmissing-prototypes',
    '-Wvla',
    language: 'c',
)

public_includes = include_directories('include')
internal_includes = include_directories('include', 'src')

# Each folder adds to these.
sources = []
dependencies = [dependency('threads'), cc.find_library('m')]
foreach folder : [
    'base', 'model', 'symbols', 'ctf/metadata', 'ctf/stream', 'ctf/write', 'ctf/mctf', 'ctf/live',
    'coresight', 'reader', 'reader/where', 'analysis', 'analysis/kernel', 'analysis/user',
    'analysis/coresight', 'output', 'output/summary', 'output/table', 'output/ctf', 'output/arrow',
    'output/viewer', 'output/report', 'output/coresight', 'sql',
]
    if fs.exists('src' / folder / 'meson.build')
        subdir('src' / folder)
    endif
endforeach

static_unspool = static_library(
    'unspool',
    sources,
    include_directories: internal_includes,
    dependencies: dependencies,
    gnu_symbol_visibility: 'hidden',
    pic: true,
)
# For tests and fuzzers, which may reach inside.
internal_unspool = declare_dependency(
    link_whole: static_unspool,
    include_directories: internal_includes,
    dependencies: dependencies,
)

if fs.exists('cli/meson.build')
    subdir('cli')
endif

cmocka = dependency('cmocka')
foreach folder : [
    'core', 'metadata', 'property', 'cli', 'symbols', 'coresight', 'coresight_answers', 'kernel',
    'user', 'mctf', 'write', 'live', 'arrow', 'sql', 'viewer', 'report', 'damage',
]
    if fs.exists('tests' / folder / 'meson.build')
        subdir('tests' / folder)
    endif
endforeach
