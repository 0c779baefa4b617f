python_extension = interpreter.extension_module(
    '_core',
    files('../core/analysis.c',
          '../core/coresight.c', '../core/events.c', '../core/job.c', '../core/module.c',
          '../core/rows.c', '../core/stream.c', '../core/trace.c', '../core/values.c'),
    include_directories: public_includes,
    link_whole: static_unspool,
    link_args: ['-Wl,--exclude-libs,ALL'], # so that it never binds to an installed libunspool
    dependencies: dependencies + [interpreter.dependency().as_system()],
    install: get_option('wheel'),
    subdir: 'unspool',
)

python_files = [
    '__init__.py', '_analyses.py', '_compare.py', '_core.pyi', '_coresight.py',
    '_notices.py', '_table.py', '_trace.py', 'dask.py',
    'py.typed',
]
python_package = [python_extension]
if get_option('wheel')
    interpreter.install_sources(python_files, subdir: 'unspool')
else
    # With these beside the extension, the build folder's python/ can go on PYTHONPATH.
    foreach file : python_files
        python_package += fs.copyfile(file)
    endforeach
endif
