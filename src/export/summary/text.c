/* A census for people: a few labelled lines, then tables like those of the analyses. */
#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "export/summary/census.h"
#include "table/table.h"
#include "table/writer.h"

static void start_line(usp_buffer *text, const char *label)
{
    usp_append_format(text, "%s%-10s", text->size ? "\n" : "", label);
}

/* Appends text from the trace after `separator`, unless there is none. */
static void put_name(usp_buffer *text, const char *separator, const char *name)
{
    if (!name || !*name)
        return;
    usp_append_string(text, separator);
    usp_append_printable(text, name, strlen(name));
}

static void put_count(usp_buffer *text, const char *before, uint64_t count, const char *noun)
{
    usp_append_string(text, before);
    usp_append_count(text, count, noun);
}

static void put_size(usp_buffer *text, const usp_figures *figures)
{
    usp_append_count(text, figures->streams, "stream");
    if (figures->packets)
        put_count(text, ", ", figures->packets, "packet");
    usp_append_string(text, ", ");
    usp_append_amount(text, figures->bytes, UNSPOOL_UNIT_BYTES);
}

static void put_omitted(usp_buffer *text, size_t count, size_t top)
{
    if (count > top)
        usp_append_format(text, "(and %zu more; --top 0 shows all)\n", count - top);
}

static void put_source(const usp_census *census, size_t index, usp_buffer *text)
{
    const unspool_source *source = unspool_source_at(census->trace, index);
    start_line(text, "Trace");
    put_name(text, "", source->info.path);

    usp_buffer tracer = {0};
    usp_append_tracer(&tracer, source);
    start_line(text, "  Format");
    put_name(text, "", source->info.format);
    put_name(text, ", written by ", usp_buffer_string(&tracer));
    put_name(text, " in session ", usp_source_text(source, "trace_name"));
    text->failed |= tracer.failed;
    usp_buffer_free(&tracer);

    const char *host = usp_source_text(source, "hostname");
    if (host && *host) {
        start_line(text, "  Host");
        put_name(text, "", host);
        put_name(text, ", ", usp_source_text(source, "sysname"));
        put_name(text, " ", usp_source_text(source, "kernel_release"));
        put_name(text, ", process ", usp_source_text(source, "procname"));
    }
    if (usp_source_has(source, USP_HAS_ROUGH_TIME)) {
        start_line(text, "  Time");
        put_name(text, "", usp_source_text(source, "time"));
    }
    start_line(text, "  Holds");
    usp_append_count(text, census->sources.items[index].tally.events, "event");
    usp_append_string(text, " in ");
    put_size(text, &census->sources.items[index]);
    usp_append_char(text, '\n');
}

static void put_time(const usp_census *census, const char *label, int64_t time, usp_buffer *text)
{
    start_line(text, label);
    time_t seconds = time / USP_NS_PER_SECOND;
    struct tm calendar;
    if (census->from_epoch && time >= 0 &&
        (census->options.clock_gmt ? gmtime_r : localtime_r)(&seconds, &calendar)) {
        char date[32], zone[16];
        strftime(date, sizeof date, "%F %T", &calendar);
        strftime(zone, sizeof zone, "%z", &calendar);
        usp_append_format(text, "%s.%09" PRId64 " %s", date, time % USP_NS_PER_SECOND, zone);
    } else {
        usp_append_seconds(text, time);
        usp_append_string(text, " s from the clock's origin");
    }
}

static void put_time_range(const usp_census *census, usp_buffer *text)
{
    const usp_stream_tally *total = &census->total.tally;
    if (total->first == UNSPOOL_NO_TIME)
        return;
    put_time(census, "Begin", total->first, text);
    put_time(census, "End", total->last, text);
    start_line(text, "Duration");
    usp_append_amount(text, (uint64_t)total->last - (uint64_t)total->first, UNSPOOL_UNIT_DURATION);
}

/* As Linux writes them: "0-3,8". */
static void put_cpus(const usp_census *census, usp_buffer *text)
{
    const uint64_t *cpus = census->cpus.items;
    size_t count = census->cpus.count;
    if (!count)
        return;
    start_line(text, "CPUs");
    usp_append_format(text, "%zu with events: ", count);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && cpus[last + 1] == cpus[last] + 1)
            last++;
        usp_append_format(text, "%s%" PRIu64, first ? "," : "", cpus[first]);
        if (last > first)
            usp_append_format(text, "-%" PRIu64, cpus[last]);
    }
}

