#include "sql/catalog.h"

#include <stdlib.h>

#include "compare/changes.h"
#include "export/arrow/names.h"
#include "sql/analyses.h"
#include "sql/functions.h"
#include "sql/module.h"

static bool add_table(unspool_sql *sql, const char *name, sql_table kind)
{
    sql_table *table = usp_arena_copy(&sql->arena, &kind, sizeof kind);
    if (!table || !name)
        return false;
    table->sql = sql;
    table->name = name;
    return usp_reserve_name(&sql->taken, &sql->arena, name, table) && USP_PUSH(&sql->tables, table);
}

/* An event under one of these names would be hidden by SQLite's table, or hide it. */
static bool reserve_built_in_names(unspool_sql *sql)
{
    static const char *const names[] = {"sqlite_master",      "sqlite_schema", "sqlite_temp_master",
                                        "sqlite_temp_schema", "json_each",     "json_tree",
                                        "pragma_table_info"};
    for (size_t i = 0; i < USP_COUNT(names); i++)
        if (!usp_reserve_name(&sql->taken, &sql->arena, names[i], sql))
            return false;
    return true;
}

static bool settle_names(unspool_sql *sql)
{
    for (size_t i = 0; i < sql->tables.count; i++) {
        sql_table *table = sql->tables.items[i];
        if (!(table->name = usp_claim_name(&sql->taken, &sql->arena, table->name, table)))
            return false;
    }
    return true;
}

bool sql_register_tables(unspool_sql *sql, const char *statements)
{
    /* A pragma's function may take a table's name from any expression. */
    bool names_any = strcasestr(statements, "pragma_");
    for (size_t i = 0; i < sql->tables.count; i++) {
        sql_table *table = sql->tables.items[i];
        /* A quote in a name is doubled in a statement. */
        if (table->registered ||
            !(names_any || strcasestr(statements, table->name) || strpbrk(table->name, "\"'`")))
            continue;
        if (sqlite3_create_module(sql->db, table->name, &sql_module, table) != SQLITE_OK)
            return false;
        table->registered = true;
    }
    return true;
}

static bool add_analysis_tables(unspool_sql *sql, bool applicable)
{
    const unspool_analysis_info *analysis;
    for (size_t i = 0; (analysis = unspool_analysis_at(i)); i++) {
        if (unspool_analysis_applies(sql->trace, analysis->name) != applicable)
            continue;
        for (size_t j = 0; j < analysis->table_count; j++) {
            const unspool_table_info *info = analysis->tables[j];
            const char *name = usp_arena_format(&sql->arena, "%s_%s", analysis->name, info->name);
            if (!add_table(sql, name, (sql_table){.analysis = analysis, .info = info}))
                return false;
        }
    }
    return true;
}

static bool add_tables_of_changes(unspool_sql *sql)
{
    const unspool_analysis_info *analysis;
    for (size_t i = 0; (analysis = unspool_analysis_at(i)); i++) {
        for (size_t j = 0; j < analysis->table_count; j++) {
            const unspool_table_info *info = analysis->tables[j];
            if (unspool_table_can_compare(info) &&
                !add_table(
                    sql, usp_arena_format(&sql->arena, "%s_%s_changes", analysis->name, info->name),
                    (sql_table){
                        .analysis = analysis, .info = &usp_changes_table, .compared = info}))
                return false;
        }
    }
    return true;
}

static bool add_event_tables(unspool_sql *sql)
{
    usp_name_map seen = {0};
    bool added = true;
    const unspool_class *event_class;
    for (size_t i = 0; added && (event_class = unspool_class_at(sql->trace, i)); i++) {
        const char *name = event_class->info.name;
        if (!usp_name_map_get(&seen, name, strlen(name)))
            added = usp_name_map_put(&seen, name, strlen(name), sql) &&
                    add_table(sql, name, (sql_table){.event_name = name});
    }
    usp_name_map_free(&seen);
    return added;
}

