/* Fails each allocation of a piece of work in turn. The work must then say that memory ran out, or
 * give its usual output, and leave no block, descriptor or file behind. Each attempt is a child
 * process, so that all start from the same open trace. Of allocations with the same call stack, as
 * in a loop over a thousand classes, only the first is failed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unspool/arrow.h>
#include <unspool/coresight_text.h>
#include <unspool/debug_info.h>
#include <unspool/print.h>
#include <unspool/sql.h>
#include <unspool/summary.h>
#include <unspool/top.h>
#include <unspool/write.h>

#include "failing_heap.h"

#define STORED "../release/0.1.0/files/"
#define DESCRIPTORS_CHECKED 64

/* `trace` is NULL for work that opens its own. */
typedef unspool_status work_fn(unspool_trace *trace, const char *argument);

static const unspool_open_options opening = {
    .size = sizeof opening, .jobs = 1, .sysroot = "sysroot"};
static const unspool_selection few = {.size = sizeof few, .limit = 200};
static char scratch[] = "/tmp/unspool-test-XXXXXX", target[64];
static unspool_error error;
static uint64_t digest;

static int take(void *context, const void *bytes, size_t size)
{
    (void)context;
    for (size_t i = 0; i < size; i++)
        digest = digest * 31 + ((const uint8_t *)bytes)[i];
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind;
    return place->level ? remove(path) : 0;
}

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS_CHECKED; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

typedef struct trial {
    work_fn *work;
    const char *argument;
    unspool_trace *trace;
    uint64_t usual_digest;
    size_t blocks; /* in use before the trace was opened */
    int descriptors;
} trial;

static int is_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)path, (void)status, (void)kind;
    return place->level;
}

/* Gives what went wrong, or NULL. */
static const char *attempt(const trial *t, size_t number)
{
    digest = 0;
    error.message[0] = 0;
    heap_fail_at(number);
    unspool_status status = t->work(t->trace, t->argument);
    unspool_close(t->trace);
    bool left_files = nftw(scratch, is_entry, 8, FTW_PHYS);
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (status == UNSPOOL_OK && digest != t->usual_digest)
        return "the output differs, with no error";
    if (status != UNSPOOL_OK && (status != UNSPOOL_ERROR_MEMORY || !heap_has_failed() ||
                                 error.code != status || !strstr(error.message, "memory")))
        return "the error does not say that memory ran out";
    if (status != UNSPOOL_OK && left_files)
        return "a file was left";
    if (heap_blocks_in_use() != t->blocks)
        return "a block was leaked";
    return count_descriptors() == t->descriptors ? NULL : "a descriptor was leaked";
}

static bool passes_in_child(const trial *t, size_t number)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL); /* cmocka's handler would go on with the next test */
        const char *problem = attempt(t, number);
        if (problem) {
            fprintf(stderr, "%s (\"%s\")\n", problem, error.message);
            heap_show_failure();
        }
        _exit(problem != NULL);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status)
        print_error("%s: allocation %zu ended with status %#x\n", t->argument, number, status);
    return status == 0;
}

static unspool_trace *open_sample(const char *path)
{
    unspool_trace *trace = NULL;
    if (path)
        assert_int_equal(unspool_open(&path, 1, &opening, &trace, &error), UNSPOOL_OK);
    return trace;
}

static void fail_each_allocation(work_fn *work, const char *path, const char *argument)
{
    trial t = {work, argument, open_sample(path), 0, 0, 0};
    digest = 0;
    heap_start_survey();
    unspool_status status = work(t.trace, argument);
    size_t count = heap_end_survey();
    if (status != UNSPOOL_OK)
        fail_msg("%s: %s", argument, error.message);
    unspool_close(t.trace);
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    t.usual_digest = digest;
    t.blocks = heap_blocks_in_use();
    t.descriptors = count_descriptors();
    t.trace = open_sample(path);

    size_t tried = 0, wrong = 0;
    for (size_t number = 1; number <= count && wrong < 3; number++)
        if (!heap_is_repeat(number)) {
            tried++;
            wrong += !passes_in_child(&t, number);
        }
    unspool_close(t.trace);
    print_message("%s: failed %zu of %zu allocations\n", argument, tried, count);
    assert_int_equal(wrong, 0);
    assert_true(tried > 0);
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        unspool_status tried = (call);                                                             \
        if (tried != UNSPOOL_OK)                                                                   \
            return tried;                                                                          \
    } while (0)

