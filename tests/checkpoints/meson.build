command_tests += files('test_cache.py', 'test_same_answers.py')
