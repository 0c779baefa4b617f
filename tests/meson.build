# Debian's own Python comes first, since only it sees Debian's Python packages.
python = find_program('/usr/bin/python3', 'python3')

# Besides its C tests, each folder may add to these.
command_tests = [] # files of Python unittest cases
test_programs = [unspool_command] # what those cases run
test_environment = environment({
    'UNSPOOL': unspool_command.full_path(),
    'UNSPOOL_BUILD': meson.project_build_root(),
    'UNSPOOL_TRACES': meson.current_source_dir() / 'traces',
    'PYTHONPATH': meson.current_source_dir(),
    'PYTHONDONTWRITEBYTECODE': '1',
    'XDG_CACHE_HOME': meson.project_build_root() / 'test-cache',
})

foreach folder : [
    'core',
    'metadata',
    'property',
    'where',
    'cli',
    'symbols',
    'coresight',
    'coresight_answers',
    'kernel',
    'checkpoints',
    'user',
    'mctf',
    'write',
    'live',
    'top',
    'arrow',
    'sql',
    'python',
    'viewer',
    'report',
    'serve',
    'ftrace',
    'perf',
    'install',
    'release',
    'clocks',
    'memory',
    'example',
    'ros2',
]
    subdir(folder)
endforeach

foreach file : command_tests
    test(
        fs.name(fs.parent(file)) / fs.stem(file),
        python,
        args: [files('support/run.py'), file],
        env: test_environment,
        depends: test_programs,
        protocol: 'tap',
        suite: 'command',
        timeout: 300,
    )
endforeach
