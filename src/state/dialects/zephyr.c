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
    {"isr_enter", USP_MEANS_INTERRUPT_ENTRY, USP_IRQ_ISR, NULL},
    {"isr_exit isr_exit_to_scheduler", USP_MEANS_INTERRUPT_EXIT, USP_IRQ_ISR, NULL},
};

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
            [USP_AS_CALLEE] = "fields.callee",
        },
    .advice =
        {
            [USP_RECORD_SWITCHES] = "; build Zephyr with CONFIG_TRACING_THREAD=y",
            [USP_RECORD_INTERRUPTS] = "; build Zephyr with CONFIG_TRACING_ISR=y",
        },
    .unnamed_thread = "unknown", /* without CONFIG_THREAD_NAME */
    .idle_threads = "idle",
};
