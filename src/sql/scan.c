#include "sql/scan.h"

#include <stdlib.h>

#include "reader/tally.h"

struct name_count {
    const sql_value *name;
    uint64_t rows;
};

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
    *scan = (sql_scan){.table = table, .conditions = conditions, .condition_count = count};
    if (table->info)
        return table->info->streamed ? open_stream(scan, numbered)
                                     : sql_analysis_table(table, &scan->results);
    return sql_events_open(&scan->events, table, conditions, count, numbered, with_threads,
                           &scan->skips);
}

static int compare_names(const void *left, const void *right)
{
    const struct name_count *a = left, *b = right;
    return strcmp(a->name->bytes, b->name->bytes);
}

static int compare_backwards(const void *a, const void *b)
{
    return compare_names(b, a);
}

unspool_status sql_scan_open_names(sql_scan *scan, sql_table *table, bool descending)
{
    unspool_sql *sql = table->sql;
    *scan = (sql_scan){.table = table, .skips = true};
    USP_TRY(sql_load_names(sql));
    sql->scans++;
    usp_tally tally;
    unspool_status status = usp_tally_events(sql->trace, &sql->selection, &tally, &sql->error);
    for (size_t i = 0; status == UNSPOOL_OK && i < tally.classes.count; i++) {
        struct name_count name = {&sql->class_names[i], tally.classes.items[i]};
        if (name.rows && !USP_PUSH(&scan->names, name))
            status = usp_fail_memory(&sql->error);
    }
    usp_tally_free(&tally);
    usp_sort(scan->names.items, scan->names.count, sizeof *scan->names.items,
             descending ? compare_names : compare_backwards);
    return status;
}

void sql_scan_close(sql_scan *scan)
{
    sql_events_close(&scan->events);
    unspool_rows_close(scan->stream);
    free(scan->names.items);
    *scan = (sql_scan){0};
}

static unspool_status next_name(sql_scan *scan)
{
    if (!scan->names.count)
        return UNSPOOL_END;
    struct name_count *next = &scan->names.items[scan->names.count - 1];
    scan->name = next->name;
    scan->names.count -= --next->rows == 0;
    return UNSPOOL_OK;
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

static bool meets_conditions(const sql_scan *scan)
{
    for (size_t i = 0; i < scan->condition_count; i++) {
        sql_value value;
        sql_cell_value(&scan->cells[scan->conditions[i].column], &value);
        if (!sql_is_within(&value, &scan->conditions[i]))
            return false;
    }
    return true;
}

unspool_status sql_scan_next_other(sql_scan *scan)
{
    for (;;) {
        scan->row++;
        unspool_status status = scan->table->info ? next_result(scan) : next_name(scan);
        if (status != UNSPOOL_OK || meets_conditions(scan))
            return status;
    }
}

unspool_status sql_scan_read(sql_scan *scan, int column)
{
    if (scan->events.reading)
        return sql_events_read(&scan->events, column, &scan->read);
    if (scan->table->info)
        sql_cell_value(&scan->cells[column], &scan->read);
    else
        scan->read = *scan->name;
    return UNSPOOL_OK;
}

int64_t sql_scan_row(const sql_scan *scan)
{
    return scan->events.reading ? sql_events_row(&scan->events) : scan->row;
}
