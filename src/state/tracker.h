/* The machines, CPUs, processes and threads of a trace, shared by all analyses of a pass. They
 * stay where they are until the pass is closed. */
#ifndef USP_STATE_TRACKER_H
#define USP_STATE_TRACKER_H

#include "model/field.h"
#include "table/table.h"

typedef struct usp_pass usp_pass;
typedef struct usp_thread usp_thread;

/* Who keeps state of its own on a thread, a process or a CPU; see usp_part(). */
typedef enum usp_part_owner {
    USP_PART_CPU,
    USP_PART_STALLS,
    USP_PART_OPEN_SYSCALL,
    USP_PART_OPEN_INTERRUPTS,
    USP_PART_DESCRIPTORS,
    USP_PART_SCHED,
    USP_PART_IO,
    USP_PART_STACKS,
    USP_PART_MAPPINGS,
    USP_PART_MEMORY,
    USP_PART_SPANS,
    USP_PART_OBSERVER,
    USP_PART_COUNT
} usp_part_owner;

/* One boot of one machine. Its kernel trace and its user-space traces share it. */
typedef struct usp_host {
    const char *name; /* unique in the pass */
    size_t index;     /* here and below: the place in the tracker's list */
    usp_map threads, processes, cpus;
    const char *hostname, *boot;
    const unspool_source *kernel;  /* or NULL */
    int64_t first_time, last_time; /* for finish(): the pass's, for this host's sources alone */
    bool has_switches;             /* among its events so far */
    bool tells_preemption;         /* its switches say whether a thread is still runnable */
} usp_host;

typedef struct usp_process {
    int64_t pid;
    size_t index;
    usp_host *host;
    usp_thread *leader;         /* the thread whose ID is `pid`, or else the first one seen */
    struct usp_process *parent; /* if a kernel trace shows the fork */
    uint32_t execs;             /* how many a kernel trace has shown so far */
    size_t live_threads;        /* that are known, and have not begun to exit */
    void *parts[USP_PART_COUNT];
} usp_process;

typedef enum usp_thread_state {
    USP_STATE_UNKNOWN,
    USP_STATE_RUNNING,
    USP_STATE_RUNNABLE,
    USP_STATE_ASLEEP,  /* interruptible, idle, parked or stopped */
    USP_STATE_BLOCKED, /* uninterruptible */
    USP_STATE_DEAD
} usp_thread_state;

typedef struct usp_cpu {
    int64_t number;
    size_t index;
    usp_host *host;
    usp_thread *current;         /* NULL before the first switch, and after a gap */
    usp_thread *idle;            /* each CPU has a tid 0 of its own */
    int64_t since;               /* when `current` was switched in */
    const struct usp_lane *lane; /* that holds its switches */
    uint64_t switches;           /* selected ones */
    /* Where each half of a switch is an event: a switch-out that no switch-in has confirmed yet. */
    bool has_half_switches, leaving, leaving_matches;
    int64_t leaving_at;
    void *parts[USP_PART_COUNT];
} usp_cpu;

/* A reused ID gives a new thread. */
struct usp_thread {
    int64_t tid;
    size_t index;
    usp_host *host;
    usp_process *process; /* NULL while unknown */
    const char *name;     /* the last one, or NULL; the text lasts as long as the pass */
    size_t name_size;
    bool idle;
    bool exiting;
    bool replaced; /* its ID now names another thread */

    /* The rest is kept only if an analysis follows CPUs. */
    usp_thread_state state;
    int64_t since;
    usp_cpu *cpu;                    /* where it runs or last ran, or NULL */
    const struct usp_origin *origin; /* whose events gave it that state */
    int64_t waking_at;               /* of a sched_waking since it last ran, if `waking` */
    bool waking;
    bool preempted;   /* it is runnable because it was switched out so */
    bool counted_out; /* its last switch out was selected */
    bool active;      /* it ran, or was switched, in the selection */
    uint64_t switches_in, voluntary, involuntary; /* selected ones */
    void *parts[USP_PART_COUNT];
};

