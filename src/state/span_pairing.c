#include "state/span_pairing.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "state/chosen.h"
#include "state/departures.h"
#include "state/fields.h"
#include "state/keeper.h"
#include "state/scheduling.h"
#include "state/span_keys.h"

typedef struct binding {
    usp_span_kind *begins; /* or NULL */
    bool ends;
    usp_thread_fields thread;
    usp_key_fields keys[2]; /* by usp_span_end */
    const unspool_field *by;
} binding;

struct usp_span_pairing {
    usp_pass *pass;
    usp_span_listener *listeners;
    usp_name_map kinds_by_name;
    USP_VECTOR(usp_span_kind *) kinds;
    USP_VECTOR(usp_span_value *) values;
    usp_name_map values_by_name;
    bool ends_add_values; /* so the values depend on the time range */
    usp_open_spans open;
    const char *from, *to, *by;
    usp_span_keys keys;
    const binding *ending_fields;
    const unspool_event *ending_event;
    usp_buffer text;
    uint64_t unmatched_ends, ownerless, timeless;
    bool has_from, has_to, has_by;
};

/* ---- Pairing ---- */

const char *usp_ending_key(usp_span_pairing *self)
{
    usp_buffer *text = &self->text;
    text->size = 0;
    for (size_t i = 0; i < self->keys.count; i++) {
        usp_append_string(text, i ? "/" : "");
        usp_append_field_text(text, self->ending_event,
                              self->ending_fields->keys[USP_AT_END].items[i]);
    }
    if (!self->keys.count)
        return NULL;
    const char *string = usp_buffer_string(text);
    self->pass->out_of_memory |= text->failed;
    return string;
}

/* The class has the field of "by". NULL if this event lacks it. */
static const usp_span_value *value_in(usp_span_pairing *self, const binding *fields,
                                      const unspool_event *event)
{
    usp_pass *pass = self->pass;
    usp_buffer *text = &self->text;
    text->size = 0;
    if (!usp_append_field_text(text, event, fields->by))
        return NULL;
    const char *name = usp_buffer_string(text);
    size_t size = strnlen(name, USP_MAX_SPAN_VALUE_SIZE);
    usp_span_value *value = usp_name_map_get(&self->values_by_name, name, size);
    if (value)
        return value;
    if (self->values.count > USP_MAX_SPAN_VALUES)
        return self->values.items[USP_MAX_SPAN_VALUES];
    value = usp_pass_alloc(pass, sizeof *value);
    if (value)
        *value = (usp_span_value){self->values.count == USP_MAX_SPAN_VALUES
                                      ? "(other)"
                                      : usp_arena_text(&pass->arena, name, size),
                                  self->values.count};
    if (!text->failed && value && USP_PUSH(&self->values, value) &&
        usp_name_map_put(&self->values_by_name, name, size, value))
        return value;
    pass->out_of_memory = true;
    return NULL;
}

/* A span counts whole if it ends in the time range, so that neighbouring ranges add up. */
static void end_span(usp_span_pairing *self, usp_open_span *span, usp_thread *ender,
                     const binding *fields, const unspool_event *event)
{
    usp_pass *pass = self->pass;
    if (!span->selected || event->time < pass->begin ||
        !(usp_selects_thread(pass, span->thread) || usp_selects_thread(pass, ender)))
        return;
    if (usp_lane_lost_since(span->lane, span->begin) ||
        usp_lane_lost_since(pass->lane, span->begin)) {
        span->kind->untimed++;
        return;
    }
    size_t values = self->values.count;
    if (!span->value && fields->by)
        span->value = value_in(self, fields, event);
    self->ends_add_values |= self->values.count > values;
    self->ending_fields = fields;
    self->ending_event = event;
    for (usp_span_listener *each = self->listeners; each; each = each->next)
        each->ended(each, span, ender, event);
}

