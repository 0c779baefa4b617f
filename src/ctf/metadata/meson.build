sources += files(
    'bind.c',
    'builder.c',
    'draft.c',
    'finish.c',
    'schema.c',
    'tsdl_blocks.c',
    'tsdl_lexer.c',
    'tsdl_roles.c',
    'tsdl_scalars.c',
    'tsdl_types.c',
    'unpack.c',
)
