#include "export/summary/census.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/list.h"
#include "reader/peek.h"
#include "table/writer.h"

#define DEFAULT_TOP 20

static const usp_figures no_figures = {
    .tally = {.first = UNSPOOL_NO_TIME, .last = UNSPOOL_NO_TIME}};

static void add_figures(usp_figures *sum, const usp_figures *part)
{
    usp_stream_tally *to = &sum->tally;
    const usp_stream_tally *from = &part->tally;
    to->events += from->events;
    to->lost_events = usp_add_saturating(to->lost_events, from->lost_events);
    to->lost_packets = usp_add_saturating(to->lost_packets, from->lost_packets);
    to->overflows += from->overflows;
    to->faults += from->faults;
    if (from->first != UNSPOOL_NO_TIME && (to->first == UNSPOOL_NO_TIME || from->first < to->first))
        to->first = from->first;
    to->last = USP_MAX(to->last, from->last);
    sum->streams += part->streams;
    sum->packets += part->packets;
    sum->bytes += part->bytes;
}

static bool census_streams(usp_census *census, const usp_tally *tally)
{
    const unspool_trace *trace = census->trace;
    if (!USP_RESIZE(&census->streams, unspool_stream_count(trace)) ||
        !USP_RESIZE(&census->sources, unspool_source_count(trace)))
        return false;
    for (size_t i = 0; i < census->sources.count; i++)
        census->sources.items[i] = no_figures;
    for (size_t i = 0; i < census->streams.count; i++) {
        const unspool_stream *stream = unspool_stream_at(trace, i);
        const unspool_stream_info *info = &stream->info;
        usp_figures figures = {i < tally->streams.count ? tally->streams.items[i]
                                                        : no_figures.tally,
                               1, info->packets, info->bytes};
        if (!figures.tally.events)
            figures.tally.first = figures.tally.last = UNSPOOL_NO_TIME;
        census->streams.items[i] = (usp_counted_stream){.info = info, .figures = figures};
        add_figures(&census->sources.items[info->source->index], &figures);
        add_figures(&census->total, &figures);
        census->from_epoch |= stream->clock && stream->clock->from_epoch;
    }
    /* Some faults and losses belong to no stream. */
    census->total.tally.lost_events = tally->total.lost_events;
    census->total.tally.overflows = tally->total.overflows;
    census->total.tally.faults = tally->total.faults + census->options.open_faults;
    return true;
}

static int by_name(const void *a, const void *b)
{
    const unspool_class_info *first = &((const usp_counted_name *)a)->event_class->info;
    const unspool_class_info *second = &((const usp_counted_name *)b)->event_class->info;
    int order = strcmp(first->name, second->name);
    return order ? order : USP_COMPARE(first->index, second->index);
}

static int by_frequency(const void *a, const void *b)
{
    const usp_counted_name *first = a, *second = b;
    return first->events != second->events ? USP_COMPARE(second->events, first->events)
                                           : by_name(a, b);
}

static bool census_names(usp_census *census, const usp_tally *tally)
{
    if (!USP_RESIZE(&census->names, unspool_class_count(census->trace)))
        return false;
    usp_counted_name *names = census->names.items;
    for (size_t i = 0; i < census->names.count; i++)
        names[i] = (usp_counted_name){unspool_class_at(census->trace, i),
                                      i < tally->classes.count ? tally->classes.items[i] : 0};
    usp_sort(names, census->names.count, sizeof *names, by_name);
    size_t kept = 0;
    for (size_t i = 0; i < census->names.count; i++) {
        if (kept &&
            !strcmp(names[kept - 1].event_class->info.name, names[i].event_class->info.name))
            names[kept - 1].events += names[i].events;
        else
            names[kept++] = names[i];
    }
    census->names.count = kept;
    usp_sort(names, kept, sizeof *names, by_frequency);
    return true;
}

/* Takes the CPU from the packet of the stream's first event. */
static bool take_cpu(void *context, const unspool_event *event)
{
    usp_counted_stream *stream = context;
    const unspool_field *field = unspool_class_field(usp_event_class(event), "packet.cpu_id");
    unspool_value value;
    stream->has_cpu = unspool_read(event, field, &value) && usp_type_is_integer(value.type);
    stream->cpu = stream->has_cpu ? value.as.u : 0;
    return false;
}

