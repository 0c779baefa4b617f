command_tests += files('test_answers.py', 'test_guards.py', 'test_live.py', 'test_summaries.py')
