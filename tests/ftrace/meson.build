command_tests += files('test_dat.py', 'test_text.py', 'test_uses.py')
