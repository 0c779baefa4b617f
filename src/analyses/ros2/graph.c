#include "analyses/ros2/graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* One address may be several things at once, so each has keys of its own, as each ros_kind has. */
enum {
    TAKER = ROS_UNNAMED + 1,
    OBJECT,
    CALLBACK,
    SYMBOL
};

/* A subscription's callback may be told before its object is, so it is looked up when first used.
 */
typedef struct callback {
    ros_entity *served; /* or NULL */
    uint64_t object;
    bool is_settled;
} callback;

typedef struct init_fields {
    usp_ros_init init;
    usp_thread_fields thread;
    const unspool_field *handle, *taker, *node, *object, *callback, *period, *depth;
    const unspool_field *name, *space;
    bool has_takes; /* its source does */
    bool repeats;   /* it may tell again what an earlier event has told */
} init_fields;

USP_INLINE uint64_t key_of(unsigned kind, uint64_t address)
{
    return address ^ (uint64_t)kind << 59;
}

static void *find(const ros_process *process, unsigned kind, uint64_t address)
{
    return usp_map_get(&process->addresses, key_of(kind, address));
}

static void *store(ros_graph *graph, ros_process *process, unsigned kind, uint64_t address,
                   void *value)
{
    if (value && usp_map_put(&process->addresses, key_of(kind, address), value))
        return value;
    graph->pass->out_of_memory = true;
    return NULL;
}

ros_process *ros_process_of(ros_graph *graph, const usp_thread *thread)
{
    usp_pass *pass = graph->pass;
    ros_process *found =
        thread->process ? thread->process->slots[graph->slot.index] : graph->unknown_process;
    if (found)
        return found;
    found = usp_pass_alloc(pass, sizeof *found);
    if (!found || !USP_PUSH(&graph->processes, found)) {
        pass->out_of_memory = true;
        return NULL;
    }
    *found = (ros_process){.process = thread->process,
                           .origin = pass->lane->origin,
                           .host = thread->host,
                           .woken_at = UNSPOOL_NO_TIME};
    if (thread->process)
        thread->process->slots[graph->slot.index] = found;
    else
        graph->unknown_process = found;
    return found;
}

static ros_entity *add_entity(ros_graph *graph, ros_process *process, ros_kind kind,
                              uint64_t address)
{
    ros_entity *entity = usp_pass_alloc(graph->pass, sizeof *entity);
    if (!entity || !USP_PUSH(&graph->entities, entity))
        return store(graph, process, kind, address, NULL);
    *entity = (ros_entity){.kind = kind, .process = process, .since = graph->pass->lane->last_time};
    return store(graph, process, kind, address, entity);
}

static ros_entity *entity_at(ros_graph *graph, ros_process *process, ros_kind kind,
                             uint64_t address)
{
    ros_entity *entity = find(process, kind, address);
    return entity ? entity : add_entity(graph, process, kind, address);
}

/* ---- Init events ---- */

static const char *read_name(usp_pass *pass, const init_fields *fields, const unspool_event *event)
{
    usp_text name = usp_optional_text(event, fields->name);
    usp_buffer text = {0};
    if (fields->init == USP_ROS_TIMER) {
        usp_append_format(&text, "%" PRId64, usp_optional_integer(event, fields->period));
    } else if (fields->init == USP_ROS_NODE) {
        usp_text space = usp_optional_text(event, fields->space);
        usp_append(&text, space.bytes, space.size);
        if (!space.size || space.bytes[space.size - 1] != '/')
            usp_append_char(&text, '/');
    }
    usp_append(&text, name.bytes, name.size);
    const char *kept =
        usp_intern(pass, (usp_text){usp_buffer_string(&text), text.failed ? 0 : text.size});
    pass->out_of_memory |= text.failed;
    usp_buffer_free(&text);
    return kept;
}

