#include "sql/analyses.h"

#include <stdlib.h>

#include "engine/arguments.h"
#include "engine/list.h"
#include "engine/rows.h"

unspool_status sql_check_arguments(const unspool_sql *sql, unspool_error *error)
{
    for (size_t i = 0; i < sql->analysis_options.argument_count; i++) {
        const char *name = sql->analysis_options.arguments[i].name;
        const usp_analysis *const *each = usp_analyses;
        while (name && *each && !usp_parameter_named(&(*each)->info, name))
            each++;
        if (!name || !*each)
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "no analysis has a parameter '%s'", name ? name : "");
    }
    return UNSPOOL_OK;
}

/* A run's options, with only the arguments that the table's analysis takes and that have an
 * effect on it. Free `options->arguments` whatever the result. */
static unspool_status options_for(const sql_table *table, const unspool_analysis_options *all,
                                  unspool_analysis_options *options)
{
    unspool_sql *sql = table->sql;
    unspool_argument *own = calloc(all->argument_count + 1, sizeof *own);
    *options = *all;
    options->size = sizeof *options;
    options->arguments = own;
    options->argument_count = 0;
    if (!own)
        return usp_fail_memory(&sql->error);
    for (size_t i = 0; i < all->argument_count; i++) {
        const unspool_parameter_info *parameter =
            usp_parameter_named(table->analysis, all->arguments[i].name);
        if (parameter && (!parameter->needs || usp_has_argument(all, parameter->needs)))
            own[options->argument_count++] = all->arguments[i];
    }
    /* Without its argument, such a table would pass for an empty answer. */
    const char *needed = (table->compared ? table->compared : table->info)->parameter;
    if (needed && !usp_has_argument(all, needed))
        return usp_fail(&sql->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "the table %s needs --%s %s",
                        table->name, needed, usp_parameter_named(table->analysis, needed)->value);
    return UNSPOOL_OK;
}

/* A table of the worst cases holds them all, which is costly, so it has results of its own. */
static const unspool_table *kept_table(const sql_table *table)
{
    for (size_t i = 0; i < table->sql->results.count; i++) {
        const unspool_results *results = table->sql->results.items[i];
        const unspool_table *kept = results->info == table->analysis
                                        ? unspool_results_table(results, table->info->name)
                                        : NULL;
        if (kept && kept->wanted && !(table->info->worst_cases && results->tables[0].wanted))
            return kept;
    }
    return NULL;
}

static unspool_status compare_runs(sql_table *table)
{
    unspool_sql *sql = table->sql;
    if (!sql->before.trace)
        return usp_fail(&sql->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the table %s needs --before TRACE", table->name);
    unspool_analysis_options earlier = {0}, later = {0};
    unspool_run_options before = {sizeof before, sql->before.trace, &sql->before.selection,
                                  &earlier};
    unspool_run_options after = {sizeof after, sql->trace, &sql->selection, &later};
    unspool_compare_options options = {.size = sizeof options, .table = table->compared->name};
    unspool_results *made = NULL;
    unspool_status status = options_for(table, &sql->before.analysis_options, &earlier);
    if (status == UNSPOOL_OK)
        status = options_for(table, &sql->analysis_options, &later);
    if (status == UNSPOOL_OK)
        status =
            unspool_compare(table->analysis->name, &before, &after, &options, &made, &sql->error);
    free((void *)earlier.arguments);
    free((void *)later.arguments);
    if (status == UNSPOOL_OK && !USP_PUSH(&sql->results, made))
        status = usp_fail_memory(&sql->error);
    if (status == UNSPOOL_OK)
        table->changes = unspool_results_table(made, NULL);
    else
        unspool_results_free(made);
    return status;
}

unspool_status sql_analysis_table(sql_table *table, const unspool_table **rows)
{
    unspool_sql *sql = table->sql;
    if (table->compared) {
        unspool_status status = table->changes ? UNSPOOL_OK : compare_runs(table);
        *rows = table->changes;
        return status;
    }
    if ((*rows = kept_table(table)))
        return UNSPOOL_OK;
    unspool_analysis_options options;
    unspool_status status = options_for(table, &sql->analysis_options, &options);
    if (table->info->worst_cases) {
        options.table = table->info->name;
        options.worst = options.worst ? options.worst : SIZE_MAX;
    }
    unspool_results *made = NULL;
    if (status == UNSPOOL_OK)
        status = unspool_analyze(sql->trace, table->analysis->name, &sql->selection, &options,
                                 &made, &sql->error);
    free((void *)options.arguments);
    if (status == UNSPOOL_OK && !USP_PUSH(&sql->results, made))
        status = usp_fail_memory(&sql->error);
    if (status == UNSPOOL_OK)
        *rows = unspool_results_table(made, table->info->name);
    else
        unspool_results_free(made);
    return status;
}

/* An interval that reaches into the range from before is cut to its beginning, which therefore lies
 * just outside the bounds. */
static bool narrow(unspool_selection *selection, const sql_interval_bounds *bounds)
{
    bool later = bounds->first_begin > (selection->has_begin ? selection->begin : INT64_MIN);
    if (later) {
        selection->begin =
            USP_MIN(bounds->first_begin - 1, selection->has_end ? selection->end : INT64_MAX);
        selection->has_begin = true;
    }
    bool by_thread = bounds->has_tid && bounds->tid > 0 && !selection->tid_count;
    if (by_thread) {
        selection->tids = &bounds->tid;
        selection->tid_count = 1;
    }
    return later || by_thread;
}

unspool_status sql_analysis_rows(const sql_table *table, const sql_interval_bounds *bounds,
                                 unspool_rows **rows, bool *skips)
{
    unspool_sql *sql = table->sql;
    unspool_selection selection = sql->selection;
    *skips = usp_analysis_named(table->analysis->name, NULL)->narrows && narrow(&selection, bounds);
    unspool_analysis_options options;
    unspool_status status = options_for(table, &sql->analysis_options, &options);
    options.table = table->info->name;
    /* A member for the time serves some analyses, and has no effect on any streamed table. */
    options.has_at = false;
    if (status == UNSPOOL_OK)
        status = unspool_rows_open(sql->trace, table->analysis->name, &selection, &options, rows,
                                   &sql->error);
    free((void *)options.arguments);
    if (status == UNSPOOL_OK)
        usp_rows_stop_after(*rows, bounds->last_begin);
    if (status == UNSPOOL_OK && selection.tids == &bounds->tid)
        usp_rows_allow_no_thread(*rows);
    return status;
}
