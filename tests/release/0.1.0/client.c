/* A program written for release 0.1.0, which calls each of its functions. It is compiled with that
 * release's headers, and must never be changed to suit a later library.
 *
 * usage: client TRACES RELAY_URL, in an empty folder */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unspool/analysis.h>
#include <unspool/arrow.h>
#include <unspool/coresight.h>
#include <unspool/coresight_text.h>
#include <unspool/debug_info.h>
#include <unspool/live.h>
#include <unspool/print.h>
#include <unspool/report.h>
#include <unspool/sql.h>
#include <unspool/summary.h>
#include <unspool/unspool.h>
#include <unspool/viewer.h>
#include <unspool/write.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == UNSPOOL_OK)
#define SAME(a, b) EXPECT(strcmp(a, b) == 0)
/* Calls a function whose last arguments are a write function, its context and an error. */
#define WRITES(text, function, ...)                                                                \
    (output_size = 0, OK(function(__VA_ARGS__, collect, NULL, &error)),                            \
     EXPECT(memmem(output, output_size, text, strlen(text)) != NULL))

static const char *traces;
static unspool_error error;
static char output[1 << 22];
static size_t output_size;

static void expect(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s\nlast error: %s\nlast output: %.*s\n", line, condition,
            error.message, (int)(output_size < 2000 ? output_size : 2000), output);
    exit(1);
}

static int collect(void *context, const void *bytes, size_t size)
{
    (void)context;
    EXPECT(size <= sizeof output - output_size);
    memcpy(output + output_size, bytes, size);
    output_size += size;
    return 0;
}

/* Valid until the next call. */
static const char *sample(const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", traces, name);
    return path;
}

static unspool_trace *open_trace(const char *path, const unspool_open_options *options)
{
    unspool_trace *trace;
    OK(unspool_open(&path, 1, options, &trace, &error));
    return trace;
}

static void write_trace(void)
{
    const unspool_env_entry env[] = {{"hostname", "mill", 0}};
    const unspool_label_spec labels[] = {{"low", 0, 1}, {"high", 2, 9}};
    const unspool_field_spec cpu = {.name = "cpu_id", .bits = 32};
    const unspool_field_spec fields[] = {
        {.name = "level", .bits = 8, .base = 16, .labels = labels, .label_count = 2},
        {.name = "word", .kind = UNSPOOL_STRING},
    };
    unspool_writer_options options = {.size = sizeof options,
                                      .version = UNSPOOL_CTF_2,
                                      .env = env,
                                      .env_count = 1,
                                      .packet_fields = &cpu,
                                      .packet_field_count = 1};
    unspool_class_spec spec = {sizeof spec, "turn", fields, 2, true, 6};
    unspool_writer *writer;
    size_t turn, stream;
    OK(unspool_writer_create("made", &options, &writer, &error));
    OK(unspool_writer_add_class(writer, &spec, &turn, &error));
    OK(unspool_writer_add_stream(writer, "wheel", &(unspool_datum){.u = 3}, 1, &stream, &error));
    for (uint64_t i = 1; i <= 3; i++) {
        const unspool_datum data[] = {{.u = i}, {.text = "grain"}};
        OK(unspool_writer_event(writer, stream, turn, 100 * i, data, 2, &error));
        if (i == 2)
            OK(unspool_writer_lose(writer, stream, 7, &error));
    }
    OK(unspool_writer_commit(writer, &error));
    unspool_writer_close(writer);
}

static void describe_trace(const unspool_trace *trace)
{
    EXPECT(!unspool_is_live(trace) && unspool_source_count(trace) == 1);
    EXPECT(unspool_stream_count(trace) == 1 && unspool_class_count(trace) == 1);
    const unspool_source *source = unspool_source_at(trace, 0);
    SAME(unspool_source_describe(source)->format, "CTF 2");
    SAME(unspool_source_env(source, "hostname")->text, "mill");
    const unspool_stream_info *stream = unspool_stream_describe(unspool_stream_at(trace, 0));
    EXPECT(stream->source == source && stream->end == 300);

    const unspool_class *turn = unspool_class_at(trace, 0);
    SAME(unspool_class_describe(turn)->name, "turn");
    EXPECT(unspool_class_describe(turn)->log_level == 6);
    const char *name;
    const unspool_type *payload = unspool_class_scope(turn, UNSPOOL_SCOPE_PAYLOAD);
    const unspool_type *level = unspool_type_child(payload, 0, &name);
    SAME(name, "level");
    EXPECT(unspool_type_kind(payload) == UNSPOOL_STRUCT);
    EXPECT(unspool_type_bits(level) == 8 && unspool_type_base(level) == 16);
    SAME(unspool_type_label(level, 1), "high");
    EXPECT(unspool_field_type(unspool_class_field(turn, "level")) == level);
}

