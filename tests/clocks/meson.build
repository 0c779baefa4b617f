command_tests += files('test_align.py', 'test_clocks.py')
test(
    'clocks/sorter',
    executable('test_sorter', 'test_sorter.c', dependencies: [internal_unspool, cmocka]),
    env: test_environment,
)
