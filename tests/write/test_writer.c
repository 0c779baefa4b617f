/* The public writer and the public output file, checked by reading back. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <unspool/print.h>
#include <unspool/write.h>

#include "io/file.h"

static unspool_error error;

#define SUCCEEDS(call)                                                                             \
    do {                                                                                           \
        if ((call) != UNSPOOL_OK)                                                                  \
            fail_msg("%s", error.message);                                                         \
    } while (0)

#define REFUSED(call, cause)                                                                       \
    do {                                                                                           \
        assert_true((call) < 0);                                                                   \
        if (!strstr(error.message, (cause)))                                                       \
            fail_msg("%s", error.message);                                                         \
    } while (0)

static char scratch[] = "/tmp/unspool-writer-XXXXXX";

static int enter_scratch(void **state)
{
    (void)state;
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static int remove_scratch(void **state)
{
    (void)state;
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static int gather(void *text, const void *bytes, size_t size)
{
    usp_append(text, bytes, size);
    return 0;
}

static void gather_notice(void *text, const unspool_notice *notice)
{
    usp_append_format(text, "%s from %lld to %lld\n", notice->message, (long long)notice->begin,
                      (long long)notice->end);
}

static unspool_trace *open_trace(const char *folder)
{
    unspool_trace *trace;
    SUCCEEDS(unspool_open(&folder, 1, NULL, &trace, &error));
    return trace;
}

/* The events as text, and then the notices. */
static void assert_prints(const char *folder, const char *expected)
{
    usp_buffer text = {0}, notices = {0};
    unspool_trace *trace = open_trace(folder);
    unspool_selection selection = {
        .size = sizeof selection, .on_notice = gather_notice, .context = &notices};
    unspool_print_options options = {.size = sizeof options,
                                     .fields = UNSPOOL_FIELDS_HOSTNAME | UNSPOOL_FIELDS_LOG_LEVEL,
                                     .clock_seconds = true,
                                     .no_delta = true};
    SUCCEEDS(unspool_print(trace, &selection, &options, gather, &text, &error));
    usp_append_string(&text, usp_buffer_string(&notices));
    assert_string_equal(usp_buffer_string(&text), expected);
    usp_buffer_free(&text);
    usp_buffer_free(&notices);
    unspool_close(trace);
}

static unspool_status add_class(unspool_writer *writer, const unspool_field_spec *fields,
                                size_t count)
{
    unspool_class_spec spec = {
        .size = sizeof spec, .name = "e", .fields = fields, .field_count = count};
    return unspool_writer_add_class(writer, &spec, NULL, &error);
}

/* A writer with the stream "s", and the class "e" of these fields. */
static unspool_writer *simple_writer(const char *folder, unspool_writer_options options,
                                     const unspool_field_spec *fields, size_t count)
{
    unspool_writer *writer;
    options.size = sizeof options;
    SUCCEEDS(unspool_writer_create(folder, &options, &writer, &error));
    SUCCEEDS(unspool_writer_add_stream(writer, "s", NULL, 0, NULL, &error));
    SUCCEEDS(add_class(writer, fields, count));
    return writer;
}

static void commit(unspool_writer *writer)
{
    SUCCEEDS(unspool_writer_commit(writer, &error));
    unspool_writer_close(writer);
}

static const unspool_field_spec small = {.name = "n", .kind = UNSPOOL_UNSIGNED, .bits = 8};

static unspool_status write_number(unspool_writer *writer, uint64_t cycles, uint64_t number)
{
    return unspool_writer_event(writer, 0, 0, cycles, &(unspool_datum){.u = number}, 1, &error);
}

