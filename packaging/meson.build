# What is installed besides the command and the libraries.
install_subdir('../include/unspool', install_dir: get_option('includedir'))

# A program finds the library without LD_LIBRARY_PATH also where the loader does not look.
run_path = get_option('prefix') in ['/usr', '/usr/local'] ? [] : ['-Wl,-rpath,${libdir}']
# As flags, since Requires.private would make every user install our dependencies' headers.
pkg_config = find_program('pkg-config', 'pkgconf', native: true)
static_flags = []
foreach needed : dependencies
    if needed.type_name() == 'pkgconfig'
        flags = run_command(pkg_config, '--libs', needed.name(), check: false)
        static_flags += flags.stdout().split()
    else
        static_flags += needed
    endif
endforeach
import('pkgconfig').generate(
    shared_unspool,
    libraries: run_path,
    libraries_private: static_flags,
    description: 'CTF and Arm CoreSight traces as one stream of events',
)

manual = get_option('datadir') / 'doc' / 'unspool'
install_data('../README.md', '../LICENSE', install_dir: manual)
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