static unspool_status open_and_print(unspool_trace *trace, const char *path)
{
    TRY(unspool_open(&path, 1, &opening, &trace, &error));
    unspool_status status = unspool_print(trace, &few, NULL, take, NULL, &error);
    unspool_close(trace);
    return status;
}

static void opening_and_printing(void **state)
{
    (void)state;
    fail_each_allocation(open_and_print, NULL, STORED "shop-ctf1");
    fail_each_allocation(open_and_print, NULL, STORED "kinds-ctf2");
    fail_each_allocation(open_and_print, NULL, STORED "kinds.mctf");
}

static unspool_status print_json(unspool_trace *trace, const char *where)
{
    unspool_selection selection = {.size = sizeof selection, .where = where, .limit = 20};
    unspool_debug_info_options debug = {.size = sizeof debug};
    unspool_print_options options = {
        .size = sizeof options, .format = UNSPOOL_PRINT_JSONL, .debug_info = &debug};
    return unspool_print(trace, &selection, &options, take, NULL, &error);
}

static unspool_status summarize(unspool_trace *trace, const char *name)
{
    (void)name;
    unspool_summary_options text = {.size = sizeof text, .field_names = true};
    unspool_summary_options json = {.size = sizeof json, .format = UNSPOOL_SUMMARY_JSON};
    TRY(unspool_info(trace, &few, &text, take, NULL, &error));
    return unspool_info(trace, NULL, &json, take, NULL, &error);
}

static void selecting_and_summarizing(void **state)
{
    (void)state;
    fail_each_allocation(print_json, "shop", "addr > 0 && procname ~ \"sh*\"");
    fail_each_allocation(summarize, "shop", "info of CTF");
}

static unspool_status analyze_in(unspool_trace *trace, const char *name,
                                 unspool_selection selection)
{
    unspool_analysis_options options = {.size = sizeof options};
    if (strcmp(name, "spans") == 0)
        options.from = "*func_entry", options.to = "*func_exit";
    else if (strcmp(name, "why") == 0)
        options.from = "app:request_begin", options.to = "app:request_end", selection.limit = 0;
    else if (strcmp(name, "locks") == 0)
        selection.limit = 0;
    unspool_table_options json = {.size = sizeof json, .format = UNSPOOL_TABLE_JSON};
    unspool_results *results;
    unspool_status status = unspool_analyze(trace, name, &selection, &options, &results, &error);
    TRY(status);
    status = unspool_results_write(results, &json, take, NULL, &error);
    unspool_results_free(results);
    return status;
}

static unspool_status analyze(unspool_trace *trace, const char *name)
{
    return analyze_in(trace, name, few);
}

/* Gives the first sample on which the analysis runs, or NULL. */
static const char *find_sample(const char *analysis)
{
    static const char *const samples[] = {
        "shop", "kernel", "arm", "../clocks/two-hosts", "ftrace/markers.txt", "ros2", "pipeline"};
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        unspool_trace *trace = open_sample(samples[i]);
        unspool_status status = analyze(trace, analysis);
        unspool_close(trace);
        if (status == UNSPOOL_OK)
            return samples[i];
    }
    return NULL;
}

static unspool_status analyze_late(unspool_trace *trace, const char *name)
{
    const unspool_stream_info *stream = unspool_stream_describe(unspool_stream_at(trace, 0));
    unspool_selection late = {.size = sizeof late,
                              .has_begin = true,
                              .begin = stream->end - (stream->end - stream->begin) / 3};
    return analyze_in(trace, name, late);
}

static unspool_status save_checkpoints(unspool_trace *trace, const char *name)
{
    unspool_status status = analyze_late(trace, name);
    nftw(getenv("XDG_CACHE_HOME"), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}

static void saving_and_resuming(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"io", "kernel"},
                                           {"locks", "pipeline"},
                                           {"memory", "shop"},
                                           {"spans", "shop"},
                                           {"markers", "ftrace/markers.txt"}};
    char cache[] = "/tmp/unspool-test-XXXXXX", folder[sizeof cache + sizeof "/unspool"];
    assert_non_null(mkdtemp(cache));
    snprintf(folder, sizeof folder, "%s/unspool", cache);
    setenv("XDG_CACHE_HOME", cache, 1);
    setenv("UNSPOOL_TEST_CACHE_FROM", "0", 1);
    setenv("UNSPOOL_TEST_CHECKPOINT_RECORDS", "200", 1);
    fail_each_allocation(save_checkpoints, "shop", "calls");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        setenv("UNSPOOL_TEST_CHECKPOINT_RECORDS", strchr(cases[i][1], '.') ? "2" : "200", 1);
        unspool_trace *trace = open_sample(cases[i][1]);
        assert_int_equal(analyze_late(trace, cases[i][0]), UNSPOOL_OK);
        unspool_close(trace);
        assert_true(nftw(folder, is_entry, 8, FTW_PHYS) > 0);
        fail_each_allocation(analyze_late, cases[i][1], cases[i][0]);
        nftw(cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    }
    unsetenv("UNSPOOL_TEST_CACHE_FROM");
    assert_int_equal(rmdir(cache), 0);
}

