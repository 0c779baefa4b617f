#include "formats/coresight/events/classes.h"
#include "model/feed.h"

#define ISA_LETTERS 3

static const cs_field place_fields[] = {
    {.name = "function", .form = CS_WORD},
    {.name = "file", .form = CS_WORD},
    {.name = "line", .size = 4, .form = CS_DECIMAL},
};

static const cs_field context_fields[] = {
    {.name = "source", .size = 1, .form = CS_DECIMAL},
    {.name = "cpu_id", .size = 4, .form = CS_DECIMAL},
};

static void add_member(usp_arena *arena, unspool_type *structure, const cs_field *field)
{
    unspool_type *type = USP_NEW(arena, unspool_type);
    if (!type)
        return;
    type->align = 8;
    if (field->form == CS_DECIMAL || field->form == CS_HEXADECIMAL) {
        type->kind = UNSPOOL_UNSIGNED;
        type->bits = (uint8_t)(8 * field->size);
        type->base = field->form == CS_DECIMAL ? 10 : 16;
    } else {
        type->kind = UNSPOOL_STRING;
        type->extent = field->form == CS_ISA_WORD ? USP_FIXED : USP_TERMINATED;
        type->length = field->form == CS_ISA_WORD ? ISA_LETTERS : 0;
    }
    structure->members[structure->member_count++] = (usp_member){.name = field->name, .type = type};
}

/* Of the fields that `has` allows, and the first `places` of the place's. NULL if out of memory. */
static unspool_type *make_structure(usp_arena *arena, const cs_field *fields, size_t count,
                                    unsigned has, size_t places)
{
    unspool_type *structure = USP_NEW(arena, unspool_type);
    usp_member *members = USP_NEW_ARRAY(arena, usp_member, count + places + 1);
    if (!structure || !members)
        return NULL;
    *structure = (unspool_type){.kind = UNSPOOL_STRUCT, .align = 8, .members = members};
    for (size_t i = 0; i < count; i++)
        if (!fields[i].needs || fields[i].needs & has)
            add_member(arena, structure, &fields[i]);
    for (size_t i = 0; i < places; i++)
        add_member(arena, structure, &place_fields[i]);
    usp_type_seal(structure);
    return arena->failed ? NULL : structure;
}

static uint8_t late_members(cs_shape_id id, unsigned has)
{
    return (uint8_t)((id == CS_EXCEPTION && has & CS_HAS_EXCEPTION) + ((has & CS_HAS_NAME) != 0));
}

static unspool_status add_shape(cs_classes *classes, unspool_source *source, cs_shape_id id,
                                unspool_type *packet_context, unspool_error *error)
{
    static const size_t place_field_counts[CS_PLACE_LEVELS] = {0, 1, 3};
    usp_arena *arena = &source->trace->arena;
    const cs_shape *shape = &cs_shapes[id];
    struct cs_shape_classes *made = &classes->shapes[id];
    size_t count = 0;
    for (; shape->fields[count].name; count++)
        made->optional |= shape->fields[count].needs;
    made->exists = true;
    made->first = (uint32_t)usp_list_count(&source->trace->classes);
    /* Every subset of the optional bits, in rising order, as cs_class_index() counts. */
    unsigned has = 0;
    do {
        for (size_t level = 0; level < (shape->has_place ? CS_PLACE_LEVELS : 1); level++) {
            unspool_class *event_class = USP_NEW(arena, unspool_class);
            unspool_type *payload =
                make_structure(arena, shape->fields, count, has, place_field_counts[level]);
            if (!event_class || !payload)
                return usp_fail_memory(error);
            event_class->info = (unspool_class_info){.name = shape->name, .log_level = -1};
            event_class->late_members = late_members(id, has);
            event_class->scopes[UNSPOOL_SCOPE_PACKET] = packet_context;
            event_class->scopes[UNSPOOL_SCOPE_PAYLOAD] = payload;
            USP_TRY(usp_trace_add_class(source, event_class, error));
            event_class->info.id = event_class->info.index - classes->first_index;
        }
        has = (has - made->optional) & made->optional;
    } while (has);
    return UNSPOOL_OK;
}

unspool_status cs_add_classes(cs_classes *classes, unspool_source *source, unsigned protocols,
                              bool packets, bool with_cpu, unspool_error *error)
{
    unspool_type *packet_context =
        make_structure(&source->trace->arena, context_fields, with_cpu ? 2 : 1, 0, 0);
    if (!packet_context)
        return usp_fail_memory(error);
    classes->first_index = usp_list_count(&source->trace->classes);
    for (cs_shape_id id = 0; id < CS_SHAPE_COUNT; id++)
        if (cs_shapes[id].protocols & protocols && (id >= CS_FIRST_PACKET_SHAPE) == packets)
            USP_TRY(add_shape(classes, source, id, packet_context, error));
    return UNSPOOL_OK;
}
