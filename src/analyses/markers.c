/* markers: the spans and counters that programs write into the kernel's trace. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/analysis.h"
#include "state/open_spans.h"

/* Names often hold a serial number, so their count needs a bound. */
#define MAX_NAMES 20000
#define OTHER_NAMES "..."
#define MAX_DEPTH 1024

static const unspool_column span_columns[] = {
    USP_TEXT_COLUMN("name", USP_NAME(1)),
    USP_COUNT_COLUMN("count", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_LATENCY_COLUMNS,
    USP_COUNT_COLUMN("unfinished", UNSPOOL_SHOW_IF_VARIED),
    USP_COUNT_COLUMN("untimed", UNSPOOL_SHOW_IF_VARIED),
};

static const unspool_column counter_columns[] = {
    USP_TEXT_COLUMN("name", USP_NAME(1)),
    USP_ID_COLUMN("pid", 0),
    USP_COUNT_COLUMN("count", 0),
    USP_ID_COLUMN("min", 0),
    USP_ID_COLUMN("max", 0),
    USP_ID_COLUMN("last", 0),
    USP_HOST_COLUMN,
};

static const unspool_column interval_columns[] = {
    USP_INTERVAL_COLUMNS,      USP_ID_COLUMN("tid", 0),    USP_TEXT_COLUMN("name", 0),
    USP_ID_COLUMN("depth", 0), USP_ID_COLUMN("cookie", 0), USP_TEXT_COLUMN("comm", 0),
    USP_HOST_COLUMN,
};

enum {
    SPANS,
    COUNTERS
};

static const unspool_table_info own_tables[] = {
    [SPANS] = USP_TABLE("spans", "Marked spans", span_columns, .order = "-total_ns"),
    [COUNTERS] = USP_TABLE("counters", "Counters", counter_columns, .order = "-count"),
};
static const unspool_table_info interval_table =
    USP_INTERVAL_TABLE("Each marked span", interval_columns);
static const unspool_table_info *const table_list[] = {&own_tables[SPANS], &own_tables[COUNTERS],
                                                       &usp_gaps_table, &interval_table};

static const unspool_column nested_values[] = {USP_ID_COLUMN("cookie", UNSPOOL_SHOW_ON_REQUEST)};
static const unspool_column async_values[] = {USP_ID_COLUMN("cookie", 0)};
static const unspool_column counter_values[] = {USP_ID_COLUMN("value", 0)};
static const usp_track nested_track = {"markers",
                                       "markers",
                                       USP_BY_THREAD,
                                       USP_NESTED,
                                       USP_VALUES(nested_values),
                                       .counts_whole = true,
                                       .table = &interval_table,
                                       .label_column = "name",
                                       .noun = "span",
                                       .heading = "Markers",
                                       .order = 41};
static const usp_track async_track = {"async_markers",
                                      "asynchronous markers",
                                      USP_BY_PROCESS,
                                      USP_OVERLAPPING,
                                      USP_VALUES(async_values),
                                      .counts_whole = true,
                                      .table = &interval_table,
                                      .label_column = "name",
                                      .noun = "span",
                                      .heading = "Asynchronous markers",
                                      .order = 42};
static const usp_track counter_track = {
    "marker_counters",     "counter",  USP_BY_PLACE, USP_COUNTER, USP_VALUES(counter_values),
    .heading = "Counters", .order = 43};
static const usp_track *const tracks[] = {&nested_track, &async_track, &counter_track};

typedef struct named_spans {
    usp_span_kind kind;
    usp_distribution durations;
} named_spans;

typedef struct counter {
    const char *name;
    int64_t pid;
    const usp_host *host;
    uint64_t count;
    int64_t min, max, last;
} counter;

typedef struct open_marker {
    int64_t begin;
    named_spans *named;
    char *own_name; /* only if it counts among the other names */
    bool selected;
} open_marker;

typedef struct marker_stack {
    USP_VECTOR(open_marker) open;
    int64_t time; /* of the thread's last marker */
} marker_stack;

typedef struct markers {
    usp_pass *pass;
    USP_VECTOR(named_spans *) spans;
    USP_VECTOR(counter *) counters;
    usp_name_map spans_by_name, counters_by_key;
    usp_slot slot; /* a thread's marker_stack */
    usp_open_spans async;
    usp_buffer text;
    uint64_t unmatched_ends;
    bool has_too_many_names;
} markers;

typedef struct binding {
    usp_thread_fields thread;
    const unspool_field *name, *pid, *value;
} binding;

static void *fail_memory(markers *self)
{
    self->pass->out_of_memory = true;
    return NULL;
}

/* ---- Spans ---- */

static named_spans *spans_named(markers *self, usp_text name)
{
    named_spans *named = usp_name_map_get(&self->spans_by_name, name.bytes, name.size);
    if (!named && self->spans.count >= MAX_NAMES) {
        self->has_too_many_names = true;
        name = (usp_text){OTHER_NAMES, strlen(OTHER_NAMES)};
        named = usp_name_map_get(&self->spans_by_name, name.bytes, name.size);
    }
    if (named)
        return named;
    named = usp_pass_alloc(self->pass, sizeof *named);
    if (!named || !(named->kind.name = usp_intern(self->pass, name)) ||
        !USP_PUSH(&self->spans, named) ||
        !usp_name_map_put(&self->spans_by_name, named->kind.name, name.size, named))
        return fail_memory(self);
    return named;
}

static void add_span(markers *self, named_spans *named, const usp_interval *span)
{
    usp_pass *pass = self->pass;
    if (span->end < pass->begin)
        return;
    if (pass->wants_tables &&
        !usp_distribution_add(&named->durations, usp_elapsed(span->begin, span->end)))
        fail_memory(self);
    if (pass->wants_intervals)
        usp_emit(pass, span);
}

static void give_up(marker_stack *stack, bool spans_gap)
{
    for (; stack->open.count; stack->open.count--) {
        open_marker *open = &stack->open.items[stack->open.count - 1];
        *(spans_gap ? &open->named->kind.untimed : &open->named->kind.unfinished) += open->selected;
        free(open->own_name);
    }
}

static void release_stack(void *state, void *data)
{
    (void)state;
    marker_stack *stack = data;
    give_up(stack, false);
    free(stack->open.items);
}

/* An end names nothing, so after a loss it cannot be told which of the open spans it belongs to. */
static marker_stack *stack_of(markers *self, usp_thread *thread, int64_t time)
{
    usp_pass *pass = self->pass;
    marker_stack *stack = thread && usp_selects_thread(pass, thread)
                              ? usp_slot_in(pass, thread->slots, self->slot)
                              : NULL;
    if (!stack)
        return NULL;
    if (usp_origin_lost_since(pass->lane->origin, stack->time))
        give_up(stack, true);
    stack->time = time;
    return stack;
}

static void on_begin(void *state, void *bound, const unspool_event *event)
{
    markers *self = state;
    const binding *fields = bound;
    usp_thread *thread = usp_event_thread(self->pass, &fields->thread, event);
    marker_stack *stack = stack_of(self, thread, event->time);
    usp_text name = usp_optional_text(event, fields->name);
    named_spans *named = stack ? spans_named(self, name) : NULL;
    if (!named)
        return;
    if (stack->open.count == MAX_DEPTH)
        give_up(stack, false);
    open_marker open = {event->time, named, NULL, usp_matches(self->pass, event)};
    bool is_other = strcmp(named->kind.name, OTHER_NAMES) == 0 && name.size;
    if ((is_other && !(open.own_name = strndup(name.bytes, name.size))) ||
        !USP_PUSH(&stack->open, open)) {
        free(open.own_name);
        fail_memory(self);
    }
}

static void on_end(void *state, void *bound, const unspool_event *event)
{
    markers *self = state;
    const binding *fields = bound;
    usp_thread *thread = usp_event_thread(self->pass, &fields->thread, event);
    marker_stack *stack = stack_of(self, thread, event->time);
    if (!stack || !stack->open.count) {
        self->unmatched_ends += stack && event->time >= self->pass->begin;
        return;
    }
    open_marker open = stack->open.items[--stack->open.count];
    if (open.selected)
        add_span(self, open.named,
                 &(usp_interval){&nested_track, open.begin, event->time,
                                 (uint32_t)stack->open.count,
                                 open.own_name ? open.own_name : open.named->kind.name, thread,
                                 .values = (unspool_cell[]){usp_null_cell()}});
    free(open.own_name);
}

/* Writes the marker's host, process and a number to self->text, and then its name. Gives where the
 * name starts, or NULL. */
static const char *write_key(markers *self, const binding *fields, const unspool_event *event,
                             int64_t number)
{
    usp_text name = usp_optional_text(event, fields->name);
    self->text.size = 0;
    usp_append_format(&self->text, "%zu %" PRId64 " %" PRId64 " ",
                      self->pass->lane->origin->host->index,
                      usp_optional_integer(event, fields->pid), number);
    size_t start = self->text.size;
    usp_append(&self->text, name.bytes, name.size);
    const char *key = usp_buffer_string(&self->text);
    return self->text.failed ? fail_memory(self) : key + start;
}

static usp_span_key written_key(const markers *self)
{
    return (usp_span_key){.is_text = true, .text = {self->text.data, self->text.size}};
}

static void on_async_begin(void *state, void *bound, const unspool_event *event)
{
    markers *self = state;
    const binding *fields = bound;
    usp_pass *pass = self->pass;
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    named_spans *named = spans_named(self, usp_optional_text(event, fields->name));
    if (!named || !write_key(self, fields, event, usp_optional_integer(event, fields->value)))
        return;
    usp_span_key key = written_key(self);
    usp_open_span span = {event->time, usp_hold_thread(thread), pass->lane, &named->kind,
                          usp_matches(pass, event) && usp_selects_thread(pass, thread)};
    if (!usp_add_open_span(&self->async, &key, &span))
        fail_memory(self);
}

static void on_async_end(void *state, void *bound, const unspool_event *event)
{
    markers *self = state;
    const binding *fields = bound;
    usp_pass *pass = self->pass;
    int64_t cookie = usp_optional_integer(event, fields->value);
    const char *name = write_key(self, fields, event, cookie);
    usp_span_key key = written_key(self);
    usp_open_span span;
    if (!name || !usp_take_open_span(&self->async, &key, NULL, &span)) {
        self->unmatched_ends += event->time >= pass->begin;
        return;
    }
    if (span.selected && usp_origin_lost_since(span.lane->origin, span.begin))
        span.kind->untimed++;
    else if (span.selected)
        add_span(self, USP_CONTAINER(span.kind, named_spans, kind),
                 &(usp_interval){&async_track, span.begin, event->time, .label = name,
                                 .thread = span.thread, .host = span.lane->origin->host,
                                 .values = (unspool_cell[]){usp_integer_cell(cookie)}});
    usp_drop_thread(pass, span.thread);
}

/* ---- Counters ---- */

/* NULL past the limit, and when out of memory. */
static counter *counter_of(markers *self, const binding *fields, const unspool_event *event)
{
    usp_pass *pass = self->pass;
    const char *name = write_key(self, fields, event, 0);
    usp_text key = written_key(self).text;
    counter *found = name ? usp_name_map_get(&self->counters_by_key, key.bytes, key.size) : NULL;
    if (found || !name)
        return found;
    if (self->counters.count == MAX_NAMES) {
        self->has_too_many_names = true;
        return NULL;
    }
    const char *kept = usp_intern(pass, key);
    found = kept ? usp_pass_alloc(pass, sizeof *found) : NULL;
    if (!found || !USP_PUSH(&self->counters, found) ||
        !usp_name_map_put(&self->counters_by_key, kept, key.size, found))
        return fail_memory(self);
    *found = (counter){kept + (name - key.bytes), usp_optional_integer(event, fields->pid),
                       pass->lane->origin->host};
    return found;
}

static void on_counter(void *state, void *bound, const unspool_event *event)
{
    markers *self = state;
    const binding *fields = bound;
    usp_pass *pass = self->pass;
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    counter *found = usp_matches(pass, event) && usp_selects_thread(pass, thread)
                         ? counter_of(self, fields, event)
                         : NULL;
    if (!found)
        return;
    int64_t value = usp_optional_integer(event, fields->value);
    if (event->time >= pass->begin) {
        found->min = found->count ? USP_MIN(found->min, value) : value;
        found->max = found->count ? USP_MAX(found->max, value) : value;
        found->count++;
        found->last = value;
    }
    if (!pass->wants_intervals)
        return;
    self->text.size = 0;
    usp_append_format(&self->text, "%s (%" PRId64 ")", found->name, found->pid);
    usp_emit(pass, &(usp_interval){&counter_track, event->time, event->time, .thread = thread,
                                   .place = usp_buffer_string(&self->text), .host = found->host,
                                   .values = (unspool_cell[]){usp_integer_cell(value)}});
    pass->out_of_memory |= self->text.failed;
}

/* ---- The analysis ---- */

static bool uses(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_MARKER);
}

