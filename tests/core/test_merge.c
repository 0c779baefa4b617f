/* The merge gives what a plain search for the earliest head would, however far apart the times. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "model/feed.h"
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

/* ---- A live source that gains a feed ---- */

/* One chunk: an event, and then a notice, or a second event if `notice_at` is 0. */
typedef struct scripted_feed {
    usp_feed feed;
    usp_iterator iterator;
    usp_job job;
    int64_t first, notice_at, second;
    bool is_read;
} scripted_feed;

static unspool_status open_feed(const usp_feed *feed, const usp_request *request,
                                usp_iterator **iterator, unspool_error *error)
{
    (void)request, (void)error;
    *iterator = &USP_CONTAINER(feed, scripted_feed, feed)->iterator;
    return UNSPOOL_OK;
}

static unspool_status next_job(usp_iterator *iterator, usp_job **job, unspool_error *error)
{
    (void)error;
    scripted_feed *script = USP_CONTAINER(iterator, scripted_feed, iterator);
    if (script->is_read)
        return UNSPOOL_END;
    script->is_read = true;
    *job = &script->job;
    return UNSPOOL_OK;
}

static unspool_status fill_chunk(usp_job *job, usp_fill *fill)
{
    const scripted_feed *script = USP_CONTAINER(job, scripted_feed, job);
    usp_chunk *chunk = fill->chunk;
    chunk->records[chunk->count++] = (unspool_event){.time = script->first};
    if (script->notice_at)
        usp_chunk_notice(chunk, UNSPOOL_NOTICE_WARNING, script->notice_at, NULL, USP_NOWHERE, "so");
    /* What lies after a notice is no part of the chunk, and must never be seen. */
    chunk->records[chunk->count] = (unspool_event){.time = script->second};
    chunk->count += !script->notice_at;
    return UNSPOOL_END;
}

static void close_job(usp_job *job)
{
    (void)job;
}

static void close_iterator(usp_iterator *iterator)
{
    (void)iterator;
}

static void close_source(unspool_source *source)
{
    (void)source;
}

static unspool_status poll_source(unspool_source *source, int timeout_ms,
                                  const usp_listener *listener, unspool_error *error)
{
    (void)source, (void)timeout_ms, (void)listener, (void)error;
    return UNSPOOL_END;
}

static void add_feed(void *context, const unspool_notice *notice)
{
    (void)notice;
    usp_feed *feed = context;
    assert_int_equal(usp_trace_add_feed((unspool_source *)feed->source, feed, NULL), UNSPOOL_OK);
}

static void a_feed_may_come_just_after_the_notice_that_ends_a_chunk(void **state)
{
    (void)state;
    static const usp_source_ops source_ops = {.close = close_source, .poll = poll_source};
    static const usp_feed_ops ops = {.open = open_feed,
                                     .next_job = next_job,
                                     .fill = fill_chunk,
                                     .close_job = close_job,
                                     .close = close_iterator};
    unspool_source source = {.ops = &source_ops};
    const usp_feed feed = {.ops = &ops, .source = &source, .timed = true};
    scripted_feed early = {feed, .first = 10, .notice_at = 20, .second = 35},
                  late = {feed, .first = 30, .second = 40};
    unspool_trace *trace = usp_trace_create(1);
    assert_int_equal(usp_trace_add_source(trace, &source, NULL), UNSPOOL_OK);
    add_feed(&early.feed, NULL);
    unspool_selection selection = {sizeof selection, .on_notice = add_feed, .context = &late.feed};
    unspool_cursor *cursor;
    assert_int_equal(unspool_cursor_open(trace, &selection, &cursor, NULL), UNSPOOL_OK);
    static const int64_t times[] = {10, 30, 40};
    size_t count = 0;
    for (const unspool_batch *batch; unspool_cursor_next(cursor, -1, &batch, NULL) == UNSPOOL_OK;) {
        for (size_t i = 0; i < batch->count; i++, count++) {
            assert_true(count < USP_COUNT(times));
            assert_int_equal(batch->events[i]->time, times[count]);
        }
    }
    assert_int_equal(count, USP_COUNT(times));
    unspool_cursor_close(cursor);
    unspool_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_as_a_search_would),
        cmocka_unit_test(a_feed_may_come_just_after_the_notice_that_ends_a_chunk)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
