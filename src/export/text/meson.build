sources += files(
    'bodies.c',
    'composer.c',
    'debug_info.c',
    'disassembly.c',
    'head.c',
    'instructions.c',
    'labels.c',
    'page.c',
    'print.c',
    'render.c',
    'scalars.c',
    'source_text.c',
    'stamp.c',
    'style.c',
    'template.c',
)
loaded_libraries += dependency('capstone', include_type: 'system')
