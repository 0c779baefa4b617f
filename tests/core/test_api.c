/* Cursors, through the public interface, on the recorded kernel trace. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <unspool/unspool.h>

#include "formats/ctf/stream/source.h"

typedef struct digest {
    unspool_trace *trace;
    unspool_selection selection;
    unspool_status status;
    uint64_t events, sum, hash; /* only the hash depends on the order */
    int64_t first, middle;
} digest;

static void digest_rest(digest *result, unspool_cursor *cursor)
{
    const unspool_batch *batch;
    result->events = result->sum = result->hash = 0;
    while ((result->status = unspool_cursor_next(cursor, -1, &batch, NULL)) == UNSPOOL_OK) {
        for (size_t i = 0; i < batch->count; i++) {
            int64_t time = unspool_event_time(batch->events[i]);
            size_t index = unspool_class_describe(unspool_event_class(batch->events[i]))->index;
            result->first = result->events ? result->first : time;
            result->middle = ++result->events == 3000 ? time : result->middle;
            result->sum += (uint64_t)time + index;
            result->hash = result->hash * 31 + (uint64_t)time + index;
        }
    }
}

static void *make_digest(void *argument)
{
    digest *result = argument;
    unspool_cursor *cursor;
    result->selection.size = sizeof result->selection;
    result->status = unspool_cursor_open(result->trace, &result->selection, &cursor, NULL);
    if (result->status == UNSPOOL_OK)
        digest_rest(result, cursor);
    unspool_cursor_close(cursor);
    return NULL;
}

static digest digest_of(unspool_trace *trace, unspool_selection selection)
{
    digest result = {.trace = trace, .selection = selection};
    make_digest(&result);
    return result;
}

static int open_kernel(void **state)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/kernel", getenv("UNSPOOL_TRACES"));
    return unspool_open(&(const char *){path}, 1, NULL, (unspool_trace **)state, NULL);
}

static int close_trace(void **state)
{
    unspool_close(*state);
    return 0;
}

static void seeking_equals_selecting(void **state)
{
    digest whole = digest_of(*state, (unspool_selection){0}), sought = {0};
    digest rest = digest_of(*state, (unspool_selection){.has_begin = true, .begin = whole.middle});
    assert_in_range(rest.events, 1, whole.events - 2990);
    unspool_cursor *cursor;
    const unspool_batch *batch;
    assert_int_equal(unspool_cursor_open(*state, NULL, &cursor, NULL), UNSPOOL_OK);
    assert_int_equal(unspool_cursor_next(cursor, 0, &batch, NULL), UNSPOOL_OK);
    assert_int_equal(unspool_cursor_seek(cursor, whole.middle, NULL), UNSPOOL_OK);
    digest_rest(&sought, cursor);
    assert_int_equal(sought.hash, rest.hash);
    assert_int_equal(unspool_cursor_seek(cursor, UNSPOOL_NO_TIME, NULL), UNSPOOL_OK);
    digest_rest(&sought, cursor);
    assert_int_equal(sought.hash, whole.hash);
    unspool_cursor_close(cursor);
}

static void the_parts_make_up_the_whole(void **state)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < unspool_stream_count(*state); i++)
        for (uint64_t part = 0; part < unspool_stream_describe(unspool_stream_at(*state, i))->parts;
             part++)
            sum += digest_of(
                       *state,
                       (unspool_selection){.part_stream = i, .first_part = part, .part_count = 1})
                       .sum;
    digest whole = digest_of(*state, (unspool_selection){0});
    digest unordered = digest_of(*state, (unspool_selection){.unordered = true});
    assert_int_equal(sum, whole.sum);
    assert_int_equal(unordered.sum, whole.sum);
    assert_int_not_equal(unordered.hash, whole.hash);
    assert_int_equal(
        digest_of(*state, (unspool_selection){.part_stream = 99, .part_count = 1}).status,
        UNSPOOL_ERROR_USAGE);
}

static void one_trace_serves_many_threads(void **state)
{
    digest results[4];
    pthread_t threads[USP_COUNT(results)];
    for (size_t i = 0; i < USP_COUNT(results); i++) {
        results[i] =
            (digest){.trace = *state, .selection = {.jobs = 1 + 3 * i, .where = "cpu_id < 3"}};
        assert_int_equal(pthread_create(&threads[i], NULL, make_digest, &results[i]), 0);
    }
    for (size_t i = 0; i < USP_COUNT(results); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(results[i].status, UNSPOOL_END);
        assert_int_equal(results[i].hash, results[0].hash);
    }
    assert_true(results[0].events > 1000);
}

static void state_events_come_from_the_start(void **state)
{
    const char *dump = "lttng_statedump_*", *switches = "sched_switch";
    digest dumped = digest_of(*state, (unspool_selection){.events = &dump, .event_count = 1});
    unspool_selection late = {
        .has_begin = true, .begin = INT64_MAX, .events = &switches, .event_count = 1};
    assert_int_equal(digest_of(*state, late).events, 0);
    late.state_events = &dump;
    late.state_event_count = late.limit = 1;
    assert_true(dumped.events > 10);
    assert_int_equal(digest_of(*state, late).hash, dumped.hash);
}

