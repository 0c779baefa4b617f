#include "sql/scan.h"

#include <stdlib.h>

#include "base/text.h"

#include "export/arrow/values.h"
#include "reader/cursor.h"
#include "reader/tally.h"

#define LOOK_AHEAD 8

struct name_count {
    const char *name;
    uint64_t rows;
};

static bool takes(void *context, const unspool_class *event_class)
{
    const sql_scan *scan = context;
    for (size_t i = 0; scan->skips && i < scan->condition_count; i++)
        if (scan->conditions[i].name &&
            strcmp(scan->conditions[i].name, event_class->info.name) != 0)
            return false;
    return usp_table_layout_has_class(&scan->table->layout, event_class);
}

/* Hands the reader the conditions that save it work. Returns whether there were any. */
static bool narrow(const sql_scan *scan, unspool_selection *selection)
{
    bool narrowed = false;
    for (size_t i = 0; i < scan->condition_count; i++) {
        const sql_condition *condition = &scan->conditions[i];
        narrowed |= condition->name != NULL;
        if (condition->column != 0 || !scan->table->layout.timed)
            continue;
        narrowed = true;
        if (condition->low > (selection->has_begin ? selection->begin : INT64_MIN)) {
            selection->begin = condition->low;
            selection->has_begin = true;
        }
        if (condition->high < (selection->has_end ? selection->end : INT64_MAX)) {
            selection->end = condition->high;
            selection->has_end = true;
        }
    }
    return narrowed;
}

static unspool_status open_stream(sql_scan *scan, bool numbered)
{
    sql_interval_bounds *bounds = &scan->bounds;
    *bounds = (sql_interval_bounds){INT64_MIN, INT64_MAX, 0, false};
    for (size_t i = 0; i < scan->condition_count; i++) {
        const sql_condition *condition = &scan->conditions[i];
        const char *column = scan->table->columns.items[condition->column].name;
        if (strcmp(column, "begin") == 0) {
            bounds->first_begin =
                numbered ? INT64_MIN : USP_MAX(bounds->first_begin, condition->low);
            bounds->last_begin = USP_MIN(bounds->last_begin, condition->high);
        } else if (strcmp(column, "tid") == 0 && condition->low == condition->high && !numbered) {
            bounds->tid = condition->low;
            bounds->has_tid = true;
        }
    }
    return sql_analysis_rows(scan->table, bounds, &scan->stream, &scan->skips);
}

unspool_status sql_scan_open(sql_scan *scan, sql_table *table, const sql_condition *conditions,
                             size_t count, bool numbered, bool with_threads)
{
    unspool_sql *sql = table->sql;
    *scan = (sql_scan){.table = table, .conditions = conditions, .condition_count = count};
    if (table->info)
        return table->info->streamed ? open_stream(scan, numbered)
                                     : sql_analysis_table(table, &scan->results);
    unspool_selection selection = sql->selection;
    scan->skips = !numbered && narrow(scan, &selection);
    int64_t earliest = selection.has_begin ? selection.begin : UNSPOOL_NO_TIME + 1;
    if (scan->skips && selection.has_end && selection.end < earliest)
        return UNSPOOL_OK;
    sql->scans++;
    usp_cursor_extras extras = {.threads = with_threads, .takes = takes, .context = scan};
    return usp_cursor_open(sql->trace, &selection, &extras, &scan->cursor, &sql->error);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct name_count *)a)->name, ((const struct name_count *)b)->name);
}

static int compare_backwards(const void *a, const void *b)
{
    return compare_names(b, a);
}

unspool_status sql_scan_open_names(sql_scan *scan, sql_table *table, bool descending)
{
    unspool_sql *sql = table->sql;
    *scan = (sql_scan){.table = table, .skips = true};
    sql->scans++;
    usp_tally tally;
    unspool_status status = usp_tally_events(sql->trace, &sql->selection, &tally, &sql->error);
    for (size_t i = 0; status == UNSPOOL_OK && i < tally.classes.count; i++) {
        struct name_count name = {usp_trace_class(sql->trace, i)->info.name,
                                  tally.classes.items[i]};
        if (name.rows && !USP_PUSH(&scan->names, name))
            status = usp_fail_memory(&sql->error);
    }
    usp_tally_free(&tally);
    usp_sort(scan->names.items, scan->names.count, sizeof *scan->names.items,
             descending ? compare_names : compare_backwards);
    return status;
}

