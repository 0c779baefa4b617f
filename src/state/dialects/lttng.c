/* LTTng's kernel and user-space tracers, and those that write its layout, such as Qt's. */
#include "state/dialects/dialect.h"
#include "state/dialects/linux.h"

/* Up to LTTng 2.5 an entry was "sys_NAME", so "sys_exit" is the entry of exit(). */
static bool is_from_linux(const unspool_class *event_class)
{
    const char *domain = usp_source_text(event_class->info.source, "domain");
    return domain ? strcmp(domain, "kernel") == 0
                  : usp_source_has_event(event_class, "exit_syscall");
}

static const usp_dialect_rule rules[] = {
    {"sched_switch", USP_MEANS_SWITCH, 0, NULL},
    {"sched_waking", USP_MEANS_WAKEUP, USP_WAKING, NULL},
    {"sched_wakeup", USP_MEANS_WAKEUP, USP_WAKEUP, NULL},
    {"sched_wakeup_new", USP_MEANS_WAKEUP, USP_WAKEUP_NEW, NULL},
    {"sched_stat_runtime", USP_MEANS_RUNTIME, 0, NULL},
    {"sched_stat_wait", USP_MEANS_REPORT, USP_REPORTED_WAIT, NULL},
    {"sched_stat_sleep", USP_MEANS_REPORT, USP_REPORTED_SLEEP, NULL},
    {"sched_stat_blocked", USP_MEANS_REPORT, USP_REPORTED_BLOCKED, NULL},
    {"sched_stat_iowait", USP_MEANS_REPORT, USP_REPORTED_IOWAIT, NULL},
    {"sched_migrate_task", USP_MEANS_REPORT, USP_REPORTED_MIGRATION, NULL},
    {"sched_pi_setprio", USP_MEANS_REPORT, USP_REPORTED_BOOST, NULL},
    {"sched_process_fork", USP_MEANS_FORK, 0, NULL},
    {"sched_process_exec", USP_MEANS_EXEC, 0, NULL},
    {"sched_process_exit", USP_MEANS_EXIT, 0, NULL},
    {"sched_process_free", USP_MEANS_THREAD_FREED, 0, NULL},
    /* The events of signals keep the kernel's own fields, so perf's rules fit them. */
    {"lttng_statedump_process_state", USP_MEANS_DUMPED_THREAD, 0, NULL},
    {"lttng_statedump_file_descriptor", USP_MEANS_DUMPED_DESCRIPTOR, 0, NULL},
    {"lttng_statedump_block_device", USP_MEANS_DUMPED_DISK, 0, NULL},

    {"syscall_entry_* compat_syscall_entry_*", USP_MEANS_SYSCALL_ENTRY, 0, NULL},
    {"sys_* compat_sys_*", USP_MEANS_SYSCALL_ENTRY, 0, is_from_linux},
    {"syscall_exit_* compat_syscall_exit_* exit_syscall", USP_MEANS_SYSCALL_EXIT, 0, NULL},

    {"irq_handler_entry", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_HANDLER, NULL},
    {"irq_handler_exit", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_HANDLER, NULL},
    {"x86_irq_vectors_*_entry", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_VECTOR, NULL},
    {"x86_irq_vectors_*_exit", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_VECTOR, NULL},
    {"irq_softirq_entry softirq_entry", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_SOFT, NULL},
    {"irq_softirq_exit softirq_exit", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_SOFT, NULL},
    {"irq_softirq_raise softirq_raise", USP_MEANS_INTERRUPT_RAISE, USP_IRQ_SOFT, NULL},
    {"timer_hrtimer_expire_entry hrtimer_expire_entry", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_TIMER,
     NULL},
    {"timer_hrtimer_expire_exit hrtimer_expire_exit", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_TIMER,
     NULL},

    {"block_rq_issue", USP_MEANS_BLOCK_ISSUE, 0, NULL},
    {"block_rq_requeue", USP_MEANS_BLOCK_REQUEUE, 0, NULL},
    {"block_rq_complete", USP_MEANS_BLOCK_COMPLETE, 0, NULL},

    {"net_dev_queue inet_sock_local_out", USP_MEANS_PACKET_SENT, 0, NULL},
    {"net_if_receive_skb netif_receive_skb inet_sock_local_in", USP_MEANS_PACKET_RECEIVED, 0, NULL},

    {"*:func_entry func_entry", USP_MEANS_FUNCTION_ENTRY, 0, NULL},
    {"*:func_exit func_exit", USP_MEANS_FUNCTION_EXIT, 0, NULL},
    {"lttng_ust_libc:free ust_libc:free", USP_MEANS_FREE, 0, NULL},
    {"lttng_ust_libc:* ust_libc:*", USP_MEANS_ALLOCATION, 0, NULL},

    {"*ust_pthread:pthread_mutex_lock_req", USP_MEANS_LOCK_REQUEST, USP_LOCK_WRAPPED_MUTEX, NULL},
    {"*ust_pthread:pthread_mutex_lock_acq *ust_pthread:pthread_mutex_trylock",
     USP_MEANS_LOCK_OUTCOME, USP_LOCK_WRAPPED_MUTEX, NULL},
    {"*ust_pthread:pthread_mutex_unlock", USP_MEANS_LOCK_RELEASE, USP_LOCK_WRAPPED_MUTEX, NULL},

    {"lttng_ust_statedump:start", USP_MEANS_MAPPING, USP_SPACE_DUMP_START, NULL},
    {"lttng_ust_statedump:end", USP_MEANS_MAPPING, USP_SPACE_DUMP_END, NULL},
    {"lttng_ust_statedump:bin_info lttng_ust_lib:load", USP_MEANS_MAPPING, USP_SPACE_LIST, NULL},
    {"lttng_ust_statedump:soinfo ust_baddr_statedump:soinfo", USP_MEANS_MAPPING, USP_SPACE_LIST,
     NULL},
    {"lttng_ust_lib:unload", USP_MEANS_MAPPING, USP_SPACE_UNLOAD, NULL},
    {"lttng_ust_dl:dlopen lttng_ust_dl:dlmopen ust_baddr:push", USP_MEANS_MAPPING, USP_SPACE_OPEN,
     NULL},
    {"lttng_ust_dl:dlclose ust_baddr:pop", USP_MEANS_MAPPING, USP_SPACE_CLOSE, NULL},
    {"lttng_ust_dl:build_id lttng_ust_lib:build_id", USP_MEANS_MAPPING, USP_SPACE_BUILD_ID, NULL},
    {"lttng_ust_statedump:build_id", USP_MEANS_MAPPING, USP_SPACE_DUMPED_BUILD_ID, NULL},
};