static void write_every_kind(const char *folder, unspool_ctf_version version)
{
    static const unspool_label_spec labels[] = {{"low", -9, -1}, {"one", 1, 1}, {"low", 0, 0}};
    static const unspool_field_spec point[] = {
        {.name = "x", .kind = UNSPOOL_SIGNED, .bits = 5, .labels = labels, .label_count = 3},
        {.name = "y", .kind = UNSPOOL_FLOAT, .bits = 32},
    };
    static const unspool_field_spec element = {
        .kind = UNSPOOL_STRUCT, .children = point, .child_count = 2};
    static const unspool_field_spec fields[] = {
        {.name = "struct", .kind = UNSPOOL_STRING},
        {.name = "_count", .kind = UNSPOOL_UNSIGNED, .bits = 3},
        {.name = "points", .kind = UNSPOOL_ARRAY, .children = &element, .child_count = 1},
        {.name = "address", .kind = UNSPOOL_UNSIGNED, .base = 16},
    };
    unspool_writer_options options = {
        .size = sizeof options,
        .version = version,
        .env = &(unspool_env_entry){.name = "hostname", .text = "a \"box\""},
        .env_count = 1,
        .packet_fields = &(unspool_field_spec){.name = "cpu_id", .bits = 12},
        .packet_field_count = 1,
        .context_fields = &(unspool_field_spec){.name = "tid", .kind = UNSPOOL_SIGNED, .bits = 32},
        .context_field_count = 1,
        .clock_frequency = 1000,
        .clock_offset_ns = 7500000000,
    };
    unspool_class_spec spec = {sizeof spec, "draw", fields, USP_COUNT(fields), true, 4};
    unspool_writer *writer;
    size_t draw, streams[2];
    SUCCEEDS(unspool_writer_create(folder, &options, &writer, &error));
    SUCCEEDS(unspool_writer_add_class(writer, &spec, &draw, &error));
    for (size_t i = 0; i < 2; i++)
        SUCCEEDS(unspool_writer_add_stream(writer, i ? "b" : "a", &(unspool_datum){.u = 4094 + i},
                                           1, &streams[i], &error));
    const unspool_datum full[] = {{.i = -1},  {.text = "é"}, {.u = 2},     {.i = 0},
                                  {.f = 1.5}, {.i = -16},    {.f = -0.25}, {.u = UINT64_MAX}};
    const unspool_datum empty[] = {{.i = 8}, {.text = ""}, {.u = 0}, {.u = 16}};
    SUCCEEDS(unspool_writer_event(writer, streams[0], draw, 600, full, USP_COUNT(full), &error));
    SUCCEEDS(unspool_writer_event(writer, streams[1], draw, 1, empty, USP_COUNT(empty), &error));
    assert_false(usp_is_folder(folder));
    commit(writer);
}

static void both_versions_read_back_the_same(void **state)
{
    (void)state;
    static const char expected[] =
        "[7.501000000] a \"box\":TRACE_WARNING (4) draw: { cpu_id = 4095 }, { tid = 8 }, "
        "{ struct = \"\", _count = 0, points = [ ], address = 0x10 }\n"
        "[8.100000000] a \"box\":TRACE_WARNING (4) draw: { cpu_id = 4094 }, { tid = -1 }, "
        "{ struct = \"é\", _count = 2, points = [ [0] = { x = ( \"low\" : container = 0 ), "
        "y = 1.5 }, [1] = { x = ( <unknown> : container = -16 ), y = -0.25 } ], "
        "address = 0xFFFFFFFFFFFFFFFF }\n";
    write_every_kind("one", UNSPOOL_CTF_1_8);
    write_every_kind("two", UNSPOOL_CTF_2);
    assert_prints("one", expected);
    assert_prints("two", expected);
}

static void a_time_that_no_reader_can_give_is_refused(void **state)
{
    (void)state;
    unspool_writer *writer =
        simple_writer("late", (unspool_writer_options){.clock_frequency = 1}, &small, 1);
    REFUSED(write_number(writer, 9223372037, 1), "past what readers can show");
    SUCCEEDS(write_number(writer, 9223372036, 2));
    commit(writer);
    assert_prints("late", "[9223372036.000000000] e: { n = 2 }\n");
}

static void booleans_and_blobs_need_ctf_2(void **state)
{
    (void)state;
    const unspool_field_spec fields[] = {
        {.name = "on", .kind = UNSPOOL_BOOLEAN}, small, {.name = "raw", .kind = UNSPOOL_BLOB}};
    unspool_writer *writer = simple_writer("old", (unspool_writer_options){0}, NULL, 0);
    REFUSED(add_class(writer, fields, 3), "the field `on` is a boolean");
    REFUSED(add_class(writer, fields + 1, 2), "the field `raw` is a BLOB");
    unspool_writer_close(writer);
    assert_false(usp_is_folder("old"));

    writer = simple_writer("new", (unspool_writer_options){.version = UNSPOOL_CTF_2}, fields, 3);
    const unspool_datum data[] = {{.u = 256}, {.u = 2}, {.bytes = "\0\xAB"}};
    SUCCEEDS(unspool_writer_event(writer, 0, 0, 1, data, 3, &error));
    commit(writer);
    assert_prints("new", "[0.000000001] e: { on = true, n = 2, raw = { 00 ab } }\n");
}

