foreach name : ['base', 'api', 'merge']
    test(
        'core' / name,
        executable('test_' + name, 'test_' + name + '.c', dependencies: [internal_unspool, cmocka]),
        env: test_environment,
        timeout: 300,
    )
endforeach
command_tests += files('test_counters.py', 'test_bare.py', 'test_damage.py', 'test_reading.py', 'test_scout.py', 'test_sizes.py', 'test_times.py', 'test_values.py')
