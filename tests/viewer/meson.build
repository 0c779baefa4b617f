command_tests += files('test_tracks.py', 'test_viewers.py')
