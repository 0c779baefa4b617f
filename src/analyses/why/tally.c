#include "analyses/why/tally.h"

#include <stddef.h>
#include <stdlib.h>

/* Past so many, a wait at a new place is counted with no place. */
#define MOST_PLACES 50000

typedef struct usp_thread_tally {
    const usp_thread *thread;
    bool is_listed;
    uint64_t asked[USP_CAUSE_COUNT], slow[USP_CAUSE_COUNT], typical[USP_CAUSE_COUNT];
    uint64_t stretch, in_stretch[USP_CAUSE_COUNT]; /* the last one's number, and its times */
} thread_tally;

static void add(uint64_t *sum, uint64_t time)
{
    *sum = usp_add_saturating(*sum, time);
}

void usp_start_tally(usp_cause_tally *tally, usp_pass *pass, bool keeps_places)
{
    *tally = (usp_cause_tally){.pass = pass, .keeps_places = keeps_places};
    tally->slot =
        usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){sizeof(thread_tally), .lasts = true});
    tally->nobody = usp_pass_alloc(pass, sizeof *tally->nobody);
}

void usp_tally_stretch(usp_cause_tally *tally, const usp_stretch *stretch)
{
    uint64_t duration = usp_elapsed(stretch->begin, stretch->end);
    tally->largest = (usp_share){0};
    tally->count += stretch->is_asked;
    tally->slow_count += stretch->is_slow;
    tally->typical_count += stretch->is_typical;
    add(&tally->total, stretch->is_asked ? duration : 0);
    add(&tally->slow_total, stretch->is_slow ? duration : 0);
    add(&tally->typical_total, stretch->is_typical ? duration : 0);
}

static thread_tally *tally_of(usp_cause_tally *tally, usp_thread *thread)
{
    usp_pass *pass = tally->pass;
    thread_tally *own = thread ? usp_slot_in(pass, thread->slots, tally->slot) : tally->nobody;
    if (own && !own->is_listed) {
        own->thread = thread;
        own->is_listed = true;
        pass->out_of_memory |= !USP_PUSH(&tally->threads, own);
    }
    return own;
}

static usp_wait_place *place_of(usp_cause_tally *tally, const usp_critical_step *step)
{
    const size_t key_size = offsetof(usp_wait_place, time);
    usp_wait_place key = {step->thread,      step->holder,    step->waiter, step->site,
                          step->waiter_site, step->interrupt, step->cause};
    usp_wait_place *place = usp_name_map_get(&tally->places_by_key, &key, key_size);
    if (!place && tally->places.count >= MOST_PLACES) {
        key = (usp_wait_place){step->thread, .cause = step->cause};
        place = usp_name_map_get(&tally->places_by_key, &key, key_size);
    }
    if (place || !(place = usp_pass_alloc(tally->pass, sizeof *place)))
        return place;
    *place = key;
    tally->pass->out_of_memory |= !USP_PUSH(&tally->places, place) ||
                                  !usp_name_map_put(&tally->places_by_key, &key, key_size, place);
    return place;
}

void usp_tally_step(usp_cause_tally *tally, const usp_stretch *stretch,
                    const usp_critical_step *step)
{
    thread_tally *own = tally_of(tally, step->thread);
    if (!own)
        return;
    uint64_t time = usp_elapsed(step->begin, step->end);
    usp_cause cause = step->cause;
    if (stretch->is_slow)
        add(&own->slow[cause], time);
    if (stretch->is_typical)
        add(&own->typical[cause], time);
    if (!stretch->is_asked)
        return;
    add(&own->asked[cause], time);
    add(&tally->by_cause[cause], time);
    if (cause == USP_CAUSE_UNKNOWN)
        add(&tally->doubted[step->doubt], time);
    if (step->thread) {
        tally->first_host = tally->first_host ? tally->first_host : step->thread->host;
        tally->has_many_hosts |= step->thread->host != tally->first_host;
        if (!step->thread->host->has_switches)
            tally->host_without_switches = step->thread->host;
    }
    if (step->waiter && step->thread) {
        tally->has_wakers = true;
        tally->leaves_host |= step->waiter->host != step->thread->host;
    }

    if (own->stretch != stretch->number)
        memset(own->in_stretch, 0, sizeof own->in_stretch);
    own->stretch = stretch->number;
    own->in_stretch[cause] += time;
    if (own->in_stretch[cause] > tally->largest.time)
        tally->largest = (usp_share){step->thread, cause, own->in_stretch[cause]};

    usp_wait_place *place =
        tally->keeps_places && cause != USP_CAUSE_RUNNING ? place_of(tally, step) : NULL;
    if (place) {
        add(&place->time, time);
        place->count++;
    }
}

bool usp_next_share(const usp_cause_tally *tally, size_t *index, usp_share *share)
{
    while (*index < tally->threads.count * USP_CAUSE_COUNT) {
        const thread_tally *own = tally->threads.items[*index / USP_CAUSE_COUNT];
        usp_cause cause = (usp_cause)((*index)++ % USP_CAUSE_COUNT);
        *share = (usp_share){own->thread, cause, own->asked[cause]};
        if (share->time)
            return true;
    }
    return false;
}

bool usp_are_namesakes(const usp_thread *a, const usp_thread *b)
{
    return a == b || (a && b && a->name && a->name == b->name && a->host == b->host);
}

/* One share for each cause, for the thread and its namesakes; NULL when out of memory. */
static usp_named_share *shares_named(usp_cause_tally *tally, usp_name_map *places,
                                     const usp_thread *thread)
{
    const void *key[] = {thread, NULL};
    if (thread && thread->name) {
        key[0] = thread->host;
        key[1] = thread->name;
    }
    usp_named_share *shares = usp_name_map_get(places, key, sizeof key);
    if (shares)
        return shares;
    shares = &tally->by_name.items[tally->by_name.count];
    for (usp_cause cause = 0; cause < USP_CAUSE_COUNT; cause++)
        tally->by_name.items[tally->by_name.count++] = (usp_named_share){{thread, cause}};
    return usp_name_map_put(places, key, sizeof key, shares) ? shares : NULL;
}

void usp_sum_by_name(usp_cause_tally *tally)
{
    /* Room for all, so that none moves. */
    bool fits = USP_RESIZE(&tally->by_name, (tally->threads.count + 1) * USP_CAUSE_COUNT);
    tally->by_name.count = 0;
    usp_name_map places = {0};
    for (size_t i = 0; fits && i < tally->threads.count; i++) {
        const thread_tally *own = tally->threads.items[i];
        usp_named_share *shares = shares_named(tally, &places, own->thread);
        fits = shares;
        for (size_t cause = 0; shares && cause < USP_CAUSE_COUNT; cause++) {
            usp_named_share *share = &shares[cause];
            add(&share->sum.time, own->asked[cause]);
            add(&share->slow, own->slow[cause]);
            add(&share->typical, own->typical[cause]);
            share->threads += own->asked[cause] != 0;
            if (own->asked[cause])
                share->sum.thread = own->thread;
        }
    }
    for (size_t i = 0; usp_has_growth(tally) && i < tally->by_name.count; i++) {
        tally->by_name.items[i].slow /= tally->slow_count;
        tally->by_name.items[i].typical /= tally->typical_count;
    }
    tally->pass->out_of_memory |= !fits;
    usp_name_map_free(&places);
}

void usp_free_tally(usp_cause_tally *tally)
{
    usp_name_map_free(&tally->places_by_key);
    free(tally->threads.items);
    free(tally->places.items);
    free(tally->by_name.items);
}
