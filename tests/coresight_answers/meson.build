command_tests += files('test_coverage.py', 'test_text.py')