static bool is_kernel_tracer(const unspool_source *source)
{
    const char *tracer = usp_source_text(source, "tracer_name");
    return tracer && strcmp(tracer, "lttng-modules") == 0;
}

/* Pre-releases of 2.11 have its version number, and yet write raw states. */
static usp_state_encoding task_states(const unspool_source *source, uint64_t kernel_release)
{
    (void)kernel_release;
    uint64_t version = USP_RELEASE(usp_source_number(source, "tracer_major", 2) & 0xFFFF,
                                   usp_source_number(source, "tracer_minor", 11) & 0xFFFF,
                                   usp_source_number(source, "tracer_patchlevel", 0) & 0xFFFF);
    bool raw = version < USP_RELEASE(2, 9, 15) ||
               (version >= USP_RELEASE(2, 10, 0) && version < USP_RELEASE(2, 10, 12));
    return raw ? USP_STATES_LIKELY_RAW : USP_STATES_LIKELY_ONE_BIT;
}

/* LTTng names no machine, but dumps the topology on x86 alone. */
static usp_numbering syscall_numbering(const unspool_class *event_class)
{
    const unspool_field *argument = usp_context_field(event_class, USP_AS_ARGUMENT_0);
    bool is_64_bit = strncmp(event_class->info.name, "compat_", 7) != 0 && argument &&
                     argument->type && argument->type->bits == 64;
    return is_64_bit && usp_source_has_event(event_class, "lttng_statedump_cpu_topology")
               ? USP_NUMBERS_X86_64
               : USP_NUMBERS_UNKNOWN;
}