static void one_analysis(void **state)
{
    const char *sample = find_sample(*state);
    if (!sample)
        fail_msg("no sample trace serves it: %s", error.message);
    fail_each_allocation(analyze, sample, *state);
}

/* The first sample that serves it has no waits. */
static void waiting_for_locks(void **state)
{
    (void)state;
    fail_each_allocation(analyze, "zephyr", "locks");
}

/* The trace serves as both runs. */
static unspool_status compare(unspool_trace *trace, const char *table)
{
    static const unspool_argument arguments[] = {
        {"key", "addr"}, {"key", "vtid=vtid"}, {"by", "addr"}};
    unspool_analysis_options spans = {.size = sizeof spans,
                                      .from = "*func_entry",
                                      .to = "*func_exit",
                                      .arguments = arguments,
                                      .argument_count = 3};
    unspool_run_options run = {sizeof run, trace,
                               &(unspool_selection){.size = sizeof few, .limit = 1500}, &spans};
    unspool_compare_options options = {.size = sizeof options, .table = table};
    unspool_results *results;
    TRY(unspool_compare("spans", &run, &(unspool_run_options){sizeof run, trace, &few, &spans},
                        &options, &results, &error));
    unspool_status status = unspool_results_write(results, NULL, take, NULL, &error);
    unspool_results_free(results);
    return status;
}

static void comparing(void **state)
{
    (void)state;
    fail_each_allocation(compare, "shop", "values");
}

static unspool_status show_top(unspool_trace *trace, const char *unused)
{
    (void)unused;
    unspool_top *top;
    TRY(unspool_top_open(trace, &(unspool_selection){.size = sizeof few, .limit = 1500}, NULL, &top,
                         &error));
    unspool_status status;
    do
        status = unspool_top_read(top, 1000, &error);
    while (status == UNSPOOL_AGAIN);
    if (status == UNSPOOL_END)
        status = unspool_top_end_period(top, &error);
    if (status == UNSPOOL_OK)
        status = unspool_top_write(top, 0, 0, take, NULL, &error);
    unspool_top_close(top);
    return status;
}

static void showing_top(void **state)
{
    (void)state;
    fail_each_allocation(show_top, "zephyr", "top");
    fail_each_allocation(show_top, "ftrace/graph.txt", "top of calls");
}

static unspool_status convert(unspool_trace *trace, const char *version)
{
    unspool_convert_options options = {.size = sizeof options,
                                       .version = strcmp(version, "ctf2") ? UNSPOOL_CTF_1_8
                                                                          : UNSPOOL_CTF_2};
    TRY(unspool_convert(trace, &few, &options, target, &error));
    heap_fail_at(0);
    heap_end_survey();
    TRY(unspool_open((const char *[]){target}, 1, &opening, &trace, &error));
    unspool_status status = unspool_print(trace, NULL, NULL, take, NULL, &error);
    unspool_close(trace);
    return status;
}

static void converting(void **state)
{
    (void)state;
    fail_each_allocation(convert, STORED "shop-ctf1", "ctf1");
    fail_each_allocation(convert, STORED "kinds-ctf2", "ctf2");
}

static unspool_status query(unspool_trace *trace, const char *statement)
{
    unspool_sql *sql;
    TRY(unspool_sql_open(trace, NULL, NULL, &sql, &error));
    unspool_status status = unspool_sql_run(sql, statement, NULL, take, NULL, &error);
    unspool_sql_close(sql);
    return status;
}

static void querying(void **state)
{
    (void)state;
    fail_each_allocation(query, STORED "kinds-ctf2",
                         "SELECT a.*, b.text FROM kinds a JOIN kinds b USING (n)");
}

