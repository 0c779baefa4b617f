/* How often a statement passes over the trace, on how many threads, and how a session is stopped.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/trace.h"
#include "sql/session.h"

static int open_session(void **state)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/kernel", getenv("UNSPOOL_TRACES"));
    unspool_trace *trace;
    unspool_sql *sql;
    if (unspool_open((const char *[]){path}, 1, NULL, &trace, NULL) != UNSPOOL_OK ||
        unspool_sql_open(trace, NULL, NULL, &sql, NULL) != UNSPOOL_OK)
        return -1;
    *state = sql;
    return 0;
}

static int close_session(void **state)
{
    unspool_trace *trace = ((unspool_sql *)*state)->trace;
    unspool_sql_close(*state);
    unspool_close(trace);
    return 0;
}

static int collect(void *text, const void *bytes, size_t size)
{
    usp_append(text, bytes, size);
    return 0;
}

/* The query gives one count, which must be large enough for a rescan to show. */
static uint64_t scans_of(unspool_sql *sql, const char *query)
{
    usp_buffer text = {0};
    unspool_table_options options = {.size = sizeof options, .format = UNSPOOL_TABLE_CSV};
    uint64_t before = sql->scans;
    assert_int_equal(unspool_sql_run(sql, query, &options, collect, &text, NULL), UNSPOOL_OK);
    assert_true(strtol(strchr(usp_buffer_string(&text), '\n'), NULL, 10) > 20);
    usp_buffer_free(&text);
    return sql->scans - before;
}

static void a_plain_query_scans_once(void **state)
{
    assert_int_equal(scans_of(*state, "SELECT count(*) FROM sched_switch"), 1);
    assert_int_equal(
        scans_of(*state, "SELECT count(*) FROM sched_switch WHERE cpu_id IN (0, 1, 2)"), 1);
    assert_int_equal(scans_of(*state, "SELECT count(*) FROM sched_switch WHERE ts < 5 OR ts > 9"),
                     1);
}

static void a_join_scans_its_inner_table_twice_at_most(void **state)
{
    static const char *const queries[] = {
        "SELECT count(*) FROM sched_wakeup w JOIN sched_switch s ON s.next_tid = w.tid",
        "SELECT count(*) FROM sched_wakeup w LEFT JOIN sched_switch s ON s.next_comm = w.comm",
        "SELECT count(*) FROM sched_wakeup w JOIN sched_switch s"
        " ON s.ts BETWEEN w.ts AND w.ts + 1000000",
        "SELECT count(*) FROM sched_wakeup w JOIN sched_switch s ON s.next_tid + 1 = w.tid + 1",
        "SELECT count(*) FROM sched_switch a JOIN sched_switch b ON a.next_tid = b.prev_tid",
        "SELECT count(*) FROM sched_wakeup w JOIN events e ON e.ts = w.ts",
        "SELECT count(*) FROM sched_wakeup w"
        " WHERE EXISTS (SELECT 1 FROM sched_switch s WHERE s.next_tid = w.tid)",
        "SELECT count((SELECT min(ts) FROM sched_switch s WHERE next_tid = tid AND s.ts > w.ts))"
        " FROM sched_wakeup w",
    };
    for (size_t i = 0; i < USP_COUNT(queries); i++)
        assert_in_range(scans_of(*state, queries[i]), 2, 3);
}

static void a_join_with_or_scans_for_each_branch_and_not_each_row(void **state)
{
    assert_in_range(scans_of(*state, "SELECT count(*) FROM sched_wakeup w CROSS JOIN sched_switch s"
                                     " ON s.next_tid = w.tid OR s.ts = w.ts"),
                    2, 7);
}

static int interrupt_on_output(void *sql, const void *bytes, size_t size)
{
    (void)bytes, (void)size;
    unspool_sql_interrupt(sql);
    return 0;
}

static void an_interrupt_ends_one_statement(void **state)
{
    const char *endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    assert_int_equal(unspool_sql_run(*state, endless, NULL, interrupt_on_output, *state, NULL),
                     UNSPOOL_CANCELLED);
    assert_int_equal(scans_of(*state, "SELECT count(*) FROM sched_switch"), 1);
}

static size_t count_threads(void)
{
    size_t count = 0;
    DIR *threads = opendir("/proc/self/task");
    assert_non_null(threads);
    while (readdir(threads))
        count++;
    closedir(threads);
    return count;
}

static int note_threads(void *most, const void *bytes, size_t size)
{
    (void)bytes, (void)size;
    size_t count = count_threads();
    *(size_t *)most = USP_MAX(*(size_t *)most, count);
    return 0;
}

static void a_selection_of_one_job_starts_no_thread(void **state)
{
    unspool_trace *trace = ((unspool_sql *)*state)->trace;
    trace->jobs = 4;
    unspool_selection alone = {sizeof alone, .jobs = 1};
    unspool_sql *sql;
    assert_int_equal(unspool_sql_open(trace, &alone, NULL, &sql, NULL), UNSPOOL_OK);
    size_t before = count_threads(), most = 0;
    assert_int_equal(unspool_sql_run(sql, "SELECT * FROM events", NULL, note_threads, &most, NULL),
                     UNSPOOL_OK);
    assert_in_range(most, 1, before);
    unspool_sql_close(sql);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_query_scans_once),
        cmocka_unit_test(a_join_scans_its_inner_table_twice_at_most),
        cmocka_unit_test(a_join_with_or_scans_for_each_branch_and_not_each_row),
        cmocka_unit_test(an_interrupt_ends_one_statement),
        cmocka_unit_test(a_selection_of_one_job_starts_no_thread),
    };
    return cmocka_run_group_tests(tests, open_session, close_session);
}
