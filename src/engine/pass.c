/* Setting up a pass: its members, their hooks, and what they may ask of it. */
#include <stdlib.h>

#include "engine/engine.h"

#define DEFAULT_WORST 100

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
    usp_name_map *texts = &usp_engine_of(pass)->texts;
    char *kept = usp_name_map_get(texts, text.bytes, text.size);
    if (kept)
        return kept;
    kept = usp_arena_text(&pass->arena, text.size ? text.bytes : "", text.size);
    if (kept && usp_name_map_put(texts, text.bytes, text.size, kept))
        return kept;
    pass->out_of_memory = true;
    return NULL;
}

bool usp_wants_table(const usp_pass *pass, const unspool_table *table)
{
    if (pass->options.table)
        return strcmp(pass->options.table, table->info->name) == 0;
    return !pass->options.brief || !(table->info->show & UNSPOOL_SHOW_ON_REQUEST);
}

void usp_pass_fail(usp_pass *pass, unspool_status status)
{
    usp_engine *engine = usp_engine_of(pass);
    if (engine->failure == UNSPOOL_OK)
        engine->failure = status;
}

/* Starts the member unless it is there, and gives its index. */
static unspool_status add_member(usp_engine *engine, const usp_analysis *analysis, size_t *index)
{
    usp_pass *pass = &engine->pass;
    for (*index = 0; *index < engine->member_count; ++*index)
        if (engine->members[*index].analysis == analysis)
            return UNSPOOL_OK;

    void *state = usp_pass_alloc(pass, analysis->state_size);
    if (!state)
        return usp_fail_memory(pass->error);
    uint32_t outer = engine->required;
    engine->required = 0;
    engine->follows = USP_MAX(engine->follows, analysis->follows);
    if (analysis->follows != USP_FOLLOW_THREADS)
        usp_require(pass, &usp_scheduling_part);
    unspool_status status = analysis->start ? analysis->start(state, pass) : UNSPOOL_OK;

    *index = engine->member_count++;
    engine->members[*index] =
        (usp_pass_member){analysis, state, NULL, engine->required | 1u << *index};
    engine->required = outer;
    if (analysis->interval)
        pass->wanted_kinds |= analysis->interval_kinds;
    return status < 0 ? status : engine->failure;
}

void *usp_require(usp_pass *pass, const usp_analysis *part)
{
    usp_engine *engine = usp_engine_of(pass);
    size_t index;
    unspool_status status = add_member(engine, part, &index);
    if (status < 0) {
        usp_pass_fail(pass, status);
        return NULL;
    }
    engine->required |= engine->members[index].family;
    return engine->members[index].state;
}

unspool_status usp_pass_open(unspool_trace *trace, const char *const *names, size_t name_count,
                             const unspool_analysis_options *options, usp_observer *observer,
                             usp_pass **opened, unspool_error *error)
{
    usp_engine *engine = calloc(1, sizeof *engine);
    *opened = engine ? &engine->pass : NULL;
    if (!engine)
        return usp_fail_memory(error);
    usp_pass *pass = &engine->pass;
    *pass = (usp_pass){.trace = trace, .error = error, .begin = INT64_MIN, .end = INT64_MAX};
    USP_TRY(usp_copy_options(&pass->options, sizeof pass->options, options, error));
    if (!pass->options.worst)
        pass->options.worst = DEFAULT_WORST;
    if (name_count > USP_COUNT(engine->named))
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "too many analyses");
    engine->observer = observer;
    if (observer) {
        observer->pass = pass;
        pass->wanted_kinds = observer->interval ? observer->kinds : 0;
    }

    /* The tracker's parts come first. Scheduling hooks nothing unless a member follows CPUs. */
    usp_require(pass, &usp_lifecycle_part);
    engine->scheduling = usp_require(pass, &usp_scheduling_part);
    USP_TRY(engine->failure);
    for (size_t i = 0; i < name_count; i++) {
        const usp_analysis *analysis = usp_analysis_named(names[i], error);
        if (!analysis)
            return UNSPOOL_ERROR_USAGE;
        USP_TRY(add_member(engine, analysis, &engine->named[i]));
        usp_pass_member *member = &engine->members[engine->named[i]];
        if (!member->results && !(member->results = usp_results_create(&analysis->info)))
            return usp_fail_memory(error);
    }
    return pass->out_of_memory ? usp_fail_memory(error) : UNSPOOL_OK;
}

unspool_results *usp_pass_take_results(usp_pass *pass, size_t index)
{
    usp_engine *engine = usp_engine_of(pass);
    usp_pass_member *member = &engine->members[engine->named[index]];
    unspool_results *results = member->results;
    member->results = NULL;
    return results;
}