static unspool_status drain(struct ArrowArrayStream *stream)
{
    struct ArrowSchema schema;
    struct ArrowArray rows;
    int failure = stream->get_schema(stream, &schema);
    if (!failure)
        schema.release(&schema);
    while (!failure && !(failure = stream->get_next(stream, &rows)) && rows.release) {
        for (int64_t i = 0; i < rows.n_children; i++)
            digest = digest * 31 + (uint64_t)(rows.length - rows.children[i]->null_count);
        rows.release(&rows);
    }
    if (failure) {
        error.code = failure == ENOMEM ? UNSPOOL_ERROR_MEMORY : UNSPOOL_ERROR_IO;
        snprintf(error.message, sizeof error.message, "%s", stream->get_last_error(stream));
    }
    stream->release(stream);
    return failure ? error.code : UNSPOOL_OK;
}

static unspool_status export_columns(unspool_trace *trace, const char *name)
{
    struct ArrowArrayStream stream;
    TRY(unspool_arrow_events(trace, strcmp(name, "events") ? name : NULL, NULL, NULL, &stream,
                             &error));
    return drain(&stream);
}

static void exporting_to_arrow(void **state)
{
    (void)state;
    fail_each_allocation(export_columns, STORED "kinds-ctf2", "kinds");
    fail_each_allocation(export_columns, STORED "kinds-ctf2", "events");
}

static unspool_status deformat(unspool_trace *trace, const char *path)
{
    (void)trace;
    return unspool_deformat(&path, 1, &opening, target, NULL, &error);
}

static unspool_status list_packets(unspool_trace *trace, const char *path)
{
    (void)trace;
    unspool_ptm2human_options options = {.size = sizeof options, .protocol = UNSPOOL_PROTOCOL_ETM4};
    return unspool_ptm2human(path, &options, take, NULL, &error);
}

/* The capture has task switches, a fault and time. An empty name is all tables. */
static unspool_status follow_calls(unspool_trace *unused, const char *table)
{
    (void)unused;
    const char *path = "firmware/etb.bin";
    unspool_coresight_options coresight = {
        .size = sizeof coresight,
        .profile = UNSPOOL_PROFILE_M,
        .protocols = &(unspool_coresight_protocol){UNSPOOL_EVERY_ID, UNSPOOL_PROTOCOL_ETM4},
        .protocol_count = 1,
        .registers = &(unspool_coresight_register){UNSPOOL_EVERY_ID, "TRCCONFIGR", 0x11},
        .register_count = 1,
        .images = &(unspool_coresight_image){.path = "firmware/meter.elf", .is_elf = true},
        .image_count = 1,
        .cpu_hz = 25000000};
    unspool_open_options with_code = opening;
    with_code.coresight = &coresight;
    unspool_trace *trace;
    TRY(unspool_open(&path, 1, &with_code, &trace, &error));
    unspool_analysis_options options = {.size = sizeof options, .table = *table ? table : NULL};
    unspool_table_options json = {
        .size = sizeof json, .format = UNSPOOL_TABLE_JSON, .table = options.table};
    unspool_results *results;
    unspool_status status = unspool_analyze(trace, "calls", NULL, &options, &results, &error);
    unspool_close(trace);
    TRY(status);
    status = unspool_results_write(results, &json, take, NULL, &error);
    unspool_results_free(results);
    return status;
}

static void decoding_coresight(void **state)
{
    (void)state;
    fail_each_allocation(open_and_print, NULL, "arm");
    fail_each_allocation(summarize, "arm", "info of CoreSight");
    fail_each_allocation(deformat, NULL, "arm");
    fail_each_allocation(list_packets, NULL, "arm/etb.bin");
    fail_each_allocation(follow_calls, NULL, "");
    fail_each_allocation(follow_calls, NULL, "intervals");
}

int main(int count, char **arguments)
{
    if (chdir(getenv("UNSPOOL_TRACES")) || !mkdtemp(scratch))
        return 1;
    snprintf(target, sizeof target, "%s/out", scratch);
    heap_serve_sqlite();
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opening_and_printing),
        cmocka_unit_test(selecting_and_summarizing),
        cmocka_unit_test(converting),
        cmocka_unit_test(querying),
        cmocka_unit_test(exporting_to_arrow),
        cmocka_unit_test(decoding_coresight),
        cmocka_unit_test(comparing),
        cmocka_unit_test(showing_top),
        cmocka_unit_test(saving_and_resuming),
        cmocka_unit_test(waiting_for_locks),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    const unspool_analysis_info *analysis;
    for (size_t i = 0; (analysis = unspool_analysis_at(i)); i++) {
        const struct CMUnitTest one[] = {{.name = analysis->name,
                                          .test_func = one_analysis,
                                          .initial_state = (void *)analysis->name}};
        failures += cmocka_run_group_tests(one, NULL, NULL);
    }
    return rmdir(scratch) || failures;
}
