test('writer', executable('test_writer', 'test_writer.c', dependencies: [internal_unspool, cmocka]))
command_tests += files('test_convert.py', 'test_frames.py', 'test_index.py', 'test_output.py')
