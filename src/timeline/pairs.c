#include "timeline/pairs.h"

#include <stdlib.h>

#include "engine/analysis.h"
#include "timeline/halves.h"

#define MAX_DEPTH 512 /* past it, the exits are taken to be missing */

typedef struct entry {
    const char *name;
    int64_t time;
    const usp_lane *lane;
} entry;

typedef struct entries {
    USP_VECTOR(entry) open;
} entries;

typedef struct pairs {
    usp_pass *pass;
    usp_class_names known;
    usp_slot of_thread;            /* entries */
    USP_VECTOR(entries) of_stream; /* by index, for events that have no thread */
} pairs;

typedef struct half_fields {
    const char *name;
    usp_thread_fields thread;
    bool enters;
} half_fields;

static entries *entries_of(pairs *self, usp_thread *thread)
{
    if (thread)
        return usp_slot_in(self->pass, thread->slots, self->of_thread);
    size_t index = self->pass->lane->stream->info.index;
    if (index < self->of_stream.count || USP_RESIZE(&self->of_stream, index + 1))
        return &self->of_stream.items[index];
    self->pass->out_of_memory = true;
    return NULL;
}

static void emit(usp_pass *pass, const entries *stack, size_t depth, int64_t end,
                 usp_thread *thread)
{
    const entry *first = &stack->open.items[depth];
    if (!usp_lane_lost_since(first->lane, first->time) && usp_selects_thread(pass, thread))
        usp_emit(pass, &(usp_interval){&usp_pair_track, first->time, end, (uint32_t)depth,
                                       first->name, thread, .stream = first->lane->stream});
}

static void on_half(void *state, void *binding, const unspool_event *event)
{
    pairs *self = state;
    usp_pass *pass = self->pass;
    const half_fields *half = binding;
    usp_thread *thread = usp_event_thread(pass, &half->thread, event);
    thread = thread && !thread->idle ? thread : NULL;
    entries *stack = event->time != UNSPOOL_NO_TIME && usp_matches(pass, event)
                         ? entries_of(self, thread)
                         : NULL;
    if (!stack)
        return;
    if (half->enters) {
        stack->open.count %= MAX_DEPTH;
        pass->out_of_memory |=
            !USP_PUSH(&stack->open, (entry){half->name, event->time, pass->lane});
        return;
    }
    size_t count = stack->open.count;
    while (count && stack->open.items[count - 1].name != half->name)
        count--;
    if (!count)
        return;
    stack->open.count = --count;
    if (!usp_lane_lost_since(pass->lane, stack->open.items[count].time))
        emit(pass, stack, count, event->time, thread);
}

static void bind(void *state, const unspool_class *event_class)
{
    pairs *self = state;
    usp_pass *pass = self->pass;
    usp_half half =
        pass->route->drawn ? (usp_half){0} : usp_half_of(pass, &self->known, event_class);
    half_fields *fields = half.is_pair ? usp_hook(pass, on_half, self, sizeof *fields) : NULL;
    if (fields)
        *fields = (half_fields){usp_intern(pass, (usp_text){event_class->info.name, half.stem}),
                                usp_bind_thread(event_class), half.enters};
}

static void emit_unfinished(usp_pass *pass, const entries *stack, usp_thread *thread)
{
    for (size_t depth = stack ? stack->open.count : 0; depth--;)
        emit(pass, stack, depth, pass->last_time, thread);
}

static unspool_status finish(void *state)
{
    pairs *self = state;
    usp_pass *pass = self->pass;
    /* Under a filter, an exit may only have been left out. */
    if (!pass->wants_unfinished || pass->filtered)
        return UNSPOOL_OK;
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next)
        if (!thread->exiting && !thread->replaced)
            emit_unfinished(pass, thread->slots[self->of_thread.index], thread);
    for (size_t i = 0; i < self->of_stream.count; i++)
        emit_unfinished(pass, &self->of_stream.items[i], NULL);
    return UNSPOOL_OK;
}

static void release(void *state, void *stack)
{
    (void)state;
    free(((entries *)stack)->open.items);
}

static unspool_status start(void *state, usp_pass *pass)
{
    pairs *self = state;
    self->pass = pass;
    self->of_thread = usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){sizeof(entries), release});
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    pairs *self = state;
    for (size_t i = 0; i < self->of_stream.count; i++)
        release(self, &self->of_stream.items[i]);
    free(self->of_stream.items);
    usp_class_names_free(&self->known);
}

static USP_KEEPER(keep_entry, entry, USP_KEPT(name), USP_KEPT(time), USP_KEPT(lane));
static USP_KEEPER(keep_entries, entries, USP_KEPT_VECTOR(open, keep_entry));
static USP_KEEPER(keep, pairs, USP_SETUP(pass), USP_SETUP(known),
                  USP_KEPT_SLOT(of_thread, keep_entries), USP_KEPT_VECTOR(of_stream, keep_entries));

const usp_part usp_pairs_part = {.state_size = sizeof(pairs),
                                 .lets_threads_go = true,
                                 .start = start,
                                 .bind = bind,
                                 .finish = finish,
                                 .destroy = destroy,
                                 .keep = keep};
