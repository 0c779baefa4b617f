/* Adding up the steps of critical paths: by thread and cause, by the place of a wait, and for the
 * slow spans against the typical ones. */
#ifndef USP_ANALYSES_WHY_TALLY_H
#define USP_ANALYSES_WHY_TALLY_H

#include "analyses/why/stretches.h"
#include "state/critical_path.h"

/* The time of one thread, which may be NULL, for one cause. */
typedef struct usp_share {
    const usp_thread *thread;
    usp_cause cause;
    uint64_t time;
} usp_share;

/* The waits of one share that are alike in all else. */
typedef struct usp_wait_place {
    const usp_thread *thread, *holder, *waiter;
    usp_site site, waiter_site;
    const char *interrupt;
    uint64_t cause; /* a usp_cause, which leaves no padding: all up to here is the key */
    uint64_t time, count;
} usp_wait_place;

/* The shares of all threads of one name and host for one cause. The threads of a pool take turns,
 * so only their sum shows what a request waits for. */
typedef struct usp_named_share {
    usp_share sum;          /* its thread is one of those that have any time */
    uint64_t threads;       /* how many have */
    uint64_t typical, slow; /* the mean time in one such span */
} usp_named_share;

typedef struct usp_cause_tally {
    usp_pass *pass;
    bool keeps_places;
    usp_slot slot;                                 /* of a usp_thread_tally */
    USP_VECTOR(struct usp_thread_tally *) threads; /* that are on some path */
    struct usp_thread_tally *nobody;               /* for the steps of no known thread */
    usp_name_map places_by_key;
    USP_VECTOR(usp_wait_place *) places;

    uint64_t count, total; /* of the stretches that were asked for */
    uint64_t slow_count, slow_total, typical_count, typical_total;
    uint64_t doubted[USP_DOUBT_COUNT]; /* the unknown time */
    uint64_t by_cause[USP_CAUSE_COUNT];
    bool has_wakers;  /* a path leads through another thread */
    bool leaves_host; /* or through another host */
    const usp_host *first_host;
    const usp_host *host_without_switches; /* of some path; or NULL */
    bool has_many_hosts;                   /* among the threads of all the paths */

    usp_share largest; /* within the present stretch */
    USP_VECTOR(usp_named_share) by_name;
} usp_cause_tally;

/* For start(). */
void usp_start_tally(usp_cause_tally *tally, usp_pass *pass, bool keeps_places);
/* Each stretch comes before its steps. */
void usp_tally_stretch(usp_cause_tally *tally, const usp_stretch *stretch);
void usp_tally_step(usp_cause_tally *tally, const usp_stretch *stretch,
                    const usp_critical_step *step);

/* After the last step. This fills `by_name`. */
void usp_sum_by_name(usp_cause_tally *tally);
/* Takes NULL. */
bool usp_are_namesakes(const usp_thread *a, const usp_thread *b);

USP_INLINE bool usp_has_growth(const usp_cause_tally *tally)
{
    return tally->slow_count && tally->typical_count;
}

/* Goes through the shares that have any time. Start `*index` at 0. */
bool usp_next_share(const usp_cause_tally *tally, size_t *index, usp_share *share);
void usp_free_tally(usp_cause_tally *tally);

#endif
