/* Linux's own tracepoints, as perf records them and `perf data convert` writes them. Like the
 * kernel, these events say "pid" for a thread. */
#include <fnmatch.h>

#include "state/dialects/dialect.h"
#include "state/dialects/linux.h"

/* Firmware may well call an event of its own "sys_exit". */
static bool is_from_linux(const unspool_class *event_class)
{
    return strchr(event_class->info.name, ':') ||
           usp_source_fact_text(event_class->info.source, USP_FACT_KERNEL_RELEASE);
}

static const usp_dialect_rule rules[] = {
    {"sched:sched_switch", USP_MEANS_SWITCH, 0, NULL},
    {"sched:sched_waking", USP_MEANS_WAKEUP, USP_WAKING, NULL},
    {"sched:sched_wakeup", USP_MEANS_WAKEUP, USP_WAKEUP, NULL},
    {"sched:sched_wakeup_new", USP_MEANS_WAKEUP, USP_WAKEUP_NEW, NULL},
    {"sched:sched_stat_runtime", USP_MEANS_RUNTIME, 0, NULL},
    {"sched:sched_stat_wait", USP_MEANS_REPORT, USP_REPORTED_WAIT, NULL},
    {"sched:sched_stat_sleep", USP_MEANS_REPORT, USP_REPORTED_SLEEP, NULL},
    {"sched:sched_stat_blocked", USP_MEANS_REPORT, USP_REPORTED_BLOCKED, NULL},
    {"sched:sched_stat_iowait", USP_MEANS_REPORT, USP_REPORTED_IOWAIT, NULL},
    {"sched:sched_migrate_task", USP_MEANS_REPORT, USP_REPORTED_MIGRATION, NULL},
    {"sched:sched_pi_setprio", USP_MEANS_REPORT, USP_REPORTED_BOOST, NULL},
    {"sched:sched_process_fork", USP_MEANS_FORK, 0, NULL},
    {"sched:sched_process_exec", USP_MEANS_EXEC, 0, NULL},
    {"sched:sched_process_exit", USP_MEANS_EXIT, 0, NULL},
    {"sched:sched_process_free", USP_MEANS_THREAD_FREED, 0, NULL},
    {"task:task_newtask", USP_MEANS_CLONE, 0, NULL},
    {"signal:signal_generate", USP_MEANS_SIGNAL_SENT, 0, NULL},
    {"signal:signal_deliver", USP_MEANS_SIGNAL_TAKEN, 0, NULL},

    {"raw_syscalls:sys_enter syscalls:sys_enter_*", USP_MEANS_SYSCALL_ENTRY, 0, is_from_linux},
    {"raw_syscalls:sys_exit syscalls:sys_exit_*", USP_MEANS_SYSCALL_EXIT, 0, is_from_linux},

    {"irq:irq_handler_entry", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_HANDLER, NULL},
    {"irq:irq_handler_exit", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_HANDLER, NULL},
    {"irq_vectors:*_entry", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_VECTOR, NULL},
    {"irq_vectors:*_exit", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_VECTOR, NULL},
    {"irq:softirq_entry", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_SOFT, NULL},
    {"irq:softirq_exit", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_SOFT, NULL},
    {"irq:softirq_raise", USP_MEANS_INTERRUPT_RAISE, USP_IRQ_SOFT, NULL},
    {"timer:hrtimer_expire_entry", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_TIMER, NULL},
    {"timer:hrtimer_expire_exit", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_TIMER, NULL},

    {"block:block_rq_issue", USP_MEANS_BLOCK_ISSUE, 0, NULL},
    {"block:block_rq_requeue", USP_MEANS_BLOCK_REQUEUE, 0, NULL},
    {"block:block_rq_complete", USP_MEANS_BLOCK_COMPLETE, 0, NULL},

    {"net:net_dev_queue", USP_MEANS_PACKET_SENT, 0, NULL},
    {"net:netif_receive_skb", USP_MEANS_PACKET_RECEIVED, 0, NULL},
};

/* The tracepoint had two faulty encodings before the kernel settled on one bit for each state. */
static usp_state_encoding task_states(const unspool_source *source, uint64_t kernel_release)
{
    (void)source;
    if (kernel_release < USP_RELEASE(4, 14, 64))
        return USP_STATES_NUMBERED;
    bool shifted =
        kernel_release < USP_RELEASE(4, 14, 102) ||
        (kernel_release >= USP_RELEASE(4, 15, 0) && kernel_release < USP_RELEASE(4, 19, 9));
    return shifted ? USP_STATES_SHIFTED : USP_STATES_ONE_BIT;
}

static usp_numbering syscall_numbering(const unspool_class *event_class)
{
    static const struct {
        const char *machine;
        usp_numbering numbering;
    } machines[] = {
        {"x86_64", USP_NUMBERS_X86_64},       {"i[3-6]86", USP_NUMBERS_I386},
        {"aarch64", USP_NUMBERS_GENERIC},     {"riscv64", USP_NUMBERS_GENERIC},
        {"loongarch64", USP_NUMBERS_GENERIC},
    };
    const char *machine = usp_source_text(event_class->info.source, "machine");
    for (size_t i = 0; machine && i < USP_COUNT(machines); i++)
        if (fnmatch(machines[i].machine, machine, 0) == 0)
            return machines[i].numbering;
    return USP_NUMBERS_UNKNOWN;
}

