#include "formats/tracepoints/layout.h"

#include "model/feed.h"

#include <stdlib.h>

static unspool_type *keep(tp_layout *layout, unspool_type type)
{
    type.align = 8;
    return usp_arena_copy(layout->arena, &type, sizeof type);
}

static bool has_member(const tp_layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->members.count; i++)
        if (strcmp(layout->members.items[i].name, name) == 0)
            return true;
    return false;
}

/* A name that is taken gets a number, as a few of the kernel's formats need. */
static void add_member(tp_layout *layout, const char *name, unspool_type *type)
{
    const char *own = name ? usp_arena_string(layout->arena, name) : NULL;
    for (size_t number = layout->members.count; own && has_member(layout, own); number++)
        own = usp_arena_format(layout->arena, "%s_%zu", name, number);
    if (!own || !type || !USP_PUSH(&layout->members, (usp_member){.name = own, .type = type}))
        layout->arena->failed = true;
}

static unspool_type number(size_t size, tp_number_form form)
{
    return (unspool_type){.kind = form == TP_SIGNED ? UNSPOOL_SIGNED : UNSPOOL_UNSIGNED,
                          .bits = (uint8_t)(8 * size),
                          .base = form == TP_HEXADECIMAL ? 16 : 10};
}

void tp_add_number(tp_layout *layout, const char *name, size_t size, tp_number_form form)
{
    add_member(layout, name, keep(layout, number(size, form)));
}

void tp_add_string(tp_layout *layout, const char *name, size_t size)
{
    unspool_type type = {
        .kind = UNSPOOL_STRING, .extent = size ? USP_FIXED : USP_TERMINATED, .length = size};
    add_member(layout, name, keep(layout, type));
}

void tp_add_array(tp_layout *layout, const char *name, size_t count, size_t element_size,
                  tp_number_form form)
{
    unspool_type array = {.kind = UNSPOOL_ARRAY,
                          .length = count,
                          .element = keep(layout, number(element_size, form))};
    if (!count) {
        unspool_type length = number(4, TP_UNSIGNED);
        array.extent = USP_KEYED;
        array.key = length.stores = ++layout->last_key;
        add_member(layout, usp_arena_format(layout->arena, "_%s_length", name),
                   keep(layout, length));
    }
    add_member(layout, name, keep(layout, array));
}

unspool_type *tp_layout_end(tp_layout *layout)
{
    size_t count = layout->members.count;
    usp_member *members = USP_NEW_ARRAY(layout->arena, usp_member, count + 1);
    if (members && count)
        memcpy(members, layout->members.items, count * sizeof *members);
    free(layout->members.items);
    unspool_type *type = keep(layout, (unspool_type){.kind = UNSPOOL_STRUCT,
                                                     .members = members,
                                                     .member_count = (uint32_t)count});
    if (layout->arena->failed)
        return NULL;
    usp_type_seal(type);
    return type;
}

unspool_status tp_add_class(unspool_source *source, const char *name, uint64_t id,
                            unspool_type *packet, unspool_type *context, unspool_type *payload,
                            uint32_t *index, unspool_error *error)
{
    unspool_class *made = USP_NEW(&source->trace->arena, unspool_class);
    if (!made)
        return usp_fail_memory(error);
    made->info = (unspool_class_info){.name = name, .id = id, .log_level = -1};
    made->scopes[UNSPOOL_SCOPE_PACKET] = packet;
    made->scopes[UNSPOOL_SCOPE_COMMON_CONTEXT] = context;
    made->scopes[UNSPOOL_SCOPE_PAYLOAD] = payload;
    USP_TRY(usp_trace_add_class(source, made, error));
    *index = (uint32_t)made->info.index;
    return UNSPOOL_OK;
}
