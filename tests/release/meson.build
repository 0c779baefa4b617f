foreach release : ['0.1.0']
    test_programs += executable(
        'client-' + release,
        release / 'client.c',
        include_directories: release / 'include',
        link_with: shared_unspool,
    )
    if get_option('python') != ''
        command_tests += files(release / 'test_client.py')
    endif
endforeach
command_tests += files('test_guards.py', 'test_release.py')
