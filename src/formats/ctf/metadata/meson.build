sources += files(
    'bind.c',
    'builder.c',
    'draft.c',
    'finish.c',
    'json_fragments.c',
    'json_types.c',
    'json_values.c',
    'load.c',
    'names.c',
    'tsdl_blocks.c',
    'tsdl_lexer.c',
    'tsdl_roles.c',
    'tsdl_scalars.c',
    'tsdl_types.c',
    'unpack.c',
)
dependencies += dependency('json-c', version: '>= 0.15')
