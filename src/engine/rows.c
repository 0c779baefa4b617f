#include "engine/rows.h"

#include <stdlib.h>

#include "engine/alone.h"
#include "table/writer.h"

struct unspool_rows {
    usp_engine *engine;
    unspool_table *table;
    usp_arena texts;
    int64_t last_begin;
    unspool_status status; /* of the engine's last step */
    unspool_error error;
};

static unspool_status start_rows(unspool_rows *rows, unspool_trace *trace, const char *name,
                                 const unspool_selection *selection,
                                 const unspool_analysis_options *options)
{
    unspool_analysis_options own;
    USP_TRY(unspool_analysis_check(name, options, &rows->error));
    USP_TRY(usp_copy_options(&own, sizeof own, options, &rows->error));
    own.size = sizeof own;
    own.table = own.table ? own.table : unspool_analysis_find(name)->tables[0]->name;
    own.worst = own.worst ? own.worst : SIZE_MAX;
    USP_TRY(usp_open_alone(trace, name, selection, &own, &rows->engine, &rows->error));
    rows->table = rows->engine->answers[0].results->tables;
    while (!rows->table->wanted)
        rows->table++;
    if (rows->table->info->streamed)
        rows->table->passing_texts = &rows->texts;
    return UNSPOOL_AGAIN;
}

static unspool_status outcome(const unspool_rows *rows, unspool_error *error)
{
    if (rows->status < 0 && error)
        *error = rows->error;
    return rows->status;
}

unspool_status unspool_rows_open(unspool_trace *trace, const char *name,
                                 const unspool_selection *selection,
                                 const unspool_analysis_options *options, unspool_rows **opened,
                                 unspool_error *error)
{
    *opened = NULL;
    unspool_rows *rows = calloc(1, sizeof *rows);
    if (!rows)
        return usp_fail_memory(error);
    rows->last_begin = INT64_MAX;
    rows->status = start_rows(rows, trace, name, selection, options);
    unspool_status status = outcome(rows, error);
    if (status < 0) {
        unspool_rows_close(rows);
        return status;
    }
    *opened = rows;
    return UNSPOOL_OK;
}

void unspool_rows_close(unspool_rows *rows)
{
    if (!rows)
        return;
    usp_engine_close(rows->engine);
    usp_arena_free(&rows->texts);
    free(rows);
}

const unspool_table_info *unspool_rows_describe(const unspool_rows *rows)
{
    return rows->table->info;
}

void usp_rows_stop_after(unspool_rows *rows, int64_t time)
{
    rows->last_begin = time;
}

void usp_rows_allow_no_thread(unspool_rows *rows)
{
    rows->engine->pass.has_chosen = true;
}

static unspool_status step(unspool_rows *rows)
{
    usp_engine *engine = rows->engine;
    const usp_answer *answer = &engine->answers[0];
    const usp_lane *latest = engine->pass.lane;
    if (!engine->read && latest && latest->last_time > rows->last_begin &&
        answer->analysis->has_open &&
        !answer->analysis->has_open(answer->started->state, rows->last_begin))
        return usp_pass_status(&engine->pass);
    return usp_conclude_alone(engine, usp_engine_step(engine));
}

unspool_status unspool_rows_next(unspool_rows *rows, const unspool_table **next,
                                 unspool_error *error)
{
    unspool_table *table = rows->table;
    usp_table_clear(table);
    while (rows->status == UNSPOOL_AGAIN && !(table->info->streamed && table->cells.count))
        rows->status = step(rows);
    if (table->results->failed)
        rows->status = usp_fail_memory(&rows->error);
    else if (table->cells.count && (rows->status >= 0 || rows->engine->finished)) {
        *next = table;
        return UNSPOOL_OK;
    }
    return rows->status == UNSPOOL_OK ? UNSPOOL_END : outcome(rows, error);
}

/* A failure to read still leaves what was written complete, if any of it was. */
static unspool_status write_rows(unspool_rows *rows, usp_row_writer *writer, size_t top,
                                 unspool_error *error)
{
    unspool_status status = UNSPOOL_OK;
    size_t written = 0;
    const unspool_table *next;
    while (written < top && (status = unspool_rows_next(rows, &next, error)) == UNSPOOL_OK) {
        size_t count = USP_MIN(unspool_table_row_count(next), top - written);
        for (size_t i = 0; i < count; i++)
            USP_TRY(usp_row_writer_add(writer, unspool_table_row(next, i), error));
        written += count;
        if (rows->engine->pass.trace->live)
            USP_TRY(usp_row_writer_flush(writer, error));
    }
    if (status >= 0 || written)
        USP_TRY(usp_row_writer_finish(writer, error));
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

unspool_status unspool_rows_write(unspool_rows *rows, const unspool_table_options *options,
                                  unspool_write_fn *write, void *context, unspool_error *error)
{
    unspool_table_options own;
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    if (own.format_name)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "rows are written as text, CSV or JSON");
    const unspool_table_info *info = rows->table->info;
    usp_row_writer *writer;
    USP_TRY(usp_row_writer_open(own.format, info->columns, info->column_count, write, context,
                                &writer, error));
    unspool_status status = write_rows(rows, writer, own.top ? own.top : SIZE_MAX, error);
    usp_row_writer_close(writer);
    return status;
}
