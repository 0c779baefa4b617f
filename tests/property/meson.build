test(
    'property',
    executable(
        'test_property',
        files('describe.c', 'encode.c', 'expect.c', 'layout.c', 'test_property.c'),
        dependencies: [internal_unspool, cmocka],
    ),
    timeout: 300,
)