static void on_event(void *state, void *bound, const unspool_event *event)
{
    usp_span_pairing *self = state;
    const binding *fields = bound;
    usp_pass *pass = self->pass;
    if (event->time == UNSPOOL_NO_TIME) {
        self->timeless++;
        return;
    }
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    usp_span_key key = {0};
    bool by_thread = !self->keys.count;
    /* Firmware has no threads, and a stream for each core. Linux's may just not be known yet. */
    if (by_thread && !thread && (pass->lane->origin->is_kernel || fields->thread.by_cpu)) {
        self->ownerless += usp_counts(pass, event);
        return;
    }
    if (by_thread)
        key.number = thread ? 2 * thread->index : 2 * pass->lane->stream->info.index + 1;

    usp_open_span span;
    bool ends =
        fields->ends &&
        (by_thread || usp_read_span_key(&self->keys, &fields->keys[USP_AT_END], event, &key));
    if (ends && usp_take_open_span(&self->open, &key, thread, &span)) {
        end_span(self, &span, thread, fields, event);
        usp_drop_thread(pass, span.thread);
    } else if (ends && !fields->begins) {
        self->unmatched_ends += usp_counts(pass, event);
    }
    if (!fields->begins ||
        (!by_thread &&
         !usp_read_span_key(&self->keys, &fields->keys[USP_AT_BEGINNING], event, &key)))
        return;
    span = (usp_open_span){event->time, usp_hold_thread(thread), pass->lane, fields->begins,
                           usp_matches(pass, event)};
    if (span.selected && fields->by)
        span.value = value_in(self, fields, event);
    pass->out_of_memory |= !usp_add_open_span(&self->open, &key, &span);
}

/* ---- Choosing the events ---- */

static usp_span_kind *kind_named(usp_span_pairing *self, const char *name)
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
    found->index = self->kinds.count - 1;
    return found;
}

static unspool_status bind_fields(usp_span_pairing *self, const unspool_class *event_class,
                                  binding *fields)
{
    usp_pass *pass = self->pass;
    const char *name = event_class->info.name;
    const char *domain = usp_source_text(event_class->info.source, "domain");
    for (usp_span_end end = USP_AT_BEGINNING; end <= USP_AT_END; end++)
        if (end == USP_AT_END ? fields->ends : fields->begins != NULL)
            USP_TRY(
                usp_bind_span_keys(&self->keys, event_class, end, &fields->keys[end], pass->error));
    fields->by = self->by ? unspool_class_field(event_class, self->by) : NULL;
    if (fields->by) {
        self->has_by = true;
        USP_TRY(usp_check_plain_field(event_class, fields->by, self->by, pass->error));
    }
    if (!self->keys.count && !usp_tells_thread(event_class) && domain && strcmp(domain, "ust") == 0)
        return usp_fail(pass->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "the event %s does not say which thread it is from; pair by a field with "
                        "--key%s",
                        name, usp_advice(pass->trace, USP_RECORD_USER_THREADS));
    return UNSPOOL_OK;
}

static void bind(void *state, const unspool_class *event_class)
{
    usp_span_pairing *self = state;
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
    };
    unspool_status status = bind_fields(self, event_class, fields);
    if (status < 0)
        usp_pass_fail(pass, status);
}

/* ---- The part ---- */

static unspool_status start(void *state, usp_pass *pass)
{
    usp_span_pairing *self = state;
    self->pass = pass;
    self->from = usp_text_argument(pass, "from");
    self->to = usp_text_argument(pass, "to");
    self->by = usp_text_argument(pass, "by");
    usp_follow_scheduling(pass, USP_FOLLOW_CPUS, NULL);
    return usp_take_span_keys(&self->keys, pass);
}