static void count_value(void *count, const char *name, const unspool_value *value)
{
    (void)name, (void)value;
    ++*(int *)count;
}

static void read_events(unspool_trace *trace)
{
    unspool_selection selection = {.size = sizeof selection, .where = "level != 1"};
    unspool_cursor *cursor;
    const unspool_batch *batch;
    OK(unspool_cursor_open(trace, &selection, &cursor, &error));
    OK(unspool_cursor_next(cursor, -1, &batch, &error));
    EXPECT(unspool_event_time(batch->events[0]) == 200);
    OK(unspool_cursor_seek(cursor, 250, &error));
    OK(unspool_cursor_next(cursor, -1, &batch, &error));
    const unspool_event *event = batch->events[0];
    EXPECT(batch->count == 1 && unspool_event_cycles(event) == 300);
    EXPECT(unspool_event_stream(event) == unspool_stream_at(trace, 0));

    const unspool_class *turn = unspool_event_class(event);
    const unspool_field *word = unspool_class_member(turn, UNSPOOL_SCOPE_PAYLOAD, 1);
    unspool_value value;
    char text[8];
    EXPECT(unspool_read(event, unspool_class_field(turn, "level"), &value) && value.as.u == 3);
    SAME(unspool_value_label(&value, 0), "high");
    EXPECT(unspool_read(event, word, &value) && unspool_value_text(&value, text, sizeof text) == 5);
    SAME(text, "grain");
    int count = 0;
    unspool_visitor visitor = {.size = sizeof visitor, .value = count_value, .context = &count};
    EXPECT(unspool_visit_scope(event, UNSPOOL_SCOPE_PAYLOAD, &visitor) && count == 3);
    EXPECT(unspool_visit_field(event, word, &visitor) && count == 4);
    EXPECT(unspool_cursor_next(cursor, -1, &batch, &error) == UNSPOOL_END);
    unspool_cursor_close(cursor);
}

static void count_lost(void *lost, const unspool_notice *notice)
{
    char text[2048];
    EXPECT(notice->kind == UNSPOOL_NOTICE_LOST_EVENTS);
    EXPECT(strstr(unspool_loss_text(notice, NULL, text, sizeof text), "discarded 7 events"));
    EXPECT(strstr(unspool_notice_text(notice, text, sizeof text), notice->message));
    *(uint64_t *)lost += notice->count;
}

static void write_texts(unspool_trace *trace)
{
    uint64_t lost = 0;
    unspool_selection all = {.size = sizeof all, .on_notice = count_lost, .context = &lost};
    unspool_print_options print = {.size = sizeof print, .clock_seconds = true, .no_delta = true};
    WRITES("[0.000000100] mill turn: { cpu_id = 3 }, { level = ( \"low\"", unspool_print, trace,
           &all, &print);
    EXPECT(lost == 7);
    print.format = UNSPOOL_PRINT_JSONL;
    WRITES("{\"ts\":300,", unspool_print, trace, NULL, &print);
    unspool_summary_options json = {.size = sizeof json, .format = UNSPOOL_SUMMARY_JSON};
    WRITES("3 events", unspool_check, trace, NULL, NULL);
    WRITES("\"lost_events\":7", unspool_info, trace, NULL, &json);
    WRITES("\"preamble\"", unspool_unpack_metadata, "made/metadata", NULL);
    WRITES("a\\x1", unspool_write_printable, "a\033", 2);
    unspool_viewer_options chrome = {.size = sizeof chrome, .format = UNSPOOL_VIEWER_CHROME};
    WRITES("\"turn\"", unspool_write_for_viewer, trace, NULL, &chrome);

    /* A library may be built without the page. */
    unspool_report_options report = {.size = sizeof report, .title = "Milling"};
    output_size = 0;
    unspool_status status = unspool_report(trace, NULL, &report, collect, NULL, &error);
    EXPECT(status == UNSPOOL_ERROR_UNSUPPORTED ||
           (status == UNSPOOL_OK && memmem(output, output_size, "Milling", 7)));
}

