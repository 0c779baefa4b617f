command_tests += files(
    'test_functions.py', 'test_intervals.py', 'test_joins.py', 'test_long.py', 'test_prompt.py',
    'test_tables.py',
)

test(
    'sql/scans',
    executable('test_sql_scans', 'test_scans.c', dependencies: [internal_unspool, cmocka]),
    env: test_environment,
)
