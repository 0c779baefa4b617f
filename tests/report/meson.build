command_tests += files('test_report.py')
test_environment.set('UNSPOOL_HAS_PAGE', has_page ? '1' : '')

if has_page
    test(
        'report/test_page',
        node,
        args: [files('test_page.mjs'), web_packages, python.full_path()],
        env: test_environment,
        depends: unspool_command,
        protocol: 'tap',
        suite: 'command',
        timeout: 300,
    )
endif
