command_tests += files('test_where.py')