static void bind(void *state, const unspool_class *event_class)
{
    static usp_handler *const handlers[] = {[USP_MARKER_BEGIN] = on_begin,
                                            [USP_MARKER_END] = on_end,
                                            [USP_MARKER_ASYNC_BEGIN] = on_async_begin,
                                            [USP_MARKER_ASYNC_END] = on_async_end,
                                            [USP_MARKER_COUNTER] = on_counter};
    markers *self = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    binding *bound = uses(event_class)
                         ? usp_hook(self->pass, handlers[meaning.variant], self, sizeof *bound)
                         : NULL;
    if (!bound)
        return;
    *bound = (binding){usp_bind_thread(event_class), usp_role_field(&meaning, USP_AS_MARKER_NAME),
                       usp_role_field(&meaning, USP_AS_MARKER_PID),
                       usp_role_field(&meaning, USP_AS_MARKER_VALUE)};
    usp_mark_drawn(self->pass);
}

static unspool_status start(void *state, usp_pass *pass)
{
    markers *self = state;
    self->pass = pass;
    self->slot =
        usp_add_slot(pass, USP_OF_THREAD,
                     (usp_slot_kind){.size = sizeof(marker_stack), .release = release_stack});
    return UNSPOOL_OK;
}

static unspool_status finish(void *state)
{
    markers *self = state;
    for (usp_thread *thread = self->pass->tracker.first_thread; thread; thread = thread->next)
        if (thread->slots[self->slot.index])
            give_up(thread->slots[self->slot.index], false);
    usp_give_up_open_spans(&self->async);
    return UNSPOOL_OK;
}

