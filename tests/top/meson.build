command_tests += files('test_figures.py', 'test_terminal.py')
