#include "sql/events.h"

#include <stdlib.h>

#include "reader/transform.h"

#define LOOK_AHEAD 16
#define ROWS_TO_CHOOSE_BY 1024
/* On average. A batch's rows past that are not prepared. */
#define TEXT_BYTES_PER_EVENT 512
#define KEPT_TEXT_BYTES ((size_t)2 << 20)

typedef struct sql_reading {
    /* The workers use only these. */
    const sql_table *table;
    const sql_condition *conditions;
    size_t condition_count;
    bool skips;

    unspool_cursor *cursor;
    usp_transform *transform;
    sql_column_set chosen; /* for the batches that are started from now on */
    sql_column_set placed; /* those that have a place */
    size_t rows_since_choice;
    int64_t events_before; /* the present batch */
} sql_reading;

USP_INLINE size_t place_of(const sql_batch *batch, size_t row)
{
    return batch->places.count ? batch->places.items[row] : row;
}

/* ---- On the workers ---- */

static bool meets_conditions(const sql_reading *reading, const unspool_event *event,
                             usp_buffer *text)
{
    for (size_t i = 0; i < reading->condition_count; i++) {
        const sql_condition *condition = &reading->conditions[i];
        if (condition->name) {
            if (!reading->skips && strcmp(usp_event_class(event)->info.name, condition->name) != 0)
                return false;
            continue;
        }
        sql_value value;
        sql_read_values(reading->table, &condition->column, 1, event, text, &value);
        if (!sql_is_within(&value, condition))
            return false;
    }
    return true;
}

/* Another core may have made the records. */
USP_INLINE void fetch_ahead(const sql_batch *batch, size_t row)
{
    if (row + LOOK_AHEAD >= batch->row_count)
        return;
    const unspool_event *soon = batch->events[place_of(batch, row + LOOK_AHEAD / 2)];
    __builtin_prefetch(batch->events[place_of(batch, row + LOOK_AHEAD)]);
    __builtin_prefetch(soon->packet->data + soon->offset / 8);
}

/* The texts lie in the order of their values. */
static void follow_moved_text(sql_batch *batch)
{
    const char *text = batch->text.data;
    for (size_t i = 0; i < batch->prepared_rows * batch->prepared.count; i++) {
        sql_value *value = &batch->values.items[i];
        if (value->type == SQLITE_TEXT && !value->lasts) {
            value->bytes = text;
            text += (size_t)value->size + 1;
        }
    }
}

static void read_columns(const sql_table *table, sql_batch *batch)
{
    usp_buffer text = batch->text;
    size_t count = batch->prepared.count, row = 0,
           most_text = TEXT_BYTES_PER_EVENT * batch->event_count;
    for (; row < batch->row_count && text.size < most_text; row++) {
        const unspool_event *event = batch->events[place_of(batch, row)];
        fetch_ahead(batch, row);
        sql_value *values = batch->values.items + row * count;
        size_t start = text.size;
        sql_read_values(table, batch->prepared.items, count, event, &text, values);
        usp_fetch_to_write(values, SQL_FETCH_DISTANCE, count * sizeof *values);
        usp_fetch_to_write(text.data, (ptrdiff_t)start + SQL_FETCH_DISTANCE, text.size - start);
    }
    bool has_moved = text.capacity != batch->text.capacity;
    batch->text = text;
    batch->prepared_rows = row;
    batch->text_per_row = (text.size + row - 1) / row;
    if (has_moved && !text.failed)
        follow_moved_text(batch);
}

static bool prepare_rows(void *context, void *result, const unspool_batch *events)
{
    const sql_reading *reading = context;
    sql_batch *batch = result;
    if (batch->text.capacity > KEPT_TEXT_BYTES)
        usp_buffer_free(&batch->text);
    batch->events = events->events;
    batch->event_count = events->count;
    batch->places.count = 0;
    for (size_t i = 0; reading->condition_count && i < events->count; i++)
        if (meets_conditions(reading, events->events[i], &batch->text) &&
            !USP_PUSH(&batch->places, (uint32_t)i))
            return false;
    batch->row_count = reading->condition_count ? batch->places.count : events->count;
    batch->text.size = batch->prepared_rows = 0;
    size_t value_count = batch->row_count * batch->prepared.count;
    if (value_count > batch->values.count && !USP_RESIZE(&batch->values, value_count))
        return false;
    if (value_count)
        read_columns(reading->table, batch);
    return !batch->text.failed;
}

/* ---- On SQLite's thread ---- */

static unspool_status start_batch(void *context, void *result, const unspool_batch *events,
                                  unspool_error *error)
{
    (void)events, (void)error;
    ((sql_batch *)result)->prepared = ((const sql_reading *)context)->chosen;
    return UNSPOOL_OK;
}

static void free_batch(void *context, void *result)
{
    (void)context;
    sql_batch *batch = result;
    free(batch->places.items);
    free(batch->values.items);
    usp_buffer_free(&batch->text);
}

