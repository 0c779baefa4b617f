# Each analysis defines usp_NAME_analysis in these files. The help lists them in this order.
analyses = {
    'cpu': ['cpu.c'],
    'sched': ['sched/sched.c', 'sched/long_waits.c', 'sched/chain.c'],
    'locks': [
        'locks/locks.c', 'locks/futex.c', 'locks/inversions.c', 'locks/lock_events.c', 'locks/waits.c',
    ],
    'processes': ['processes/processes.c', 'processes/families.c'],
    'syscalls': ['syscalls.c'],
    'irq': ['irq.c'],
    'io': ['io/io.c', 'io/block.c'],
    'calls': [
        'calls/calls.c',
        'calls/crash.c',
        'calls/functions.c',
        'calls/sampled_code.c',
        'calls/samples.c',
        'calls/tree.c',
    ],
    'memory': ['memory/memory.c', 'memory/heaps.c', 'memory/history.c'],
    'spans': ['spans.c'],
    'why': ['why/why.c', 'why/stretches.c', 'why/tally.c', 'why/sentences.c', 'why/steps.c'],
    'markers': ['markers.c'],
    'ros2': ['ros2/ros2.c', 'ros2/graph.c', 'ros2/topics.c', 'ros2/messages.c', 'ros2/sending.c',
             'ros2/receiving.c', 'ros2/executors.c', 'ros2/paths.c', 'ros2/dot.c'],
    'coverage': ['coverage/coverage.c', 'coverage/hits.c', 'coverage/branches.c', 'coverage/lcov.c', 'coverage/profile.c'],
    'watch': ['watch/watch.c', 'watch/names.c'],
    'clocks': ['clocks.c'],
}

analysis_list = ''
foreach name, names : analyses
    sources += files(names)
    analysis_list += ' WITH(@0@)'.format(name)
endforeach
sources += configure_file(
    input: analysis_list_template,
    output: 'analyses.c',
    configuration: {'ANALYSES': analysis_list},
)