static void a_refused_call_changes_nothing(void **state)
{
    (void)state;
    unspool_writer *writer = simple_writer("refusals", (unspool_writer_options){0}, &small, 1);
    const unspool_datum two[2] = {{0}};
    REFUSED(write_number(writer, 9, 256), "`n` has too few bits");
    SUCCEEDS(write_number(writer, 5, 1));
    REFUSED(write_number(writer, 4, 2), "the time falls from 5 to 4");
    REFUSED(unspool_writer_event(writer, 0, 0, 8, two, 2, &error), "too many");
    REFUSED(unspool_writer_event(writer, 0, 0, 8, two, 0, &error), "too few");
    REFUSED(unspool_writer_event(writer, 0, 1, 8, two, 1, &error), "no class 1");
    REFUSED(unspool_writer_event(writer, 1, 0, 8, two, 1, &error), "no stream 1");
    static const char *const names[] = {"../s", "a/b", "metadata", "index", ".s", "", NULL};
    for (size_t i = 0; i < USP_COUNT(names); i++)
        REFUSED(unspool_writer_add_stream(writer, names[i], NULL, 0, NULL, &error), "cannot be");
    REFUSED(unspool_writer_add_stream(writer, "s", NULL, 0, NULL, &error), "already");
    unspool_field_spec loop = {.name = "loop", .kind = UNSPOOL_STRUCT, .child_count = 1};
    loop.children = &loop;
    REFUSED(add_class(writer, &loop, 1), "past the limit");
    REFUSED(add_class(writer, (unspool_field_spec[]){small, small}, 2), "name of an earlier one");
    loop = (unspool_field_spec){"list", UNSPOOL_ARRAY, .children = &small, .child_count = 1};
    REFUSED(add_class(writer, &loop, 1), "has no length");
    loop = (unspool_field_spec){.name = "later", .reserved[3] = 1};
    REFUSED(add_class(writer, &loop, 1), "needs a newer libunspool");
    SUCCEEDS(write_number(writer, 6, 3));
    SUCCEEDS(unspool_writer_commit(writer, &error));
    REFUSED(write_number(writer, 7, 4), "was committed");
    unspool_writer_close(writer);
    assert_prints("refusals", "[0.000000005] e: { n = 1 }\n[0.000000006] e: { n = 3 }\n");
    REFUSED(unspool_writer_create("refusals", NULL, &writer, &error), "not empty");
}

static void losses_lie_between_their_neighbours(void **state)
{
    (void)state;
    unspool_writer *writer = simple_writer("losses", (unspool_writer_options){0}, &small, 1);
    SUCCEEDS(unspool_writer_lose(writer, 0, 1, &error));
    SUCCEEDS(write_number(writer, 10, 1));
    SUCCEEDS(unspool_writer_lose(writer, 0, 2, &error));
    REFUSED(write_number(writer, 99, 256), "too few bits");
    SUCCEEDS(unspool_writer_lose(writer, 0, 3, &error));
    SUCCEEDS(write_number(writer, 30, 2));
    SUCCEEDS(unspool_writer_lose(writer, 0, 4, &error));
    commit(writer);
    assert_prints("losses", "[0.000000010] e: { n = 1 }\n[0.000000030] e: { n = 2 }\n"
                            "the tracer discarded 1 event from 10 to 10\n"
                            "the tracer discarded 5 events from 10 to 30\n"
                            "the tracer discarded 4 events from 30 to 30\n");
}

/* Steps of up to 2^33 need both forms of the event header. */
static uint64_t next_cycles(uint64_t cycles, uint64_t index)
{
    return cycles + ((uint64_t)1 << index % 34) - index % 2;
}

