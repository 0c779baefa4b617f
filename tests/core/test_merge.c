/* The merge gives what a plain search for the earliest head would, however far apart the times. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "reader/merge.h"

#define MOST_INPUTS 300
#define RECORDS 60

static unspool_event records[MOST_INPUTS][RECORDS];
static unsigned short seed[3];

static size_t below(size_t bound)
{
    return (size_t)nrand48(seed) % bound;
}

/* Mostly small steps and ties, with leaps and steps back of every size. */
static void make_times(size_t inputs, size_t rarity)
{
    static const int64_t starts[] = {0, 0, 0, INT64_MIN, INT64_MAX - 40, (int64_t)1 << 56};
    for (size_t input = 0; input < inputs; input++) {
        uint64_t time = (uint64_t)starts[below(USP_COUNT(starts))] + below(200);
        for (size_t i = 0; i < RECORDS; i++) {
            uint64_t leap = below(rarity) ? 0 : (uint64_t)1 << below(64);
            time += below(3) + (below(2) ? leap : -leap);
            records[input][i] = (unspool_event){.time = (int64_t)time};
        }
    }
}

static const unspool_event *take_earliest(size_t inputs, size_t *taken)
{
    size_t best = inputs;
    for (size_t input = 0; input < inputs; input++)
        if (taken[input] < RECORDS &&
            (best == inputs || records[input][taken[input]].time < records[best][taken[best]].time))
            best = input;
    return best < inputs ? &records[best][taken[best]++] : NULL;
}

static void check_merge(size_t inputs)
{
    usp_merge merge = {0};
    assert_true(usp_merge_reset(&merge, inputs));
    for (size_t input = 0; input < inputs; input++)
        usp_merge_set(&merge, input, input, records[input], records[input] + 1 + below(RECORDS));
    usp_merge_start(&merge);
    size_t taken[MOST_INPUTS] = {0};
    for (usp_merge_stop stop = USP_MERGE_FULL; stop != USP_MERGE_END;) {
        const unspool_event *batch[50], **out = batch;
        stop = usp_merge_run(&merge, &out, batch + 1 + below(USP_COUNT(batch)));
        for (const unspool_event **each = batch; each < out; each++)
            assert_ptr_equal(*each, take_earliest(inputs, taken));
        if (stop != USP_MERGE_STARVED)
            continue;
        size_t input = usp_merge_winner(&merge), left = RECORDS - taken[input];
        const unspool_event *next = records[input] + taken[input];
        usp_merge_resume(&merge, left ? next : NULL, left ? next + 1 + below(left) : NULL);
    }
    assert_null(take_earliest(inputs, taken));
    usp_merge_free(&merge);
}

static void merges_as_a_search_would(void **state)
{
    (void)state;
    static const size_t counts[] = {1, 2, 3, 4, 5, 8, 13, 256, MOST_INPUTS};
    for (size_t i = 0; i < USP_COUNT(counts); i++) {
        for (size_t round = 0; round < 1 + 2000 / (counts[i] * counts[i]); round++) {
            make_times(counts[i], round % 2 ? 5 : 200);
            check_merge(counts[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(merges_as_a_search_would)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
