#include "export/arrow/fill.h"

#include "export/arrow/values.h"
#include "model/value.h"

static void add_scalar(usp_array *array, const unspool_value *value)
{
    if (value->kind == UNSPOOL_FLOAT) {
        usp_array_add_float(array, value->as.f);
    } else if (value->kind == UNSPOOL_BOOLEAN) {
        usp_array_add_integer(array, value->as.u != 0, false);
    } else if (value->kind == UNSPOOL_BLOB) {
        usp_append(&array->values, value->as.bytes, value->size);
        usp_array_end_value(array);
    } else if (value->kind != UNSPOOL_STRING) {
        usp_array_add_integer(array, value->as.u, value->kind == UNSPOOL_SIGNED && value->as.i < 0);
    } else if (value->type->encoding == USP_UTF8) {
        usp_array_add_text(array, value->as.bytes, value->size);
    } else {
        usp_append_value_utf8(&array->values, value);
        usp_array_end_value(array);
    }
}

/* The state of a visitor that adds a compound field to the matching tree of arrays. */
typedef struct descent {
    struct level {
        usp_array *array;
        unspool_kind kind;
        size_t child; /* the index of the next member */
    } levels[USP_MAX_NESTING + 2];
    size_t depth;
    usp_array *mixed; /* the array that `json` is writing to, while its depth is not 0 */
    usp_json_visit json;
} descent;

/* A variant or an optional is stored as its content, and has no array of its own. */
static bool is_choice(unspool_kind kind)
{
    return kind == UNSPOOL_VARIANT || kind == UNSPOOL_OPTIONAL;
}

static usp_array *next_array(descent *down, const char *name)
{
    struct level *level = &down->levels[down->depth];
    if (is_choice(level->kind))
        return level->array;
    if (level->kind == UNSPOOL_ARRAY)
        return level->array->children;
    return &level->array->children[usp_shape_child(level->array->shape, name, level->child++)];
}

static void enter_value(void *context, const char *name, const unspool_value *value)
{
    descent *down = context;
    if (down->json.depth) {
        usp_json_visit_value(&down->json, name, value);
        return;
    }
    usp_array *array = next_array(down, name);
    if (array->shape->kind == USP_SHAPE_MIXED && value->kind != UNSPOOL_STRING &&
        !is_choice(value->kind)) {
        down->mixed = array;
        down->json = (usp_json_visit){.writer.out = &array->values};
        usp_json_visit_value(&down->json, NULL, value);
        if (!down->json.depth)
            usp_array_end_value(array);
    } else if (value->kind < UNSPOOL_STRUCT) {
        add_scalar(array, value);
    } else {
        down->levels[++down->depth] = (struct level){array, value->kind, 0};
        if (value->kind == UNSPOOL_OPTIONAL && !value->as.u)
            usp_array_add_null(array);
    }
}

static void leave_value(void *context, const unspool_type *type)
{
    descent *down = context;
    if (down->json.depth) {
        usp_json_visit_leave(&down->json, type);
        if (!down->json.depth)
            usp_array_end_value(down->mixed);
        return;
    }
    const struct level *level = &down->levels[down->depth--];
    if (level->kind == UNSPOOL_ARRAY)
        usp_array_end_value(level->array);
    else if (level->kind == UNSPOOL_STRUCT)
        usp_array_end_struct(level->array);
}

static void fill_nested(usp_array *array, const usp_table_layout *layout,
                        const usp_event_column *column, const unspool_batch *batch)
{
    descent down = {.levels = {{array, UNSPOOL_OPTIONAL, 0}}};
    unspool_visitor visitor = {sizeof visitor, enter_value, leave_value, &down};
    for (size_t i = 0; i < batch->count; i++) {
        const unspool_event *event = batch->events[i];
        if (!unspool_visit_field(event, usp_table_layout_field(layout, column, event), &visitor))
            usp_array_add_null(array);
    }
}

static void fill_scalars(usp_array *array, const usp_table_layout *layout,
                         const usp_event_column *column, const unspool_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const unspool_event *event = batch->events[i];
        const unspool_field *field = usp_table_layout_field(layout, column, event);
        unspool_value value;
        if (field && field->reached->kind == UNSPOOL_STRING &&
            field->reached->encoding == USP_UTF8) {
            usp_text text = usp_read_text(event, field);
            usp_array_add_text(array, text.bytes, text.size);
        } else if (field && usp_type_is_integer(field->reached)) {
            uint64_t integer = usp_read_integer(event, field);
            usp_array_add_integer(array, integer, field->is_signed && (int64_t)integer < 0);
        } else if (unspool_read(event, field, &value)) {
            add_scalar(array, &value);
        } else {
            usp_array_add_null(array);
        }
    }
}

static void fill_times(usp_array *array, const unspool_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        int64_t time = batch->events[i]->time;
        if (time == UNSPOOL_NO_TIME)
            usp_array_add_null(array);
        else
            usp_array_add_integer(array, (uint64_t)time, false);
    }
}

static void fill_threads(usp_array *array, usp_thread_fact fact, const unspool_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        unspool_value value;
        if (usp_read_thread_fact(batch->events[i], fact, &value))
            add_scalar(array, &value);
        else
            usp_array_add_null(array);
    }
}

static void fill_texts(usp_array *array, const usp_table_layout *layout,
                       const usp_event_column *column, const unspool_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (usp_append_column_text(&array->values, layout, column, batch->events[i]))
            usp_array_end_value(array);
        else
            usp_array_add_null(array);
    }
}

void usp_fill_column(usp_array *array, const usp_table_layout *layout,
                     const usp_event_column *column, const unspool_batch *batch)
{
    if (column->role == USP_COLUMN_TIME)
        fill_times(array, batch);
    else if (column->role == USP_COLUMN_THREAD)
        fill_threads(array, column->fact, batch);
    else if (column->role != USP_COLUMN_FIELD || array->shape->kind == USP_SHAPE_MIXED)
        fill_texts(array, layout, column, batch);
    else if (array->shape->child_count)
        fill_nested(array, layout, column, batch);
    else
        fill_scalars(array, layout, column, batch);
}
