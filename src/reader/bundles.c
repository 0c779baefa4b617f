#include "reader/bundles.h"

#include <stdlib.h>

#include "base/map.h"

/* Taking bundles back builds the whole merge again. */
#define MOST_INPUTS 1024
#define KEY_SLOTS 4096

/* What the merge holds of an input. */
typedef enum holding {
    RECORDS,
    BUNDLE_BEGIN, /* a horizon at the time of the next bundle's first record */
    BUNDLE_END    /* one at that of its last, since it is aside */
} holding;

typedef struct input {
    const unspool_event *at, *end; /* the records of its chunk that the merge has yet to get */
    usp_bundle *bundle;            /* the first among those, or NULL */
    holding holds;
    unspool_event horizon;
} input;

struct usp_bundling {
    usp_merge *merge;
    usp_bundler *bundler;
    const unspool_event **batch;
    bool is_plain;
    size_t aside;
    int64_t reached;          /* the latest time that has passed while a bundle was aside */
    uint16_t keys[KEY_SLOTS]; /* how many of those have a key with each hash */
    input inputs[];
};

/* Where inputs share a rank, a horizon does not take the place in a tie that an event would. */
bool usp_may_bundle(const usp_merge *merge)
{
    return merge->count <= MOST_INPUTS && !merge->class_ranks && merge->gives_marks;
}

usp_bundling *usp_bundling_create(usp_merge *merge, usp_bundler *bundler)
{
    usp_bundling *self = calloc(1, sizeof *self + merge->count * sizeof(input));
    if (self) {
        self->merge = merge;
        self->bundler = bundler;
        self->reached = INT64_MIN;
        self->is_plain = true;
    }
    return self;
}

static uint16_t *count_of(usp_bundling *self, uint64_t key)
{
    return &self->keys[usp_hash_number(key) % KEY_SLOTS];
}

static const unspool_event *stand_at(input *in, holding holds, int64_t time)
{
    in->holds = holds;
    in->horizon = (unspool_event){.time = time, .class_index = USP_MARK_HORIZON};
    return &in->horizon;
}

/* Moves past the records up to the next bundle, and gives the first of them. */
static const unspool_event *take_records(input *in)
{
    const unspool_event *first = in->at;
    in->holds = RECORDS;
    in->at = in->bundle ? in->bundle->first : in->end;
    return first;
}

/* Gives the merge the winner's next records, or the beginning of its next bundle. */
static void go_on(usp_bundling *self, input *in)
{
    if (in->bundle && in->bundle->first == in->at) {
        const unspool_event *horizon = stand_at(in, BUNDLE_BEGIN, in->at->time);
        usp_merge_resume(self->merge, horizon, horizon + 1);
    } else {
        const unspool_event *first = take_records(in);
        usp_merge_resume(self->merge, first, in->at);
    }
}

void usp_bundling_resume(usp_bundling *self, const usp_chunk *chunk, const unspool_event *at)
{
    input *in = &self->inputs[usp_merge_winner(self->merge)];
    *in = (input){at, chunk->records + chunk->count, chunk->bundles};
    while (in->bundle && in->bundle->first < at)
        in->bundle = in->bundle->next;
    go_on(self, in);
}

static void begin_bundle(usp_bundling *self, input *in)
{
    usp_bundle *bundle = in->bundle;
    uint16_t *count = count_of(self, bundle->key);
    if (*count || self->bundler->is_paused || !self->bundler->accepts(self->bundler, bundle)) {
        in->bundle = bundle->next;
        go_on(self, in);
        return;
    }
    ++*count;
    self->aside++;
    self->is_plain = false;
    self->reached = USP_MAX(self->reached, bundle->first->time);
    const unspool_event *horizon = stand_at(in, BUNDLE_END, bundle->mark.time);
    usp_merge_resume(self->merge, horizon, horizon + 1);
}

/* The input's bundle is no longer aside. */
static const usp_bundle *end_bundle(usp_bundling *self, input *in)
{
    const usp_bundle *bundle = in->bundle;
    --*count_of(self, bundle->key);
    self->aside--;
    in->bundle = bundle->next;
    in->holds = RECORDS;
    return bundle;
}

/* Hands the merge the records of all the bundles that are aside. Those that are overdue then win.
 */
static void take_back(usp_bundling *self)
{
    usp_merge *merge = self->merge;
    usp_merge_input *winner = &merge->inputs[usp_merge_winner(merge)];
    /* A record whose time goes back still comes after all that the records before it waited for. */
    if (winner->at->time < self->reached) {
        input *in = &self->inputs[usp_merge_winner(merge)];
        in->at = winner->at;
        winner->at = stand_at(in, RECORDS, self->reached);
        winner->end = winner->at + 1;
    }
    for (size_t i = 0; self->aside; i++) {
        input *in = &self->inputs[i];
        if (in->holds == BUNDLE_END) {
            end_bundle(self, in);
            merge->inputs[i].at = take_records(in);
            merge->inputs[i].end = in->at;
        }
    }
    usp_merge_start(merge);
}

static bool commutes(usp_bundling *self, const unspool_event *record)
{
    uint64_t key;
    if (usp_record_is_event(record))
        return self->bundler->key_of(self->bundler, record, &key) && !*count_of(self, key);
    return record->class_index == USP_MARK_HORIZON ||
           record->class_index == USP_MARK_PACKET_BEGIN ||
           record->class_index == USP_MARK_PACKET_END;
}

/* Takes the winner's next record, while some bundle is aside. */
static void step(usp_bundling *self, usp_merge_input *head, const unspool_event ***out)
{
    const unspool_event *record = head->at;
    if (!commutes(self, record)) {
        take_back(self);
        return;
    }
    self->reached = USP_MAX(self->reached, record->time);
    if (record->class_index != USP_MARK_HORIZON)
        *(*out)++ = record;
    if (++head->at < head->end)
        usp_merge_resume(self->merge, head->at, head->end);
}

void usp_bundling_begin_batch(usp_bundling *self, const unspool_event **records)
{
    self->batch = records;
    self->is_plain |= !self->aside && (int64_t)(self->merge->winner >> 64) > self->reached;
}

usp_merge_stop usp_bundling_run(usp_bundling *self, const unspool_event ***out,
                                const unspool_event **end)
{
    usp_merge *merge = self->merge;
    while (*out < end) {
        usp_merge_stop stop = self->aside ? USP_MERGE_STARVED : usp_merge_run(merge, out, end);
        if (stop != USP_MERGE_STARVED)
            return stop;
        usp_merge_input *head = &merge->inputs[usp_merge_winner(merge)];
        input *in = &self->inputs[usp_merge_winner(merge)];
        if (head->at < head->end) {
            step(self, head, out);
        } else if (in->holds == BUNDLE_BEGIN) {
            if (*out > self->batch)
                break;
            begin_bundle(self, in);
        } else if (in->holds == BUNDLE_END) {
            const usp_bundle *bundle = end_bundle(self, in);
            in->at = bundle->end;
            *(*out)++ = &bundle->mark;
        } else if (in->at != in->end) {
            go_on(self, in);
        } else {
            return USP_MERGE_STARVED;
        }
    }
    return USP_MERGE_FULL;
}

bool usp_bundling_is_plain(const usp_bundling *self)
{
    return self->is_plain;
}
