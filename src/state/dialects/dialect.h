/* A dialect says what one tracer's events mean. Code outside this folder sees only meanings and
 * roles, and asks for them when it binds a class, never for each event. */
#ifndef USP_STATE_DIALECTS_DIALECT_H
#define USP_STATE_DIALECTS_DIALECT_H

#include "model/field.h"
#include "state/dialects/meanings.h"

/* ---- Writing a dialect ---- */

/* A "list" has words between spaces. In a list of patterns, each may hold one "*". */
typedef struct usp_dialect_rule {
    const char *events; /* a list of patterns */
    usp_meaning_kind kind;
    unsigned variant;
    bool (*applies)(const unspool_class *event_class); /* a further condition, or NULL */
} usp_dialect_rule;

typedef enum usp_state_encoding {
    USP_STATES_GUESSED,        /* the trace does not name its kernel */
    USP_STATES_RAW,            /* the task's own flags */
    USP_STATES_ONE_BIT,        /* from Linux 4.14 on */
    USP_STATES_NUMBERED,       /* the number of that bit, from 1 */
    USP_STATES_SHIFTED,        /* 1 for running, and each bit one higher */
    USP_STATES_LIKELY_RAW,     /* raw or one bit: the values decide */
    USP_STATES_LIKELY_ONE_BIT, /* likewise */
} usp_state_encoding;

typedef enum usp_numbering {
    USP_NUMBERS_UNKNOWN,
    USP_NUMBERS_X86_64,
    USP_NUMBERS_I386,
    USP_NUMBERS_GENERIC /* arm64, RISC-V and LoongArch */
} usp_numbering;

typedef enum usp_source_fact {
    USP_FACT_HOSTNAME,
    USP_FACT_KERNEL_RELEASE,
    USP_FACT_COUNT
} usp_source_fact;

#define USP_RELEASE(major, minor, patch)                                                           \
    ((uint64_t)(major) << 32 | (uint64_t)(minor) << 16 | (uint64_t)(patch))

/* Only the rules are required. */
typedef struct usp_dialect {
    const char *tracers;           /* a list of patterns for a source's tracer_name */
    const char *telltale_key;      /* in the environment of a source that has no tracer_name */
    const usp_dialect_rule *rules; /* the first that fits counts */
    size_t rule_count;
    const char
        *fields[USP_EVENT_ROLE_COUNT];    /* lists of paths; the first that a class has counts */
    const char *facts[USP_FACT_COUNT];    /* keys of a source's environment */
    const char *advice[USP_ADVICE_COUNT]; /* each ends a message, and so begins with "; " */

    /* The tracer's quirks. */
    const char *kernel_systems; /* patterns for the names with a colon that are the kernel's */
    bool system_is_optional;    /* a rule also fits the name without its "system:" */
    const char *state_events;   /* patterns for the events that name threads, files and code */
    const char *libraries;      /* patterns for the file names of the tracer's own code */
    const char *unnamed_syscall;
    const char *unnamed_thread, *idle_threads; /* the second is a prefix, up to a space */
    int64_t dumped_asleep;                     /* the STATUS of a sleeping thread */
    int64_t interrupt_flags;                   /* the CONTEXT_FLAGS of an event in an interrupt */
    int priority_base;                         /* add it to get Linux's own priority */
    bool may_record_single_tasks;
    /* Whether all of the source's streams begin when its recording does. */
    bool (*begins_streams_together)(const unspool_source *source);
    /* How PREV_STATE is written on a kernel from Linux 4.14 on. */
    usp_state_encoding (*task_states)(const unspool_source *source, uint64_t kernel_release);
    usp_numbering (*syscall_numbering)(const unspool_class *event_class);
} usp_dialect;

extern const usp_dialect usp_lttng_dialect, usp_perf_dialect, usp_perf_records_dialect,
    usp_ftrace_dialect, usp_zephyr_dialect, usp_ros2_dialect, usp_coresight_dialect;

/* For a rule's condition: whether the class's source has declared an event of that name so far. */
bool usp_source_has_event(const unspool_class *event_class, const char *name);

/* ---- Asking ---- */

typedef struct usp_meaning {
    usp_meaning_kind kind;
    unsigned variant;
    usp_text name; /* what the rule's "*" stood for */
    const unspool_class *event_class;
    const usp_dialect *dialect; /* never NULL */
} usp_meaning;

/* The dialect of the class's tracer is asked first, and then the others, since tracers copy each
 * other's events. The answer is kept in the class. */
usp_meaning usp_meaning_of(const unspool_class *event_class);
bool usp_means(const unspool_class *event_class, usp_meaning_kind kind);
/* Whether the class's source has declared an event with that meaning so far. */
bool usp_source_tells(const unspool_class *event_class, usp_meaning_kind kind);
bool usp_source_tells_variant(const unspool_class *event_class, usp_meaning_kind kind,
                              unsigned variant);

/* The field with that role, or NULL. The second tries every dialect, and needs no meaning. */
const unspool_field *usp_role_field(const usp_meaning *meaning, usp_event_role role);
const unspool_field *usp_context_field(const unspool_class *event_class, usp_event_role role);

/* The dialect of the tracer that the source names, or else one that knows nothing. */
const usp_dialect *usp_tracer_of(const unspool_source *source);
/* Or NULL. */
const char *usp_source_fact_text(const unspool_source *source, usp_source_fact fact);
bool usp_is_user_tracepoint(const unspool_class *event_class);
/* Whether the class's events give threads, files or addresses their names. */
bool usp_is_state_event(const unspool_class *event_class);
bool usp_is_tracer_library(const char *file_name);

/* How the trace's own tracer records what is missing, to end a message with; or "". */
const char *usp_advice(const unspool_trace *trace, usp_advice_topic topic);

#endif