static void put_health(const usp_stream_tally *total, usp_buffer *text)
{
    start_line(text, "Losses");
    if (total->lost_events)
        usp_append_count(text, total->lost_events, "event");
    if (total->lost_packets)
        put_count(text, total->lost_events ? " and " : "", total->lost_packets, "packet");
    bool counted = total->lost_events || total->lost_packets;
    if (counted)
        usp_append_string(text, " discarded by the tracer");
    if (total->overflows) {
        put_count(text, counted ? ", and " : "", total->overflows, "overflow");
        usp_append_string(text, ", which lost an unknown number of events");
    } else if (!counted) {
        usp_append_string(text, "none");
    }
    start_line(text, "Damage");
    if (total->faults)
        usp_append_count(text, total->faults, "fault");
    else
        usp_append_string(text, "none");
}

#define MAX_COLUMNS 10

/* A table of which only some columns are shown. */
typedef struct text_table {
    usp_buffer *text;
    const bool *shown;
    size_t count;
    unspool_column columns[MAX_COLUMNS];
    usp_row_writer *writer;
} text_table;

static void open_table(text_table *table, const unspool_column *columns)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->shown[i])
            table->columns[kept++] = columns[i];
    usp_append_char(table->text, '\n');
    table->text->failed |=
        usp_row_writer_open(UNSPOOL_TABLE_TEXT, table->columns, kept, usp_write_to_buffer,
                            table->text, &table->writer, NULL) < 0;
}

static void add_row(text_table *table, const unspool_cell *cells)
{
    unspool_cell row[MAX_COLUMNS];
    for (size_t i = 0, kept = 0; i < table->count; i++)
        if (table->shown[i])
            row[kept++] = cells[i];
    if (!table->text->failed && usp_row_writer_add(table->writer, row, NULL) < 0)
        table->text->failed = true;
}

static void close_table(text_table *table)
{
    if (!table->text->failed && usp_row_writer_finish(table->writer, NULL) < 0)
        table->text->failed = true;
    usp_row_writer_close(table->writer);
}

static const char *list_fields(const unspool_class *event_class, usp_buffer *list)
{
    const unspool_type *payload = unspool_class_scope(event_class, UNSPOOL_SCOPE_PAYLOAD);
    const char *name;
    list->size = 0;
    for (size_t i = 0; payload && unspool_type_child(payload, i, &name); i++)
        usp_append_format(list, "%s%s", i ? " " : "", name);
    return usp_buffer_string(list);
}

static size_t count_occurring_names(const usp_census *census)
{
    size_t count = 0;
    while (count < census->names.count && census->names.items[count].events)
        count++;
    return count;
}

static void put_names(const usp_census *census, usp_buffer *text)
{
    const bool fields = census->options.field_names;
    const unspool_column columns[] = {USP_TEXT_COLUMN("event", 0), USP_COUNT_COLUMN("count", 0),
                                      USP_PERCENT_COLUMN("share", fields ? 0 : UNSPOOL_SHOW_BAR),
                                      USP_TEXT_COLUMN("fields", 0)};
    const bool shown[] = {true, true, true, fields};
    size_t count = count_occurring_names(census);
    if (!count)
        return;
    text_table table = {.text = text, .shown = shown, .count = USP_COUNT(columns)};
    usp_buffer list = {0};
    open_table(&table, columns);
    for (size_t i = 0; i < USP_MIN(count, census->options.top); i++) {
        const usp_counted_name *name = &census->names.items[i];
        add_row(&table, (unspool_cell[]){usp_text_cell(name->event_class->info.name),
                                         usp_amount_cell(name->events),
                                         usp_percent_cell(name->events, census->total.tally.events),
                                         usp_text_cell(list_fields(name->event_class, &list))});
    }
    close_table(&table);
    put_omitted(text, count, census->options.top);
    text->failed |= list.failed;
    usp_buffer_free(&list);
}

/* The length of the folders that all the streams' names start with. */
static size_t shared_folders(const usp_census *census)
{
    const char *first = census->streams.items[0].info->name;
    size_t size = strlen(first);
    for (size_t i = 1; i < census->streams.count; i++) {
        size_t same = 0;
        while (same < size && census->streams.items[i].info->name[same] == first[same])
            same++;
        size = same;
    }
    while (size && first[size - 1] != '/')
        size--;
    return size;
}

