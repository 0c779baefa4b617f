foreach name : ['frames', 'jobs']
    test(
        'coresight-' + name,
        executable(
            'test_coresight_' + name,
            'test_' + name + '.c',
            dependencies: [internal_unspool, cmocka],
        ),
    )
endforeach
command_tests += files(
    'test_as_they_come.py',
    'test_etm4.py',
    'test_exceptions.py',
    'test_losses.py',
    'test_perf.py',
    'test_ptm.py',
    'test_raw.py',
    'test_snapshot.py',
    'test_software.py',
    'test_time.py',
    'test_waypoints.py',
)
