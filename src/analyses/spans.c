/* spans: how long it takes from one event of the user's choice to another. */
#include <stdlib.h>

#include "engine/analysis.h"
#include "state/span_pairing.h"

/* How many buckets tell durations apart. There can be many more threads and values than events. */
#define BUCKETS_OF_EVENT 8192
#define BUCKETS_OF_OTHERS 1024

#define JITTER_COLUMNS                                                                             \
    USP_NS_COLUMN("stddev_ns", USP_DEVIATION), USP_NS_COLUMN("p999_ns", USP_PERMILLE(999))
#define JITTER_CELLS(durations) usp_values_cell(durations), usp_values_cell(durations)

static const unspool_column summary_columns[] = {
    USP_TEXT_COLUMN("event", USP_NAME(1)),
    USP_COUNT_COLUMN("count", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_LATENCY_COLUMNS,
    USP_COUNT_COLUMN("unfinished", 0),
    USP_COUNT_COLUMN("untimed", UNSPOOL_SHOW_IF_VARIED),
    JITTER_COLUMNS,
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_COUNT_COLUMN("count", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_LATENCY_COLUMNS,
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_IF_VARIED),
    USP_HOST_COLUMN,
    JITTER_COLUMNS,
};

static const unspool_column value_columns[] = {
    USP_TEXT_COLUMN("value", USP_NAME(1)),
    USP_COUNT_COLUMN("count", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_LATENCY_COLUMNS,
    JITTER_COLUMNS,
};

static const unspool_column slowest_columns[] = {
    USP_TIME_COLUMN("begin", 0),
    USP_NS_COLUMN("duration_ns", 0),
    USP_TEXT_COLUMN("key", 0),
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_ID_COLUMN("end_tid", UNSPOOL_SHOW_ON_REQUEST),
    USP_TEXT_COLUMN("event", UNSPOOL_SHOW_IF_VARIED),
    USP_HOST_COLUMN,
};

static const unspool_column interval_columns[] = {
    USP_INTERVAL_COLUMNS,
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("key", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_ID_COLUMN("end_tid", 0),
    USP_TEXT_COLUMN("event", 0),
    USP_HOST_COLUMN,
};

enum {
    SUMMARY,
    HISTOGRAM,
    SLOWEST,
    THREADS,
    GAPS,
    VALUES
};

static const unspool_table_info own_tables[] = {
    [SUMMARY] = USP_TABLE("summary", "Spans, by the event that begins them", summary_columns,
                          .order = "-total_ns"),
    [HISTOGRAM] =
        USP_TABLE("histogram", "Durations", usp_histogram_columns, .show = UNSPOOL_SHOW_ALL_ROWS),
    [SLOWEST] = USP_TABLE("slowest", "Slowest spans", slowest_columns, .order = "-duration_ns",
                          .worst_cases = true),
    [THREADS] = USP_TABLE("threads", "Spans, by the thread that begins them", thread_columns,
                          .order = "-total_ns"),
};

static const unspool_table_info value_table =
    USP_TABLE("values", "Spans, by the value of a field", value_columns, .order = "-total_ns",
              .parameter = "by");
static const unspool_table_info interval_table = USP_INTERVAL_TABLE("Each span", interval_columns);

static const unspool_table_info *const table_list[] = {
    &own_tables[SUMMARY], &own_tables[HISTOGRAM], &own_tables[SLOWEST], &own_tables[THREADS],
    &usp_gaps_table,      &value_table,           &interval_table,
};

static const unspool_column span_values[] = {USP_TEXT_COLUMN("key", 0),
                                             USP_ID_COLUMN("end_tid", 0)};
static const usp_track span_track = {"spans",
                                     "spans",
                                     USP_BY_THREAD,
                                     USP_OVERLAPPING,
                                     USP_VALUES(span_values),
                                     .counts_whole = true,
                                     .table = &interval_table,
                                     .label_column = "event",
                                     .noun = "span"};
static const usp_track *const tracks[] = {&span_track};

static const unspool_parameter_info *const parameters[] = {
    &(const unspool_parameter_info){"from", UNSPOOL_PARAMETER_TEXT, "EVENT",
                                    .help = "the event that begins a span; a glob",
                                    .required = true},
    &(const unspool_parameter_info){"to", UNSPOOL_PARAMETER_TEXT, "EVENT",
                                    .help = "the event that ends it; a glob", .required = true},
    &usp_span_key_parameter,
    &(const unspool_parameter_info){
        "by", UNSPOOL_PARAMETER_TEXT, "FIELD",
        .help = "sum the spans up for each value of this field, of either event"},
};

typedef struct slow_span {
    usp_open_span span;
    const usp_thread *ender;
    char *key;
} slow_span;

typedef USP_VECTOR(usp_distribution) distributions;

typedef struct spans {
    usp_pass *pass;
    usp_span_listener listener;
    usp_span_pairing *pairing;
    distributions by_kind;  /* by its index */
    distributions by_value; /* those with none, and then by its index */
    bool wants_threads, wants_values;
    usp_slot slot; /* the usp_distribution of the spans that a thread began */
    usp_worst *slowest;
} spans;

static void keep_if_slow(spans *self, const usp_open_span *span, const usp_thread *ender,
                         int64_t end)
{
    slow_span *slow = usp_worst_offer(self->slowest, usp_elapsed(span->begin, end));
    if (!slow)
        return;
    const char *key = usp_ending_key(self->pairing);
    free(slow->key);
    *slow = (slow_span){*span, ender, key ? strdup(key) : NULL};
    self->pass->out_of_memory |= key && !slow->key;
}

/* NULL when out of memory. */
static usp_distribution *durations_at(spans *self, distributions *all, size_t index)
{
    if (index < all->count || USP_RESIZE(all, index + 1))
        return &all->items[index];
    self->pass->out_of_memory = true;
    return NULL;
}

static void add_duration(usp_pass *pass, usp_distribution *durations, uint16_t buckets,
                         uint64_t duration)
{
    if (!durations)
        return;
    durations->fine_buckets = buckets;
    pass->out_of_memory |= !usp_distribution_add(durations, duration);
}

static void count_span(spans *self, const usp_open_span *span, uint64_t duration)
{
    usp_pass *pass = self->pass;
    add_duration(pass, durations_at(self, &self->by_kind, span->kind->index), BUCKETS_OF_EVENT,
                 duration);
    if (span->thread && self->wants_threads)
        add_duration(pass, usp_slot_in(pass, span->thread->slots, self->slot), BUCKETS_OF_OTHERS,
                     duration);
    if (self->wants_values)
        add_duration(pass,
                     durations_at(self, &self->by_value, span->value ? span->value->index + 1 : 0),
                     BUCKETS_OF_OTHERS, duration);
}

static void on_span(usp_span_listener *listener, const usp_open_span *span, usp_thread *ender,
                    const unspool_event *event)
{
    spans *self = USP_CONTAINER(listener, spans, listener);
    usp_pass *pass = self->pass;
    if (pass->wants_tables)
        count_span(self, span, usp_elapsed(span->begin, event->time));
    keep_if_slow(self, span, ender, event->time);
    if (!pass->wants_intervals)
        return;
    unspool_cell values[] = {usp_text_cell(usp_ending_key(self->pairing)), usp_tid_cell(ender)};
    usp_emit(pass, &(usp_interval){&span_track, span->begin, event->time, .label = span->kind->name,
                                   .thread = span->thread, .stream = span->lane->stream,
                                   .host = span->lane->origin->host, .values = values});
}

static bool uses(const unspool_class *event_class)
{
    const unspool_source *source = event_class->info.source;
    return !usp_source_has(source, USP_HAS_INSTRUCTIONS) ||
           usp_source_has(source, USP_HAS_ROUGH_TIME);
}

static void release_durations(void *state, void *durations)
{
    (void)state;
    usp_distribution_free(durations);
}

static unspool_status start(void *state, usp_pass *pass)
{
    spans *self = state;
    self->pass = pass;
    self->slot =
        usp_add_slot(pass, USP_OF_THREAD,
                     (usp_slot_kind){sizeof(usp_distribution), release_durations, .lasts = true});
    self->slowest = usp_worst_cases(pass, &own_tables[SLOWEST], sizeof(slow_span));
    self->wants_threads = usp_wants_table(pass, &own_tables[THREADS]);
    self->wants_values = usp_wants_table(pass, &value_table) && usp_text_argument(pass, "by");
    self->listener.ended = on_span;
    self->pairing = usp_follow_spans(pass, &self->listener);
    return UNSPOOL_OK;
}

/* ---- Tables ---- */

static void fill_summary(spans *self, unspool_table *tables)
{
    usp_histogram all = {0};
    const usp_span_kind *each;
    for (size_t i = 0; (each = usp_span_kind_at(self->pairing, i)); i++) {
        usp_distribution *durations = durations_at(self, &self->by_kind, each->index);
        if (!durations || (!durations->count && !each->unfinished && !each->untimed))
            continue;
        USP_ADD_ROW(&tables[SUMMARY], usp_text_cell(each->name), usp_amount_cell(durations->count),
                    usp_amount_cell(durations->total), USP_LATENCY_CELLS(durations),
                    usp_amount_cell(each->unfinished), usp_amount_cell(each->untimed),
                    JITTER_CELLS(durations));
        usp_count_in_histogram(&all, durations);
    }
    usp_add_histogram(&tables[HISTOGRAM], &all);
}

static void fill_threads(const spans *self, unspool_table *table)
{
    for (const usp_thread *thread = self->pass->tracker.first_thread; thread;
         thread = thread->next) {
        usp_distribution *durations = thread->slots[self->slot.index];
        if (durations)
            USP_ADD_ROW(table, usp_tid_cell(thread), usp_comm_cell(thread),
                        usp_amount_cell(durations->count), usp_amount_cell(durations->total),
                        USP_LATENCY_CELLS(durations), usp_pid_cell(thread),
                        usp_host_cell(thread->host), JITTER_CELLS(durations));
    }
}

static void fill_values(const spans *self, unspool_table *table)
{
    for (size_t i = 0; i < self->by_value.count; i++) {
        usp_distribution *durations = &self->by_value.items[i];
        if (durations->count)
            USP_ADD_ROW(table,
                        usp_text_cell(i ? usp_span_value_at(self->pairing, i - 1)->name : NULL),
                        usp_amount_cell(durations->count), usp_amount_cell(durations->total),
                        USP_LATENCY_CELLS(durations), JITTER_CELLS(durations));
    }
}

static void fill_slowest(const spans *self, unspool_table *table)
{
    for (size_t i = 0; i < self->slowest->cases.count; i++) {
        const usp_worst_case *each = &self->slowest->cases.items[i];
        const slow_span *slow = each->item;
        const usp_open_span *span = &slow->span;
        USP_ADD_ROW(table, usp_time_cell(span->begin), usp_amount_cell(each->weight),
                    usp_text_cell(slow->key), usp_tid_cell(span->thread),
                    usp_comm_cell(span->thread), usp_tid_cell(slow->ender),
                    usp_text_cell(span->kind->name), usp_host_cell(span->lane->origin->host));
    }
}

static unspool_status fill(void *state, unspool_table *tables)
{
    spans *self = state;
    fill_summary(self, tables);
    fill_threads(self, &tables[THREADS]);
    fill_values(self, &tables[VALUES]);
    fill_slowest(self, &tables[SLOWEST]);
    return UNSPOOL_OK;
}

static void free_distributions(distributions *all)
{
    for (size_t i = 0; i < all->count; i++)
        usp_distribution_free(&all->items[i]);
    free(all->items);
}

static void destroy(void *state)
{
    spans *self = state;
    for (size_t i = 0; self->slowest && i < self->slowest->cases.count; i++)
        free(((slow_span *)self->slowest->cases.items[i].item)->key);
    free_distributions(&self->by_kind);
    free_distributions(&self->by_value);
}

static USP_KEEPER(keep, spans, USP_SETUP(pass), USP_SETUP(listener), USP_SETUP(pairing),
                  USP_FIGURE(by_kind), USP_FIGURE(by_value), USP_SETUP(wants_threads),
                  USP_SETUP(wants_values), USP_FIGURE(slot), USP_FIGURE(slowest));

const usp_analysis usp_spans_analysis = {
    .info = {.name = "spans",
             .summary = "time from one event of your choice to another",
             .purpose = "time the spans between two events of your own",
             .description = "Pairs each --from event with the next --to event of the same thread "
                            "or key, and gives counts, percentiles and the slowest cases. "
                            "One event in both measures its period, and the deviation and p99.9 "
                            "are then its jitter.",
             USP_TABLES(table_list),
             USP_PARAMETERS(parameters)},
    USP_TRACKS(tracks),
    .needs = "a pair of events, such as tracepoints of your own",
    .advice = USP_RECORD_OWN_EVENTS,
    .loss_effect = "spans that reach into a gap are not timed (see untimed and unfinished)",
    .narrows = true,
    .uses = uses,
    .part = {.state_size = sizeof(spans),
             .lets_threads_go = true,
             .start = start,
             .keep = keep,
             .destroy = destroy},
    .fill = fill,
};
