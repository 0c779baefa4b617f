/* spans: how long it takes from one event of the user's choice to another. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analyses/spans/open_spans.h"
#include "state/scheduling.h"

static const unspool_column summary_columns[] = {
    USP_TEXT_COLUMN("event", 0),       USP_COUNT_COLUMN("count", 0),
    USP_NS_COLUMN("total_ns", 0),      USP_LATENCY_COLUMNS,
    USP_COUNT_COLUMN("unfinished", 0), USP_COUNT_COLUMN("untimed", UNSPOOL_SHOW_IF_VARIED),
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_COUNT_COLUMN("count", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_LATENCY_COLUMNS,
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_IF_VARIED),
    USP_HOST_COLUMN,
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
    THREADS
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

static const unspool_table_info interval_table = USP_INTERVAL_TABLE("Each span", interval_columns);

static const unspool_table_info *const table_list[] = {
    &own_tables[SUMMARY], &own_tables[HISTOGRAM], &own_tables[SLOWEST],
    &own_tables[THREADS], &usp_gaps_table,        &interval_table,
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
    &(const unspool_parameter_info){"key", UNSPOOL_PARAMETER_TEXT, "FIELD",
                                    .help = "pair the two by this field, and not by thread"},
};

typedef struct slow_span {
    usp_open_span span;
    const usp_thread *ender;
    char *key;
} slow_span;

typedef struct binding {
    usp_span_kind *begins; /* or NULL */
    bool ends;
    usp_thread_fields thread;
    const unspool_field *key;
} binding;

typedef struct spans {
    usp_pass *pass;
    usp_open_spans open;
    usp_name_map kinds_by_name;
    USP_VECTOR(usp_span_kind *) kinds;
    const char *from, *to, *key;
    usp_slot slot; /* the usp_distribution of the spans that a thread began */
    usp_worst *slowest;
    usp_buffer key_text;
    uint64_t unmatched_ends, ownerless, timeless;
    bool has_from, has_to;
} spans;

/* ---- Pairing ---- */

static bool read_key(const unspool_event *event, const unspool_field *field, usp_span_key *key)
{
    unspool_value value;
    if (!unspool_read(event, field, &value) || value.kind > UNSPOOL_BLOB)
        return false;
    *key = (usp_span_key){.is_text = value.kind >= UNSPOOL_STRING};
    if (key->is_text)
        key->text = (usp_text){value.as.bytes, value.size};
    else
        key->number = value.as.u;
    return true;
}

/* The key of an event that has one, as `print` would show it. */
static const char *key_text(spans *self, const binding *fields, const unspool_event *event)
{
    usp_buffer *text = &self->key_text;
    unspool_value value;
    if (!unspool_read(event, fields->key, &value))
        return NULL;
    const char *label = value.kind <= UNSPOOL_SIGNED ? unspool_value_label(&value, 0) : NULL;
    text->size = 0;
    if (label) {
        usp_append_string(text, label);
    } else if (value.kind == UNSPOOL_STRING) {
        size_t size = unspool_value_text(&value, NULL, 0);
        char *room = usp_buffer_reserve(text, size + 1);
        text->size = room ? unspool_value_text(&value, room, size + 1) : 0;
    } else if (value.kind == UNSPOOL_BLOB) {
        for (size_t i = 0; i < value.size; i++)
            usp_append_format(text, "%02x", ((const uint8_t *)value.as.bytes)[i]);
    } else if (value.kind == UNSPOOL_FLOAT) {
        usp_append_format(text, "%g", value.as.f);
    } else if (unspool_type_base(value.type) == 16) {
        usp_append_format(text, "0x%" PRIX64, value.as.u & usp_low_mask(value.type->bits));
    } else if (value.kind == UNSPOOL_SIGNED) {
        usp_append_format(text, "%" PRId64, value.as.i);
    } else {
        usp_append_format(text, "%" PRIu64, value.as.u);
    }
    const char *string = usp_buffer_string(text);
    self->pass->out_of_memory |= text->failed;
    return string;
}

static void keep_if_slow(spans *self, const usp_open_span *span, const usp_thread *ender,
                         const binding *fields, const unspool_event *event)
{
    slow_span *slow = usp_worst_offer(self->slowest, usp_elapsed(span->begin, event->time));
    if (!slow)
        return;
    const char *key = key_text(self, fields, event);
    free(slow->key);
    *slow = (slow_span){*span, ender, key ? strdup(key) : NULL};
    self->pass->out_of_memory |= key && !slow->key;
}

