/* The public ways to run one analysis: for all its tables, or for the rows of one as they come. */
#include <stdlib.h>

#include "engine/arguments.h"
#include "engine/engine.h"
#include "engine/list.h"
#include "state/dispatch.h"
#include "table/writer.h"

static unspool_status check_applies(const unspool_trace *trace, const usp_analysis *analysis,
                                    unspool_error *error)
{
    if (usp_analysis_applies(analysis, trace))
        return UNSPOOL_OK;
    USP_TRY(usp_lookup_status(trace, error));
    const unspool_source *only =
        usp_list_count(&trace->sources) == 1 ? usp_list_at(&trace->sources, 0) : NULL;
    return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(only ? only->info.path : NULL),
                    "the trace has nothing for %s, which needs %s%s", analysis->info.name,
                    analysis->needs, usp_advice(trace, analysis->advice));
}

static unspool_status open_alone(unspool_trace *trace, const char *name,
                                 const unspool_selection *selection,
                                 const unspool_analysis_options *options, usp_engine **engine,
                                 unspool_error *error)
{
    const usp_analysis *analysis = usp_analysis_named(name, error);
    if (!analysis)
        return UNSPOOL_ERROR_USAGE;
    usp_question question = {&analysis, 1, .selection = selection, .options = options};
    USP_TRY(usp_engine_open(trace, &question, engine, error));
    return trace->live ? UNSPOOL_OK : check_applies(trace, analysis, error);
}

/* A live session declares its classes as it goes, so only its end shows whether it applies. */
static unspool_status conclude(usp_engine *engine, unspool_status status)
{
    const usp_pass *pass = &engine->pass;
    if (status == UNSPOOL_OK && pass->trace->live)
        return check_applies(pass->trace, engine->answers[0].analysis, pass->error);
    return status;
}

unspool_status unspool_analyze(unspool_trace *trace, const char *name,
                               const unspool_selection *selection,
                               const unspool_analysis_options *options, unspool_results **results,
                               unspool_error *error)
{
    usp_engine *engine = NULL;
    unspool_status status = open_alone(trace, name, selection, options, &engine, error);
    if (status == UNSPOOL_OK)
        status = conclude(engine, usp_engine_run(engine));
    bool answered = engine && engine->finished && (status >= 0 || engine->answers[0].classes.count);
    *results = answered ? usp_engine_take_results(engine, 0) : NULL;
    usp_engine_close(engine);
    return status;
}

unspool_status unspool_analysis_check(const char *name, const unspool_analysis_options *options,
                                      unspool_error *error)
{
    const usp_analysis *analysis = usp_analysis_named(name, error);
    if (!analysis)
        return UNSPOOL_ERROR_USAGE;
    unspool_analysis_options own;
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    usp_pass pass;
    usp_pass_init(&pass, NULL, error);
    unspool_status status = usp_take_arguments(&pass, &analysis, 1, &own);
    if (status == UNSPOOL_OK)
        status = usp_check_effects(&pass, &analysis->info, own.table);
    usp_pass_free(&pass);
    return status;
}

/* ---- Rows ---- */

struct unspool_rows {
    usp_engine *engine;
    unspool_table *table;
    usp_arena texts;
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
    USP_TRY(open_alone(trace, name, selection, &own, &rows->engine, &rows->error));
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

unspool_status unspool_rows_next(unspool_rows *rows, const unspool_table **next,
                                 unspool_error *error)
{
    unspool_table *table = rows->table;
    usp_table_clear(table);
    while (rows->status == UNSPOOL_AGAIN && !(table->info->streamed && table->cells.count))
        rows->status = conclude(rows->engine, usp_engine_step(rows->engine));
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
