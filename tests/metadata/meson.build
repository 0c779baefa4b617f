foreach name : ['unpack', 'tsdl', 'json', 'limits']
    test(
        'metadata' / name,
        executable(
            'test_' + name,
            files('test_' + name + '.c', 'parse.c'),
            dependencies: [internal_unspool, cmocka],
        ),
        timeout: 300,
    )
endforeach