/* A span counts whole if it ends in the time range, so that neighbouring ranges add up. */
static void end_span(spans *self, const usp_open_span *span, const usp_thread *ender,
                     const binding *fields, const unspool_event *event)
{
    usp_pass *pass = self->pass;
    usp_span_kind *its_kind = span->kind;
    if (!span->selected || event->time < pass->begin)
        return;
    if (usp_lane_lost_since(span->lane, span->begin) ||
        usp_lane_lost_since(pass->lane, span->begin)) {
        its_kind->untimed++;
        return;
    }
    uint64_t duration = usp_elapsed(span->begin, event->time);
    usp_distribution *own = span->thread && pass->wants_tables
                                ? usp_slot_in(pass, span->thread->slots, self->slot)
                                : NULL;
    if (!usp_distribution_add(&its_kind->durations, duration) ||
        (own && !usp_distribution_add(own, duration)))
        pass->out_of_memory = true;
    keep_if_slow(self, span, ender, fields, event);
    if (!pass->wants_intervals)
        return;
    unspool_cell values[] = {usp_text_cell(key_text(self, fields, event)), usp_tid_cell(ender)};
    usp_emit(pass, &(usp_interval){&span_track, span->begin, event->time, .label = its_kind->name,
                                   .thread = span->thread, .stream = span->lane->stream,
                                   .host = span->lane->origin->host, .values = values});
}

static void on_event(void *state, void *bound, const unspool_event *event)
{
    spans *self = state;
    const binding *fields = bound;
    usp_pass *pass = self->pass;
    if (event->time == UNSPOOL_NO_TIME) {
        self->timeless++;
        return;
    }
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    usp_span_key key = {0};
    if (fields->key && !read_key(event, fields->key, &key))
        return;
    /* Firmware has no threads, and a stream for each core. Linux's may just not be known yet. */
    if (!fields->key && !thread && pass->lane->origin->is_kernel) {
        self->ownerless += usp_counts(pass, event);
        return;
    }
    if (!fields->key)
        key.number = thread ? 2 * thread->index : 2 * pass->lane->stream->info.index + 1;

    usp_open_span span;
    if (fields->ends && usp_take_open_span(&self->open, &key, thread, &span)) {
        end_span(self, &span, thread, fields, event);
        usp_drop_thread(pass, span.thread);
    } else if (fields->ends && !fields->begins) {
        self->unmatched_ends += usp_counts(pass, event);
    }
    if (!fields->begins)
        return;
    span = (usp_open_span){event->time, usp_hold_thread(thread), pass->lane, fields->begins,
                           usp_matches(pass, event)};
    pass->out_of_memory |= !usp_add_open_span(&self->open, &key, &span);
}

/* ---- Choosing the events ---- */

static usp_span_kind *kind_named(spans *self, const char *name)
{
    usp_span_kind *found = usp_name_map_get(&self->kinds_by_name, name, strlen(name));
    if (found)
        return found;
    found = usp_pass_alloc(self->pass, sizeof *found);
    if (!found || !USP_PUSH(&self->kinds, found) ||
        !usp_name_map_put(&self->kinds_by_name, name, strlen(name), found)) {
        self->pass->out_of_memory = true;
        return NULL;
    }
    found->name = name;
    return found;
}

static unspool_status check_pairing(const spans *self, const unspool_class *event_class,
                                    const binding *fields)
{
    usp_pass *pass = self->pass;
    const char *name = event_class->info.name, *key = self->key;
    const char *domain = usp_source_text(event_class->info.source, "domain");
    const unspool_type *type = fields->key ? unspool_field_type(fields->key) : NULL;
    if (key && !fields->key)
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the event %s has no field '%s' to pair it by", name, key);
    if (type && (type->kind == UNSPOOL_STRUCT || type->kind == UNSPOOL_ARRAY))
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the field '%s' of %s is not one number or string; name a part of it, "
                        "as in a.b or a[0]",
                        key, name);
    if (!key && !fields->thread.tid && domain && strcmp(domain, "ust") == 0)
        return usp_fail(pass->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "the event %s does not say which thread it is from; pair by a field with "
                        "--key%s",
                        name, usp_advice(pass->trace, USP_RECORD_USER_THREADS));
    return UNSPOOL_OK;
}

