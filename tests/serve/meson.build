command_tests += files('test_answers.py', 'test_guards.py')
