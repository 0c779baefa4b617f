command_tests += files('test_ros2.py', 'test_simulated.py', 'test_systems.py')
