#include "export/arrow/layout.h"

#include <stdlib.h>

#include "base/nearest.h"
#include "export/arrow/names.h"

/* In the order in which a bare name is looked up. */
static const struct {
    unspool_scope scope;
    const char *prefix;
} SCOPES[] = {
    {UNSPOOL_SCOPE_PAYLOAD, "fields"},
    {UNSPOOL_SCOPE_SPECIFIC_CONTEXT, "context"},
    {UNSPOOL_SCOPE_COMMON_CONTEXT, "context"},
    {UNSPOOL_SCOPE_PACKET, "packet"},
};

/* Members of structures and variants get columns of their own down to this depth. */
#define MEMBER_DEPTH 3

const unspool_type *usp_type_content(const unspool_type *type)
{
    while (type && type->kind == UNSPOOL_OPTIONAL)
        type = type->element;
    return type;
}

static bool each_type(const unspool_type *type, const usp_path_step *steps, size_t count,
                      bool (*take)(void *, const unspool_type *), void *context)
{
    type = usp_type_content(type);
    if (!count)
        return take(context, type);
    if (type->kind == UNSPOOL_VARIANT) {
        bool taken = true;
        for (size_t i = 0; taken && i < type->member_count; i++)
            taken = each_type(type->members[i].type, steps, count, take, context);
        return taken;
    }
    const usp_member *member = steps->name ? usp_type_member(type, steps->name) : NULL;
    const unspool_type *next = member ? member->type : steps->name ? NULL : type->element;
    return !next || each_type(next, steps + 1, count - 1, take, context);
}

bool usp_each_field_type(const unspool_field *field,
                         bool (*take)(void *context, const unspool_type *type), void *context)
{
    return each_type(field->reached, field->rest, field->rest_count, take, context);
}

bool usp_table_layout_has_class(const usp_table_layout *layout, const unspool_class *event_class)
{
    return !layout->name || strcmp(event_class->info.name, layout->name) == 0;
}

/* Its name is final after settle_names(). NULL when out of memory. */
static usp_event_column *add_column(usp_table_layout *layout, const char *name,
                                    usp_column_role role, bool hidden)
{
    usp_event_column *column = USP_NEW(&layout->arena, usp_event_column);
    if (!column || !name)
        return NULL;
    column->name = name;
    column->role = role;
    column->hidden = hidden;
    bool added = usp_reserve_name(&layout->taken, &layout->arena, name, column) &&
                 !layout->arena.failed && USP_PUSH(&layout->columns, column);
    return added ? column : NULL;
}

/* Adds a number to each column name that another column already has. */
static bool settle_names(usp_table_layout *layout)
{
    for (size_t i = 0; i < layout->columns.count; i++) {
        usp_event_column *column = layout->columns.items[i];
        if (!(column->name = usp_claim_name(&layout->taken, &layout->arena, column->name, column)))
            return false;
    }
    return true;
}

static bool set_field(usp_table_layout *layout, usp_event_column *column, size_t slot,
                      const unspool_field *field)
{
    if (slot - column->first_slot >= column->slot_count) {
        size_t count = column->slot_count ? layout->classes.count : 1;
        const unspool_field **fields = USP_NEW_ARRAY(&layout->arena, const unspool_field *, count);
        if (!fields)
            return false;
        if (column->slot_count)
            fields[column->first_slot] = column->fields[0];
        column->first_slot = column->slot_count ? 0 : slot;
        column->slot_count = count;
        column->fields = fields;
    }
    column->fields[slot - column->first_slot] = field;
    return true;
}

/* Assigns a class's field to the column that `by_name` has for `name`, and makes that column if
 * needed. Returns UNSPOOL_END if the class already has another field in it. */
static unspool_status place_field(usp_table_layout *layout, usp_name_map *by_name, const char *name,
                                  size_t slot, const unspool_field *field, bool hidden)
{
    if (!name)
        return UNSPOOL_ERROR_MEMORY;
    usp_event_column *column = usp_name_map_get(by_name, name, strlen(name));
    if (!column) {
        column = add_column(layout, name, USP_COLUMN_FIELD, hidden);
        if (!column || !usp_name_map_put(by_name, name, strlen(name), column))
            return UNSPOOL_ERROR_MEMORY;
    }
    if (column->role != USP_COLUMN_FIELD || usp_column_field(column, slot))
        return UNSPOOL_END;
    column->hidden &= hidden;
    return set_field(layout, column, slot, field) ? UNSPOOL_OK : UNSPOOL_ERROR_MEMORY;
}