static void query(unspool_trace *trace)
{
    unspool_sql *sql;
    unspool_table_options csv = {.size = sizeof csv, .format = UNSPOOL_TABLE_CSV};
    OK(unspool_sql_open(trace, NULL, NULL, &sql, &error));
    SAME(unspool_sql_table_at(sql, 0), "events");
    WRITES("total\n6\n", unspool_sql_run, sql, "SELECT sum(level) AS total FROM turn", &csv);
    EXPECT(unspool_sql_is_complete("SELECT 1;") && !unspool_sql_is_complete("SELECT 1"));
    unspool_sql_interrupt(sql);
    unspool_sql_close(sql);
}

static int64_t first_number(struct ArrowArrayStream *stream)
{
    struct ArrowArray array;
    EXPECT(stream->get_next(stream, &array) == 0 && array.n_children == 1);
    int64_t number = *(const int64_t *)array.children[0]->buffers[1];
    array.release(&array);
    stream->release(stream);
    return number;
}

static void note_index(void *written, const char *stream_file, bool is_new)
{
    *(bool *)written = is_new && strstr(stream_file, "stream");
}

static void write_files(unspool_trace *trace)
{
    unspool_selection late = {.size = sizeof late, .begin = 200, .has_begin = true};
    unspool_convert_options convert = {.size = sizeof convert, .version = UNSPOOL_CTF_1_8};
    OK(unspool_convert(trace, &late, &convert, "cut", &error));
    unspool_trace *copy = open_trace("cut", NULL);
    WRITES("2 events", unspool_check, copy, NULL, NULL);
    unspool_close(copy);

    static const char text[] =
        "--- metadata\n/* CTF 1.8 */ typealias integer { size = 8; } := u8;\n"
        "trace { major = 1; minor = 8; byte_order = le; };\n"
        "stream { packet.context := struct { u8 packet_size; u8 content_size; }; };\n"
        "event { name = e; fields := struct { u8 n; }; };\n--- stream\n18 18 2a\n";
    unspool_file *file;
    unspool_file_options guarded = {.size = sizeof guarded, .trace = trace};
    EXPECT(unspool_file_create("made/metadata", &guarded, &file, &error) < 0);
    OK(unspool_file_create("one.mctf", &guarded, &file, &error));
    EXPECT(unspool_file_write(file, text, strlen(text)) == 0);
    OK(unspool_file_commit(file, &error));
    unspool_file_close(file);

    OK(unspool_assemble("one.mctf", "one", &error));
    copy = open_trace("one", NULL);
    WRITES("e: { n = 42 }", unspool_print, copy, NULL, NULL);
    bool written = false;
    unspool_index_options index = {
        .size = sizeof index, .on_index = note_index, .context = &written};
    OK(unspool_index(copy, &index, &error));
    EXPECT(written && access("one/index/stream.idx", R_OK) == 0);
    unspool_close(copy);
}

