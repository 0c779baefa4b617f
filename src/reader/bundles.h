/* Bundles let the workers do a consumer's work where the order between streams does not matter.
 *
 * A worker sums up some neighbouring records of a chunk. When the merge reaches the first of them,
 * the consumer may accept the bundle. The merge then *sets it aside*, and delivers one mark in its
 * place, at the time of its last record. Meanwhile only records that commute with it may pass.
 * Before any other, the records of all the bundles that are aside are merged after all, so the
 * consumer's answer is always that of the plain merge. */
#ifndef USP_READER_BUNDLES_H
#define USP_READER_BUNDLES_H

#include "reader/merge.h"

/* Events of one piece, whose times do not go back. The consumer embeds it in its own struct. */
typedef struct usp_bundle {
    unspool_event mark; /* of the class USP_MARK_BUNDLE, with the last event's time and packet */
    const unspool_event *first, *end;
    uint64_t key;
    struct usp_bundle *next; /* in its chunk */
} usp_bundle;

USP_INLINE usp_bundle usp_make_bundle(const unspool_event *first, const unspool_event *end,
                                      uint64_t key)
{
    unspool_event mark = {
        .time = end[-1].time, .packet = first->packet, .class_index = USP_MARK_BUNDLE};
    return (usp_bundle){mark, first, end, key};
}

/* A consumer that takes marks embeds this in its state. */
typedef struct usp_bundler {
    /* On any thread: gives the chunk's bundles in order, made in its arena. */
    usp_bundle *(*make)(const struct usp_bundler *self, usp_chunk *chunk);
    /* Gives false for an event that commutes with no bundle. Any other commutes with those of
     * another key. Packets' marks commute with all. */
    bool (*key_of)(const struct usp_bundler *self, const unspool_event *event, uint64_t *key);
    /* Is asked only once the consumer has had all the records before the bundle. The mark of an
     * accepted bundle may never come, and its events in its place. */
    bool (*accepts)(struct usp_bundler *self, usp_bundle *bundle);
    /* For the consumer to call with a delivered mark's bundle. */
    void (*take)(struct usp_bundler *self, const usp_bundle *bundle);
    bool is_paused; /* none is accepted, so that the plain order soon returns */
} usp_bundler;

USP_INLINE const usp_bundle *usp_bundle_of(const unspool_event *mark)
{
    return (const usp_bundle *)mark;
}

/* Stands between the batcher and its merge. */
typedef struct usp_bundling usp_bundling;

/* Whether the merge's inputs allow bundles. They must never change afterwards. */
bool usp_may_bundle(const usp_merge *merge);
/* Gives NULL when out of memory. Free it with free(). */
usp_bundling *usp_bundling_create(usp_merge *merge, usp_bundler *bundler);
/* In place of usp_merge_resume(), for a chunk's records from `at` on. */
void usp_bundling_resume(usp_bundling *self, const usp_chunk *chunk, const unspool_event *at);
void usp_bundling_begin_batch(usp_bundling *self, const unspool_event **records);
/* In place of usp_merge_run(). The batch may be called full before it is. */
usp_merge_stop usp_bundling_run(usp_bundling *self, const unspool_event ***out,
                                const unspool_event **end);
/* Whether the plain merge would give this batch too, after the same records. */
bool usp_bundling_is_plain(const usp_bundling *self);

#endif
