/* Zephyr's CTF tracing, and its instrumentation subsystem. Neither gives its name in a trace. */
#include "state/dialects/dialect.h"

static bool is_from_zephyr(const unspool_class *event_class)
{
    return usp_source_has_event(event_class, "thread_switched_in");
}

static const usp_dialect_rule rules[] = {
    {"thread_switched_in sched_switched_in", USP_MEANS_SWITCH_IN, 0, NULL},
    {"thread_switched_out sched_switched_out", USP_MEANS_SWITCH_OUT, 0, NULL},
    {"idle", USP_MEANS_IDLE, 0, is_from_zephyr},
    {"thread_ready thread_sched_ready", USP_MEANS_WAKEUP, USP_WAKEUP, is_from_zephyr},
    {"thread_pending thread_sched_pend", USP_MEANS_STOPPING, USP_STOPS_TO_WAIT, is_from_zephyr},
    {"thread_abort thread_sched_abort", USP_MEANS_STOPPING, USP_STOPS_FOR_GOOD, is_from_zephyr},
    {"thread_priority_set thread_sched_priority_set", USP_MEANS_PRIORITY, 0, is_from_zephyr},

    {"mutex_lock_blocking", USP_MEANS_LOCK_BLOCKING, USP_LOCK_MUTEX, is_from_zephyr},
    {"mutex_lock_exit", USP_MEANS_LOCK_OUTCOME, USP_LOCK_MUTEX, is_from_zephyr},
    {"mutex_unlock_enter", USP_MEANS_LOCK_RELEASE, USP_LOCK_MUTEX, is_from_zephyr},
    {"semaphore_take_blocking", USP_MEANS_LOCK_BLOCKING, USP_LOCK_SEMAPHORE, is_from_zephyr},
    {"semaphore_take_exit", USP_MEANS_LOCK_OUTCOME, USP_LOCK_SEMAPHORE, is_from_zephyr},
    {"semaphore_give_enter", USP_MEANS_LOCK_RELEASE, USP_LOCK_SEMAPHORE, is_from_zephyr},

    {"isr_enter", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_ISR, NULL},
    {"isr_exit isr_exit_to_scheduler", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_ISR, NULL},
};

#define READY_EVENTS "a Zephyr whose CTF tracing has the event thread_sched_ready"

const usp_dialect usp_zephyr_dialect = {
    .rules = rules,
    .rule_count = USP_COUNT(rules),
    .fields =
        {
            [USP_AS_CONTEXT_CPU] = "fields.cpu_id",
            [USP_AS_PAYLOAD_TID] = "fields.thread_id",
            [USP_AS_PAYLOAD_NAME] = "fields.thread_name",
            [USP_AS_TIME] = "fields.timestamp",
            [USP_AS_TID] = "thread_id",
            [USP_AS_NAME] = "fields.name fields.thread_name",
            [USP_AS_SWITCH_CPU] = "fields.cpu",
            [USP_AS_PRIORITY] = "fields.prio",
            [USP_AS_LOCK] = "fields.id",
            [USP_AS_FAILURE] = "fields.ret",
            [USP_AS_CALLEE] = "fields.callee",
        },
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma): long texts are split over lines */
    .advice =
        {
            [USP_RECORD_SWITCHES] = "; build Zephyr with CONFIG_TRACING_THREAD=y",
            [USP_RECORD_SCHEDULER] = "; use " READY_EVENTS ", with CONFIG_TRACING_THREAD=y",
            [USP_RECORD_WAKEUPS] = "; use " READY_EVENTS ", with CONFIG_TRACING_THREAD=y",
            [USP_RECORD_CAUSES] =
                "; use " READY_EVENTS ", with CONFIG_TRACING_THREAD=y and CONFIG_TRACING_ISR=y",
            [USP_RECORD_LOCKS] =
                "; build Zephyr with CONFIG_TRACING_MUTEX=y and CONFIG_TRACING_SEMAPHORE=y",
            [USP_RECORD_PRIORITIES] = "; use " READY_EVENTS ", and call k_thread_priority_set() "
                                      "for each thread once tracing has begun",
            [USP_RECORD_INTERRUPTS] = "; build Zephyr with CONFIG_TRACING_ISR=y",
        },
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    .priority_base = -128,       /* so that every thread is real-time */
    .unnamed_thread = "unknown", /* without CONFIG_THREAD_NAME */
    .idle_threads = "idle",
};
