command_tests += files('test_guards.py')
