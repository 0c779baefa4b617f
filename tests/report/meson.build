command_tests += files('test_report.py')
test_environment.set('UNSPOOL_HAS_PAGE', has_page ? '1' : '')

# The page is the same in every build, so one with sanitizers only sees that it works.
sanitized = get_option('b_sanitize') not in ['none', '']
browsers = sanitized ? {'chromium': ['smoke']} : {'chromium': [], 'firefox': []}
foreach browser, only : has_page ? browsers : {}
    test(
        'report/page_in_' + browser,
        node,
        args: [files('test_page.mjs'), web_packages, python.full_path(), browser, only],
        env: test_environment,
        depends: unspool_command,
        protocol: 'tap',
        suite: 'command',
        timeout: 600,
    )
endforeach