const usp_dialect usp_perf_dialect = {
    .tracers = "perf",
    .rules = rules,
    .rule_count = USP_COUNT(rules),
    .fields =
        {
            USP_LINUX_FIELDS,
            [USP_AS_CONTEXT_CPU] = "fields.perf_cpu",
            [USP_AS_CONTEXT_TID] = "fields.common_pid fields.perf_tid",
            [USP_AS_CONTEXT_PID] = "fields.perf_pid",
            [USP_AS_CONTEXT_FLAGS] = "fields.common_flags context.common_flags",
            [USP_AS_TID] = "fields.pid",
            [USP_AS_OLD_TID] = "fields.old_pid",
            [USP_AS_PREV_TID] = "fields.prev_pid",
            [USP_AS_NEXT_TID] = "fields.next_pid",
            [USP_AS_PARENT_TID] = "fields.parent_pid",
            [USP_AS_PARENT_PID] = "fields.perf_pid",
            [USP_AS_CHILD_TID] = "fields.child_pid",
            [USP_AS_FAILURE] = "fields.result fields.res",
        },
    .facts = {[USP_FACT_HOSTNAME] = "host", [USP_FACT_KERNEL_RELEASE] = "release"},
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): long texts are split over lines */
    .advice =
        {
            [USP_RECORD_SWITCHES] = "; record them with: perf record -a -e sched:sched_switch -e "
                                    "'sched:sched_process_*'",
            [USP_RECORD_SCHEDULER] = "; record them with: perf record -a -e 'sched:*'",
            [USP_RECORD_WAKEUPS] =
                "; record them with: perf record -a -e sched:sched_switch -e 'sched:sched_wak*'",
            [USP_RECORD_CAUSES] =
                "; record with: perf record -a -e 'sched:sched_switch,sched:sched_wak*,"
                "sched:sched_process_*,irq:*,timer:hrtimer_expire_*,block:block_rq_complete,"
                "net:net_dev_queue,net:netif_receive_skb'",
            [USP_RECORD_ALL_TASKS] = "; record all tasks with: perf record -a",
            [USP_RECORD_SYSCALLS] = "; record them with: perf record -a -e 'raw_syscalls:*'",
            [USP_RECORD_LOCKS] = "; record them with: perf record -a -e 'syscalls:sys_*_futex*' -e "
                                 "sched:sched_switch -e 'sched:sched_wak*'",
            [USP_RECORD_PRIORITIES] = "; record with: perf record -a -e 'sched:*'",
            [USP_RECORD_LIVES] =
                "; record them with: perf record -a -e 'sched:sched_process_*' -e 'signal:*' -e "
                "task:task_newtask -e 'syscalls:sys_enter_exit*'",
            [USP_RECORD_CLONES] = "; record with: perf record -a -e task:task_newtask",
            [USP_RECORD_INTERRUPTS] = "; record them with: perf record -a -e 'irq:*'",
            [USP_RECORD_IO] =
                "; record them with: perf record -a -e 'raw_syscalls:*' -e 'block:block_rq_*'",
            [USP_RECORD_FUNCTIONS] = "; record samples with: perf record -g",
            [USP_RECORD_OTHER_EVENTS] = "; `perf record -e` records others",
        },
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    .kernel_systems = "sched:* irq:* irq_vectors:* block:* net:* signal:* task:* timer:* "
                      "raw_syscalls:* syscalls:*",
    .system_is_optional = true,
    .interrupt_flags = 0x18, /* TRACE_FLAG_HARDIRQ and TRACE_FLAG_SOFTIRQ */
    .may_record_single_tasks = true,
    .task_states = task_states,
    .syscall_numbering = syscall_numbering,
};

/* ---- The records of perf.data that are no tracepoints ---- */

static bool is_from_perf(const unspool_class *event_class)
{
    return usp_tracer_of(event_class->info.source) == &usp_perf_dialect;
}

/* The tracepoint tells more, and a run needs a CPU. A recording of chosen tasks names no next
 * thread, and lacks each thread's last run, so its switches get no meaning. */
static bool is_only_switch(const unspool_class *event_class)
{
    return is_from_perf(event_class) && !usp_source_has_event(event_class, "sched_switch") &&
           usp_context_field(event_class, USP_AS_CONTEXT_CPU);
}

static const usp_dialect_rule record_rules[] = {
    {"sample", USP_MEANS_SAMPLE, 0, is_from_perf},
    {"switch_out", USP_MEANS_SWITCH, 0, is_only_switch},
};

const usp_dialect usp_perf_records_dialect = {
    .rules = record_rules,
    .rule_count = USP_COUNT(record_rules),
    .fields =
        {
            [USP_AS_PREV_TID] = "context.tid",
            [USP_AS_PREV_NAME] = "context.comm",
            [USP_AS_PREEMPTED] = "fields.preempted",
            [USP_AS_NEXT_TID] = "fields.next_tid",
            [USP_AS_NEXT_NAME] = "fields.next_comm",
            [USP_AS_SAMPLED_ADDRESS] = "fields.ip",
            [USP_AS_CALL_CHAIN] = "fields.callchain",
            [USP_AS_KERNEL_FRAMES] = "fields.kernel_frames",
            [USP_AS_COUNTER] = "fields.counter",
        },
};
