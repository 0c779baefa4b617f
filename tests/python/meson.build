# python/check-all runs the others, which need packages from conda-forge.
if get_option('python') != ''
    command_tests += files('test_core.py')
    test_programs += python_package
    test_environment.append('PYTHONPATH', meson.project_build_root() / 'python')
endif