static bool takes(void *context, const unspool_class *event_class)
{
    const sql_reading *reading = context;
    for (size_t i = 0; reading->skips && i < reading->condition_count; i++)
        if (reading->conditions[i].name &&
            strcmp(reading->conditions[i].name, event_class->info.name) != 0)
            return false;
    return usp_table_layout_has_class(&reading->table->layout, event_class);
}

/* Hands the reader the conditions that save it work. Returns whether there were any. */
static bool narrow(const sql_reading *reading, unspool_selection *selection)
{
    bool narrowed = false;
    for (size_t i = 0; i < reading->condition_count; i++) {
        const sql_condition *condition = &reading->conditions[i];
        narrowed |= condition->name != NULL;
        if (condition->column != 0 || !reading->table->layout.timed)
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

unspool_status sql_events_open(sql_events *events, const sql_table *table,
                               const sql_condition *conditions, size_t condition_count,
                               bool numbered, bool with_threads, bool *skips)
{
    static const usp_transform_ops ops = {.result_size = sizeof(sql_batch),
                                          .prepare = start_batch,
                                          .work = prepare_rows,
                                          .destroy = free_batch};
    unspool_sql *sql = table->sql;
    sql_reading *reading = malloc(sizeof *reading);
    *events = (sql_events){reading, .uses = calloc(table->columns.count, sizeof *events->uses)};
    if (reading)
        *reading = (sql_reading){table, conditions, condition_count};
    if (!reading || !events->uses)
        return usp_fail_memory(&sql->error);
    USP_TRY(sql_load_names(sql));
    unspool_selection selection = sql->selection;
    *skips = reading->skips = !numbered && narrow(reading, &selection);
    int64_t earliest = selection.has_begin ? selection.begin : UNSPOOL_NO_TIME + 1;
    if (reading->skips && selection.has_end && selection.end < earliest)
        return UNSPOOL_OK;
    sql->scans++;
    usp_cursor_extras extras = {.threads = with_threads, .takes = takes, .context = reading};
    USP_TRY(usp_cursor_open(sql->trace, &selection, &extras, &reading->cursor, &sql->error));
    return usp_transform_open(reading->cursor, &ops, reading, &reading->transform, &sql->error);
}

void sql_events_close(sql_events *events)
{
    if (events->reading) {
        usp_transform_close(events->reading->transform);
        unspool_cursor_close(events->reading->cursor);
    }
    free(events->reading);
    free(events->uses);
    usp_buffer_free(&events->text);
    *events = (sql_events){0};
}

static void choose_columns(sql_events *events)
{
    sql_reading *reading = events->reading;
    sql_column_set *chosen = &reading->chosen;
    chosen->count = 0;
    for (size_t i = 0; i < reading->table->columns.count; i++) {
        if (events->uses[i].asked >= reading->rows_since_choice / 2 &&
            chosen->count < SQL_MAX_PREPARED_COLUMNS)
            chosen->items[chosen->count++] = (int)i;
        events->uses[i].asked = 0;
    }
    reading->rows_since_choice = 0;
}

static void place_columns(sql_events *events)
{
    sql_column_set *placed = &events->reading->placed;
    for (size_t i = 0; i < placed->count; i++)
        events->uses[placed->items[i]].place = 0;
    *placed = events->batch->prepared;
    for (size_t i = 0; i < placed->count; i++)
        events->uses[placed->items[i]].place = (uint32_t)i + 1;
}

unspool_status sql_events_next_batch(sql_events *events)
{
    sql_reading *reading = events->reading;
    if (!reading->transform)
        return UNSPOOL_END;
    reading->rows_since_choice += events->row_count;
    if (reading->rows_since_choice >= ROWS_TO_CHOOSE_BY)
        choose_columns(events);
    events->next_row = events->row_count = 0;
    while (!events->row_count) {
        reading->events_before += events->batch ? (int64_t)events->batch->event_count : 0;
        events->batch = NULL;
        void *next;
        unspool_status status =
            usp_transform_next(reading->transform, -1, &next, &reading->table->sql->error);
        if (status != UNSPOOL_OK)
            return status;
        events->batch = next;
        events->row_count = events->batch->row_count;
    }
    place_columns(events);
    return UNSPOOL_OK;
}

unspool_status sql_events_read(sql_events *events, int column, sql_value *value)
{
    const sql_table *table = events->reading->table;
    const sql_batch *batch = events->batch;
    size_t row = events->next_row - 1;
    events->uses[column].asked++;
    events->text.size = 0;
    fetch_ahead(batch, row);
    sql_read_values(table, &column, 1, batch->events[place_of(batch, row)], &events->text, value);
    return events->text.failed ? usp_fail_memory(&table->sql->error) : UNSPOOL_OK;
}

int64_t sql_events_row(const sql_events *events)
{
    return events->reading->events_before + (int64_t)place_of(events->batch, events->next_row - 1) +
           1;
}