static void bind(void *state, const unspool_class *event_class)
{
    spans *self = state;
    usp_pass *pass = self->pass;
    const char *name = event_class->info.name;
    bool begins = fnmatch(self->from, name, 0) == 0;
    bool ends = fnmatch(self->to, name, 0) == 0;
    binding *fields = begins || ends ? usp_hook(pass, on_event, self, sizeof *fields) : NULL;
    if (!fields)
        return;
    self->has_from |= begins;
    self->has_to |= ends;
    *fields = (binding){
        .begins = begins ? kind_named(self, name) : NULL,
        .ends = ends,
        .thread = usp_bind_thread(event_class),
        .key = self->key ? unspool_class_field(event_class, self->key) : NULL,
    };
    unspool_status status = check_pairing(self, event_class, fields);
    if (status < 0)
        usp_pass_fail(pass, status);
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
    self->from = usp_text_argument(pass, "from");
    self->to = usp_text_argument(pass, "to");
    self->key = usp_text_argument(pass, "key");
    self->slot =
        usp_add_slot(pass, USP_OF_THREAD,
                     (usp_slot_kind){sizeof(usp_distribution), release_durations, .lasts = true});
    self->slowest = usp_worst_cases(pass, &own_tables[SLOWEST], sizeof(slow_span));
    usp_follow_scheduling(pass, USP_FOLLOW_CPUS, NULL);
    return UNSPOOL_OK;
}

/* ---- Tables ---- */

static void fill_summary(spans *self, unspool_table *tables)
{
    usp_distribution all = {0};
    for (size_t i = 0; i < self->kinds.count; i++) {
        usp_span_kind *each = self->kinds.items[i];
        usp_distribution *durations = &each->durations;
        if (!durations->count && !each->unfinished && !each->untimed)
            continue;
        USP_ADD_ROW(&tables[SUMMARY], usp_text_cell(each->name), usp_amount_cell(durations->count),
                    usp_amount_cell(durations->total), USP_LATENCY_CELLS(durations),
                    usp_amount_cell(each->unfinished), usp_amount_cell(each->untimed));
        self->pass->out_of_memory |= !usp_distribution_merge(&all, durations);
    }
    usp_add_histogram(&tables[HISTOGRAM], &all);
    usp_distribution_free(&all);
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
                        usp_host_cell(thread->host));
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
    usp_pass *pass = self->pass;
    if (!self->has_from || !self->has_to)
        return usp_fail(pass->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "the trace has no event named %s; `unspool info` lists its events%s",
                        self->has_from ? self->to : self->from,
                        usp_advice(pass->trace, USP_RECORD_OTHER_EVENTS));
    if (self->timeless)
        return usp_fail(pass->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "spans cannot be timed: the trace has no clock for %" PRIu64
                        " of their events",
                        self->timeless);
    usp_give_up_open_spans(&self->open);
    fill_summary(self, tables);
    fill_threads(self, &tables[THREADS]);
    fill_slowest(self, &tables[SLOWEST]);
    if (self->unmatched_ends)
        usp_warn(pass, "ends of spans whose beginning is not in the trace: %" PRIu64,
                 self->unmatched_ends);
    if (self->ownerless)
        usp_warn(pass,
                 "events that were left out since their thread is not known: %" PRIu64
                 "; pair by a field with --key%s",
                 self->ownerless, usp_advice(pass->trace, USP_RECORD_KERNEL_THREADS));
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    spans *self = state;
    for (size_t i = 0; i < self->kinds.count; i++)
        usp_distribution_free(&self->kinds.items[i]->durations);
    for (size_t i = 0; self->slowest && i < self->slowest->cases.count; i++)
        free(((slow_span *)self->slowest->cases.items[i].item)->key);
    usp_give_up_open_spans(&self->open);

    usp_name_map_free(&self->kinds_by_name);
    usp_buffer_free(&self->key_text);
    free(self->kinds.items);
}

const usp_analysis usp_spans_analysis = {
    .info = {.name = "spans",
             .summary = "time from one event of your choice to another",
             .purpose = "time the spans between two events of your own",
             .description = "Pairs each --from event with the next --to event of the same thread "
                            "or key, and gives counts, percentiles and the slowest cases.",
             USP_TABLES(table_list),
             USP_PARAMETERS(parameters)},
    USP_TRACKS(tracks),
    .needs = "a pair of events, such as tracepoints of your own",
    .advice = USP_RECORD_OWN_EVENTS,
    .loss_effect = "spans that reach into a gap are not timed (see untimed and unfinished)",
    .uses = uses,
    .part = {.state_size = sizeof(spans),
             .lets_threads_go = true,
             .start = start,
             .bind = bind,
             .destroy = destroy},
    .fill = fill,
};