/* Leaves the row's name in the scan's text. */
static unspool_status next_name(sql_scan *scan)
{
    struct name_count *next = &scan->names.items[scan->names.count - 1];
    if (next->name) {
        scan->text.size = 0;
        usp_append_utf8(&scan->text, next->name, strlen(next->name));
        next->name = NULL;
    }
    scan->names.count -= --next->rows == 0;
    return UNSPOOL_OK;
}

void sql_scan_close(sql_scan *scan)
{
    free(scan->names.items);
    unspool_rows_close(scan->stream);
    if (scan->cursor)
        unspool_cursor_close(scan->cursor);
    usp_buffer_free(&scan->text);
    *scan = (sql_scan){0};
}

static unspool_status next_result(sql_scan *scan)
{
    if (!scan->results || scan->next_result == unspool_table_row_count(scan->results)) {
        unspool_status status =
            scan->stream ? unspool_rows_next(scan->stream, &scan->results, &scan->table->sql->error)
                         : UNSPOOL_END;
        if (status != UNSPOOL_OK)
            return status;
        scan->next_result = 0;
    }
    scan->cells = unspool_table_row(scan->results, scan->next_result++);
    return UNSPOOL_OK;
}

static unspool_status advance(sql_scan *scan)
{
    scan->row++;
    if (scan->names.count)
        return next_name(scan);
    if (scan->table->info)
        return next_result(scan);
    if (scan->next == scan->end) {
        const unspool_batch *batch;
        unspool_status status =
            scan->cursor ? unspool_cursor_next(scan->cursor, -1, &batch, &scan->table->sql->error)
                         : UNSPOOL_END;
        if (status != UNSPOOL_OK)
            return status;
        scan->next = batch->events;
        scan->end = batch->events + batch->count;
    }
    /* Another core may have made the records. */
    if (scan->end - scan->next > LOOK_AHEAD) {
        const unspool_event *soon = scan->next[LOOK_AHEAD / 2];
        __builtin_prefetch(scan->next[LOOK_AHEAD]);
        __builtin_prefetch(soon->packet->data + soon->offset / 8);
    }
    scan->event = *scan->next++;
    return UNSPOOL_OK;
}

static bool meets(sql_scan *scan, const sql_condition *condition)
{
    if (condition->name)
        return scan->skips || strcmp(usp_event_class(scan->event)->info.name, condition->name) == 0;
    sql_value value;
    return sql_scan_value(scan, condition->column, &value) == UNSPOOL_OK &&
           value.type == SQLITE_INTEGER && value.integer >= condition->low &&
           value.integer <= condition->high;
}

unspool_status sql_scan_next(sql_scan *scan)
{
    for (;;) {
        unspool_status status = advance(scan);
        size_t met = 0;
        while (status == UNSPOOL_OK && met < scan->condition_count &&
               meets(scan, &scan->conditions[met]))
            met++;
        if (status != UNSPOOL_OK || met == scan->condition_count)
            return status;
    }
}

static sql_value integer_value(uint64_t bits)
{
    return (sql_value){.type = SQLITE_INTEGER, .integer = (int64_t)bits};
}

static sql_value cell_value(const unspool_cell *cell)
{
    switch (cell->kind) {
    case UNSPOOL_CELL_NULL:
        return (sql_value){.type = SQLITE_NULL};
    case UNSPOOL_CELL_FLOAT:
        return (sql_value){.type = SQLITE_FLOAT, .real = cell->as.f};
    case UNSPOOL_CELL_TEXT:
        return (sql_value){SQLITE_TEXT, .bytes = cell->as.text, .size = strlen(cell->as.text)};
    default:
        return integer_value(cell->as.u);
    }
}

