# What is installed besides the command and the libraries.
install_subdir('../include/unspool', install_dir: get_option('includedir'))

# A program finds the library without LD_LIBRARY_PATH also where the loader does not look.
run_path = get_option('prefix') in ['/usr', '/usr/local'] ? [] : ['-Wl,-rpath,${libdir}']
# As flags, since Requires.private would make every user install our dependencies' headers.
pkg_config = find_program('pkg-config', 'pkgconf', native: true)
modules = []
other_libraries = []
foreach needed : linked_libraries
    if needed.type_name() == 'pkgconfig'
        modules += needed.name()
    else
        other_libraries += needed
    endif
endforeach
# A library must follow all that need it, so of its repeats the last is kept; Meson keeps the first.
module_flags = []
foreach flag : run_command(pkg_config, '--static', '--libs', modules, check: false).stdout().split()
    earlier = module_flags
    module_flags = []
    foreach other : earlier
        module_flags += other == flag ? [] : other
    endforeach
    module_flags += flag
endforeach
import('pkgconfig').generate(
    shared_unspool,
    libraries: run_path,
    libraries_private: module_flags + other_libraries,
    description: 'CTF, ftrace, perf and Arm CoreSight traces as one stream of events',
)

manual = get_option('datadir') / 'doc' / 'unspool'
install_data('../README.md', '../CHANGELOG.md', '../LICENSE', install_dir: manual)
install_subdir('../docs', install_dir: manual)
install_subdir('../examples', install_dir: manual)

if not get_option('command')
    subdir_done()
endif
install_symlink('ptm2human', pointing_to: 'unspool', install_dir: get_option('bindir'))

# The command writes these itself, so a cross-build goes without them.
if meson.is_cross_build()
    subdir_done()
endif
packaged_pages = [custom_target(
    'man-pages',
    output: 'man1',
    command: [find_program('write-man-pages'), unspool_command, '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
)]
install_symlink(
    'ptm2human.1', pointing_to: 'unspool-ptm2human.1', install_dir: get_option('mandir') / 'man1',
)
foreach shell, place : {
    'bash': ['bash-completion/completions', 'unspool'],
    'zsh': ['zsh/site-functions', '_unspool'],
    'fish': ['fish/vendor_completions.d', 'unspool.fish'],
}
    packaged_pages += custom_target(
        shell + '-completion',
        output: place[1],
        command: [unspool_command, 'help', '--format', shell],
        capture: true,
        install: true,
        install_dir: get_option('datadir') / place[0],
    )
endforeach