const usp_dialect usp_lttng_dialect = {
    .tracers = "lttng*",
    .telltale_key = "domain",
    .rules = rules,
    .rule_count = USP_COUNT(rules),
    .fields =
        {
            USP_LINUX_FIELDS,
            [USP_AS_CONTEXT_CPU] = "packet.cpu_id context.cpu_id",
            [USP_AS_CONTEXT_TID] = "context.tid",
            [USP_AS_CONTEXT_PID] = "context.pid",
            [USP_AS_CONTEXT_NAME] = "context.procname",
            [USP_AS_CONTEXT_INNER_TID] = "context.vtid",
            [USP_AS_CONTEXT_INNER_PID] = "context.vpid",
            [USP_AS_CONTEXT_NAME_SPACE] = "context.pid_ns",
            [USP_AS_CONTEXT_PTHREAD] = "context.pthread_id",
            [USP_AS_CONTEXT_IP] = "context.ip",
            [USP_AS_PACKET_CPU] = "packet.cpu_id",
            [USP_AS_PACKET_TID] = "packet.thread_id",
            [USP_AS_PACKET_NAME] = "packet.thread_name",
            [USP_AS_TID] = "fields.tid",
            [USP_AS_PID] = "fields.pid",
            [USP_AS_OLD_TID] = "fields.old_tid",
            [USP_AS_PREV_TID] = "fields.prev_tid",
            [USP_AS_NEXT_TID] = "fields.next_tid",
            [USP_AS_PARENT_TID] = "fields.parent_tid",
            [USP_AS_PARENT_PID] = "fields.parent_pid fields.ppid",
            [USP_AS_CHILD_TID] = "fields.child_tid",
            [USP_AS_CHILD_PID] = "fields.child_pid",
            [USP_AS_DUMPED_NAME] = "fields.name",
            [USP_AS_STATUS] = "fields.status",
            [USP_AS_FILE_TABLE] = "fields.file_table_address",
            [USP_AS_FIRST_NEW_FD] = "fields.fildes[0] fields.socket[0] fields.usockvec[0]",
            [USP_AS_SECOND_NEW_FD] = "fields.fildes[1] fields.socket[1] fields.usockvec[1]",
            [USP_AS_DISK_NAME] = "fields.diskname",
            [USP_AS_REQUEST_BITS] = "fields.rwbs",
            [USP_AS_FUNCTION] = "addr",
            [USP_AS_CALL_SITE] = "call_site",
            [USP_AS_BLOCK] = "fields.ptr fields.out_ptr",
            [USP_AS_OLD_BLOCK] = "fields.in_ptr",
            [USP_AS_SIZE] = "fields.size",
            [USP_AS_ELEMENT_COUNT] = "fields.nmemb",
            [USP_AS_FAILURE] = "fields.result fields.status",
            [USP_AS_BASE] = "fields.baddr",
            [USP_AS_MAPPED_SIZE] = "fields.memsz fields.size",
            [USP_AS_BINARY] = "fields.path",
            [USP_AS_OLD_BINARY] = "fields.sopath",
            [USP_AS_IS_PIC] = "fields.is_pic",
            [USP_AS_BUILD_ID] = "fields.build_id",
        },
    .facts = {[USP_FACT_HOSTNAME] = "hostname", [USP_FACT_KERNEL_RELEASE] = "kernel_release"},
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): long texts are split over lines */
    .advice =
        {
            [USP_RECORD_SWITCHES] = "; record them with: lttng enable-event --kernel "
                                    "'sched_switch,sched_process_*,lttng_statedump_process_state'",
            [USP_RECORD_SCHEDULER] = "; record them with: lttng enable-event --kernel 'sched_*'",
            [USP_RECORD_WAKEUPS] = "; record them with: lttng enable-event --kernel 'sched_wak*'",
            [USP_RECORD_CAUSES] =
                "; record with: lttng enable-event --kernel 'sched_*,irq_*,timer_hrtimer_expire_*,"
                "block_rq_complete,net_dev_queue,net_if_receive_skb'",
            [USP_RECORD_SYSCALLS] = "; record them with: lttng enable-event --kernel --syscall "
                                    "--all; lttng enable-event --kernel sched_switch",
            [USP_RECORD_KERNEL_THREADS] =
                "; record the threads with: lttng add-context --kernel --type tid --type pid "
                "--type procname, or with: lttng enable-event --kernel sched_switch",
            [USP_RECORD_LOCKS] = "; record them with: lttng enable-event --kernel --syscall futex; "
                                 "lttng enable-event --kernel 'sched_*,lttng_statedump_*'",
            [USP_RECORD_PRIORITIES] = "; record with: lttng enable-event --kernel 'sched_*'",
            [USP_RECORD_LIVES] =
                "; record them with: lttng enable-event --kernel --syscall exit,exit_group,wait4; "
                "lttng enable-event --kernel 'sched_*,signal_*,lttng_statedump_process_state'",
            [USP_RECORD_INTERRUPTS] = "; record them with: lttng enable-event --kernel 'irq_*'",
            [USP_RECORD_IO] =
                "; record them with: lttng enable-event --kernel --syscall --all; lttng "
                "enable-event --kernel 'sched_switch,sched_process_*,block_rq_*,lttng_statedump_*'",
            [USP_RECORD_OPEN_FILES] =
                "; record them with: lttng enable-event --kernel 'lttng_statedump_*'",
            [USP_RECORD_SEGMENTS] = "; record them on each host with: lttng enable-event --kernel "
                                    "net_dev_queue,net_if_receive_skb",
            [USP_RECORD_FUNCTIONS] =
                "; those are the lttng_ust_cyg_profile events, with the vtid context. Build the "
                "program with -finstrument-functions, run it with "
                "LD_PRELOAD=liblttng-ust-cyg-profile.so, and record with: lttng enable-event "
                "--userspace 'lttng_ust_*' && lttng add-context --userspace --type vpid --type "
                "vtid --type procname",
            [USP_RECORD_MAPPINGS] = "; or record with: lttng enable-event --userspace "
                                    "'lttng_ust_statedump:*,lttng_ust_lib:*'",
            [USP_RECORD_ALLOCATIONS] =
                "; those are the lttng_ust_libc events. Run the program with "
                "LD_PRELOAD=liblttng-ust-libc-wrapper.so, and record with: lttng enable-event "
                "--userspace 'lttng_ust_*' && lttng add-context --userspace --type vpid --type "
                "vtid --type procname --type ip",
            [USP_RECORD_FREES] = "; record with: lttng enable-event --userspace 'lttng_ust_libc:*'",
            [USP_RECORD_ALLOCATORS] = "; record with: lttng add-context --userspace --type ip",
            [USP_RECORD_PROCESSES] =
                "; record with: lttng add-context --userspace --type vpid --type vtid",
            [USP_RECORD_NAME_SPACES] = "; record with: lttng add-context --userspace --type pid_ns",
            [USP_RECORD_USER_THREADS] =
                "; or record with: lttng add-context --userspace --type vtid",
            [USP_RECORD_OWN_EVENTS] = "; record with: lttng enable-event --userspace 'PROVIDER:*' "
                                      "&& lttng add-context --userspace --type vtid",
            [USP_RECORD_OTHER_EVENTS] = "; `lttng enable-event` records others",
        },
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    .state_events = "lttng_statedump_* lttng_ust_statedump:* lttng_ust_lib:* lttng_ust_dl:* "
                    "ust_baddr:* ust_baddr_statedump:* sched_process_fork sched_process_exec",
    .libraries = "liblttng-ust*",
    .unnamed_syscall = "unknown",
    .dumped_asleep = 5,
    .priority_base = 100,
    .begins_streams_together = is_kernel_tracer,
    .task_states = task_states,
    .syscall_numbering = syscall_numbering,
};
