command_tests += files('test_coverage.py')
