# Each folder adds to these.
cli_sources = files(
    'babeltrace.c', 'commands.c', 'completion.c', 'debug_info.c', 'heap.c', 'help.c', 'input.c',
    'interrupt.c', 'job.c', 'main.c', 'manual.c', 'memory.c', 'messages.c', 'metadata.c',
    'nearest.c', 'options.c', 'output.c', 'print.c', 'progress.c', 'questions.c', 'reference.c',
    'selection.c', 'sessions.c', 'summary.c', 'times.c', 'unused.c', 'values.c',
)
cli_dependencies = []
foreach folder : ['analysis', 'coresight', 'report', 'sql', 'top', 'write']
    subdir(folder)
endforeach
cli_includes = include_directories('.')
