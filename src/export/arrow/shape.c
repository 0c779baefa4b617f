#include "export/arrow/shape.h"

#include <stdlib.h>

#include "base/text.h"

/* Arrow's readers refuse types that nest much deeper. */
#define MAX_DEPTH 32

size_t usp_shape_child(const usp_shape *shape, const char *name, size_t index)
{
    if (index < shape->child_count && strcmp(shape->children[index].name, name) == 0)
        return index;
    size_t at = 0;
    while (at < shape->child_count && strcmp(shape->children[at].name, name) != 0)
        at++;
    return at;
}

static usp_shape_kind kind_of(const unspool_type *type)
{
    switch (type->kind) {
    case UNSPOOL_UNSIGNED:
    case UNSPOOL_BITS:
        return USP_SHAPE_UNSIGNED;
    case UNSPOOL_SIGNED:
        return USP_SHAPE_SIGNED;
    case UNSPOOL_BOOLEAN:
        return USP_SHAPE_BOOLEAN;
    case UNSPOOL_FLOAT:
        return USP_SHAPE_FLOAT;
    case UNSPOOL_STRING:
        return USP_SHAPE_TEXT;
    case UNSPOOL_BLOB:
        return USP_SHAPE_BINARY;
    case UNSPOOL_ARRAY:
        return USP_SHAPE_LIST;
    default: /* Parquet and DuckDB have no structure without members. */
        return unspool_type_child(type, 0, NULL) ? USP_SHAPE_STRUCT : USP_SHAPE_MIXED;
    }
}

static unsigned width_of(const unspool_type *type)
{
    if (!usp_type_is_number(type))
        return 0;
    unsigned width = type->kind == UNSPOOL_FLOAT ? 4 : 1;
    while (type->kind != UNSPOOL_BOOLEAN && width * 8 < type->bits)
        width *= 2;
    return width;
}

static void merge_kind(usp_shape *shape, usp_shape_kind kind, unsigned width)
{
    if (shape->kind == USP_SHAPE_NONE || shape->kind == kind) {
        shape->kind = kind;
        shape->width = USP_MAX(shape->width, width);
    } else if (shape->kind == USP_SHAPE_SIGNED && kind == USP_SHAPE_UNSIGNED) {
        shape->width = USP_MAX(shape->width, 2 * width);
    } else if (shape->kind == USP_SHAPE_UNSIGNED && kind == USP_SHAPE_SIGNED) {
        shape->kind = kind;
        shape->width = USP_MAX(2 * shape->width, width);
    } else {
        *shape = (usp_shape){shape->name, USP_SHAPE_MIXED, .nullable = shape->nullable};
    }
}

/* Widens `shape` so that it holds `type` too. Nested values may always be null. */
static bool merge(usp_shape *shape, const unspool_type *type, usp_arena *arena, unsigned depth)
{
    type = usp_type_content(type);
    if (type->kind == UNSPOOL_VARIANT && type->member_count) {
        bool merged = true;
        for (size_t i = 0; merged && i < type->member_count; i++)
            merged = merge(shape, type->members[i].type, arena, depth);
        return merged;
    }
    bool too_deep = depth == MAX_DEPTH && usp_type_is_compound(type);
    merge_kind(shape, too_deep ? USP_SHAPE_MIXED : kind_of(type), width_of(type));
    if (shape->kind != USP_SHAPE_LIST && shape->kind != USP_SHAPE_STRUCT)
        return true;
    size_t capacity = shape->child_count;
    const unspool_type *child;
    const char *name;
    for (size_t i = 0; (child = unspool_type_child(type, i, &name)); i++) {
        name = shape->kind == USP_SHAPE_LIST ? "item" : name;
        size_t at = usp_shape_child(shape, name, i);
        if (at == capacity) {
            capacity += type->member_count + 1;
            usp_shape *grown = USP_NEW_ARRAY(arena, usp_shape, capacity);
            if (!grown)
                return false;
            shape->children = at ? memcpy(grown, shape->children, at * sizeof *grown) : grown;
        }
        if (at == shape->child_count)
            shape->children[shape->child_count++] =
                (usp_shape){usp_arena_string(arena, name), .nullable = true};
        if (arena->failed || !merge(&shape->children[at], child, arena, depth + 1))
            return false;
    }
    return true;
}

