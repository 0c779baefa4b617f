#include "sql/value.h"

#include "base/text.h"
#include "export/arrow/values.h"
#include "model/value.h"

/* These set the members one by one, since copying a value that was just built stalls the processor.
 */
USP_INLINE void set_integer(sql_value *value, uint64_t bits)
{
    value->integer = (int64_t)bits;
    value->type = SQLITE_INTEGER;
}

USP_INLINE void set_real(sql_value *value, double real)
{
    value->real = real;
    value->type = SQLITE_FLOAT;
}

USP_INLINE void set_bytes(sql_value *value, uint8_t type, const void *bytes, size_t size)
{
    value->bytes = bytes;
    value->size = (uint32_t)USP_MIN(size, UINT32_MAX);
    value->type = type;
    value->lasts = false;
}

void sql_cell_value(const unspool_cell *cell, sql_value *value)
{
    if (cell->kind == UNSPOOL_CELL_NULL)
        value->type = SQLITE_NULL;
    else if (cell->kind == UNSPOOL_CELL_FLOAT)
        set_real(value, cell->as.f);
    else if (cell->kind == UNSPOOL_CELL_TEXT)
        set_bytes(value, SQLITE_TEXT, cell->as.text, strlen(cell->as.text));
    else
        set_integer(value, cell->as.u);
}

static void add_name(usp_buffer *names, const char *name)
{
    if (name)
        usp_append_utf8(names, name, strlen(name));
    usp_append_char(names, '\0');
}

unspool_status sql_load_names(unspool_sql *sql)
{
    if (sql->class_names)
        return UNSPOOL_OK;
    const unspool_trace *trace = sql->trace;
    size_t classes = unspool_class_count(trace), streams = unspool_stream_count(trace);
    size_t count = classes + streams + unspool_source_count(trace);
    usp_buffer_free(&sql->names);
    for (size_t i = 0; i < count; i++)
        add_name(&sql->names, i < classes ? usp_trace_class(trace, i)->info.name
                              : i < classes + streams
                                  ? unspool_stream_at(trace, i - classes)->info.name
                                  : unspool_source_at(trace, i - classes - streams)->info.name);
    sql_value *values = USP_NEW_ARRAY(&sql->arena, sql_value, count + 1);
    if (!values || sql->names.failed)
        return usp_fail_memory(&sql->error);
    const char *name = sql->names.data;
    for (size_t i = 0; i < count; name += values[i++].size + 1) {
        set_bytes(&values[i], SQLITE_TEXT, name, strlen(name));
        values[i].lasts = true;
    }
    sql->class_names = values;
    sql->stream_names = values + classes;
    sql->trace_names = values + classes + streams;
    return UNSPOOL_OK;
}

/* The value is what `text` has from `start` on. */
USP_INLINE void end_text(usp_buffer *text, size_t start, sql_value *value)
{
    size_t size = text->size - start;
    usp_append_char(text, '\0');
    set_bytes(value, SQLITE_TEXT, text->failed ? "" : text->data + start, size);
}

/* Gives false for one that SQL holds as JSON. */
static bool take_scalar(const unspool_value *read, usp_buffer *text, sql_value *value)
{
    size_t start = text->size;
    if (read->kind == UNSPOOL_FLOAT) {
        set_real(value, read->as.f);
    } else if (read->kind == UNSPOOL_BLOB) {
        set_bytes(value, SQLITE_BLOB, read->as.bytes, read->size);
    } else if (read->kind == UNSPOOL_STRING) {
        usp_append_value_utf8(text, read);
        end_text(text, start, value);
    } else if (read->kind < UNSPOOL_STRUCT) {
        set_integer(value, read->kind == UNSPOOL_BOOLEAN ? read->as.u != 0 : read->as.u);
    }
    return read->kind < UNSPOOL_STRUCT;
}

static USP_NOINLINE void read_other(const usp_table_layout *layout, const usp_event_column *source,
                                    const unspool_event *event, usp_buffer *text, sql_value *value)
{
    size_t start = text->size;
    value->type = SQLITE_NULL;
    if (source->role == USP_COLUMN_THREAD || source->role == USP_COLUMN_FIELD) {
        unspool_value read;
        bool is_present =
            source->role == USP_COLUMN_THREAD
                ? usp_read_thread_fact(event, source->fact, &read)
                : unspool_read(event, usp_table_layout_field(layout, source, event), &read);
        if (!is_present || take_scalar(&read, text, value))
            return;
    }
    if (usp_append_column_text(text, layout, source, event))
        end_text(text, start, value);
}

USP_INLINE void read_value(const sql_table *table, const usp_event_column *source,
                           const unspool_event *event, usp_buffer *text, sql_value *value)
{
    const unspool_field *field = source->role == USP_COLUMN_FIELD
                                     ? usp_table_layout_field(&table->layout, source, event)
                                     : NULL;
    if (field && usp_type_is_integer(field->reached)) {
        set_integer(value, usp_read_integer(event, field));
    } else if (source->role == USP_COLUMN_TIME) {
        value->integer = event->time;
        value->type = event->time == UNSPOOL_NO_TIME ? SQLITE_NULL : SQLITE_INTEGER;
    } else if (source->role == USP_COLUMN_NAME) {
        *value = table->sql->class_names[event->class_index];
    } else if (source->role == USP_COLUMN_TRACE) {
        *value = table->sql->trace_names[event->packet->stream->info.source->index];
    } else if (source->role == USP_COLUMN_STREAM) {
        *value = table->sql->stream_names[event->packet->stream->info.index];
    } else if (source->role == USP_COLUMN_PAYLOAD) {
        size_t start = text->size;
        usp_append_payload(text, table->layout.payloads, event);
        end_text(text, start, value);
    } else {
        read_other(&table->layout, source, event, text, value);
    }
}

void sql_read_values(const sql_table *table, const int *columns, size_t count,
                     const unspool_event *event, usp_buffer *text, sql_value *values)
{
    const sql_column *all = table->columns.items;
    for (size_t i = 0; i < count; i++)
        read_value(table, all[columns[i]].source, event, text, &values[i]);
}