/* Nothing marks the end of a handle, so each init event begins a new life. */
static void define(ros_graph *graph, ros_process *process, ros_kind kind, const init_fields *fields,
                   const unspool_event *event)
{
    uint64_t node = (uint64_t)usp_optional_integer(event, fields->node);
    uint64_t handle =
        kind == ROS_NODE ? node : (uint64_t)usp_optional_integer(event, fields->handle);
    const char *name = read_name(graph->pass, fields, event);
    ros_entity *older = find(process, kind, handle), *latest = process->latest;
    if (older && older->name == name && fields->repeats)
        return;
    ros_entity *entity =
        older && !older->is_defined ? older : add_entity(graph, process, kind, handle);
    if (!entity)
        return;
    entity->is_defined = true;
    entity->name = name;
    entity->shows_messages |= fields->has_takes;
    entity->period = usp_optional_integer(event, fields->period);
    entity->queue_depth = usp_optional_integer(event, fields->depth);
    if (kind != ROS_NODE && fields->node)
        entity->node = entity_at(graph, process, ROS_NODE, node);
    if (fields->taker)
        store(graph, process, TAKER, usp_read_integer(event, fields->taker), entity);
    /* A node makes the publisher of its log just before it tells of itself. */
    if (kind == ROS_NODE && latest && latest->kind == ROS_PUBLISHER && latest->node == older &&
        !latest->endpoint)
        latest->node = entity;
    process->latest = entity;
}

static void add_callback(ros_graph *graph, ros_process *process, uint64_t address, callback told)
{
    callback *kept =
        usp_entry(graph->pass, &process->addresses, key_of(CALLBACK, address), sizeof *kept);
    if (kept)
        *kept = told;
}

static void on_init(void *state, void *binding, const unspool_event *event)
{
    static const ros_kind defined[] = {[USP_ROS_NODE] = ROS_NODE,
                                       [USP_ROS_PUBLISHER] = ROS_PUBLISHER,
                                       [USP_ROS_SUBSCRIPTION] = ROS_SUBSCRIPTION,
                                       [USP_ROS_TIMER] = ROS_TIMER,
                                       [USP_ROS_SERVICE] = ROS_SERVICE};
    ros_graph *graph = state;
    const init_fields *fields = binding;
    const usp_thread *thread = usp_event_thread(graph->pass, &fields->thread, event);
    ros_process *process = thread ? ros_process_of(graph, thread) : NULL;
    if (!process)
        return;
    uint64_t handle = (uint64_t)usp_optional_integer(event, fields->handle);
    uint64_t object = (uint64_t)usp_optional_integer(event, fields->object);
    uint64_t address = (uint64_t)usp_optional_integer(event, fields->callback);
    ros_entity *entity;
    switch (fields->init) {
    case USP_ROS_SUBSCRIPTION_OBJECT:
        entity = entity_at(graph, process, ROS_SUBSCRIPTION, handle);
        if (store(graph, process, OBJECT, object, entity))
            entity->shows_messages = true;
        break;
    case USP_ROS_SUBSCRIPTION_CALLBACK:
        add_callback(
            graph, process, address,
            (callback){fields->object ? NULL : entity_at(graph, process, ROS_SUBSCRIPTION, handle),
                       object});
        break;
    case USP_ROS_TIMER_CALLBACK:
        add_callback(graph, process, address,
                     (callback){entity_at(graph, process, ROS_TIMER, handle)});
        break;
    case USP_ROS_SERVICE_CALLBACK:
        add_callback(graph, process, address,
                     (callback){entity_at(graph, process, ROS_SERVICE, handle)});
        break;
    case USP_ROS_TIMER_NODE:
        if ((entity = entity_at(graph, process, ROS_TIMER, handle)))
            entity->node = entity_at(graph, process, ROS_NODE,
                                     (uint64_t)usp_optional_integer(event, fields->node));
        break;
    case USP_ROS_SYMBOL:
        store(graph, process, SYMBOL, address, (void *)read_name(graph->pass, fields, event));
        break;
    default:
        define(graph, process, defined[fields->init], fields, event);
    }
}