void usp_pass_close(usp_pass *pass)
{
    if (!pass)
        return;
    usp_engine *engine = usp_engine_of(pass);
    for (size_t i = engine->member_count; i--;) {
        usp_pass_member *member = &engine->members[i];
        if (member->analysis->destroy)
            member->analysis->destroy(member->state);
        unspool_results_free(member->results);
    }
    if (pass->cursor)
        unspool_cursor_close(pass->cursor);
    usp_tracker_free(&pass->tracker);
    free(engine->routes.items);
    free(engine->origins.items);
    free(engine->lanes.items);
    free(engine->gaps.items);
    usp_name_map_free(&engine->texts);
    usp_name_map_free(&engine->name_spaces);
    usp_arena_free(&pass->arena);
    free(engine);
}

void *usp_hook(usp_pass *pass, usp_handler *handler, void *state, size_t size)
{
    usp_engine *engine = usp_engine_of(pass);
    usp_hooked *hook = usp_pass_alloc(pass, sizeof *hook);
    void *binding = usp_pass_alloc(pass, size);
    if (!hook || !binding)
        return NULL;
    *hook = (usp_hooked){handler, state, binding, NULL};
    usp_hooked **last = &engine->route->hooks;
    while (*last)
        last = &(*last)->next;
    *last = hook;
    if (engine->binder < engine->member_count)
        engine->origin->users |= 1u << engine->binder;
    return binding;
}

void usp_mark_settling(usp_pass *pass)
{
    usp_route *route = usp_engine_of(pass)->route;
    route->settling = route->hooks;
}

void usp_mark_drawn(usp_pass *pass)
{
    usp_engine_of(pass)->route->drawn = true;
}

typedef struct observed {
    usp_thread_fields thread;
    bool names_cpu;
} observed;

static void show_event(void *state, void *binding, const unspool_event *event)
{
    usp_observer *observer = state;
    const observed *fields = binding;
    usp_pass *pass = observer->pass;
    if (!usp_counts(pass, event))
        return;
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    bool has_cpu = fields->names_cpu || pass->lane->origin->is_kernel;
    observer->event(observer, event, thread, has_cpu ? usp_event_cpu(pass, event) : NULL);
}

static void bind_observer(usp_engine *engine, const unspool_class *event_class)
{
    usp_observer *observer = engine->observer;
    if (!observer || !observer->takes ||
        !observer->takes(observer, event_class, engine->route->drawn))
        return;
    observed *fields = usp_hook(&engine->pass, show_event, observer, sizeof *fields);
    if (fields)
        *fields = (observed){usp_bind_thread(event_class), usp_bind_cpu(event_class) != NULL};
}

bool usp_bind_class(void *context, const unspool_class *event_class)
{
    usp_engine *engine = context;
    size_t index = event_class->info.index;
    if (index < engine->routes.count)
        return engine->routes.items[index].hooks;
    engine->origin = usp_origin_of(&engine->pass, event_class->info.source);
    if (!engine->origin || !USP_RESIZE(&engine->routes, index + 1)) {
        engine->pass.out_of_memory = true;
        return false;
    }
    engine->route = &engine->routes.items[index];
    for (engine->binder = 0; engine->binder < engine->member_count; engine->binder++) {
        usp_pass_member *member = &engine->members[engine->binder];
        if (member->analysis->bind)
            member->analysis->bind(member->state, event_class);
        if (member->results && member->analysis->uses(event_class))
            engine->route->applies |= 1u << engine->binder;
    }
    engine->origin->applies |= engine->route->applies;
    bind_observer(engine, event_class);
    return engine->route->hooks;
}

bool usp_origin_concerns(const usp_engine *engine, const usp_origin *origin, size_t index)
{
    const usp_pass_member *member = &engine->members[index];
    return origin->users & member->family &&
           (!member->analysis->info.table_count || origin->applies >> index & 1);
}

void usp_emit(usp_pass *pass, const usp_interval *interval)
{
    usp_engine *engine = usp_engine_of(pass);
    unsigned kind = USP_INTERVAL_BIT(interval->kind);
    for (size_t i = 0; i < engine->member_count; i++) {
        const usp_pass_member *member = &engine->members[i];
        if (member->analysis->interval_kinds & kind)
            member->analysis->interval(member->state, interval);
    }
    usp_observer *observer = engine->observer;
    if (!observer || !observer->interval || !(observer->kinds & kind))
        return;
    usp_interval cut = *interval;
    cut.begin = USP_MAX(cut.begin, pass->begin);
    cut.end = USP_MIN(cut.end, pass->end);
    if (cut.begin <= cut.end)
        observer->interval(observer, &cut);
}
