/* The inside of a pass, shared by the files of this folder. Analyses do not see it. */
#ifndef USP_ENGINE_ENGINE_H
#define USP_ENGINE_ENGINE_H

#include "engine/analysis.h"

#define USP_MAX_MEMBERS 32

/* An analysis or a part. Sets of members are bit masks. */
typedef struct usp_pass_member {
    const usp_analysis *analysis;
    void *state;
    unspool_results *results; /* NULL for a part */
    uint32_t family;          /* itself, and the parts that it relies on */
} usp_pass_member;

typedef struct usp_hooked {
    usp_handler *handler;
    void *state, *binding;
    struct usp_hooked *next;
} usp_hooked;

/* What becomes of the events of one class. */
typedef struct usp_route {
    usp_hooked *hooks;
    usp_hooked *settling; /* the first of them, if it also reads past the time range */
    uint32_t applies;     /* the members whose uses() took the class */
    bool seen, drawn;
    const unspool_field *cpu; /* NULL if its events name none */
    bool cpu_bound;
} usp_route;

typedef struct usp_gap {
    usp_lane *lane;
    usp_cpu *cpu;
    int64_t begin, end;
    uint64_t events, packets; /* discarded by the tracer; both 0 for damage */
} usp_gap;

typedef struct usp_engine {
    usp_pass pass;
    usp_observer *observer;
    usp_pass_member members[USP_MAX_MEMBERS]; /* each after the parts that it relies on */
    size_t member_count;
    size_t named[USP_MAX_MEMBERS]; /* the member for each name of usp_pass_open() */
    uint32_t required;             /* by the member that is being started */
    usp_following follows;
    void *scheduling; /* that part's state */
    /* Whether a warning tells of an analysis that found none of its events. */
    bool explains;
    bool intersects;    /* only the time that all streams cover is read */
    bool looking_ahead; /* past the time range */
    unspool_status failure;

    /* While a class is being bound. */
    usp_route *route;
    usp_origin *origin;
    size_t binder;

    USP_VECTOR(usp_route) routes;     /* by class index */
    USP_VECTOR(usp_origin *) origins; /* by source index; NULL until needed */
    USP_VECTOR(usp_lane *) lanes;     /* by stream index; likewise */
    USP_VECTOR(usp_gap) gaps;
    usp_name_map texts;
    usp_name_map name_spaces; /* to the host that stands for each PID namespace */
} usp_engine;

USP_INLINE usp_engine *usp_engine_of(usp_pass *pass)
{
    return USP_CONTAINER(pass, usp_engine, pass);
}

/* registry.c */
const usp_analysis *usp_analysis_named(const char *name, unspool_error *error);

/* pass.c. The first is the cursor's `takes`. */
bool usp_bind_class(void *context, const unspool_class *event_class);
/* For the tracker's bind(): the hook just added helps to end the runs that reach past the range. */
void usp_mark_settling(usp_pass *pass);
/* Whether the source has anything for the member. */
bool usp_origin_concerns(const usp_engine *engine, const usp_origin *origin, size_t index);

/* tracker.c. The first three give NULL when out of memory. */
usp_origin *usp_origin_of(usp_pass *pass, const unspool_source *source);
usp_lane *usp_lane_of(usp_pass *pass, const unspool_stream *stream);
usp_cpu *usp_cpu_of(usp_pass *pass, usp_host *host, int64_t number);
/* A new thread, which takes the ID from any older one. */
usp_thread *usp_new_thread(usp_pass *pass, usp_host *host, int64_t tid);
usp_process *usp_new_process(usp_pass *pass, usp_host *host, int64_t pid);
/* These take NULL. The second leaves a thread in the process that it has. */
void usp_join_process(usp_thread *thread, usp_process *process);
void usp_learn_pid(usp_pass *pass, usp_thread *thread, int64_t pid);
void usp_tracker_free(usp_tracker *tracker);

/* gaps.c */
void usp_note_loss(usp_engine *engine, const unspool_notice *notice);
void usp_open_gap(usp_engine *engine, usp_lane *lane, int64_t time);
void usp_close_gap(usp_engine *engine, usp_lane *lane, int64_t time);
/* Fills the member's table of gaps, and warns of them unless the pass has an observer. */
void usp_report_gaps(usp_engine *engine, size_t index);
/* For a pass with an observer, whose analyses would each tell of the same gaps. */
void usp_warn_of_all_gaps(usp_engine *engine);

/* lifecycle.c, scheduling.c */
extern const usp_analysis usp_lifecycle_part, usp_scheduling_part;
/* The CPU's current thread goes on under another ID, as `to`. */
void usp_hand_over(void *state, usp_cpu *cpu, usp_thread *to, int64_t time);
/* Whether every run and wait that began in the time range has ended. */
bool usp_scheduling_settled(void *state);

#endif
