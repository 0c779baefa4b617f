#include "export/report/facts.h"

#include <stdlib.h>

#include "export/summary/census.h"
#include "io/file.h"

#define MAX_NOTICES 200

enum {
    TOTALS,
    SOURCES,
    STREAMS,
    EVENTS,
    NOTICES
};

static const unspool_column total_columns[] = {
    USP_COUNT_COLUMN("events", 0),      USP_BYTES_COLUMN("bytes", 0),
    USP_COUNT_COLUMN("lost_events", 0), USP_COUNT_COLUMN("lost_packets", 0),
    USP_COUNT_COLUMN("faults", 0),      USP_COUNT_COLUMN("warnings", 0),
    USP_COUNT_COLUMN("overflows", 0),
};

static const unspool_column source_columns[] = {
    USP_TEXT_COLUMN("path", 0), USP_TEXT_COLUMN("format", 0), USP_TEXT_COLUMN("tracer", 0),
    USP_TEXT_COLUMN("host", 0), USP_TEXT_COLUMN("kernel", 0),
};

static const unspool_column stream_columns[] = {
    USP_TEXT_COLUMN("stream", 0),
    USP_TEXT_COLUMN("description", 0),
    USP_COUNT_COLUMN("events", UNSPOOL_SHOW_BAR),
    USP_BYTES_COLUMN("bytes", 0),
    USP_TEXT_COLUMN("trace", UNSPOOL_SHOW_IF_VARIED),
};

static const unspool_column event_columns[] = {
    USP_TEXT_COLUMN("event", 0),
    USP_COUNT_COLUMN("count", UNSPOOL_SHOW_BAR),
    USP_PERCENT_COLUMN("percent", 0),
};

static const unspool_column notice_columns[] = {
    USP_TEXT_COLUMN("kind", 0),
    USP_TEXT_COLUMN("message", 0),
    USP_TIME_COLUMN("begin", 0),
};

static const unspool_table_info own_tables[] = {
    [TOTALS] = USP_TABLE("totals", "Totals", total_columns, .show = 0),
    [SOURCES] = USP_TABLE("sources", "Traces", source_columns, .show = 0),
    [STREAMS] = USP_TABLE("streams", "Streams", stream_columns, .order = "-events"),
    [EVENTS] = USP_TABLE("events", "Events by name", event_columns, .order = "-count"),
    [NOTICES] = USP_TABLE("notices", "Faults and warnings", notice_columns, .order = "kind"),
};

static const unspool_table_info *const table_list[] = {
    &own_tables[TOTALS], &own_tables[SOURCES], &own_tables[STREAMS],
    &own_tables[EVENTS], &own_tables[NOTICES],
};

static const unspool_analysis_info info = {"trace", .tables = table_list,
                                           .table_count = USP_COUNT(table_list)};

bool usp_facts_start(usp_facts *facts)
{
    *facts = (usp_facts){.results = usp_results_create(&info)};
    return facts->results;
}

void usp_facts_add_notice(usp_facts *facts, const unspool_notice *notice, int64_t time)
{
    usp_stream_tally *total = &facts->tally.total;
    if (usp_is_overflow(notice)) {
        total->overflows++;
    } else if (notice->kind == UNSPOOL_NOTICE_LOST_EVENTS) {
        total->lost_events = usp_add_saturating(total->lost_events, notice->count);
    } else if (notice->kind == UNSPOOL_NOTICE_LOST_PACKETS) {
        total->lost_packets = usp_add_saturating(total->lost_packets, notice->count);
    } else {
        bool is_fault = notice->kind == UNSPOOL_NOTICE_FAULT;
        total->faults += is_fault;
        /* Each kind has its own allowance, so that warnings cannot crowd out a fault. */
        if ((is_fault ? total->faults : ++facts->warnings) > MAX_NOTICES)
            return;
        char text[2 * sizeof((unspool_error){0}).message];
        USP_ADD_ROW(&facts->results->tables[NOTICES], usp_text_cell(is_fault ? "fault" : "warning"),
                    usp_text_cell(unspool_notice_text(notice, text, sizeof text)),
                    usp_time_cell(time));
    }
}

