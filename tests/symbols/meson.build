elf_fixtures = custom_target(
    output: 'fixtures',
    command: [files('fixtures.sh'), meson.current_source_dir(), '@OUTPUT@'],
    depend_files: files('fixtures.sh', 'sample.c', 'sample.cpp'),
    build_by_default: false,
)
test(
    'symbols',
    executable('test_symbols', 'test_symbols.c', dependencies: [internal_unspool, cmocka]),
    args: [elf_fixtures.full_path()],
    depends: elf_fixtures,
)
