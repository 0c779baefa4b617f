project(
    'unspool',
    'c',
    version: '0.2.0',
    license: 'MIT',
    meson_version: '>= 1.0.0',
    default_options: [
        'c_std=c11', 'buildtype=release', 'optimization=2', 'warning_level=2', 'libdir=lib',
        'pkgconfig.relocatable=true',
    ],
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
    '-Wno-missing-field-initializers', # a declaration leaves out what does not apply
    language: 'c',
)

# The cache tells builds apart by it.
add_project_link_arguments('-Wl,--build-id', language: 'c')

public_includes = include_directories('include')
internal_includes = include_directories('include', 'src')

# Each folder adds to these.
sources = []
dependencies = [dependency('threads'), cc.find_library('m')]
loaded_libraries = [] # on first use, so only their headers are needed
foreach folder : [
    'base',
    'io',
    'model',
    'symbols',
    'formats/ctf/metadata',
    'formats/ctf/stream',
    'formats/ctf/write',
    'formats/ctf/mctf',
    'formats/ctf/live',
    'formats/coresight',
    'formats/tracepoints',
    'formats/ftrace',
    'formats/perf',
    'reader',
    'reader/align',
    'reader/where',
    'table',
    'state',
    'engine',
    'analyses',
    'timeline',
    'top',
    'compare',
    'export',
    'export/text',
    'export/summary',
    'export/ctf',
    'export/arrow',
    'export/viewer',
    'export/report',
    'export/coresight',
    'sql',
    'serve',
]
    subdir('src' / folder)
endforeach
linked_libraries = dependencies
foreach loaded : loaded_libraries
    dependencies += loaded.partial_dependency(compile_args: true, includes: true)
endforeach

static_unspool = static_library(
    'unspool',
    sources,
    include_directories: internal_includes,
    dependencies: dependencies,
    gnu_symbol_visibility: 'hidden',
    pic: true,
    install: not get_option('wheel'),
)
# For tests and fuzzers, which may reach inside.
internal_unspool = declare_dependency(
    link_whole: static_unspool,
    include_directories: internal_includes,
    dependencies: dependencies,
)

if get_option('wheel') or get_option('python') != ''
    subdir('python')
endif
if get_option('wheel')
    subdir_done()
endif

shared_unspool = shared_library(
    'unspool',
    link_whole: static_unspool,
    dependencies: dependencies,
    version: meson.project_version(),
    install: true,
)

if get_option('command')
    subdir('cli')
    # Linked statically, so that it starts quickly and runs wherever it is installed. Of the C++
    # library, which is slow to load, it needs only the demangler.
    static_demangler = cc.find_library('supc++', static: true, required: false)
    unspool_command = executable(
        'unspool',
        cli_sources,
        include_directories: [public_includes, cli_includes],
        link_whole: static_unspool,
        dependencies: [static_demangler] + dependencies + cli_dependencies,
        install: true,
    )
endif

subdir('packaging')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found() and get_option('command')
    subdir('tests')
endif
if get_option('fuzz')
    subdir('fuzz')
endif
