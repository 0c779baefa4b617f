/* The stretches of time that `why` is to explain: the spans between two events, or the chosen
 * threads' lives within the time range. */
#ifndef USP_ANALYSES_WHY_STRETCHES_H
#define USP_ANALYSES_WHY_STRETCHES_H

#include "io/spool.h"
#include "state/span_pairing.h"
#include "state/stall_log.h"
#include "table/distribution.h"
#include "table/worst.h"

/* One span, or one thread's time. */
typedef struct usp_stretch {
    usp_past past; /* of the thread, at or after `end` */
    int64_t begin, end;
    const char *key; /* or NULL; valid until the next one is read */
    uint64_t number; /* from 1, among all that ended in the time range */
    bool is_asked;   /* else --slowest leaves it out, and it only serves as a typical one */
    bool is_slow, is_typical;
} usp_stretch;

typedef struct usp_stretches {
    usp_pass *pass;
    usp_stall_log *log;
    usp_span_pairing *pairing; /* NULL if threads are explained */
    usp_span_listener listener;
    bool keeps_keys;
    uint64_t slowest; /* how many --slowest asks for, or 0 */
    usp_spool spool;
    usp_distribution durations;
    /* The spans whose thread, by the scheduler's events, did not run as it ended them. */
    uint64_t misplaced;

    /* Set by usp_close_stretches(). */
    usp_worst slow;
    uint64_t least_typical, most_typical;
    uint64_t offset, number;
    usp_buffer key;

    /* Of the chosen threads. */
    uint64_t switchless;         /* those that no switch shows */
    usp_map by_id;               /* those that --tid names */
    const usp_thread *shares_id; /* one of those whose ID an earlier one has too, or NULL */
} usp_stretches;

/* For start(). */
void usp_start_stretches(usp_stretches *all, usp_pass *pass, usp_stall_log *log, bool keeps_keys);
/* After the time range: whether each chosen thread's time in it can be explained. */
bool usp_stretches_settled(const usp_stretches *all);
/* After the last event, and before the first is read. */
unspool_status usp_close_stretches(usp_stretches *all);
/* In the order in which they ended. Gives UNSPOOL_END after the last. */
unspool_status usp_next_stretch(usp_stretches *all, usp_stretch *next);
void usp_free_stretches(usp_stretches *all);

#endif
