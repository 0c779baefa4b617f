test(
    'arrow/stream',
    executable('test_arrow_stream', 'test_stream.c', dependencies: [internal_unspool, cmocka]),
    env: test_environment,
)