static int by_number(const void *a, const void *b)
{
    return USP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool census_cpus(usp_census *census, unspool_trace *trace)
{
    for (size_t i = 0; i < census->streams.count && !unspool_is_live(trace); i++) {
        usp_counted_stream *stream = &census->streams.items[i];
        if (stream->figures.tally.events && stream->info->parts &&
            usp_peek(unspool_stream_at(trace, i), 0, 0, take_cpu, stream, NULL) ==
                UNSPOOL_ERROR_MEMORY)
            return false;
        if (stream->has_cpu && !USP_PUSH(&census->cpus, stream->cpu))
            return false;
    }
    uint64_t *cpus = census->cpus.items;
    usp_sort(cpus, census->cpus.count, sizeof *cpus, by_number);
    size_t kept = 0;
    for (size_t i = 0; i < census->cpus.count; i++)
        if (!kept || cpus[kept - 1] != cpus[i])
            cpus[kept++] = cpus[i];
    census->cpus.count = kept;
    return true;
}

/* A tracer also declares the events that were enabled and never came. */
static bool has_events_for(const usp_census *census, const usp_tally *tally,
                           const usp_analysis *analysis)
{
    for (size_t i = 0; i < tally->classes.count; i++)
        if (tally->classes.items[i] && analysis->uses(unspool_class_at(census->trace, i)))
            return unspool_analysis_applies(census->trace, analysis->info.name);
    return false;
}

static bool census_analyses(usp_census *census, const usp_tally *tally)
{
    for (const usp_analysis *const *each = usp_analyses; *each; each++)
        if (has_events_for(census, tally, *each) &&
            !USP_PUSH(&census->analyses, (*each)->info.name))
            return false;
    return true;
}

static unspool_status take_census(usp_census *census, unspool_trace *trace,
                                  const unspool_selection *selection, unspool_error *error)
{
    usp_tally tally = {0};
    unspool_status status = usp_tally_events(trace, selection, &tally, error);
    if (usp_gives_results(trace, status) &&
        !(census_streams(census, &tally) &&
          (!census->detailed || (census_names(census, &tally) && census_cpus(census, trace) &&
                                 census_analyses(census, &tally)))))
        status = usp_fail_memory(error);
    usp_tally_free(&tally);
    USP_TRY(usp_lookup_status(trace, error));
    return status;
}

static unspool_status write_census(const usp_census *census, unspool_write_fn *write, void *context,
                                   unspool_error *error)
{
    usp_buffer text = {0};
    if (census->options.format == UNSPOOL_SUMMARY_JSON)
        usp_census_as_json(census, &text);
    else
        usp_census_as_text(census, &text);
    unspool_status status = usp_write_buffer(&text, write, context, error);
    usp_buffer_free(&text);
    return status;
}

static unspool_status summarize(unspool_trace *trace, bool detailed,
                                const unspool_selection *selection,
                                const unspool_summary_options *options, unspool_write_fn *write,
                                void *context, unspool_error *error)
{
    usp_census census = {.trace = trace, .detailed = detailed, .total = no_figures};
    USP_TRY(usp_copy_options(&census.options, sizeof census.options, options, error));
    if ((unsigned)census.options.format > UNSPOOL_SUMMARY_JSON)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "unknown summary format");
    if (!census.options.top)
        census.options.top = DEFAULT_TOP;
    unspool_status status = take_census(&census, trace, selection, error);
    unspool_status written =
        usp_gives_results(trace, status) ? write_census(&census, write, context, error) : status;
    free(census.streams.items);
    free(census.sources.items);
    free(census.names.items);
    free(census.cpus.items);
    free(census.analyses.items);
    return written < 0 ? written : status;
}

unspool_status unspool_check(unspool_trace *trace, const unspool_selection *selection,
                             const unspool_summary_options *options, unspool_write_fn *write,
                             void *context, unspool_error *error)
{
    return summarize(trace, false, selection, options, write, context, error);
}

unspool_status unspool_info(unspool_trace *trace, const unspool_selection *selection,
                            const unspool_summary_options *options, unspool_write_fn *write,
                            void *context, unspool_error *error)
{
    return summarize(trace, true, selection, options, write, context, error);
}

void usp_append_tracer(usp_buffer *text, const unspool_source *source)
{
    const char *name = usp_source_text(source, "tracer_name");
    if (!name)
        return;
    usp_append_string(text, name);
    int64_t patch = usp_source_number(source, "tracer_patchlevel", -1);
    int64_t version[] = {usp_source_number(source, "tracer_major", -1),
                         usp_source_number(source, "tracer_minor", -1),
                         usp_source_number(source, "tracer_patch", patch)};
    for (size_t i = 0; i < USP_COUNT(version) && version[i] >= 0; i++)
        usp_append_format(text, "%c%" PRId64, i ? '.' : ' ', version[i]);
}