static unspool_status fill(void *state, unspool_table *tables)
{
    markers *self = state;
    for (size_t i = 0; i < self->spans.count; i++) {
        const usp_span_kind *kind = &self->spans.items[i]->kind;
        usp_distribution *durations = &self->spans.items[i]->durations;
        if (durations->count || kind->unfinished || kind->untimed)
            USP_ADD_ROW(&tables[SPANS], usp_text_cell(kind->name),
                        usp_amount_cell(durations->count), usp_amount_cell(durations->total),
                        USP_LATENCY_CELLS(durations), usp_amount_cell(kind->unfinished),
                        usp_amount_cell(kind->untimed));
    }
    for (size_t i = 0; i < self->counters.count; i++) {
        const counter *each = self->counters.items[i];
        if (each->count)
            USP_ADD_ROW(&tables[COUNTERS], usp_text_cell(each->name), usp_integer_cell(each->pid),
                        usp_amount_cell(each->count), usp_integer_cell(each->min),
                        usp_integer_cell(each->max), usp_integer_cell(each->last),
                        usp_host_cell(each->host));
    }
    if (self->unmatched_ends)
        usp_advise(self->pass,
                   "ends whose beginning is not known: %" PRIu64 "; those spans are not timed",
                   self->unmatched_ends);
    if (self->has_too_many_names)
        usp_warn(self->pass,
                 "the markers have more names than the limit of %d; further spans are counted as "
                 "\"" OTHER_NAMES "\", and further counters are left out",
                 MAX_NAMES);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    markers *self = state;
    usp_give_up_open_spans(&self->async);
    for (size_t i = 0; i < self->spans.count; i++)
        usp_distribution_free(&self->spans.items[i]->durations);
    free(self->spans.items);
    free(self->counters.items);
    usp_name_map_free(&self->spans_by_name);
    usp_name_map_free(&self->counters_by_key);
    usp_buffer_free(&self->text);
}