static void check_long_trace(const char *folder, size_t packet_bytes, uint64_t least_packets)
{
    const uint64_t count = 100000;
    unspool_writer_options options = {.packet_bytes = packet_bytes};
    unspool_writer *writer = simple_writer(folder, options, &small, 1);
    for (uint64_t i = 0, cycles = 0; i < count; i++)
        SUCCEEDS(write_number(writer, cycles = next_cycles(cycles, i), i % 251));
    commit(writer);

    unspool_trace *trace = open_trace(folder);
    assert_in_range(unspool_stream_describe(unspool_stream_at(trace, 0))->packets, least_packets,
                    2 * least_packets - 1);
    const unspool_field *field = unspool_class_field(unspool_class_at(trace, 0), "n");
    unspool_cursor *cursor;
    const unspool_batch *batch;
    uint64_t seen = 0, cycles = 0;
    SUCCEEDS(unspool_cursor_open(trace, NULL, &cursor, &error));
    while (unspool_cursor_next(cursor, -1, &batch, &error) == UNSPOOL_OK) {
        for (size_t i = 0; i < batch->count; i++, seen++) {
            unspool_value value;
            assert_true(unspool_read(batch->events[i], field, &value));
            assert_int_equal(value.as.u, seen % 251);
            assert_int_equal(unspool_event_cycles(batch->events[i]),
                             cycles = next_cycles(cycles, seen));
        }
    }
    assert_int_equal(seen, count);
    unspool_cursor_close(cursor);
    unspool_close(trace);
}

static void packets_of_any_size_keep_every_time(void **state)
{
    (void)state;
    check_long_trace("small-packets", 4096, 150);
    check_long_trace("one-packet", SIZE_MAX, 1);
}

static void assert_holds(const char *path, const char *expected)
{
    usp_buffer content = {0};
    SUCCEEDS(usp_file_load(path, 100, &content, &error));
    assert_string_equal(usp_buffer_string(&content), expected);
    usp_buffer_free(&content);
}

static void a_file_changes_only_when_committed(void **state)
{
    (void)state;
    unspool_file *file, *second;
    SUCCEEDS(unspool_file_create("note", NULL, &file, &error));
    assert_int_equal(unspool_file_write(file, "first", 5), 0);
    REFUSED(unspool_file_create("note", NULL, &second, &error), "another process");
    assert_false(usp_is_file("note"));
    SUCCEEDS(unspool_file_commit(file, &error));
    unspool_file_close(file);
    SUCCEEDS(unspool_file_create("note", NULL, &file, &error));
    assert_int_equal(unspool_file_write(file, "second", 6), 0);
    unspool_file_close(file);
    assert_holds("note", "first");

    SUCCEEDS(unspool_file_create("/dev/full", NULL, &file, &error));
    unspool_file_write(file, "lost", 4);
    assert_int_equal(unspool_file_commit(file, &error), UNSPOOL_ERROR_IO);
    assert_int_equal(error.system_error, ENOSPC);
    unspool_file_close(file);
}

static void a_file_never_replaces_an_input(void **state)
{
    (void)state;
    unspool_writer *writer = simple_writer("input", (unspool_writer_options){0}, &small, 1);
    SUCCEEDS(write_number(writer, 1, 1));
    commit(writer);
    assert_int_equal(symlink("input/s", "link"), 0);
    unspool_trace *trace = open_trace("input");
    unspool_file *file;
    unspool_file_options options = {.size = sizeof options, .trace = trace};
    static const char *const paths[] = {"input/metadata", "link", "input/index/s.idx"};
    for (size_t i = 0; i < USP_COUNT(paths); i++)
        REFUSED(unspool_file_create(paths[i], &options, &file, &error), "a file of the input");
    REFUSED(unspool_file_create("input/new", &options, &file, &error), "taken for a stream");
    SUCCEEDS(unspool_file_create("program", NULL, &file, &error));
    unspool_file_write(file, "\177ELF", 4);
    SUCCEEDS(unspool_file_commit(file, &error));
    unspool_file_close(file);
    REFUSED(unspool_file_create("program", &options, &file, &error), "an ELF file");
    assert_int_equal(rename("input/s", "elsewhere"), 0);
    assert_int_equal(symlink("../elsewhere", "input/s"), 0);
    REFUSED(unspool_file_create("elsewhere", &options, &file, &error), "a file of the input");
    options = (unspool_file_options){.size = sizeof options, .inputs = paths, .input_count = 2};
    REFUSED(unspool_file_create("input/s", &options, &file, &error), "a file of the input");
    unspool_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_versions_read_back_the_same),
        cmocka_unit_test(a_time_that_no_reader_can_give_is_refused),
        cmocka_unit_test(booleans_and_blobs_need_ctf_2),
        cmocka_unit_test(a_refused_call_changes_nothing),
        cmocka_unit_test(losses_lie_between_their_neighbours),
        cmocka_unit_test(packets_of_any_size_keep_every_time),
        cmocka_unit_test(a_file_changes_only_when_committed),
        cmocka_unit_test(a_file_never_replaces_an_input),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
