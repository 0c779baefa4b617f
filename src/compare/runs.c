/* Runs the analysis on both traces. */
#include <stdio.h>

#include "compare/changes.h"
#include "compare/text.h"
#include "engine/alone.h"

/* Stands between a run and its caller's callbacks, to say which trace a notice is about. */
typedef struct relay {
    unspool_selection given;
    const char *side;
} relay;

static void relay_notice(void *context, const unspool_notice *notice)
{
    const relay *self = context;
    char message[sizeof((unspool_error *)0)->message + sizeof "before: "];
    snprintf(message, sizeof message, "%s: %s", self->side, notice->message);
    unspool_notice named = *notice;
    named.message = message;
    if (self->given.on_notice)
        self->given.on_notice(self->given.context, &named);
}

static bool relay_progress(void *context, uint64_t done, uint64_t total)
{
    const relay *self = context;
    return !self->given.on_progress || self->given.on_progress(self->given.context, done, total);
}

static void name_side(unspool_error *error, const char *side)
{
    if (!error || error->code == UNSPOOL_ERROR_MEMORY)
        return;
    char message[sizeof error->message];
    memcpy(message, error->message, sizeof message);
    snprintf(error->message, sizeof error->message, "%s: %.*s", side,
             (int)(sizeof message - sizeof "before: "), message);
}

static unspool_status options_for(const usp_comparison *comparison,
                                  const unspool_analysis_options *given,
                                  unspool_analysis_options *options, unspool_error *error)
{
    USP_TRY(usp_copy_options(options, sizeof *options, given, error));
    options->size = sizeof *options;
    options->table = comparison->table->name;
    return unspool_analysis_check(comparison->analysis->name, options, error);
}

static unspool_status analyze(usp_named_rows *rows, unspool_trace *trace,
                              const unspool_selection *selection,
                              const unspool_analysis_options *options, unspool_error *error)
{
    const char *name = rows->comparison->analysis->name;
    usp_engine *engine = NULL;
    unspool_status status = usp_open_alone(trace, name, selection, options, &engine, error);
    if (status == UNSPOOL_OK) {
        unspool_table *table = engine->answers[0].results->tables;
        while (table->info != rows->comparison->table)
            table++;
        table->tap = &rows->tap;
        status = usp_conclude_alone(engine, usp_engine_run(engine));
        if (status == UNSPOOL_OK && !table->rows_added)
            usp_warn(&engine->pass, "%s gives no rows in its table '%s'", name, table->info->name);
    }
    usp_engine_close(engine);
    usp_named_rows_settle(rows);
    return status == UNSPOOL_OK && rows->failed ? usp_fail_memory(error) : status;
}

static unspool_status take_run(usp_named_rows *rows, usp_side side,
                               const unspool_run_options *given, unspool_error *error)
{
    unspool_run_options run;
    unspool_analysis_options options;
    relay between = {.side = usp_side_names[side]};
    USP_TRY(usp_copy_options(&run, sizeof run, given, error));
    if (!run.trace)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "a comparison needs two traces");
    USP_TRY(options_for(rows->comparison, run.analysis, &options, error));
    USP_TRY(usp_copy_options(&between.given, sizeof between.given, run.selection, error));
    unspool_selection selection = between.given;
    selection.size = sizeof selection;
    selection.on_notice = relay_notice;
    selection.on_progress = relay_progress;
    selection.context = &between;
    rows->side = side;
    unspool_status status = analyze(rows, run.trace, &selection, &options, error);
    if (status < 0)
        name_side(error, between.side);
    return status;
}

unspool_status unspool_compare_check(const char *name, const unspool_analysis_options *analysis,
                                     const unspool_compare_options *options, unspool_error *error)
{
    usp_comparison comparison;
    unspool_analysis_options own;
    USP_TRY(usp_plan_comparison(name, analysis, options, &comparison, error));
    return options_for(&comparison, analysis, &own, error);
}

unspool_status unspool_compare(const char *name, const unspool_run_options *before,
                               const unspool_run_options *after,
                               const unspool_compare_options *options, unspool_results **results,
                               unspool_error *error)
{
    *results = NULL;
    usp_comparison comparison;
    unspool_run_options first;
    USP_TRY(usp_copy_options(&first, sizeof first, before, error));
    USP_TRY(usp_plan_comparison(name, first.analysis, options, &comparison, error));
    usp_named_rows rows;
    usp_named_rows_init(&rows, &comparison);
    unspool_status status = take_run(&rows, USP_BEFORE, before, error);
    if (status == UNSPOOL_OK)
        status = take_run(&rows, USP_AFTER, after, error);
    if (status == UNSPOOL_OK && !(*results = usp_list_changes(&rows)))
        status = usp_fail_memory(error);
    if (*results)
        (*results)->write_text = usp_write_changes;
    usp_named_rows_free(&rows);
    return status;
}