static unspool_status place_members(usp_table_layout *layout, usp_name_map *by_name,
                                    const char *path, size_t slot, const unspool_type *type,
                                    unsigned depth)
{
    type = usp_type_content(type);
    /* As in --where, a path does not name a variant's option. */
    for (size_t i = 0; type->kind == UNSPOOL_VARIANT && i < type->member_count; i++)
        USP_TRY(place_members(layout, by_name, path, slot, type->members[i].type, depth));
    if (type->kind != UNSPOOL_STRUCT || depth == MEMBER_DEPTH)
        return UNSPOOL_OK;
    const char *name;
    const unspool_type *member;
    for (size_t i = 0; (member = unspool_type_child(type, i, &name)); i++) {
        const char *inner = usp_arena_format(&layout->arena, "%s.%s", path, name);
        if (!inner)
            return UNSPOOL_ERROR_MEMORY;
        const unspool_field *field = unspool_class_field(layout->classes.items[slot], inner);
        if (!field)
            continue;
        USP_TRY(place_field(layout, by_name, inner, slot, field, true));
        USP_TRY(place_members(layout, by_name, inner, slot, member, depth + 1));
    }
    return UNSPOOL_OK;
}

/* A field's column has its bare name if that is free. The name with the scope's prefix always works
 * too. */
static unspool_status place_scope(usp_table_layout *layout, usp_name_map *by_name, size_t slot,
                                  unspool_scope scope, const char *prefix, bool late)
{
    const unspool_class *event_class = layout->classes.items[slot];
    const unspool_type *members = unspool_class_scope(event_class, scope);
    const unspool_type *type;
    const char *name;
    size_t first_late = members ? members->member_count : 0;
    first_late -= scope == UNSPOOL_SCOPE_PAYLOAD ? event_class->late_members : 0;
    for (size_t i = late ? first_late : 0;
         members && (late || i < first_late) && (type = unspool_type_child(members, i, &name));
         i++) {
        const unspool_field *field = unspool_class_member(event_class, scope, i);
        if (!field)
            return UNSPOOL_ERROR_MEMORY;
        unspool_status bare = place_field(layout, by_name, name, slot, field, false);
        USP_TRY(bare);
        const char *full = usp_arena_format(&layout->arena, "%s.%s", prefix, name);
        unspool_status prefixed =
            place_field(layout, by_name, full, slot, field, bare == UNSPOOL_OK);
        for (unsigned n = 2; prefixed == UNSPOOL_END && bare == UNSPOOL_END; n++)
            prefixed =
                place_field(layout, by_name, usp_arena_format(&layout->arena, "%s_%u", full, n),
                            slot, field, false);
        USP_TRY(prefixed);
        if (layout->name && bare == UNSPOOL_OK)
            USP_TRY(place_members(layout, by_name, name, slot, type, 0));
    }
    return UNSPOOL_OK;
}

static bool lacks_labels(void *context, const unspool_type *type)
{
    (void)context;
    return !type->label_count;
}

static bool has_labels(const usp_event_column *column)
{
    for (size_t i = 0; column->role == USP_COLUMN_FIELD && i < column->slot_count; i++)
        if (column->fields[i] && !usp_each_field_type(column->fields[i], lacks_labels, NULL))
            return true;
    return false;
}

/* Label columns are named last, so that they never take a field's name. Each is then moved next to
 * its field. */
static bool add_labels(usp_table_layout *layout)
{
    for (size_t i = layout->columns.count; i-- > 0;) {
        const usp_event_column *column = layout->columns.items[i];
        if (!has_labels(column))
            continue;
        const char *name = usp_arena_format(&layout->arena, "%s_label", column->name);
        usp_event_column *label = add_column(layout, name, USP_COLUMN_LABEL, column->hidden);
        if (!label)
            return false;
        label->fields = column->fields;
        label->first_slot = column->first_slot;
        label->slot_count = column->slot_count;
        usp_event_column **beside = layout->columns.items + i + 1;
        memmove(beside + 1, beside, (layout->columns.count - i - 2) * sizeof(usp_event_column *));
        *beside = label;
    }
    return true;
}

static bool add_own_column(usp_table_layout *layout, usp_name_map *by_name, const char *name,
                           usp_column_role role, bool hidden)
{
    usp_event_column *column = add_column(layout, name, role, hidden);
    return column && usp_name_map_put(by_name, name, strlen(name), column);
}

static bool add_origin(usp_table_layout *layout, usp_name_map *by_name, bool hidden)
{
    return add_own_column(layout, by_name, "trace", USP_COLUMN_TRACE, hidden) &&
           add_own_column(layout, by_name, "stream", USP_COLUMN_STREAM, hidden);
}

/* A field with one of these paths keeps it. */
static bool add_thread(usp_table_layout *layout, usp_name_map *by_name)
{
    for (usp_thread_fact fact = 0; fact < USP_THREAD_FACT_COUNT; fact++) {
        const char *path = usp_thread_paths[fact];
        if (usp_name_map_get(by_name, path, strlen(path)))
            continue;
        usp_event_column *column = add_column(layout, path, USP_COLUMN_THREAD, true);
        if (!column)
            return false;
        column->fact = fact;
    }
    return true;
}

