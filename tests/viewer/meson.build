command_tests += files('test_viewers.py')
