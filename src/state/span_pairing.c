#include "state/span_pairing.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#include "state/chosen.h"
#include "state/departures.h"
#include "state/fields.h"
#include "state/scheduling.h"

typedef struct binding {
    usp_span_kind *begins; /* or NULL */
    bool ends;
    usp_thread_fields thread;
    const unspool_field *key;
} binding;

struct usp_span_pairing {
    usp_pass *pass;
    usp_span_listener *listeners;
    usp_open_spans open;
    usp_name_map kinds_by_name;
    USP_VECTOR(usp_span_kind *) kinds;
    const char *from, *to, *key;
    const binding *ending_fields;
    const unspool_event *ending_event;
    usp_buffer key_text;
    uint64_t unmatched_ends, ownerless, timeless;
    bool has_from, has_to;
};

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

const char *usp_ending_key(usp_span_pairing *self)
{
    const binding *fields = self->ending_fields;
    const unspool_event *event = self->ending_event;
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

/* A span counts whole if it ends in the time range, so that neighbouring ranges add up. */
static void end_span(usp_span_pairing *self, const usp_open_span *span, usp_thread *ender,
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
    if (fields->key && !read_key(event, fields->key, &key))
        return;
    /* Firmware has no threads, and a stream for each core. Linux's may just not be known yet. */
    if (!fields->key && !thread && (pass->lane->origin->is_kernel || fields->thread.by_cpu)) {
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

static unspool_status check_pairing(const usp_span_pairing *self, const unspool_class *event_class,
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
    if (!key && !usp_tells_thread(event_class) && domain && strcmp(domain, "ust") == 0)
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
        .key = self->key ? unspool_class_field(event_class, self->key) : NULL,
    };
    unspool_status status = check_pairing(self, event_class, fields);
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
    self->key = usp_text_argument(pass, "key");
    usp_follow_scheduling(pass, USP_FOLLOW_CPUS, NULL);
    return UNSPOOL_OK;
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
    if (self->timeless)
        return usp_fail(pass->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "spans cannot be timed: the trace has no clock for %" PRIu64
                        " of their events",
                        self->timeless);
    usp_give_up_open_spans(&self->open);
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
    usp_span_pairing *self = state;
    usp_give_up_open_spans(&self->open);
    usp_name_map_free(&self->kinds_by_name);
    usp_buffer_free(&self->key_text);
    free(self->kinds.items);
}

static const usp_part part = {
    .state_size = sizeof(usp_span_pairing),
    .lets_threads_go = true,
    .start = start,
    .bind = bind,
    .finish = finish,
    .destroy = destroy,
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