/* Gives false for a field that SQL holds as JSON. */
static bool field_value(sql_scan *scan, const unspool_field *field, sql_value *value)
{
    unspool_value read;
    if (field && usp_type_is_integer(field->reached)) {
        /* Building a whole value on the stack and copying it would stall the processor. */
        value->integer = (int64_t)usp_read_integer(scan->event, field);
        value->type = SQLITE_INTEGER;
    } else if (!unspool_read(scan->event, field, &read)) {
        *value = (sql_value){.type = SQLITE_NULL};
    } else if (read.kind == UNSPOOL_FLOAT) {
        *value = (sql_value){.type = SQLITE_FLOAT, .real = read.as.f};
    } else if (read.kind == UNSPOOL_BLOB) {
        *value = (sql_value){SQLITE_BLOB, .bytes = read.as.bytes, .size = read.size};
    } else if (read.kind == UNSPOOL_STRING) {
        usp_append_value_utf8(&scan->text, &read);
        *value = (sql_value){.type = SQLITE_TEXT};
    } else if (read.kind < UNSPOOL_STRUCT) {
        *value = integer_value(read.kind == UNSPOOL_BOOLEAN ? read.as.u != 0 : read.as.u);
    } else {
        return false;
    }
    return true;
}

static sql_value thread_value(sql_scan *scan, usp_thread_fact fact)
{
    unspool_value read;
    if (!usp_read_thread_fact(scan->event, fact, &read))
        return (sql_value){.type = SQLITE_NULL};
    if (read.kind != UNSPOOL_STRING)
        return integer_value(read.as.u);
    usp_append_value_utf8(&scan->text, &read);
    return (sql_value){.type = SQLITE_TEXT};
}

/* Text is left in the scan's. */
static void read_column(sql_scan *scan, const usp_event_column *source, sql_value *value)
{
    const usp_table_layout *layout = &scan->table->layout;
    scan->text.size = 0;
    if (source->role == USP_COLUMN_THREAD) {
        *value = thread_value(scan, source->fact);
        return;
    }
    if (source->role == USP_COLUMN_FIELD &&
        field_value(scan, usp_table_layout_field(layout, source, scan->event), value))
        return;
    bool present = usp_append_column_text(&scan->text, layout, source, scan->event);
    *value = (sql_value){.type = present ? SQLITE_TEXT : SQLITE_NULL};
}

/* Gives the name of the event, its trace or its stream without a copy, if it needs no repair. */
static bool share_name(sql_scan *scan, usp_column_role role, sql_value *value)
{
    if (role != USP_COLUMN_NAME && role != USP_COLUMN_TRACE && role != USP_COLUMN_STREAM)
        return false;
    const unspool_event *event = scan->event;
    size_t owner = role == USP_COLUMN_NAME ? event->class_index : event->packet->stream->info.index;
    uint64_t key = (uint64_t)(owner + 1) << 8 | role;
    struct sql_known_name *known =
        &scan->valid_names[usp_hash_number(key) % USP_COUNT(scan->valid_names)];
    if (USP_UNLIKELY(known->key != key)) {
        const char *name = usp_column_name_text(role, event);
        if (!usp_is_utf8(name))
            return false;
        *known = (struct sql_known_name){key, {name, strlen(name)}};
    }
    *value = (sql_value){SQLITE_TEXT, .bytes = known->text.bytes, .size = known->text.size,
                         .lasts = true};
    return true;
}

unspool_status sql_scan_value(sql_scan *scan, int column, sql_value *value)
{
    const usp_event_column *source = scan->table->columns.items[column].source;
    if (!source) {
        *value = cell_value(&scan->cells[column]);
        return UNSPOOL_OK;
    }
    if (source->role == USP_COLUMN_TIME) {
        int64_t time = scan->event->time;
        *value =
            (sql_value){time == UNSPOOL_NO_TIME ? SQLITE_NULL : SQLITE_INTEGER, .integer = time};
        return UNSPOOL_OK;
    }
    if (scan->event && share_name(scan, source->role, value))
        return UNSPOOL_OK;
    if (scan->event)
        read_column(scan, source, value);
    else
        *value = (sql_value){.type = SQLITE_TEXT};
    if (value->type != SQLITE_TEXT)
        return UNSPOOL_OK;
    value->bytes = usp_buffer_string(&scan->text);
    value->size = scan->text.size;
    return scan->text.failed ? usp_fail_memory(&scan->table->sql->error) : UNSPOOL_OK;
}