typedef struct widening {
    usp_shape *shape;
    usp_arena *arena;
} widening;

static bool widen(void *context, const unspool_type *type)
{
    const widening *work = context;
    return merge(work->shape, type, work->arena, 0);
}

bool usp_shape_of_column(usp_shape *shape, const usp_table_layout *layout,
                         const usp_event_column *column, usp_arena *arena)
{
    *shape = (usp_shape){.name = column->name};
    if (column->role == USP_COLUMN_TIME) {
        merge_kind(shape, USP_SHAPE_SIGNED, sizeof(int64_t));
        shape->nullable = !layout->timed;
    } else if (column->role == USP_COLUMN_THREAD) {
        shape->nullable = true;
        return widen(&(widening){shape, arena}, usp_thread_fact_type(column->fact));
    } else if (column->role != USP_COLUMN_FIELD) {
        shape->kind = USP_SHAPE_TEXT;
        shape->nullable = column->role == USP_COLUMN_LABEL;
    }
    for (size_t i = 0; column->role == USP_COLUMN_FIELD && i < column->slot_count; i++) {
        const unspool_field *field = column->fields[i];
        shape->nullable |= column->slot_count < layout->classes.count;
        shape->nullable |= !field || field->rest_count || field->reached != field->type;
        if (field && !usp_each_field_type(field, widen, &(widening){shape, arena}))
            return false;
    }
    return true;
}

static const char *format_of(const usp_shape *shape)
{
    static const char *const integers[2][5] = {{"C", "S", "I", "L"},
                                               {"c", "s", "i", "l", "d:20,0"}};
    switch (shape->kind) {
    case USP_SHAPE_UNSIGNED:
    case USP_SHAPE_SIGNED:
        return integers[shape->kind == USP_SHAPE_SIGNED][__builtin_ctz(shape->width)];
    case USP_SHAPE_FLOAT:
        return shape->width == sizeof(float) ? "f" : "g";
    case USP_SHAPE_BOOLEAN:
        return "b";
    case USP_SHAPE_BINARY:
        return "z";
    case USP_SHAPE_LIST:
        return "+l";
    case USP_SHAPE_STRUCT:
        return "+s";
    default:
        return "u";
    }
}

typedef struct schema_parts {
    usp_buffer name;
    struct ArrowSchema children[]; /* and after them, a pointer to each */
} schema_parts;

static void release_schema(struct ArrowSchema *schema)
{
    schema_parts *parts = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++)
        if (parts->children[i].release)
            parts->children[i].release(&parts->children[i]);
    usp_buffer_free(&parts->name);
    free(parts);
    schema->release = NULL;
}

bool usp_shape_export(const usp_shape *shape, struct ArrowSchema *schema)
{
    size_t count = shape->child_count;
    schema_parts *parts =
        calloc(1, sizeof *parts + count * (sizeof(struct ArrowSchema) + sizeof(void *)));
    if (!parts)
        return false;
    usp_append_utf8(&parts->name, shape->name, strlen(shape->name));
    *schema = (struct ArrowSchema){.format = format_of(shape),
                                   .name = usp_buffer_string(&parts->name),
                                   .flags = shape->nullable ? ARROW_FLAG_NULLABLE : 0,
                                   .n_children = (int64_t)count,
                                   .children = (void *)(parts->children + count),
                                   .release = release_schema,
                                   .private_data = parts};
    bool whole = !parts->name.failed;
    for (size_t i = 0; whole && i < count; i++) {
        schema->children[i] = &parts->children[i];
        whole = usp_shape_export(&shape->children[i], schema->children[i]);
    }
    if (!whole)
        release_schema(schema);
    return whole;
}
