/* The Arrow C stream as a C consumer sees it. tests/python covers every type of field. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unspool/arrow.h>

static int open_trace(void **state)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/kernel", getenv("UNSPOOL_TRACES"));
    unspool_open_options options = {.size = sizeof options, .jobs = 3};
    return unspool_open((const char *[]){path}, 1, &options, (unspool_trace **)state, NULL);
}

static int close_trace(void **state)
{
    unspool_close(*state);
    return 0;
}

static void assert_text(const struct ArrowArray *column, int64_t row, const char *text, size_t size)
{
    const int32_t *offsets = column->buffers[1];
    assert_int_equal(offsets[row + 1] - offsets[row], size);
    assert_memory_equal((const char *)column->buffers[2] + offsets[row], text, size);
}

static void the_schema_has_the_columns_asked_for(void **state)
{
    const char *columns[] = {"next_comm", "ts", "packet.cpu_id", "next_tid"};
    const char *formats[] = {"u", "l", "I", "i"};
    unspool_arrow_options options = {.size = sizeof options, .columns = columns, .column_count = 4};
    struct ArrowArrayStream stream;
    assert_int_equal(unspool_arrow_events(*state, "sched_switch", NULL, &options, &stream, NULL),
                     0);
    struct ArrowSchema schema;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    stream.release(&stream);
    assert_null(stream.release);
    assert_string_equal(schema.format, "+s");
    assert_int_equal(schema.n_children, 4);
    for (size_t i = 0; i < 4; i++) {
        assert_string_equal(schema.children[i]->name, columns[i]);
        assert_string_equal(schema.children[i]->format, formats[i]);
        assert_int_equal(schema.children[i]->flags, 0);
    }
    schema.release(&schema);
    assert_null(schema.release);
}

static void batches_are_bounded_and_in_the_cursors_order(void **state)
{
    unspool_arrow_options options = {.size = sizeof options, .batch_rows = 1000};
    struct ArrowArrayStream stream;
    assert_int_equal(unspool_arrow_events(*state, NULL, NULL, &options, &stream, NULL), 0);
    unspool_cursor *cursor;
    assert_int_equal(unspool_cursor_open(*state, NULL, &cursor, NULL), UNSPOOL_OK);
    struct ArrowArray rows = {0};
    int64_t row = 0, batches = 0;
    const unspool_batch *batch;
    while (unspool_cursor_next(cursor, -1, &batch, NULL) == UNSPOOL_OK) {
        for (size_t i = 0; i < batch->count; i++, row++) {
            if (row == rows.length) {
                if (batches++)
                    rows.release(&rows);
                assert_int_equal(stream.get_next(&stream, &rows), 0);
                assert_non_null(rows.release);
                assert_in_range(rows.length, 1, 2 * options.batch_rows);
                row = 0;
            }
            const unspool_event *event = batch->events[i];
            const char *name = unspool_class_describe(unspool_event_class(event))->name;
            assert_int_equal(((const int64_t *)rows.children[0]->buffers[1])[row],
                             unspool_event_time(event));
            assert_text(rows.children[1], row, name, strlen(name));
        }
    }
    assert_int_equal(row, rows.length);
    assert_true(batches > 2);
    rows.release(&rows);
    assert_int_equal(stream.get_next(&stream, &rows), 0);
    assert_null(rows.release);
    unspool_cursor_close(cursor);
    stream.release(&stream);
}

static void a_moved_column_outlives_its_batch_and_its_stream(void **state)
{
    unspool_results *results;
    assert_int_equal(unspool_analyze(*state, "cpu", NULL, NULL, &results, NULL), UNSPOOL_OK);
    const unspool_table *table = unspool_results_table(results, "threads");
    struct ArrowArrayStream stream;
    assert_int_equal(unspool_arrow_table(table, NULL, &stream, NULL), UNSPOOL_OK);
    struct ArrowArray rows;
    assert_int_equal(stream.get_next(&stream, &rows), 0);
    stream.release(&stream);
    struct ArrowArray names = *rows.children[1];
    rows.children[1]->release = NULL;
    rows.release(&rows);
    assert_int_equal(names.length, unspool_table_row_count(table));
    for (int64_t i = 0; i < names.length; i++) {
        const char *name = unspool_table_row(table, (size_t)i)[1].as.text;
        assert_text(&names, i, name, strlen(name));
    }
    names.release(&names);
    unspool_results_free(results);
}

static void wrong_names_are_usage_errors(void **state)
{
    struct ArrowArrayStream stream;
    unspool_error error;
    assert_int_equal(unspool_arrow_events(*state, "sched_swich", NULL, NULL, &stream, &error),
                     UNSPOOL_ERROR_USAGE);
    assert_non_null(strstr(error.message, "did you mean sched_switch"));
    unspool_arrow_options options = {
        .size = sizeof options, .columns = (const char *[]){"next_tdi"}, .column_count = 1};
    assert_int_equal(unspool_arrow_events(*state, "sched_switch", NULL, &options, &stream, &error),
                     UNSPOOL_ERROR_USAGE);
    assert_non_null(strstr(error.message, "next_tid"));
}

static void a_cancelled_stream_does_not_pass_for_a_whole_one(void **state)
{
    struct ArrowArrayStream stream;
    assert_int_equal(unspool_arrow_events(*state, NULL, NULL, NULL, &stream, NULL), UNSPOOL_OK);
    unspool_cancel(*state);
    struct ArrowArray rows;
    assert_int_equal(stream.get_next(&stream, &rows), ECANCELED);
    assert_string_equal(stream.get_last_error(&stream), "cancelled");
    stream.release(&stream);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_trace, close_trace)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_schema_has_the_columns_asked_for),
        TEST(batches_are_bounded_and_in_the_cursors_order),
        TEST(a_moved_column_outlives_its_batch_and_its_stream),
        TEST(wrong_names_are_usage_errors),
        TEST(a_cancelled_stream_does_not_pass_for_a_whole_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
