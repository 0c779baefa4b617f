command_tests += files('test_answers.py', 'test_dat.py', 'test_text.py', 'test_uses.py')