static bool add_columns(usp_table_layout *layout, usp_name_map *by_name)
{
    bool all = !layout->name;
    if (!add_own_column(layout, by_name, "ts", USP_COLUMN_TIME, false))
        return false;
    if (all && !(add_own_column(layout, by_name, "name", USP_COLUMN_NAME, false) &&
                 add_origin(layout, by_name, false) &&
                 add_own_column(layout, by_name, "fields", USP_COLUMN_PAYLOAD, false)))
        return false;
    for (size_t i = all ? 1 : 0; i < USP_COUNT(SCOPES); i++)
        for (size_t slot = 0; slot < layout->classes.count; slot++)
            if (place_scope(layout, by_name, slot, SCOPES[i].scope, SCOPES[i].prefix, false) < 0)
                return false;
    for (size_t slot = 0; !all && slot < layout->classes.count; slot++)
        if (place_scope(layout, by_name, slot, SCOPES[0].scope, SCOPES[0].prefix, true) < 0)
            return false;
    return settle_names(layout) && add_labels(layout) &&
           (all || add_origin(layout, by_name, true)) && add_thread(layout, by_name) &&
           settle_names(layout);
}

static bool always_timed(const unspool_trace *trace)
{
    const unspool_stream *stream;
    for (size_t i = 0; (stream = unspool_stream_at(trace, i)); i++)
        if (!stream->clock || !usp_source_has(stream->info.source, USP_HAS_TIME))
            return false;
    return true;
}

static unspool_status fail_unknown_event(const unspool_trace *trace, const char *name,
                                         unspool_error *error)
{
    usp_nearest nearest = {.wanted = name};
    const unspool_class *event_class;
    for (size_t i = 0; (event_class = unspool_class_at(trace, i)); i++)
        usp_nearest_offer(&nearest, event_class->info.name);
    return usp_nearest_fail(&nearest, "event", error);
}

unspool_status usp_table_layout_init(usp_table_layout *layout, const unspool_trace *trace,
                                     const char *name, unspool_error *error)
{
    *layout = (usp_table_layout){.timed = always_timed(trace)};
    USP_TRY(usp_refuse_live(trace, error));
    size_t count = unspool_class_count(trace);
    layout->name = name ? usp_arena_string(&layout->arena, name) : NULL;
    layout->slots = USP_NEW_ARRAY(&layout->arena, uint32_t, count + 1);
    if (layout->arena.failed || (!name && !(layout->payloads = usp_payload_writer_open(count))))
        return usp_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        const unspool_class *event_class = unspool_class_at(trace, i);
        layout->slots[i] = (uint32_t)layout->classes.count;
        if (usp_table_layout_has_class(layout, event_class) &&
            !USP_PUSH(&layout->classes, event_class))
            return usp_fail_memory(error);
    }
    if (name && !layout->classes.count)
        return fail_unknown_event(trace, name, error);
    usp_name_map by_name = {0};
    bool added = add_columns(layout, &by_name);
    usp_name_map_free(&by_name);
    return added ? UNSPOOL_OK : usp_fail_memory(error);
}

void usp_table_layout_free(usp_table_layout *layout)
{
    usp_payload_writer_close(layout->payloads);
    free(layout->classes.items);
    free(layout->columns.items);
    usp_name_map_free(&layout->taken);
    usp_arena_free(&layout->arena);
}

unspool_status usp_table_layout_find(usp_table_layout *layout, const char *name,
                                     const usp_event_column **column, unspool_error *error)
{
    for (size_t i = 0; i < layout->columns.count; i++) {
        *column = layout->columns.items[i];
        if (strcmp((*column)->name, name) == 0)
            return UNSPOOL_OK;
    }
    usp_event_column path = {.name = usp_arena_string(&layout->arena, name),
                             .role = USP_COLUMN_FIELD,
                             .slot_count = layout->classes.count};
    path.fields = USP_NEW_ARRAY(&layout->arena, const unspool_field *, layout->classes.count + 1);
    *column = usp_arena_copy(&layout->arena, &path, sizeof path);
    if (layout->arena.failed)
        return usp_fail_memory(error);
    bool found = false;
    for (size_t slot = 0; slot < layout->classes.count; slot++) {
        path.fields[slot] = unspool_class_field(layout->classes.items[slot], name);
        found |= path.fields[slot] != NULL;
    }
    if (found)
        return UNSPOOL_OK;
    usp_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < layout->columns.count; i++)
        if (!layout->columns.items[i]->hidden)
            usp_nearest_offer(&nearest, layout->columns.items[i]->name);
    return usp_nearest_fail(&nearest, "column", error);
}

unspool_status usp_refuse_live(const unspool_trace *trace, unspool_error *error)
{
    if (!unspool_is_live(trace))
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                    "a live session or a pipe cannot be read as tables; save it to disk first");
}
