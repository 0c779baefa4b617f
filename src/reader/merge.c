#include "reader/merge.h"

#include <stdlib.h>

#include "base/cache_lines.h"

/* A key holds, from its highest bits down, the time, the input's rank, the record's kind, its
 * class's rank and the input's index. */
#define INDEX_BITS 20
#define CLASS_BITS 21
#define RANK_SHIFT (INDEX_BITS + CLASS_BITS + 3)
#define INDEX_MASK (((uint64_t)1 << INDEX_BITS) - 1)
/* After this many wins in a row, an input's records are taken without the tree, up to the next
 * record of any other input. */
#define STREAK 8
/* The records are fetched ahead, since they are in the cache of the core that made them. */
#define PREFETCH_BYTES 512
#define MOST_SHORT_INPUTS 256

USP_INLINE usp_merge_key make_key(int64_t time, uint64_t order)
{
    __extension__ typedef unsigned __int128 raw_key;
    return (usp_merge_key)((raw_key)(uint64_t)time << 64 | order);
}

#define LAST_KEY make_key(INT64_MAX, UINT64_MAX)

static uint64_t order_within_rank(const usp_merge *merge, const unspool_event *record)
{
    uint64_t kind = 0, class_rank = 0;
    if (usp_record_is_event(record)) {
        kind = 1;
        if (record->class_index < merge->class_count)
            class_rank = USP_MIN(merge->class_ranks[record->class_index], (1u << CLASS_BITS) - 1);
    } else if (record->class_index == USP_MARK_PACKET_END) {
        kind = 2;
    }
    return (kind << CLASS_BITS | class_rank) << INDEX_BITS;
}

USP_INLINE usp_merge_key key_of(const usp_merge *merge, const usp_merge_input *input,
                                const unspool_event *record, bool ranks_tie)
{
    return make_key(record->time,
                    input->order | (ranks_tie ? order_within_rank(merge, record) : 0));
}

static usp_merge_key head_key(const usp_merge *merge, const usp_merge_input *input)
{
    return input->at ? key_of(merge, input, input->at, merge->class_ranks != NULL) : LAST_KEY;
}

bool usp_merge_reset(usp_merge *merge, size_t count)
{
    usp_merge_free(merge);
    merge->inputs = calloc(count + 1, sizeof *merge->inputs);
    merge->losers = calloc(count + 1, sizeof *merge->losers);
    merge->count = merge->inputs && merge->losers ? count : 0;
    return merge->inputs && merge->losers;
}

void usp_merge_free(usp_merge *merge)
{
    free(merge->inputs);
    free(merge->losers);
    free(merge->class_ranks);
    *merge = (usp_merge){.winner = LAST_KEY, .gives_marks = merge->gives_marks};
}

void usp_merge_set(usp_merge *merge, size_t index, size_t rank, const unspool_event *at,
                   const unspool_event *end)
{
    merge->inputs[index] = (usp_merge_input){at, end, (uint64_t)rank << RANK_SHIFT | index};
}

/* Node n has the children 2n and 2n + 1, and input i is node count + i. */
static usp_merge_key play(usp_merge *merge, size_t node)
{
    if (node >= merge->count)
        return head_key(merge, &merge->inputs[node - merge->count]);
    usp_merge_key left = play(merge, 2 * node), right = play(merge, 2 * node + 1);
    merge->losers[node] = USP_MAX(left, right);
    return USP_MIN(left, right);
}

void usp_merge_start(usp_merge *merge)
{
    merge->winner = merge->count ? play(merge, 1) : LAST_KEY;
}

/* Streams interleave at random, so this swaps by masks where a branch would be mispredicted. */
USP_INLINE usp_merge_key replay(usp_merge_key *losers, size_t leaf, usp_merge_key key)
{
    uint64_t high = (uint64_t)(key >> 64), low = (uint64_t)key;
    for (size_t node = leaf / 2; node; node /= 2) {
        usp_merge_key other = losers[node];
        uint64_t other_high = (uint64_t)(other >> 64), other_low = (uint64_t)other;
        uint64_t swap = -(uint64_t)(other < make_key((int64_t)high, low));
        uint64_t high_change = (high ^ other_high) & swap, low_change = (low ^ other_low) & swap;
        losers[node] = make_key((int64_t)(other_high ^ high_change), other_low ^ low_change);
        high ^= high_change;
        low ^= low_change;
    }
    return make_key((int64_t)high, low);
}

size_t usp_merge_winner(const usp_merge *merge)
{
    return (uint64_t)merge->winner & INDEX_MASK;
}

void usp_merge_resume(usp_merge *merge, const unspool_event *at, const unspool_event *end)
{
    size_t index = usp_merge_winner(merge);
    usp_merge_input *input = &merge->inputs[index];
    input->at = at;
    input->end = end;
    merge->winner = replay(merge->losers, merge->count + index, head_key(merge, input));
}

/* ---- Short keys ---- */

/* A key of one word holds the input's index, and above it the time since `base`. That is enough
 * while the inputs have no rank in common, and makes a replay several times quicker. */
typedef struct short_tree {
    int64_t base;
    uint64_t losers[MOST_SHORT_INPUTS];
} short_tree;

/* UINT64_MAX stands for an input that has ended. */
#define LONGEST_SHORT_TIME (UINT64_MAX / MOST_SHORT_INPUTS - 1)

