command_tests += files('test_relayd.py', 'test_replies.py')
