# The command once more, with the manual's example in its list of analyses.
list_with_example = configure_file(
    input: analysis_list_template,
    output: 'analyses.c',
    configuration: {'ANALYSES': analysis_list + ' WITH(lives)'},
)
test_programs += executable(
    'unspool',
    'lives.c',
    list_with_example,
    objects: unspool_command.extract_all_objects(recursive: false),
    include_directories: internal_includes,
    link_with: static_unspool,
    dependencies: dependencies + cli_dependencies,
)
command_tests += files('test_example.py')
