wrapped = []
foreach name : [
    'malloc', 'calloc', 'aligned_alloc', 'strdup', 'strndup', 'realloc', 'reallocarray', 'free',
]
    wrapped += '-Wl,--wrap=' + name
endforeach
test(
    'memory/allocations',
    executable(
        'test_allocations',
        'failing_heap.c',
        'test_allocations.c',
        link_args: wrapped,
        dependencies: [internal_unspool, cmocka],
    ),
    env: test_environment,
    suite: 'portable', # the same on every processor, and too slow to emulate
    timeout: 300,
)
