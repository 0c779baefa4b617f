/* ftrace's recordings. Their tracepoints are those that perf records, without the name of their
 * system, so most of them get their meaning from perf's rules. */
#include "state/dialects/dialect.h"
#include "state/dialects/linux.h"

static bool is_from_ftrace(const unspool_class *event_class)
{
    return usp_tracer_of(event_class->info.source) == &usp_ftrace_dialect;
}

/* perf.data leaves out the system too. */
static bool is_vector(const unspool_class *event_class)
{
    return (is_from_ftrace(event_class) ||
            usp_tracer_of(event_class->info.source) == &usp_perf_dialect) &&
           unspool_class_field(event_class, "fields.vector");
}

static const usp_dialect_rule rules[] = {
    {"sys_enter sys_enter_*", USP_MEANS_SYSCALL_ENTRY, 0, is_from_ftrace},
    {"sys_exit sys_exit_*", USP_MEANS_SYSCALL_EXIT, 0, is_from_ftrace},
    {"funcgraph_entry", USP_MEANS_GRAPH_ENTRY, 0, NULL},
    {"funcgraph_exit", USP_MEANS_GRAPH_EXIT, 0, NULL},
    {"funcgraph_switch", USP_MEANS_GRAPH_SWITCH, 0, NULL},
    {"atrace_begin", USP_MEANS_MARKER, USP_MARKER_BEGIN, NULL},
    {"atrace_end", USP_MEANS_MARKER, USP_MARKER_END, NULL},
    {"atrace_async_begin", USP_MEANS_MARKER, USP_MARKER_ASYNC_BEGIN, NULL},
    {"atrace_async_end", USP_MEANS_MARKER, USP_MARKER_ASYNC_END, NULL},
    {"atrace_counter", USP_MEANS_MARKER, USP_MARKER_COUNTER, NULL},
    {"*_entry", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_VECTOR, is_vector},
    {"*_exit", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_VECTOR, is_vector},
};

/* Text does not name its machine, but its reader may have worked out the numbering. */
static usp_numbering syscall_numbering(const unspool_class *event_class)
{
    const char *found = usp_source_text(event_class->info.source, "syscall_numbering");
    if (!found)
        return usp_perf_dialect.syscall_numbering(event_class);
    return strcmp(found, "x86_64") == 0 ? USP_NUMBERS_X86_64 : USP_NUMBERS_GENERIC;
}

#define RECORD "; record them with: trace-cmd record -C mono "

const usp_dialect usp_ftrace_dialect = {
    .tracers = "ftrace",
    .rules = rules,
    .rule_count = USP_COUNT(rules),
    .fields =
        {
            USP_LINUX_FIELDS,
            [USP_AS_CONTEXT_PID] = "context.tgid",
            [USP_AS_PREV_TID] = "fields.prev_pid",
            [USP_AS_NEXT_TID] = "fields.next_pid",
            [USP_AS_FUNCTION] = "fields.func",
            [USP_AS_FUNCTION_NAME] = "fields.func_symbol",
            [USP_AS_CALL_DEPTH] = "fields.depth",
            [USP_AS_CALL_DURATION] = "fields.duration",
            [USP_AS_MARKER_NAME] = "fields.name",
            [USP_AS_MARKER_PID] = "fields.pid",
            [USP_AS_MARKER_VALUE] = "fields.value fields.cookie",
            [USP_AS_CONTEXT_NAME] = "context.comm",
        },
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): the texts share their start */
    .advice =
        {
            [USP_RECORD_SWITCHES] = RECORD "-e sched_switch -e 'sched_process_*'",
            [USP_RECORD_SCHEDULER] = RECORD "-e sched",
            [USP_RECORD_WAKEUPS] = RECORD "-e sched_switch -e 'sched_wak*'",
            [USP_RECORD_CAUSES] = "; record with: trace-cmd record -C mono -e sched -e irq -e "
                                  "'hrtimer_expire_*' -e block_rq_complete -e net_dev_queue -e "
                                  "netif_receive_skb",
            [USP_RECORD_ALL_TASKS] = "; record all tasks with trace-cmd record, without -F or -P",
            [USP_RECORD_SYSCALLS] = RECORD "-e raw_syscalls",
            [USP_RECORD_LOCKS] = RECORD "-e 'sys_*_futex*' -e sched",
            [USP_RECORD_PRIORITIES] = RECORD "-e sched",
            [USP_RECORD_LIVES] =
                RECORD "-e 'sched_process_*' -e task_newtask -e signal -e 'sys_enter_exit*'",
            [USP_RECORD_CLONES] = "; record with: trace-cmd record -C mono -e task_newtask",
            [USP_RECORD_INTERRUPTS] = RECORD "-e irq -e irq_vectors",
            [USP_RECORD_IO] = RECORD "-e raw_syscalls -e 'block_rq_*'",
            [USP_RECORD_FUNCTIONS] = RECORD "-p function_graph -g FUNCTION",
            [USP_RECORD_OTHER_EVENTS] = "; `trace-cmd record -e` records others",
        },
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    .may_record_single_tasks = true,
    .syscall_numbering = syscall_numbering,
};
