# In a wheel the interpreter is the one that runs pip, which meson-python names.
interpreter = import('python').find_installation(get_option('python'), pure: false)
subdir('unspool')
