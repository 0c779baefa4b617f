command_tests += files(
    'test_cpu.py', 'test_io.py', 'test_irq.py', 'test_random.py', 'test_recorded.py',
    'test_sched.py', 'test_syscalls.py', 'test_tables.py', 'test_chosen_threads.py',
    'test_compare.py', 'test_why.py', 'test_why_simulated.py',
    'test_locks.py', 'test_locks_simulated.py', 'test_processes.py', 'test_zephyr.py',
    'test_interrupt_bundles.py',
)
foreach name : ['distribution', 'pass', 'roles', 'spool', 'writer']
    test(
        'analysis_' + name,
        executable('test_analysis_' + name, 'test_' + name + '.c', dependencies: [internal_unspool, cmocka]),
        env: test_environment,
    )
endforeach
