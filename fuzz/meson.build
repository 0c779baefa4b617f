# Every NAME.c here is a fuzzer, fuzz/NAME in the build folder. scripts/fuzz builds and runs them.
listing = run_command('sh', '-c', 'cd "$0" && ls *.c', meson.current_source_dir(), check: true)
foreach source : listing.stdout().split()
    executable(
        fs.stem(source),
        source,
        dependencies: internal_unspool,
        link_args: '-fsanitize=fuzzer',
    )
endforeach
