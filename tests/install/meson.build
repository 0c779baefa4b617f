# A program needs the sanitizer's runtime to use a library that was built with one.
if get_option('b_sanitize') == 'none' and not meson.is_cross_build()
    command_tests += files('test_install.py')
    test_programs += [static_unspool, shared_unspool, packaged_pages]
endif
