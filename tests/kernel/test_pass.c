/* The analyses through the C interface, alone and together for a timeline. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "engine/engine.h"
#include "engine/list.h"

static const char *const names[] = {"cpu", "sched", "syscalls", "irq", "io"};

static int open_trace(void **state)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/kernel", getenv("UNSPOOL_TRACES"));
    return unspool_open((const char *[]){path}, 1, NULL, (unspool_trace **)state, NULL);
}

static int close_trace(void **state)
{
    unspool_close(*state);
    return 0;
}

static int collect(void *context, const void *bytes, size_t size)
{
    usp_append(context, bytes, size);
    return 0;
}

static usp_buffer as_json(const unspool_results *results)
{
    usp_buffer text = {0};
    unspool_table_options options = {.size = sizeof options, .format = UNSPOOL_TABLE_JSON};
    assert_int_equal(unspool_results_write(results, &options, collect, &text, NULL), UNSPOOL_OK);
    return text;
}

static uint64_t sum_of(const unspool_results *results, const char *name, const char *column)
{
    const unspool_table *table = unspool_results_table(results, name);
    size_t index = usp_column_index(unspool_table_describe(table), column);
    uint64_t sum = 0;
    for (size_t i = 0; i < unspool_table_row_count(table); i++)
        sum += unspool_table_row(table, i)[index].as.u;
    assert_true(sum > 0);
    return sum;
}

static void tables_are_known_without_a_trace(void **state)
{
    (void)state;
    const unspool_analysis_info *analysis;
    for (size_t a = 0; (analysis = unspool_analysis_at(a)); a++) {
        assert_ptr_equal(unspool_analysis_find(analysis->name), analysis);
        for (size_t t = 0; t < analysis->table_count; t++) {
            const unspool_table_info *table = analysis->tables[t];
            for (size_t c = 0; c < table->column_count; c++)
                assert_int_equal(usp_column_index(table, table->columns[c].name), c);
        }
    }
    assert_string_equal(unspool_analysis_find("cpu")->tables[0]->columns[2].name, "cpu_ns");
    assert_null(unspool_analysis_find("nothing"));
}

static void wrong_requests_fail(void **state)
{
    unspool_results *results;
    assert_int_equal(unspool_analyze(*state, "nothing", NULL, NULL, &results, NULL),
                     UNSPOOL_ERROR_USAGE);
    assert_null(results);
    assert_true(unspool_analysis_applies(*state, "irq"));
    assert_int_equal(unspool_analyze(*state, "irq", NULL, NULL, &results, NULL), UNSPOOL_OK);
    assert_null(unspool_results_table(results, "nothing"));
    const unspool_table_options wrong[] = {{sizeof *wrong, .table = "nothing"},
                                           {sizeof *wrong, .format = UNSPOOL_TABLE_FOLDED},
                                           {sizeof *wrong, .format = UNSPOOL_TABLE_LCOV},
                                           {sizeof *wrong, .format = (unspool_table_format)99}};
    for (size_t i = 0; i < USP_COUNT(wrong); i++)
        assert_int_equal(unspool_results_write(results, &wrong[i], collect, NULL, NULL),
                         UNSPOOL_ERROR_USAGE);
    unspool_results_free(results);
}

typedef struct timeline {
    usp_interval_sink sink;
    uint64_t busy, waiting, in_syscalls, in_interrupts;
    unspool_trace *to_cancel;
} timeline;

static void on_interval(usp_interval_sink *sink, const usp_interval *interval)
{
    timeline *seen = USP_CONTAINER(sink, timeline, sink);
    const char *track = interval->track->name;
    uint64_t time = usp_elapsed(interval->begin, interval->end);
    if (strcmp(track, "runs") == 0)
        seen->busy += time;
    else if (strcmp(track, "states") == 0 && strcmp(interval->label, "runnable") == 0)
        seen->waiting += time;
    else if (strcmp(track, "syscalls") == 0)
        seen->in_syscalls += time;
    else if (strcmp(track, "interrupts") == 0)
        seen->in_interrupts += time;
    if (seen->to_cancel && seen->busy)
        unspool_cancel(seen->to_cancel);
}

static unspool_status run_together(unspool_trace *trace, size_t count, timeline *seen,
                                   unspool_results **results)
{
    const usp_analysis *analyses[USP_COUNT(names)];
    for (size_t i = 0; i < count; i++)
        analyses[i] = usp_analysis_named(names[i], NULL);
    seen->sink.take = on_interval;
    usp_engine *engine;
    assert_int_equal(usp_engine_open(trace, &(usp_question){analyses, count, .sink = &seen->sink},
                                     &engine, NULL),
                     UNSPOOL_OK);
    unspool_status status = usp_engine_run(engine);
    for (size_t i = 0; i < count; i++)
        results[i] = usp_engine_take_results(engine, i);
    usp_engine_close(engine);
    return status;
}

static void one_pass_gives_what_each_gives_alone(void **state)
{
    timeline seen = {0};
    unspool_results *together[USP_COUNT(names)];
    assert_int_equal(run_together(*state, USP_COUNT(names), &seen, together), UNSPOOL_OK);
    assert_int_equal(seen.busy, sum_of(together[0], "threads", "cpu_ns"));
    assert_int_equal(seen.waiting, sum_of(together[1], "threads", "wait_ns"));
    assert_int_equal(seen.in_syscalls, sum_of(together[2], "calls", "total_ns"));
    assert_int_equal(seen.in_interrupts, sum_of(together[3], "irqs", "total_ns"));

    for (size_t i = 0; i < USP_COUNT(names); i++) {
        unspool_results *alone;
        assert_int_equal(unspool_analyze(*state, names[i], NULL, NULL, &alone, NULL), UNSPOOL_OK);
        usp_buffer expected = as_json(alone), got = as_json(together[i]);
        assert_string_equal(usp_buffer_string(&got), usp_buffer_string(&expected));
        usp_buffer_free(&expected);
        usp_buffer_free(&got);
        unspool_results_free(alone);
        unspool_results_free(together[i]);
    }
}

static void cancelling_keeps_the_results_so_far(void **state)
{
    timeline seen = {.to_cancel = *state};
    unspool_results *results;
    assert_int_equal(run_together(*state, 1, &seen, &results), UNSPOOL_CANCELLED);
    assert_int_equal(seen.busy, sum_of(results, "threads", "cpu_ns"));
    unspool_results_free(results);
}

static unspool_status analyze_with(unspool_trace *trace, const char *name,
                                   const unspool_argument *arguments, size_t count,
                                   unspool_results **results, unspool_error *error)
{
    unspool_analysis_options options = {
        .size = sizeof options, .arguments = arguments, .argument_count = count};
    return unspool_analyze(trace, name, NULL, &options, results, error);
}

static void arguments_by_name_equal_the_members(void **state)
{
    const unspool_argument arguments[] = {
        {"from", "nothing"}, {"from", "syscall_entry_*"}, {"to", "syscall_exit_*"}};
    unspool_analysis_options members = {
        .size = sizeof members, .from = "syscall_entry_*", .to = "syscall_exit_*", .chain_tid = 5};
    unspool_results *named, *by_members;
    assert_int_equal(analyze_with(*state, "spans", arguments, 3, &named, NULL), UNSPOOL_OK);
    assert_int_equal(unspool_analyze(*state, "spans", NULL, &members, &by_members, NULL),
                     UNSPOOL_OK);
    assert_int_equal(sum_of(named, "summary", "total_ns"),
                     sum_of(by_members, "summary", "total_ns"));
    unspool_results_free(named);
    unspool_results_free(by_members);
}

static void wrong_arguments_are_named(void **state)
{
    static const struct {
        const char *analysis;
        unspool_argument argument;
        const char *message;
    } cases[] = {
        {"cpu", {"chain", "1"}, "cpu has no parameter 'chain'"},
        {"sched", {"chain", "0"}, "--chain takes a whole number of 1 or more, not '0'"},
        {"sched", {"chain", NULL}, "an argument lacks its name or its value"},
        {"calls", {"at", "noon"}, "--at takes a time in nanoseconds, not 'noon'"},
        {"spans", {"from", "x"}, "spans needs --from EVENT and --to EVENT"},
    };
    for (size_t i = 0; i < USP_COUNT(cases); i++) {
        unspool_results *results;
        unspool_error error;
        assert_int_equal(
            analyze_with(*state, cases[i].analysis, &cases[i].argument, 1, &results, &error),
            UNSPOOL_ERROR_USAGE);
        assert_string_equal(error.message, cases[i].message);
    }
}

static size_t count_rows(unspool_trace *trace, const char *table, size_t *pieces)
{
    unspool_analysis_options options = {.size = sizeof options, .table = table};
    unspool_rows *rows;
    assert_int_equal(unspool_rows_open(trace, "syscalls", NULL, &options, &rows, NULL), UNSPOOL_OK);
    assert_string_equal(unspool_rows_describe(rows)->name, table);
    size_t count = 0;
    const unspool_table *next;
    for (*pieces = 0; unspool_rows_next(rows, &next, NULL) == UNSPOOL_OK; ++*pieces)
        count += unspool_table_row_count(next);
    assert_int_equal(unspool_rows_next(rows, &next, NULL), UNSPOOL_END);
    unspool_rows_close(rows);
    return count;
}

static void rows_hold_every_case(void **state)
{
    unspool_results *results;
    assert_int_equal(unspool_analyze(*state, "syscalls", NULL, NULL, &results, NULL), UNSPOOL_OK);
    size_t calls = sum_of(results, "calls", "calls"), pieces;
    assert_int_equal(unspool_table_row_count(unspool_results_table(results, "slowest")), 100);
    assert_int_equal(unspool_table_row_count(unspool_results_table(results, "intervals")), 0);
    unspool_results_free(results);
    assert_int_equal(count_rows(*state, "intervals", &pieces), calls);
    assert_int_equal(count_rows(*state, "slowest", &pieces), calls);
    assert_int_equal(pieces, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_known_without_a_trace),
        cmocka_unit_test_setup_teardown(arguments_by_name_equal_the_members, open_trace,
                                        close_trace),
        cmocka_unit_test_setup_teardown(wrong_arguments_are_named, open_trace, close_trace),
        cmocka_unit_test_setup_teardown(rows_hold_every_case, open_trace, close_trace),
        cmocka_unit_test_setup_teardown(wrong_requests_fail, open_trace, close_trace),
        cmocka_unit_test_setup_teardown(one_pass_gives_what_each_gives_alone, open_trace,
                                        close_trace),
        cmocka_unit_test_setup_teardown(cancelling_keeps_the_results_so_far, open_trace,
                                        close_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
