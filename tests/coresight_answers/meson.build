command_tests += files(
    'test_branches.py',
    'test_coverage.py',
    'test_flow_rules.py',
    'test_flow_stacks.py',
    'test_swo.py',
    'test_text.py',
)
