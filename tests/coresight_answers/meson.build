command_tests += files(
    'test_coverage.py',
    'test_flow_rules.py',
    'test_flow_stacks.py',
    'test_text.py',
)