static void list_sources(usp_facts *facts, const unspool_trace *trace)
{
    const unspool_source *source;
    for (size_t i = 0; (source = unspool_source_at(trace, i)); i++) {
        usp_buffer tracer = {0};
        usp_append_tracer(&tracer, source);
        USP_ADD_ROW(&facts->results->tables[SOURCES], usp_text_cell(source->info.path),
                    usp_text_cell(source->info.format),
                    usp_text_cell(tracer.size ? usp_buffer_string(&tracer) : NULL),
                    usp_text_cell(usp_source_text(source, "hostname")),
                    usp_text_cell(usp_source_text(source, "kernel_release")));
        facts->failed |= tracer.failed;
        usp_buffer_free(&tracer);
    }
}

/* Gives the size of them all. */
static uint64_t list_streams(usp_facts *facts, const unspool_trace *trace)
{
    uint64_t bytes = 0;
    const unspool_stream *stream;
    for (size_t i = 0; (stream = unspool_stream_at(trace, i)); i++) {
        uint64_t events = i < facts->tally.streams.count ? facts->tally.streams.items[i].events : 0;
        USP_ADD_ROW(
            &facts->results->tables[STREAMS], usp_text_cell(usp_file_name(stream->info.name)),
            usp_text_cell(stream->info.description), usp_amount_cell(events),
            usp_amount_cell(stream->info.bytes), usp_text_cell(stream->info.source->info.name));
        bytes += stream->info.bytes;
    }
    usp_table_sort(&facts->results->tables[STREAMS]);
    return bytes;
}

/* Classes of one name count together, in the first of them. Gives the sum of them all. */
static uint64_t list_events(usp_facts *facts, const unspool_trace *trace)
{
    uint64_t *counts = facts->tally.classes.items, events = 0;
    usp_name_map sums = {0};
    for (size_t i = 0; i < facts->tally.classes.count; i++) {
        const char *name = unspool_class_at(trace, i)->info.name;
        uint64_t *sum = usp_name_map_get(&sums, name, strlen(name));
        events += counts[i];
        if (sum) {
            *sum += counts[i];
            counts[i] = 0;
        } else {
            facts->failed |= !usp_name_map_put(&sums, name, strlen(name), &counts[i]);
        }
    }
    usp_name_map_free(&sums);
    unspool_table *table = &facts->results->tables[EVENTS];
    for (size_t i = 0; i < facts->tally.classes.count; i++)
        if (counts[i])
            USP_ADD_ROW(table, usp_text_cell(unspool_class_at(trace, i)->info.name),
                        usp_amount_cell(counts[i]), usp_percent_cell(counts[i], events));
    usp_table_sort(table);
    return events;
}

void usp_facts_finish(usp_facts *facts, const unspool_trace *trace)
{
    const usp_stream_tally *total = &facts->tally.total;
    list_sources(facts, trace);
    uint64_t bytes = list_streams(facts, trace), events = list_events(facts, trace);
    USP_ADD_ROW(&facts->results->tables[TOTALS], usp_amount_cell(events), usp_amount_cell(bytes),
                usp_amount_cell(total->lost_events), usp_amount_cell(total->lost_packets),
                usp_amount_cell(total->faults), usp_amount_cell(facts->warnings),
                usp_amount_cell(total->overflows));
    usp_table_sort(&facts->results->tables[NOTICES]);
    facts->failed |= facts->results->failed;
}

void usp_facts_repeat_notices(const usp_facts *facts, const usp_facts *known,
                              const usp_listener *listener)
{
    const unspool_cell *row, *other;
    for (size_t i = 0; (row = unspool_table_row(&facts->results->tables[NOTICES], i)); i++) {
        size_t k = 0;
        while ((other = unspool_table_row(&known->results->tables[NOTICES], k++)) &&
               strcmp(other[1].as.text, row[1].as.text) != 0)
            continue;
        bool is_fault = strcmp(row[0].as.text, "fault") == 0;
        if (!other)
            usp_notify(listener, is_fault ? UNSPOOL_NOTICE_FAULT : UNSPOOL_NOTICE_WARNING,
                       USP_NOWHERE, "%s", row[1].as.text);
    }
}

void usp_facts_free(usp_facts *facts)
{
    usp_tally_free(&facts->tally);
    unspool_results_free(facts->results);
}