static void bind(void *state, const unspool_class *event_class)
{
    ros_graph *graph = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    init_fields *fields = meaning.kind == USP_MEANS_ROS_INIT
                              ? usp_hook(graph->pass, on_init, graph, sizeof *fields)
                              : NULL;
    if (!fields)
        return;
    usp_mark_drawn(graph->pass);
    *fields = (init_fields){
        .init = meaning.variant,
        .thread = usp_bind_thread(event_class),
        .handle = usp_role_field(&meaning, USP_AS_HANDLE),
        .taker = usp_role_field(&meaning, USP_AS_MIDDLEWARE_HANDLE),
        .node = usp_role_field(&meaning, USP_AS_NODE),
        .object = usp_role_field(&meaning, USP_AS_OBJECT),
        .callback = usp_role_field(&meaning, USP_AS_CALLBACK),
        .period = usp_role_field(&meaning, USP_AS_PERIOD),
        .depth = usp_role_field(&meaning, USP_AS_QUEUE_DEPTH),
        .name = usp_role_field(&meaning, USP_AS_NAME),
        .space = usp_role_field(&meaning, USP_AS_NODE_SPACE),
        .has_takes = usp_source_tells_variant(event_class, USP_MEANS_ROS_STEP, USP_ROS_TAKE),
        .repeats = usp_role_field(&meaning, USP_AS_FIRST_TOLD),
    };
}

/* ---- Looking up ---- */

static USP_NOINLINE ros_entity *settle(ros_graph *graph, ros_process *process, uint64_t address,
                                       callback *told)
{
    ros_entity *served = !told          ? NULL
                         : told->served ? told->served
                                        : find(process, OBJECT, told->object);
    if (served && served->is_defined) {
        *told = (callback){served, .is_settled = true};
    } else {
        graph->unnamed_events++;
        served = entity_at(graph, process, ROS_UNNAMED, address);
    }
    if (served && !served->symbol)
        served->symbol = find(process, SYMBOL, address);
    if (served && !served->symbol) {
        char text[24];
        int size = snprintf(text, sizeof text, "0x%" PRIx64, address);
        served->symbol = usp_intern(graph->pass, (usp_text){text, (size_t)size});
    }
    return served;
}

ros_entity *ros_callback_at(ros_graph *graph, ros_process *process, uint64_t address)
{
    callback *told = find(process, CALLBACK, address);
    return USP_LIKELY(told && told->is_settled) ? told->served
                                                : settle(graph, process, address, told);
}

ros_entity *ros_publisher_at(const ros_process *process, uint64_t handle)
{
    return find(process, ROS_PUBLISHER, handle);
}

ros_entity *ros_taker_at(const ros_process *process, uint64_t middleware_handle)
{
    return find(process, TAKER, middleware_handle);
}

uint64_t ros_gaps_of(const ros_graph *graph, const ros_entity *entity)
{
    const usp_pass *pass = graph->pass;
    uint64_t count = 0;
    for (size_t i = 0; i < pass->tracker.gaps.count; i++) {
        const usp_gap *gap = &pass->tracker.gaps.items[i];
        count += gap->lane->origin == entity->process->origin &&
                 gap->end > USP_MAX(entity->since, pass->begin);
    }
    return count;
}

/* ---- The part ---- */

static unspool_status start(void *state, usp_pass *pass)
{
    *(ros_graph *)state = (ros_graph){pass, usp_add_slot(pass, USP_OF_PROCESS, (usp_slot_kind){0})};
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    ros_graph *graph = state;
    for (size_t i = 0; i < graph->processes.count; i++) {
        usp_map_free(&graph->processes.items[i]->addresses);
        usp_map_free(&graph->processes.items[i]->buffers);
    }
    free(graph->processes.items);
    free(graph->entities.items);
}

const usp_part ros_graph_part = {
    .state_size = sizeof(ros_graph), .start = start, .bind = bind, .destroy = destroy};