static void analyze(void)
{
    char sysroot[4096];
    snprintf(sysroot, sizeof sysroot, "%s", sample("sysroot"));
    unspool_open_options opening = {.size = sizeof opening, .jobs = 2, .sysroot = sysroot};
    unspool_trace *trace = open_trace(sample("shop"), &opening);
    EXPECT(unspool_analysis_find(unspool_analysis_at(0)->name) == unspool_analysis_at(0));
    EXPECT(unspool_analysis_applies(trace, "calls") && !unspool_analysis_applies(trace, "irq"));
    unspool_debug_info_options debug = {.size = sizeof debug};
    unspool_print_options print = {.size = sizeof print, .debug_info = &debug};
    unspool_selection first = {.size = sizeof first,
                               .events = (const char *[]){"*func_entry"},
                               .event_count = 1,
                               .limit = 1};
    WRITES("func = \"main+0\", src = \"shop.c:60\"", unspool_print, trace, &first, &print);

    unspool_results *results;
    unspool_analysis_options options = {.size = sizeof options, .table = "functions"};
    OK(unspool_analyze(trace, "calls", NULL, &options, &results, &error));
    unspool_close(trace);
    SAME(unspool_results_describe(results)->name, "calls");
    const unspool_table *table = unspool_results_table(results, NULL);
    SAME(unspool_table_describe(table)->columns[1].name, "calls");
    SAME(unspool_table_row(table, 1)[0].as.text, "grow_basket");
    EXPECT(unspool_table_row(table, 1)[1].as.i == 600);
    EXPECT(!unspool_table_row(table, unspool_table_row_count(table)));
    unspool_table_options csv = {.size = sizeof csv, .format = UNSPOOL_TABLE_CSV};
    WRITES("\nmain,1,25173164,", unspool_results_write, results, &csv);
    struct ArrowArrayStream stream;
    unspool_arrow_options total = {sizeof total, (const char *[]){"total_ns"}, 1, 0};
    OK(unspool_arrow_table(table, &total, &stream, &error));
    EXPECT(first_number(&stream) == 25173164);
    unspool_results_free(results);
}

static void read_coresight(void)
{
    const unspool_coresight_protocol itm = {UNSPOOL_EVERY_ID, UNSPOOL_PROTOCOL_ITM};
    unspool_coresight_options raw = {.size = sizeof raw,
                                     .framing = UNSPOOL_FRAMING_NONE,
                                     .protocols = &itm,
                                     .protocol_count = 1};
    unspool_open_options opening = {.size = sizeof opening, .coresight = &raw};
    unspool_trace *trace = open_trace(sample("arm/swo.bin"), &opening);
    unspool_itm_text_options port = {.size = sizeof port, .port = 0};
    WRITES("on\n", unspool_print_itm_text, trace, NULL, &port);
    unspool_close(trace);

    unspool_ptm2human_options listing = {
        .size = sizeof listing, .protocol = UNSPOOL_PROTOCOL_ETM4, .trcidr0 = 0x28000EA1};
    WRITES("Decode trace stream of ID 16", unspool_ptm2human, sample("arm/etb.bin"), &listing);
    OK(unspool_deformat((const char *[]){sample("arm")}, 1, NULL, "sources", NULL, &error));
    EXPECT(access("sources/ETB-16.bin", R_OK) == 0);
}

static void count_session(void *count, const unspool_session_info *session)
{
    SAME(session->host, "target");
    SAME(session->name, "demo");
    ++*(int *)count;
}

int main(int count, char **arguments)
{
    EXPECT(count == 3 && strchr(unspool_version(), '.'));
    traces = arguments[1];
    unspool_trace *trace;
    char text[2048];
    EXPECT(unspool_open((const char *[]){"nowhere"}, 1, NULL, &trace, &error) == UNSPOOL_ERROR_IO);
    EXPECT(strstr(unspool_error_text(&error, text, sizeof text), "nowhere: "));

    write_trace();
    trace = open_trace("made", NULL);
    describe_trace(trace);
    read_events(trace);
    write_texts(trace);
    query(trace);
    write_files(trace);
    struct ArrowArrayStream stream;
    unspool_arrow_options times = {sizeof times, (const char *[]){"ts"}, 1, 0};
    OK(unspool_arrow_events(trace, "turn", NULL, &times, &stream, &error));
    EXPECT(first_number(&stream) == 100);
    unspool_cancel(trace);
    EXPECT(unspool_print(trace, NULL, NULL, collect, NULL, &error) == UNSPOOL_CANCELLED);
    unspool_close(trace);

    analyze();
    read_coresight();
    int sessions = 0;
    EXPECT(unspool_is_relay_url(arguments[2]) && !unspool_is_relay_url("made"));
    OK(unspool_list_sessions(arguments[2], count_session, &sessions, &error));
    EXPECT(sessions == 1);
    return 0;
}