static bool is_troubled(const usp_counted_stream *stream)
{
    const usp_stream_tally *tally = &stream->figures.tally;
    return tally->faults || tally->lost_events || tally->lost_packets || tally->overflows;
}

static void put_streams(const usp_census *census, usp_buffer *text)
{
    static const unspool_column columns[] = {
        USP_TEXT_COLUMN("stream", 0),        USP_ID_COLUMN("cpu", 0),
        USP_COUNT_COLUMN("events", 0),       USP_COUNT_COLUMN("packets", 0),
        USP_BYTES_COLUMN("size", 0),         USP_COUNT_COLUMN("lost_events", 0),
        USP_COUNT_COLUMN("lost_packets", 0), USP_COUNT_COLUMN("faults", 0),
        USP_TEXT_COLUMN("description", 0),   USP_COUNT_COLUMN("overflows", 0)};
    size_t count = census->streams.count, troubled = 0;
    if (!count)
        return;
    bool described = false, overflowed = false;
    for (size_t i = 0; i < count; i++) {
        described |= census->streams.items[i].info->description != NULL;
        overflowed |= census->streams.items[i].figures.tally.overflows > 0;
        troubled += is_troubled(&census->streams.items[i]);
    }
    const usp_figures *total = &census->total;
    const bool shown[] = {true,
                          census->cpus.count,
                          true,
                          total->packets,
                          true,
                          total->tally.lost_events,
                          total->tally.lost_packets,

                          total->tally.faults,
                          described,
                          overflowed};
    text_table table = {.text = text, .shown = shown, .count = USP_COUNT(columns)};
    open_table(&table, columns);
    /* Where not all fit, those with losses or faults have the first claim. */
    size_t room_for_troubled = USP_MIN(troubled, census->options.top);
    size_t room_for_sound = census->options.top - room_for_troubled;
    size_t skipped = shared_folders(census);
    for (size_t i = 0; i < count; i++) {
        const usp_counted_stream *stream = &census->streams.items[i];
        const usp_figures *figures = &stream->figures;
        size_t *room = is_troubled(stream) ? &room_for_troubled : &room_for_sound;
        if (!*room)
            continue;
        --*room;
        add_row(&table,
                (unspool_cell[]){usp_text_cell(stream->info->name + skipped),
                                 stream->has_cpu ? usp_amount_cell(stream->cpu) : usp_null_cell(),
                                 usp_amount_cell(figures->tally.events),
                                 usp_amount_cell(figures->packets), usp_amount_cell(figures->bytes),
                                 usp_amount_cell(figures->tally.lost_events),
                                 usp_amount_cell(figures->tally.lost_packets),

                                 usp_amount_cell(figures->tally.faults),
                                 usp_text_cell(stream->info->description),
                                 usp_amount_cell(figures->tally.overflows)});
    }
    close_table(&table);
    put_omitted(text, count, census->options.top);
}

static void put_check(const usp_census *census, usp_buffer *text)
{
    /* Scripts read this line, so it has neither separators nor a singular. */
    usp_append_format(text, "%" PRIu64 " events\n", census->total.tally.events);
    start_line(text, "Read");
    put_size(text, &census->total);
    put_health(&census->total.tally, text);
    usp_append_char(text, '\n');
}

static void put_info(const usp_census *census, usp_buffer *text)
{
    for (size_t i = 0; i < USP_MIN(census->sources.count, census->options.top); i++)
        put_source(census, i, text);
    put_omitted(text, census->sources.count, census->options.top);
    start_line(text, "Events");
    usp_append_amount(text, census->total.tally.events, UNSPOOL_UNIT_COUNT);
    put_count(text, ", of ", count_occurring_names(census), "kind");
    put_time_range(census, text);
    put_cpus(census, text);
    put_health(&census->total.tally, text);
    start_line(text, "Analyses");
    for (size_t i = 0; i < census->analyses.count; i++)
        put_name(text, i ? ", " : "", census->analyses.items[i]);
    usp_append_string(text, census->analyses.count ? "\n" : "none\n");
    put_names(census, text);
}

void usp_census_as_text(const usp_census *census, usp_buffer *text)
{
    if (census->detailed)
        put_info(census, text);
    else
        put_check(census, text);
    put_streams(census, text);
}
