command_tests += files(
    'test_arguments.py', 'test_faults.py', 'test_help.py', 'test_output.py', 'test_print_options.py',
    'test_selection.py', 'test_summary.py', 'test_threads.py', 'test_layers.py', 'test_manual.py',
    'test_archives.py', 'test_inputs.py',
)
