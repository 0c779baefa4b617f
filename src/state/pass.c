#include "state/pass.h"

#include <assert.h>
#include <stdlib.h>

void *usp_pass_alloc(usp_pass *pass, size_t size)
{
    void *memory = usp_arena_alloc(&pass->arena, 1, USP_MAX(size, 1));
    pass->out_of_memory |= !memory;
    return memory;
}

void *usp_add_entry(usp_pass *pass, usp_map *map, uint64_t key, size_t size)
{
    void *value = usp_pass_alloc(pass, size);
    if (value && usp_map_put(map, key, value))
        return value;
    pass->out_of_memory = true;
    return NULL;
}

const char *usp_intern(usp_pass *pass, usp_text text)
{
    char *kept = usp_name_map_get(&pass->texts, text.bytes, text.size);
    if (kept)
        return kept;
    kept = usp_arena_text(&pass->arena, text.size ? text.bytes : "", text.size);
    if (kept && usp_name_map_put(&pass->texts, text.bytes, text.size, kept))
        return kept;
    pass->out_of_memory = true;
    return NULL;
}

void usp_pass_fail(usp_pass *pass, unspool_status status)
{
    if (pass->failure == UNSPOOL_OK)
        pass->failure = status;
}

unspool_status usp_pass_status(usp_pass *pass)
{
    if (pass->failure == UNSPOOL_OK && (pass->out_of_memory || pass->arena.failed))
        pass->failure = usp_fail_memory(pass->error);
    if (pass->failure == UNSPOOL_OK)
        pass->failure = usp_lookup_status(pass->trace, pass->error);
    return pass->failure;
}

/* ---- Parts ---- */

static usp_started_part *start_part(usp_pass *pass, const usp_part *part)
{
    usp_started_part *started = usp_pass_alloc(pass, sizeof *started);
    void *state = usp_pass_alloc(pass, part->state_size);
    /* It takes its place before it starts, so that it is destroyed whatever fails. */
    if (!started || !state || !USP_PUSH(&pass->parts, started)) {
        pass->out_of_memory = true;
        return NULL;
    }
    *started = (usp_started_part){.part = part, .state = state};
    pass->holds_threads |= !part->lets_threads_go;
    usp_started_part *outer = pass->acting;
    size_t place = pass->parts.count - 1;
    pass->acting = started;
    usp_pass_fail(pass, part->start ? part->start(state, pass) : UNSPOOL_OK);
    pass->acting = outer;

    usp_started_part **parts = pass->parts.items;
    for (; place + 1 < pass->parts.count; place++)
        parts[place] = parts[place + 1];
    return parts[place] = started;
}

usp_started_part *usp_start_part(usp_pass *pass, const usp_part *part)
{
    usp_started_part *started = NULL;
    for (size_t i = 0; !started && i < pass->parts.count; i++)
        if (pass->parts.items[i]->part == part)
            started = pass->parts.items[i];
    if (!started)
        started = start_part(pass, part);
    if (started && pass->acting && !USP_PUSH(&pass->acting->required, started))
        pass->out_of_memory = true;
    return usp_pass_status(pass) == UNSPOOL_OK ? started : NULL;
}

void *usp_require(usp_pass *pass, const usp_part *part)
{
    const usp_started_part *started = usp_start_part(pass, part);
    return started ? started->state : NULL;
}

bool usp_part_reads(const usp_started_part *started, const usp_origin *origin)
{
    size_t source = origin->source->index;
    bool reads = source < started->hooked.count && started->hooked.items[source];
    for (size_t i = 0; !reads && i < started->required.count; i++)
        reads = usp_part_reads(started->required.items[i], origin);
    return reads;
}

/* ---- Slots ---- */

usp_slot usp_add_slot(usp_pass *pass, usp_holder holder, usp_slot_kind kind)
{
    assert(!pass->tracker.hosts.count); /* threads are made with room for the slots there are */
    usp_slot slot = {pass->slots[holder].count, kind.size, holder};
    pass->out_of_memory |= !USP_PUSH(&pass->slots[holder], kind);
    return slot;
}

void *usp_fill_slot(usp_pass *pass, void **slots, usp_slot slot)
{
    slots[slot.index] = calloc(1, slot.size);
    pass->out_of_memory |= !slots[slot.index];
    return slots[slot.index];
}

void usp_release_slots(usp_pass *pass, usp_holder holder, void **slots, bool all)
{
    for (size_t i = pass->slots[holder].count; i--;) {
        const usp_slot_kind *kind = &pass->slots[holder].items[i];
        if (!slots[i] || (kind->lasts && !all))
            continue;
        if (kind->release)
            kind->release(kind->state, slots[i]);
        if (kind->size)
            free(slots[i]);
        slots[i] = NULL;
    }
}

/* ---- Arguments ---- */

const char *usp_text_argument(const usp_pass *pass, const char *name)
{
    const usp_argument *argument = usp_find_argument(&pass->arguments, name, 0);
    return argument ? argument->text : NULL;
}

int64_t usp_number_argument(const usp_pass *pass, const char *name, int64_t absent)
{
    const usp_argument *argument = usp_find_argument(&pass->arguments, name, 0);
    return argument ? argument->number : absent;
}

/* ---- Hooks ---- */

static void *add_hook(usp_pass *pass, usp_hooked added, size_t size)
{
    usp_started_part *started = pass->acting;
    size_t source = pass->origin->source->index;
    usp_hooked *hook = usp_pass_alloc(pass, sizeof *hook);
    added.binding = usp_pass_alloc(pass, size);
    if (!hook || !added.binding ||
        (source >= started->hooked.count && !USP_RESIZE(&started->hooked, source + 1))) {
        pass->out_of_memory = true;
        return NULL;
    }
    added.binding_size = size;
    *hook = added;
    usp_hooked **last = &pass->route->hooks;
    while (*last)
        last = &(*last)->next;
    *last = hook;
    pass->route->series = NULL;
    started->hooked.items[source] = true;
    started->looks_ahead |= added.looks_ahead;
    pass->route->looks_ahead |= added.looks_ahead;
    return added.binding;
}

void *usp_hook(usp_pass *pass, usp_handler *handler, void *state, size_t size)
{
    return add_hook(pass, (usp_hooked){.handler = handler, .state = state}, size);
}

void *usp_hook_ahead(usp_pass *pass, usp_handler *handler, void *state, size_t size)
{
    return add_hook(pass, (usp_hooked){handler, state, .looks_ahead = true}, size);
}

void usp_hook_series(usp_pass *pass, usp_series_handler *handler)
{
    /* Choosing threads goes by the lane's time. */
    if (pass->route->hooks && !pass->route->hooks->next && !pass->chosen)
        pass->route->series = handler;
}

void usp_list_for_class(usp_pass *pass, usp_list *list, const unspool_class *event_class,
                        const void *item, size_t size)
{
    void *kept = usp_arena_copy(&pass->arena, item, size);
    pass->out_of_memory |= !kept;
    for (size_t index = usp_list_count(list);
         index <= event_class->info.index && !pass->out_of_memory; index++)
        pass->out_of_memory =
            !usp_list_append(list, &pass->arena, index == event_class->info.index ? kept : NULL);
}

void usp_mark_drawn(usp_pass *pass)
{
    pass->route->drawn = true;
}