/* A later time gets the longest, and so loses to every key that is exact. */
static uint64_t shorten(const usp_merge *merge, size_t node, int64_t base)
{
    usp_merge_key key = merge->losers[node];
    uint64_t time = (uint64_t)(key >> 64) - (uint64_t)base;
    return key == LAST_KEY ? UINT64_MAX
                           : USP_MIN(time, LONGEST_SHORT_TIME) * MOST_SHORT_INPUTS +
                                 ((uint64_t)key & INDEX_MASK);
}

static void lengthen(usp_merge *merge, const short_tree *tree)
{
    for (size_t node = 1; node < merge->count; node++) {
        uint64_t key = tree->losers[node];
        merge->losers[node] =
            key == UINT64_MAX ? LAST_KEY : head_key(merge, &merge->inputs[key % MOST_SHORT_INPUTS]);
    }
}

USP_INLINE uint64_t replay_short(uint64_t *losers, size_t leaf, uint64_t key)
{
    for (size_t node = leaf / 2; node; node /= 2) {
        uint64_t other = losers[node], least = USP_MIN(key, other);
        losers[node] = key ^ other ^ least;
        key = least;
    }
    return key;
}

/* ---- Running ---- */

/* Takes the events of the winning input that come before the head of every other one. */
static size_t drain(const usp_merge *merge, const short_tree *tree, size_t index,
                    const unspool_event *at, size_t most, const unspool_event **out)
{
    int64_t bound = INT64_MAX;
    for (size_t node = (merge->count + index) / 2; node; node /= 2) {
        int64_t time = (int64_t)(merge->losers[node] >> 64);
        if (tree &&
            __builtin_add_overflow(tree->base, tree->losers[node] / MOST_SHORT_INPUTS, &time))
            continue;
        bound = USP_MIN(bound, time);
    }
    size_t taken = 0;
    for (; taken < most && at[taken].time < bound && usp_record_is_event(&at[taken]); taken++) {
        usp_fetch_to_read(&at[taken], PREFETCH_BYTES, 1);
        out[taken] = &at[taken];
    }
    return taken;
}

/* Takes records up to `end`, a notice, or the end of an input, and leaves the replay of the `last`
 * input to the caller. A short tree stands in for the merge's own, up to a time that does not
 * fit. */
USP_INLINE usp_merge_stop run(usp_merge *merge, short_tree *tree, const unspool_event ***cursor,
                              const unspool_event **end, bool ranks_tie, size_t *last)
{
    const unspool_event **out = *cursor;
    usp_merge_input *inputs = merge->inputs;
    size_t count = merge->count, index = usp_merge_winner(merge), previous = SIZE_MAX, streak = 0;
    usp_merge_stop stop = USP_MERGE_FULL;
    for (;;) {
        usp_merge_input *input = &inputs[index];
        const unspool_event *record = input->at++;
        usp_fetch_to_read(record, PREFETCH_BYTES, 1);
        if (USP_LIKELY(usp_record_is_event(record))) {
            *out++ = record;
        } else if (record->class_index == USP_MARK_NOTICE) {
            *out++ = record;
            stop = USP_MERGE_NOTICE;
            end = out;
        } else if (merge->gives_marks && record->class_index != USP_MARK_HORIZON) {
            *out++ = record;
        }
        streak = (streak + 1) & -(size_t)(index == previous);
        previous = index;
        if (USP_UNLIKELY(streak == STREAK)) {
            size_t most = (size_t)USP_MIN(input->end - input->at, end - out);
            size_t taken = drain(merge, tree, index, input->at, most, out);
            input->at += taken;
            out += taken;
            streak = 0;
        }
        if (USP_UNLIKELY(input->at == input->end) || USP_UNLIKELY(out == end))
            break;
        if (tree) {
            uint64_t time = (uint64_t)input->at->time - (uint64_t)tree->base;
            if (USP_UNLIKELY(time >= LONGEST_SHORT_TIME || input->at->time < tree->base))
                break;
            index = replay_short(tree->losers, count + index, time * MOST_SHORT_INPUTS + index) %
                    MOST_SHORT_INPUTS;
        } else {
            index = (uint64_t)replay(merge->losers, count + index,
                                     key_of(merge, input, input->at, ranks_tie)) &
                    INDEX_MASK;
        }
    }
    *cursor = out;
    *last = index;
    return stop;
}

static usp_merge_stop run_short(usp_merge *merge, const unspool_event ***out,
                                const unspool_event **end, size_t *last)
{
    short_tree tree;
    tree.base = (int64_t)(merge->winner >> 64);
    for (size_t node = 1; node < merge->count; node++)
        tree.losers[node] = shorten(merge, node, tree.base);
    usp_merge_stop stop = run(merge, &tree, out, end, false, last);
    lengthen(merge, &tree);
    return stop;
}

usp_merge_stop usp_merge_run(usp_merge *merge, const unspool_event ***out,
                             const unspool_event **end)
{
    usp_merge_stop stop = USP_MERGE_FULL;
    while (stop == USP_MERGE_FULL) {
        if (merge->winner == LAST_KEY)
            return USP_MERGE_END;
        size_t index = usp_merge_winner(merge);
        if (merge->inputs[index].at == merge->inputs[index].end)
            return USP_MERGE_STARVED;
        if (*out == end)
            break;
        stop = merge->class_ranks                 ? run(merge, NULL, out, end, true, &index)
               : merge->count > MOST_SHORT_INPUTS ? run(merge, NULL, out, end, false, &index)
                                                  : run_short(merge, out, end, &index);
        const usp_merge_input *input = &merge->inputs[index];
        merge->winner = input->at == input->end
                            ? key_of(merge, input, input->at - 1, merge->class_ranks != NULL)
                            : replay(merge->losers, merge->count + index, head_key(merge, input));
    }
    return stop;
}