static bool note_progress(void *context, uint64_t done, uint64_t total)
{
    uint64_t *seen = context;
    assert_in_range(done, seen[0], total);
    seen[0] = done;
    seen[1] = total;
    return !seen[2];
}

static void progress_adds_up_and_can_cancel(void **state)
{
    uint64_t seen[3] = {0};
    unspool_selection selection = {
        .on_progress = note_progress, .context = seen, .unordered = true};
    digest whole = digest_of(*state, selection);
    assert_true(seen[0] > 0 && seen[0] == seen[1]);
    memcpy(seen, (uint64_t[]){0, 0, 1}, sizeof seen);
    digest part = digest_of(*state, selection);
    assert_int_equal(part.status, UNSPOOL_CANCELLED);
    assert_in_range(part.events, 1, whole.events - 1);
    unspool_cancel(*state);
    assert_int_equal(digest_of(*state, (unspool_selection){0}).status, UNSPOOL_CANCELLED);
}

static void a_handle_serves_its_own_class_alone(void **state)
{
    unspool_selection selection = {.size = sizeof selection, .limit = 1000};
    unspool_cursor *cursor;
    const unspool_batch *batch;
    assert_int_equal(unspool_cursor_open(*state, &selection, &cursor, NULL), UNSPOOL_OK);
    assert_int_equal(unspool_cursor_next(cursor, -1, &batch, NULL), UNSPOOL_OK);
    const unspool_class *first = unspool_event_class(batch->events[0]);
    const unspool_field *cpu = unspool_class_field(first, "packet.cpu_id");
    assert_ptr_equal(cpu, unspool_class_field(first, "packet.cpu_id"));
    assert_null(unspool_class_field(first, "fields.cpu_id"));
    assert_null(unspool_class_field(first, "packet_size"));
    assert_null(unspool_class_field(first, "cpu_id[0"));
    for (size_t i = 0; i < batch->count; i++) {
        const unspool_event *event = batch->events[i];
        unspool_value value;
        bool was_read = unspool_read(event, cpu, &value);
        assert_int_equal(was_read, unspool_event_class(event) == first);
        assert_true(!was_read ||
                    value.as.u == unspool_stream_describe(unspool_event_stream(event))->id);
    }
    unspool_cursor_close(cursor);
}

static void log_fault(void *context, const unspool_notice *notice)
{
    usp_append_format(context, "fault@%d ", (int)notice->offset);
}

static void faults_come_between_the_events_around_them(void **unused)
{
    (void)unused;
    static const char metadata[] =
        "typealias integer { size = 8; } := u8; trace { major = 1; minor = 8; byte_order = le; };"
        "stream { packet.context := struct { u8 packet_size; u8 timestamp_begin; };"
        "event.header := struct { u8 id; u8 timestamp; }; }; event { name = e; id = 1; };";
    static const uint8_t damaged[] = {48, 10, 1, 10, 9, 11, 32, 30, 1, 30},
                         sound[] = {48, 5, 1, 5, 1, 20};
    ctf_memory_file parts[] = {{"metadata", metadata, strlen(metadata)},
                               {"a", damaged, sizeof damaged},
                               {"b", sound, sizeof sound}};
    usp_opening opening = {.trace = usp_trace_create(2), .options = &(unspool_open_options){0}};
    assert_int_equal(ctf_open_memory(&opening, "trace", parts, USP_COUNT(parts)), UNSPOOL_OK);
    usp_buffer log = {0};
    unspool_selection selection = {
        .size = sizeof selection, .on_notice = log_fault, .context = &log};
    unspool_cursor *cursor;
    assert_int_equal(unspool_cursor_open(opening.trace, &selection, &cursor, NULL), UNSPOOL_OK);
    for (const unspool_batch *batch; unspool_cursor_next(cursor, -1, &batch, NULL) == UNSPOOL_OK;)
        for (size_t i = 0; i < batch->count; i++)
            usp_append_format(&log, "%d ", (int)unspool_event_time(batch->events[i]));
    assert_string_equal(usp_buffer_string(&log), "5 10 fault@4 20 30 ");
    digest strict = digest_of(opening.trace, (unspool_selection){.strict = true});
    assert_int_equal(strict.status, UNSPOOL_ERROR_DAMAGE);
    assert_int_equal(strict.events, 2);
    unspool_cursor_close(cursor);
    unspool_close(opening.trace);
    usp_buffer_free(&log);
}

#define ON_KERNEL(test) cmocka_unit_test_setup_teardown(test, open_kernel, close_trace)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_KERNEL(seeking_equals_selecting),
        ON_KERNEL(the_parts_make_up_the_whole),
        ON_KERNEL(one_trace_serves_many_threads),
        ON_KERNEL(state_events_come_from_the_start),
        ON_KERNEL(progress_adds_up_and_can_cancel),
        ON_KERNEL(a_handle_serves_its_own_class_alone),
        cmocka_unit_test(faults_come_between_the_events_around_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
