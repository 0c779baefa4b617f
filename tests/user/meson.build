command_tests += files(
    'test_call_bundles.py',
    'test_calls.py',
    'test_debug_info.py',
    'test_mappings.py',
    'test_memory.py',
    'test_recording.py',
    'test_spans.py',
)
