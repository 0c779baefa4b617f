/* The analyses through the C interface, alone and together under an observer. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "engine/analysis.h"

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
    usp_observer observer;
    uint64_t busy, waiting, in_syscalls, in_interrupts;
    size_t others;
    unspool_trace *to_cancel;
} timeline;

static void on_interval(usp_observer *observer, const usp_interval *interval)
{
    timeline *seen = USP_CONTAINER(observer, timeline, observer);
    uint64_t time = usp_elapsed(interval->begin, interval->end);
    if (interval->kind == USP_INTERVAL_RUN && !interval->thread->idle)
        seen->busy += time;
    else if (interval->kind == USP_INTERVAL_STATE && interval->value == USP_STATE_RUNNABLE)
        seen->waiting += time;
    else if (interval->kind == USP_INTERVAL_SYSCALL)
        seen->in_syscalls += time;
    else if (interval->kind == USP_INTERVAL_HARD_IRQ || interval->kind == USP_INTERVAL_SOFT_IRQ)
        seen->in_interrupts += time;
    if (seen->to_cancel && seen->busy)
        unspool_cancel(seen->to_cancel);
}

static bool takes_the_rest(usp_observer *observer, const unspool_class *event_class, bool drawn)
{
    (void)observer, (void)event_class;
    return !drawn;
}

static void on_event(usp_observer *observer, const unspool_event *event, usp_thread *thread,
                     usp_cpu *cpu)
{
    assert_string_not_equal(usp_event_class(event)->info.name, "sched_switch");
    assert_ptr_equal(thread, cpu->current);
    USP_CONTAINER(observer, timeline, observer)->others++;
}

static void one_pass_gives_what_each_gives_alone(void **state)
{
    timeline seen = {.observer = {NULL, ~0u, on_interval, takes_the_rest, on_event}};
    usp_pass *pass;
    assert_int_equal(
        usp_pass_open(*state, names, USP_COUNT(names), NULL, &seen.observer, &pass, NULL), 0);
    assert_int_equal(usp_pass_run(pass, NULL), UNSPOOL_OK);
    unspool_results *together[USP_COUNT(names)];
    for (size_t i = 0; i < USP_COUNT(names); i++)
        together[i] = usp_pass_take_results(pass, i);
    usp_pass_close(pass);

    assert_int_equal(seen.busy, sum_of(together[0], "threads", "cpu_ns"));
    assert_int_equal(seen.waiting, sum_of(together[1], "threads", "wait_ns"));
    assert_int_equal(seen.in_syscalls, sum_of(together[2], "calls", "total_ns"));
    assert_int_equal(seen.in_interrupts, sum_of(together[3], "irqs", "total_ns"));
    assert_true(seen.others > 0);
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
    timeline seen = {.observer = {.kinds = ~0u, .interval = on_interval}, .to_cancel = *state};
    usp_pass *pass;
    assert_int_equal(usp_pass_open(*state, names, 1, NULL, &seen.observer, &pass, NULL), 0);
    assert_int_equal(usp_pass_run(pass, NULL), UNSPOOL_CANCELLED);
    unspool_results *results = usp_pass_take_results(pass, 0);
    usp_pass_close(pass);
    assert_int_equal(seen.busy, sum_of(results, "threads", "cpu_ns"));
    unspool_results_free(results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_known_without_a_trace),
        cmocka_unit_test_setup_teardown(wrong_requests_fail, open_trace, close_trace),
        cmocka_unit_test_setup_teardown(one_pass_gives_what_each_gives_alone, open_trace,
                                        close_trace),
        cmocka_unit_test_setup_teardown(cancelling_keeps_the_results_so_far, open_trace,
                                        close_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