/* An analysis that does not apply keeps its tables, so that using one says what to record. */
static bool add_tables(unspool_sql *sql)
{
    if (!reserve_built_in_names(sql) || !add_table(sql, "events", (sql_table){0}) ||
        !add_analysis_tables(sql, true) || !add_event_tables(sql))
        return false;
    sql->listed = sql->tables.count;
    return add_analysis_tables(sql, false) && add_tables_of_changes(sql) && settle_names(sql);
}

static unspool_status start(unspool_sql *sql, const unspool_selection *selection,
                            const unspool_analysis_options *options, unspool_error *error)
{
    USP_TRY(usp_refuse_live(sql->trace, error));
    USP_TRY(usp_copy_options(&sql->given, sizeof sql->given, selection, error));
    USP_TRY(usp_copy_options(&sql->analysis_options, sizeof *options, options, error));
    if (sql->given.limit)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "a limit on events does not apply to SQL; put LIMIT in the query");
    sql->analysis_options.table = NULL;
    sql->analysis_options.brief = false;
    USP_TRY(sql_check_arguments(sql, error));
    sql_forward_callbacks(sql);
    sql->selection.state_event_count = 0;

    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2("", &sql->db, flags, NULL) != SQLITE_OK || !sql_add_functions(sql->db) ||
        !add_tables(sql))
        return usp_fail_memory(error);
    /* Otherwise a misspelt "column" would pass for a string. */
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);

    sql_watch(sql, sql->db);
    return UNSPOOL_OK;
}

unspool_status unspool_sql_open(unspool_trace *trace, const unspool_selection *selection,
                                const unspool_analysis_options *options, unspool_sql **sql,
                                unspool_error *error)
{
    *sql = calloc(1, sizeof **sql);
    if (!*sql)
        return usp_fail_memory(error);
    (*sql)->trace = trace;
    unspool_status status = start(*sql, selection, options, error);
    if (status < 0) {
        unspool_sql_close(*sql);
        *sql = NULL;
    }
    return status;
}

static void list_tables_of_changes(unspool_sql *sql)
{
    sql_table **tables = sql->tables.items;
    for (size_t i = sql->listed; i < sql->tables.count; i++) {
        sql_table *table = tables[i];
        if (table->compared && unspool_analysis_applies(sql->trace, table->analysis->name)) {
            tables[i] = tables[sql->listed];
            tables[sql->listed++] = table;
        }
    }
}

unspool_status unspool_sql_compare_with(unspool_sql *sql, const unspool_run_options *before,
                                        unspool_error *error)
{
    unspool_run_options run;
    USP_TRY(usp_copy_options(&run, sizeof run, before, error));
    if (!run.trace || sql->before.trace)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "a session is compared with one other trace");
    USP_TRY(usp_refuse_live(run.trace, error));
    unspool_selection *selection = &sql->before.selection;
    USP_TRY(usp_copy_options(selection, sizeof *selection, run.selection, error));
    USP_TRY(
        usp_copy_options(&sql->before.analysis_options, sizeof *run.analysis, run.analysis, error));
    selection->size = sizeof *selection;
    selection->on_notice = sql->selection.on_notice;
    selection->on_progress = sql->selection.on_progress;
    selection->context = sql->selection.context;
    sql->before.trace = run.trace;
    list_tables_of_changes(sql);
    return UNSPOOL_OK;
}

void unspool_sql_close(unspool_sql *sql)
{
    if (!sql)
        return;
    sqlite3_close(sql->db);
    for (size_t i = 0; i < sql->tables.count; i++)
        sql_table_unload(sql->tables.items[i]);
    for (size_t i = 0; i < sql->results.count; i++)
        unspool_results_free(sql->results.items[i]);
    free(sql->tables.items);
    free(sql->results.items);
    free(sql->plans.items);
    usp_name_map_free(&sql->taken);
    usp_name_map_free(&sql->noticed);
    usp_buffer_free(&sql->names);
    usp_arena_free(&sql->arena);
    free(sql);
}

const char *unspool_sql_table_at(const unspool_sql *sql, size_t index)
{
    return index < sql->listed ? sql->tables.items[index]->name : NULL;
}
