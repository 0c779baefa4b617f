#include "export/arrow/values.h"

#include "base/text.h"
#include "export/text/scalars.h"
#include "model/value.h"

static void add_scalar(usp_json *json, const unspool_value *value)
{
    static const usp_style style = {.json = true};
    if (!value->type->label_count) {
        usp_append_scalar(usp_json_raw(json, NULL), &style, value);
        return;
    }
    usp_json_open(json, NULL, '{');
    usp_append_scalar(usp_json_raw(json, "value"), &style, value);
    usp_json_open(json, "labels", '[');
    const char *label;
    for (size_t i = 0; (label = unspool_value_label(value, i)); i++)
        usp_json_text(json, NULL, label);
    usp_json_close(json, ']');
    usp_json_close(json, '}');
}

void usp_json_visit_value(void *visit, const char *name, const unspool_value *value)
{
    usp_json_visit *json = visit;
    bool absent = value->kind == UNSPOOL_OPTIONAL && !value->as.u;
    bool member = json->depth && json->kinds[json->depth - 1] == UNSPOOL_STRUCT;
    if (value->kind >= UNSPOOL_STRUCT)
        json->kinds[json->depth++] = (uint8_t)value->kind;
    if (absent && member && json->omit_absent)
        return;
    if (member)
        usp_json_key(&json->writer, name);
    if (absent)
        usp_json_null(&json->writer, NULL);
    else if (value->kind < UNSPOOL_STRUCT)
        add_scalar(&json->writer, value);
    else if (value->kind == UNSPOOL_STRUCT || value->kind == UNSPOOL_ARRAY)
        usp_json_open(&json->writer, NULL, value->kind == UNSPOOL_STRUCT ? '{' : '[');
}

void usp_json_visit_leave(void *visit, const unspool_type *type)
{
    usp_json_visit *json = visit;
    json->depth--;
    if (type->kind == UNSPOOL_STRUCT || type->kind == UNSPOOL_ARRAY)
        usp_json_close(&json->writer, type->kind == UNSPOOL_STRUCT ? '}' : ']');
}

static void append_json(usp_buffer *buffer, const unspool_event *event, const unspool_field *field)
{
    usp_json_visit json = {.writer.out = buffer,
                           .omit_absent = usp_event_class(event)->omit_absent};
    unspool_visitor visitor = {sizeof visitor, usp_json_visit_value, usp_json_visit_leave, &json};
    unspool_visit_field(event, field, &visitor);
}

static const char *name_text(usp_column_role role, const unspool_event *event)
{
    const unspool_stream_info *stream = &event->packet->stream->info;
    const char *name = role == USP_COLUMN_NAME    ? usp_event_class(event)->info.name
                       : role == USP_COLUMN_TRACE ? stream->source->info.name
                                                  : stream->name;
    return name ? name : "";
}

bool usp_append_column_text(usp_buffer *buffer, const usp_table_layout *layout,
                            const usp_event_column *column, const unspool_event *event)
{
    if (column->role == USP_COLUMN_PAYLOAD) {
        usp_append_payload(buffer, layout->payloads, event);
        return true;
    }
    if (!column->fields) {
        const char *name = name_text(column->role, event);
        usp_append_utf8(buffer, name, strlen(name));
        return true;
    }
    const unspool_field *field = usp_table_layout_field(layout, column, event);
    unspool_value value;
    if (!unspool_read(event, field, &value))
        return false;
    if (column->role == USP_COLUMN_LABEL)
        return usp_append_labels(buffer, &value);
    if (value.kind == UNSPOOL_STRING)
        usp_append_value_utf8(buffer, &value);
    else
        append_json(buffer, event, field);
    return true;
}
