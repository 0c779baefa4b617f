sources += files(
    'block.c',
    'cpu.c',
    'descriptors.c',
    'interrupts.c',
    'io.c',
    'irq.c',
    'open_syscalls.c',
    'sched.c',
    'stalls.c',
    'syscall_numbers.c',
    'syscalls.c',
)
