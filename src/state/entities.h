/* The machines, CPUs, processes, threads and streams of a trace, shared by all parts of a pass.
 * None ever moves. state/departures.h says when threads and processes are freed. */
#ifndef USP_STATE_ENTITIES_H
#define USP_STATE_ENTITIES_H

#include "model/field.h"
#include "table/table.h"

typedef struct usp_thread usp_thread;

/* One boot of one machine. Its kernel trace and its user-space traces share it. */
typedef struct usp_host {
    const char *name; /* unique in the pass */
    size_t index;     /* here and below: how many came before it */
    usp_map threads, processes, cpus;
    const char *hostname, *boot;
    struct usp_host *namesake;     /* the next host that would have had its name */
    const unspool_source *kernel;  /* or NULL */
    int64_t first_time, last_time; /* for finish(): the pass's, for this host's sources alone */
    bool has_switches;             /* among its events so far */
    bool tells_preemption;         /* its switches say whether a thread is still runnable */
} usp_host;

typedef struct usp_process {
    int64_t pid;
    int64_t birth; /* as a thread's */
    size_t index;
    usp_host *host;
    usp_thread *leader;         /* the thread whose ID is `pid`, or else the first one seen */
    struct usp_process *parent; /* if a kernel trace shows the fork */
    uint32_t execs;             /* how many a kernel trace has shown so far */
    size_t live_threads;        /* that are known, and have not begun to exit */
    size_t users;               /* its threads, its children and its holds */
    bool discarded;             /* as a thread's */
    struct usp_process *next, *previous;
    void *slots[];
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
    void *slots[];
} usp_cpu;

/* A reused ID gives a new thread. */
struct usp_thread {
    int64_t tid;
    int64_t birth; /* the time of the fork or exec that made it, or UNSPOOL_NO_TIME */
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
    bool preempted; /* it is runnable because it was switched out so */
    bool presumed;  /* after half a switch: it is runnable unless a wake-up shows that it slept */
    bool stopping;  /* it runs, but has said that it will leave its CPU in `stops_as` */
    usp_thread_state stops_as;
    bool has_priority; /* only under USP_FOLLOW_PRIORITIES */
    int priority;      /* on Linux's scale: lower is more urgent, and below 100 is real-time */
    bool counted_out;  /* its last switch out was selected */
    bool active;       /* it ran, or was switched, in the selection */
    uint64_t switches_in, voluntary, involuntary; /* selected ones */

    /* The tracker's own. */
    uint64_t key;     /* among the host's threads */
    int64_t appeared; /* the time of the first event that named it */
    uint32_t holds;
    bool departed, forgotten;
    bool discarded;      /* it is there only for the tables, so no checkpoint holds it */
    bool predates_range; /* that was so before the time range began */
    usp_thread *next, *previous, *next_departed;
    void *slots[];
};

/* What the pass knows about one source. */
typedef struct usp_origin {
    const unspool_source *source;
    usp_host *host;
    bool is_kernel; /* its events happen on behalf of their CPU's current thread */
    bool tells_forks;
    bool cpu_varies; /* some events name their CPU themselves, so a packet has no one CPU */
    bool has_wakeups, has_switches_out; /* among its events so far */
    int64_t covered_from;               /* the latest beginning of its streams */
    size_t open_gaps;                   /* among its streams */
    int64_t gap_end;                    /* of the latest closed one */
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

typedef struct usp_gap {
    usp_lane *lane;
    usp_cpu *cpu; /* or NULL */
    int64_t begin, end;
    uint64_t events, packets; /* discarded by the tracer; both 0 if that is not known */
} usp_gap;

/* All lists are in order of appearance. */
typedef struct usp_tracker {
    USP_VECTOR(usp_host *) hosts;
    USP_VECTOR(usp_cpu *) cpus;
    usp_process *first_process, *last_process;
    usp_thread *first_thread, *last_thread;
    size_t process_count, thread_count; /* with those that were freed */
    usp_thread *first_departed, *last_departed;
    size_t departures;
    uint64_t unplaced_events; /* of user space, whose thread the kernel trace did not tell */
    USP_VECTOR(usp_origin *) origins; /* by source index; NULL until needed */
    USP_VECTOR(usp_lane *) lanes;     /* by stream index; likewise */
    USP_VECTOR(usp_gap) gaps;
    usp_name_map host_names;  /* to the first host that has each */
    usp_name_map boots;       /* likewise */
    usp_name_map name_spaces; /* to the host that stands for each PID namespace */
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

#endif