static unspool_status finish(void *state)
{
    usp_span_pairing *self = state;
    usp_pass *pass = self->pass;
    if (!self->has_from || !self->has_to)
        return usp_fail(pass->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "the trace has no event named %s; `unspool info` lists its events%s",
                        self->has_from ? self->to : self->from,
                        usp_advice(pass->trace, USP_RECORD_OTHER_EVENTS));
    if (self->by && !self->has_by)
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "neither %s nor %s has a field '%s'", self->from, self->to, self->by);
    if (self->keys.joined.failed)
        return usp_fail_memory(pass->error);
    if (self->timeless)
        return usp_fail(pass->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "spans cannot be timed: the trace has no clock for %" PRIu64
                        " of their events",
                        self->timeless);
    usp_give_up_open_spans(&self->open);
    if (self->unmatched_ends)
        usp_warn(pass, "ends of spans whose beginning is not in the trace: %" PRIu64,
                 self->unmatched_ends);
    if (self->values.count > USP_MAX_SPAN_VALUES)
        usp_warn(pass, "'%s' has more than %d values; the later ones are summed up as (other)",
                 self->by, USP_MAX_SPAN_VALUES);
    if (self->ownerless)
        usp_warn(pass,
                 "events that were left out since their thread is not known: %" PRIu64
                 "; pair by a field with --key%s",
                 self->ownerless, usp_advice(pass->trace, USP_RECORD_KERNEL_THREADS));
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_span_pairing *self = state;
    usp_give_up_open_spans(&self->open);
    usp_name_map_free(&self->kinds_by_name);
    usp_name_map_free(&self->values_by_name);
    usp_buffer_free(&self->text);
    usp_buffer_free(&self->keys.joined);
    free(self->values.items);
    free(self->kinds.items);
}

static USP_KEEPER(keep_kind, usp_span_kind, USP_SETUP(name), USP_SETUP(index), USP_KEPT(unfinished),
                  USP_FIGURE(untimed));

static USP_KEEPER(keep_value, usp_span_value, USP_KEPT(name), USP_KEPT(index));

static USP_KEEPER(keep, usp_span_pairing, USP_SETUP(pass), USP_SETUP(listeners),
                  USP_SETUP(kinds_by_name), USP_KEPT_OBJECTS(kinds, keep_kind),
                  USP_KEPT_OBJECTS(values, keep_value),
                  USP_KEPT_NAME_MAP(values_by_name, usp_span_value, NULL),
                  USP_MUST_BE_ZERO(ends_add_values), USP_INNER(open, usp_keep_open_spans),
                  USP_SETUP(from), USP_SETUP(to), USP_SETUP(by), USP_SETUP(keys),
                  USP_SETUP(ending_fields), USP_SETUP(ending_event), USP_SETUP(text),
                  USP_FIGURE(unmatched_ends), USP_FIGURE(ownerless), USP_KEPT(timeless),
                  USP_SETUP(has_from), USP_SETUP(has_to), USP_SETUP(has_by));

static const usp_part part = {
    .state_size = sizeof(usp_span_pairing),
    .lets_threads_go = true,
    .start = start,
    .bind = bind,
    .finish = finish,
    .destroy = destroy,
    .keep = keep,
};

usp_span_pairing *usp_follow_spans(usp_pass *pass, usp_span_listener *listener)
{
    usp_span_pairing *self = usp_require(pass, &part);
    if (self) {
        listener->next = self->listeners;
        self->listeners = listener;
    }
    return self;
}

const usp_span_kind *usp_span_kind_at(const usp_span_pairing *self, size_t index)
{
    return index < self->kinds.count ? self->kinds.items[index] : NULL;
}

const usp_span_value *usp_span_value_at(const usp_span_pairing *self, size_t index)
{
    return index < self->values.count ? self->values.items[index] : NULL;
}

const unspool_parameter_info usp_span_key_parameter = {
    "key",
    UNSPOOL_PARAMETER_TEXT,
    "FIELD[=END_FIELD]",
    .help = "pair the two by this field, and not by thread; END_FIELD is its name in the event "
            "that ends the span",
    .needs = "from",
    .repeats = true};