static USP_KEEPER(keep_kind, usp_span_kind, USP_KEPT(name), USP_KEPT(index), USP_KEPT(unfinished),
                  USP_KEPT(untimed));
static USP_KEEPER(keep_named, named_spans, USP_INNER(kind, keep_kind), USP_FIGURE(durations));
static USP_KEEPER(keep_counter, counter, USP_KEPT(name), USP_KEPT(pid), USP_KEPT(host),
                  USP_FIGURE(count), USP_FIGURE(min), USP_FIGURE(max), USP_FIGURE(last));
static USP_KEEPER(keep_marker, open_marker, USP_KEPT(begin), USP_KEPT(named),
                  USP_MUST_BE_ZERO(own_name), USP_KEPT(selected));

/* A marker with no name could not be given up. */
static void keep_open(usp_keeper *keeper, marker_stack *stack)
{
    USP_KEEP_VECTOR(keeper, &stack->open, keep_marker);
    if (keeper->restoring && keeper->failed)
        stack->open.count = 0;
}

static USP_KEEPER(keep_stack, marker_stack, USP_KEPT_BY(open, keep_open), USP_KEPT(time));

static USP_KEEPER(keep, markers, USP_SETUP(pass), USP_KEPT_OBJECTS(spans, keep_named),
                  USP_KEPT_OBJECTS(counters, keep_counter),
                  USP_KEPT_NAME_MAP(spans_by_name, named_spans, NULL),
                  USP_KEPT_NAME_MAP(counters_by_key, counter, NULL),
                  USP_KEPT_SLOT(slot, keep_stack), USP_INNER(async, usp_keep_open_spans),
                  USP_SETUP(text), USP_FIGURE(unmatched_ends), USP_KEPT(has_too_many_names));

const usp_analysis usp_markers_analysis = {
    .info = {.name = "markers",
             .summary = "spans and counters that programs wrote to trace_marker",
             .purpose = "time the spans that programs marked",
             .description = "Pairs the markers that Android's atrace and other programs write to "
                            "ftrace's trace_marker, and gives the spans' times and the counters' "
                            "ranges by name.",
             USP_TABLES(table_list)},
    USP_TRACKS(tracks),
    .needs = "lines such as B|PID|NAME, E and C|PID|NAME|VALUE in ftrace's trace_marker",
    .loss_effect = "spans that reach into a gap are not timed (see untimed)",
    .narrows = true,
    .uses = uses,
    .part = {.state_size = sizeof(markers),
             .lets_threads_go = true,
             .start = start,
             .keep = keep,
             .bind = bind,
             .finish = finish,
             .destroy = destroy},
    .fill = fill,
};
