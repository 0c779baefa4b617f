sources += files(
    'commands.c',
    'facts.c',
    'heading.c',
    'lanes.c',
    'overview.c',
    'report.c',
    'tables.c',
)

web = meson.project_source_root() / 'web'
# The npm packages are installed here, so that a build changes nothing among the sources.
web_packages = meson.current_build_dir()
web_option = get_option('web').disable_auto_if(get_option('wheel'))
node = find_program('node', version: '>= 18', required: web_option)
npm = find_program('npm', required: web_option)

has_page = node.found() and npm.found()
if has_page
    installed = run_command(
        node,
        files(web / 'install.js', web / 'package-lock.json'),
        npm,
        web_packages,
        get_option('tests').allowed() ? 'with-tests' : 'build',
        check: false,
    )
    has_page = installed.returncode() == 0
    if not has_page and web_option.enabled()
        error('npm could not install the packages of the report page:\n' + installed.stderr())
    elif not has_page
        warning('building without reports, since npm failed:\n' + installed.stderr())
    endif
endif

if has_page
    sources += custom_target(
        'page',
        input: files(web / 'build.js', web / 'package-lock.json'),
        output: 'page.c',
        depfile: 'page.d',
        command: [node, '@INPUT0@', web_packages, '@OUTPUT@', '@DEPFILE@'],
    )
else
    sources += files('no_page.c')
endif
