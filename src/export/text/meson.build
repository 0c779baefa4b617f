sources += files(
    'composer.c',
    'debug_info.c',
    'head.c',
    'labels.c',
    'page.c',
    'print.c',
    'render.c',
    'scalars.c',
    'stamp.c',
    'style.c',
    'template.c',
)