/* What the pass knows about one source. */
typedef struct usp_origin {
    usp_host *host;
    bool is_kernel; /* its events happen on behalf of their CPU's current thread */
    bool tells_forks;
    bool cpu_varies; /* some events name their CPU themselves, so a packet has no one CPU */
    bool has_wakeups, has_switches_out; /* among its events so far */
    uint32_t users;       /* a bit for each analysis of the pass that has hooked a class of it */
    uint32_t applies;     /* likewise, for each that applies to it */
    int64_t covered_from; /* the latest beginning of its streams */
    size_t open_gaps;     /* among its streams */
    int64_t gap_end;      /* of the latest closed one */
} usp_origin;

/* What the pass knows about one stream. */
typedef struct usp_lane {
    const unspool_stream *stream;
    usp_origin *origin;
    usp_cpu *cpu;       /* from the packet's cpu_id, or else CPU 0; see usp_event_cpu() */
    usp_thread *recent; /* of the last usp_event_thread() in this packet */
    /* Of its latest gap. The end is INT64_MAX while it lasts, and INT64_MIN if there was none. */
    int64_t gap_begin, gap_end;
    int64_t earlier_gap_end; /* of the one before it, or INT64_MIN */

    /* The pass's own. */
    usp_cpu *last_cpu;
    unspool_cell cpu_number;
    bool has_packets, has_events;
    int64_t first_time, last_time;
    size_t gap;                         /* its latest, counted from 1 */
    uint64_t lost_events, lost_packets; /* that no gap has claimed yet */
} usp_lane;

/* In order of appearance. */
typedef struct usp_tracker {
    USP_VECTOR(usp_host *) hosts;
    USP_VECTOR(usp_cpu *) cpus;
    USP_VECTOR(usp_process *) processes;
    USP_VECTOR(usp_thread *) threads;
} usp_tracker;

/* Whether events of this stream, or of any stream of this source, were lost since a time. */
USP_INLINE bool usp_lane_lost_since(const usp_lane *lane, int64_t time)
{
    return lane->gap_end > time;
}

USP_INLINE bool usp_origin_lost_since(const usp_origin *origin, int64_t time)
{
    return origin->open_gaps || origin->gap_end > time;
}

/* Likewise for the stream up to `end`, which lies after the beginning of all but its latest gap. */
USP_INLINE bool usp_lane_lost_between(const usp_lane *lane, int64_t begin, int64_t end)
{
    return (lane->gap_begin < end ? lane->gap_end : lane->earlier_gap_end) > begin;
}

/* The contexts that tell whose event it is. Each may be NULL. */
typedef struct usp_thread_fields {
    const unspool_field *tid, *pid, *name, *name_space;
    int64_t source_pid; /* of a trace that holds one process, or 0 */
    bool by_pthread;    /* `tid` is a pthread_id, which only its process knows it by */
    bool scoped;        /* for that or for `name_space`, `tid` alone does not name the thread */
} usp_thread_fields;

usp_thread_fields usp_bind_thread(const unspool_class *event_class);

/* The field that names the CPU of the class's events, or NULL. */
const unspool_field *usp_bind_cpu(const unspool_class *event_class);

/* These find or add, and give NULL when out of memory. */
usp_thread *usp_thread_of(usp_pass *pass, usp_host *host, int64_t tid);
usp_process *usp_process_of(usp_pass *pass, usp_host *host, int64_t pid);
void usp_name_thread(usp_pass *pass, usp_thread *thread, usp_text name);

/* The slow parts of usp_event_thread() and usp_event_cpu(). */
usp_thread *usp_find_event_thread(usp_pass *pass, const usp_thread_fields *fields,
                                  const unspool_event *event);
usp_cpu *usp_find_event_cpu(usp_pass *pass, const unspool_event *event);

/* Each is a NULL cell if the thread is NULL or the fact unknown. */
unspool_cell usp_tid_cell(const usp_thread *thread);
unspool_cell usp_pid_cell(const usp_thread *thread);
unspool_cell usp_comm_cell(const usp_thread *thread);
unspool_cell usp_host_cell(const usp_host *host);

const char *usp_state_name(usp_thread_state state);

#endif
