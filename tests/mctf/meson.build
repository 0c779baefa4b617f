test('normand', executable('test_normand', 'test_normand.c', dependencies: [internal_unspool, cmocka]))
command_tests += files('test_assemble.py')
