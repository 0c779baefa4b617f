/* The routes for any table of any analysis, over any range. */
#include <stdlib.h>

#include "engine/alone.h"
#include "engine/arguments.h"
#include "engine/list.h"
#include "serve/row_choice.h"
#include "table/writer.h"

#define MAX_TREE_ROWS 20000
#define MAX_KEPT_RESULTS 16
#define MAX_KEPT_CELLS 4000000 /* besides the latest results' */

/* An analysis's answer to one question, for its other tables, orders and pages. */
typedef struct usp_kept_results {
    usp_buffer question;
    unspool_results *results;
    usp_buffer warnings; /* each terminated */
    size_t cells;
    size_t users; /* requests, and the server's list */
    struct usp_kept_results *next;
} kept_results;

typedef struct asked_table {
    usp_http_request *request;
    const unspool_analysis_info *analysis;
    const unspool_table_info *info;
    bool is_of_trace; /* the overview's own facts */
    usp_row_choice choice;
    const unspool_table *table; /* NULL if it is streamed */
    kept_results *kept;         /* which holds it, or NULL */
    usp_row_writer *writer;     /* takes the matching rows in place of the choice; or NULL */
} asked_table;

/* ---- Results that are kept. These run under the lock. ---- */

static void release(kept_results *kept)
{
    if (!kept || --kept->users)
        return;
    usp_buffer_free(&kept->question);
    usp_buffer_free(&kept->warnings);
    unspool_results_free(kept->results);
    free(kept);
}

static void drop_from(kept_results **link)
{
    for (kept_results *kept; (kept = *link);) {
        *link = kept->next;
        release(kept);
    }
}

void usp_free_kept_results(usp_server *server)
{
    drop_from(&server->results);
}

static void put_first(usp_server *server, kept_results *kept)
{
    kept->next = server->results;
    server->results = kept;
    kept_results **link = &kept->next;
    for (size_t count = 1, cells = 0;
         *link && ++count <= MAX_KEPT_RESULTS && (cells += (*link)->cells) <= MAX_KEPT_CELLS;)
        link = &(*link)->next;
    drop_from(link);
}

static kept_results *find_kept(usp_server *server, const usp_buffer *question)
{
    for (kept_results **link = &server->results; *link; link = &(*link)->next) {
        kept_results *kept = *link;
        if (kept->question.size != question->size ||
            memcmp(kept->question.data, question->data, question->size) != 0)
            continue;
        *link = kept->next;
        kept->users++;
        put_first(server, kept);
        return kept;
    }
    return NULL;
}

/* ---- Finding the table ---- */

/* The command's arguments may be for other analyses, while the request's must be for this one. */
static void keep_own_arguments(asked_table *asked)
{
    usp_http_request *request = asked->request;
    unspool_argument *arguments = (unspool_argument *)request->options.arguments;
    size_t inherited = request->server->overview.drawn.options.argument_count, kept = 0;
    /* Threads that the request names are explained in place of the command's spans. */
    bool has_own_subject = usp_analysis_named(asked->analysis->name, NULL)->takes_threads &&
                           usp_parameter(request, "tid");
    for (size_t i = 0; i < request->options.argument_count; i++) {
        const unspool_parameter_info *parameter =
            usp_parameter_named(asked->analysis, arguments[i].name);
        bool is_of_use =
            parameter &&
            (has_own_subject
                 ? parameter->kind == UNSPOOL_PARAMETER_BINARY
                 : !parameter->needs || usp_has_argument(&request->options, parameter->needs));
        if (i >= inherited || is_of_use)
            arguments[kept++] = arguments[i];
    }
    request->options.argument_count = kept;
}

static unspool_status find_info(asked_table *asked)
{
    usp_http_request *request = asked->request;
    const char *analysis = usp_parameter(request, "analysis"),
               *name = usp_parameter(request, "table");
    if (!analysis)
        return usp_refuse(request, "a table needs its analysis");
    asked->analysis = request->server->facts;
    asked->is_of_trace = strcmp(analysis, asked->analysis->name) == 0;
    if (!asked->is_of_trace) {
        const usp_analysis *found = usp_analysis_named(analysis, &request->error);
        if (!found)
            return UNSPOOL_ERROR_USAGE;
        asked->analysis = &found->info;
        keep_own_arguments(asked);
        request->options.table = name;
        USP_TRY(unspool_analysis_check(analysis, &request->options, &request->error));
    }
    for (size_t i = asked->analysis->table_count; i--;)
        if (!name || strcmp(asked->analysis->tables[i]->name, name) == 0)
            asked->info = asked->analysis->tables[i];
    if (!asked->info)
        return usp_refuse(request, "%s has no table '%s'", analysis, name);
    request->options.table = asked->info->streamed ? asked->info->name : NULL;
    return UNSPOOL_OK;
}

/* NULL unless the overview has all its rows. */
static const unspool_table *table_of_overview(const asked_table *asked)
{
    usp_server *server = asked->request->server;
    const usp_overview *overview = &server->overview;
    pthread_mutex_lock(&server->lock);
    bool is_done = server->stage == USP_DONE;
    pthread_mutex_unlock(&server->lock);
    if (!is_done || !asked->request->is_whole || asked->info->streamed)
        return NULL;
    const unspool_results *results = asked->is_of_trace ? overview->facts.results : NULL;
    for (size_t i = 0; i < overview->results.count; i++)
        if (overview->results.items[i]->info == asked->analysis)
            results = overview->results.items[i];
    const unspool_table *table = results ? unspool_results_table(results, asked->info->name) : NULL;
    return table && table->rows_added == unspool_table_row_count(table) ? table : NULL;
}

static unspool_status analyze(asked_table *asked, usp_buffer *question)
{
    usp_http_request *request = asked->request;
    usp_server *server = request->server;
    USP_TRY(usp_become_reader(request));
    kept_results *kept = asked->kept = calloc(1, sizeof *kept);
    if (!kept)
        return usp_fail_memory(&request->error);
    *kept = (kept_results){*question, .users = 1};
    *question = (usp_buffer){0};
    unspool_status status =
        unspool_analyze(server->trace, asked->analysis->name, &request->selection,
                        &request->options, &kept->results, &request->error);
    if (status != UNSPOOL_OK)
        return status;
    for (size_t i = 0; i < asked->analysis->table_count; i++)
        kept->cells += kept->results->tables[i].cells.count;
    for (size_t i = 0; i < request->warnings.count; i++)
        usp_append(&kept->warnings, request->warnings.items[i],
                   strlen(request->warnings.items[i]) + 1);
    request->warnings.count = 0;
    pthread_mutex_lock(&server->lock);
    kept->users++;
    put_first(server, kept);
    pthread_mutex_unlock(&server->lock);
    return UNSPOOL_OK;
}

static unspool_status find_table(asked_table *asked)
{
    usp_http_request *request = asked->request;
    USP_TRY(usp_read_question(request));
    USP_TRY(find_info(asked));
    USP_TRY(usp_start_choice(&asked->choice, request, asked->info));
    /* A limit cuts a little otherwise than its time does, but SQL takes only the time. */
    if (request->is_whole && usp_is_plain_choice(&asked->choice) && request->server->caller.limit) {
        const unspool_selection *caller = &request->server->caller;
        request->selection.limit = caller->limit;
        request->selection.has_end = caller->has_end;
        request->selection.end = caller->has_end ? caller->end : INT64_MAX;
    }
    asked->table = table_of_overview(asked);
    if (asked->table || asked->info->streamed)
        return UNSPOOL_OK;
    if (asked->is_of_trace)
        return usp_fail(&request->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "this table is of the whole trace, once that has been read");
    usp_buffer question = {0};
    usp_append_string(&question, asked->analysis->name);
    usp_describe_question(request, &question);
    pthread_mutex_lock(&request->server->lock);
    asked->kept = question.failed ? NULL : find_kept(request->server, &question);
    pthread_mutex_unlock(&request->server->lock);
    unspool_status status = question.failed ? usp_fail_memory(&request->error)
                            : asked->kept   ? UNSPOOL_OK
                                            : analyze(asked, &question);
    usp_buffer_free(&question);
    if (status == UNSPOOL_OK)
        asked->table = unspool_results_table(asked->kept->results, asked->info->name);
    return status;
}

/* ---- Going through the rows ---- */

static unspool_status take_rows(asked_table *asked, const unspool_table *table)
{
    const unspool_cell *row;
    for (size_t i = 0; (row = unspool_table_row(table, i)); i++) {
        if (!asked->writer)
            usp_offer_row(&asked->choice, row);
        else if (usp_row_matches(&asked->choice, row))
            USP_TRY(usp_row_writer_add(asked->writer, row, &asked->request->error));
    }
    return asked->choice.failed ? usp_fail_memory(&asked->request->error) : UNSPOOL_OK;
}

static unspool_status take_all_rows(asked_table *asked)
{
    usp_http_request *request = asked->request;
    if (asked->table)
        return take_rows(asked, asked->table);
    USP_TRY(usp_become_reader(request));
    unspool_rows *rows;
    unspool_status status =
        unspool_rows_open(request->server->trace, asked->analysis->name, &request->selection,
                          &request->options, &rows, &request->error);
    for (const unspool_table *next; status == UNSPOOL_OK;) {
        status = unspool_rows_next(rows, &next, &request->error);
        if (status == UNSPOOL_OK)
            status = usp_is_abandoned(request) ? UNSPOOL_CANCELLED : take_rows(asked, next);
    }
    unspool_rows_close(rows);
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

/* ---- The page of rows ---- */

static void put_command(usp_json *json, const asked_table *asked)
{
    const usp_http_request *request = asked->request;
    usp_buffer line = {0}, statement = {0};
    if (asked->is_of_trace || usp_is_plain_choice(&asked->choice) || request->selection.limit) {
        if (asked->is_of_trace)
            usp_append_string(&line, "unspool info");
        else
            usp_append_table_command(&line, asked->analysis, asked->info->name, &request->options);
        usp_append_question(&line, request);
    } else {
        usp_append_choice_as_sql(&statement, &asked->choice, asked->analysis->name);
        usp_append_sql_command(&line, request, usp_buffer_string(&statement));
    }
    line.failed |= statement.failed;
    usp_buffer_free(&statement);
    usp_json_line(json, "command", &line);
}

static void put_histogram(usp_json *json, const usp_row_choice *choice)
{
    if (choice->counted == choice->info->column_count) {
        usp_json_null(json, "histogram");
        return;
    }
    size_t first = 0, last = USP_POWERS_OF_TWO;
    while (last && !choice->histogram[last - 1])
        last--;
    while (first < last && !choice->histogram[first])
        first++;
    usp_json_open(json, "histogram", '[');
    for (size_t bits = first; bits < last; bits++) {
        usp_json_open(json, NULL, '{');
        usp_json_unsigned(json, "from", (UINT64_C(1) << bits) / 2);
        usp_json_unsigned(json, "to", UINT64_C(1) << bits);
        usp_json_unsigned(json, "count", choice->histogram[bits]);
        usp_json_close(json, '}');
    }
    usp_json_close(json, ']');
}

/* Null for a table of the overview, whose warnings are among the facts. */
static void put_warnings(usp_json *json, const asked_table *asked)
{
    if (asked->table && !asked->kept) {
        usp_json_null(json, "warnings");
        return;
    }
    const usp_http_request *request = asked->request;
    const usp_buffer *kept = asked->kept ? &asked->kept->warnings : &(usp_buffer){0};
    usp_json_open(json, "warnings", '[');
    for (size_t at = 0; at < kept->size; at += strlen(kept->data + at) + 1)
        usp_json_text(json, NULL, kept->data + at);
    for (size_t i = 0; i < request->warnings.count; i++)
        usp_json_text(json, NULL, request->warnings.items[i]);
    usp_json_close(json, ']');
}

static unspool_status put_table(asked_table *asked)
{
    usp_json *json = &asked->request->json;
    usp_row_choice *choice = &asked->choice;
    unspool_status status = take_all_rows(asked);
    if (status != UNSPOOL_OK)
        return status;
    usp_end_choice(choice);
    usp_json_open(json, NULL, '{');
    usp_json_text(json, "analysis", asked->analysis->name);
    usp_json_table_info(json, asked->info);
    usp_json_unsigned(json, "rowCount", choice->matching);
    usp_json_unsigned(json, "total", choice->total);
    if (usp_is_tree(asked->info) && usp_is_plain_choice(choice)) {
        usp_json_tree(json, asked->table, MAX_TREE_ROWS);
    } else {
        usp_json_open(json, "rows", '[');
        for (size_t i = 0; i < choice->rows.count; i++)
            usp_json_cells(json, choice->rows.items[i].cells, asked->info->column_count);
        usp_json_close(json, ']');
        usp_json_unsigned(json, "least", 0);
    }
    put_histogram(json, choice);
    put_warnings(json, asked);
    put_command(json, asked);
    usp_json_close(json, '}');
    return UNSPOOL_OK;
}

/* ---- The download ---- */

/* These may not fit in memory, and SQL sorts through a file. */
static unspool_status download_sorted_stream(asked_table *asked)
{
    usp_buffer statement = {0};
    usp_append_choice_as_sql(&statement, &asked->choice, asked->analysis->name);
    const char *text = usp_buffer_string(&statement);
    asked->request->options.table = NULL;
    unspool_status status = statement.failed ? usp_fail_memory(&asked->request->error)
                                             : usp_download_statement(asked->request, text);
    usp_buffer_free(&statement);
    return status;
}

static unspool_status write_table(asked_table *asked)
{
    usp_http_request *request = asked->request;
    usp_row_choice *choice = &asked->choice;
    bool is_sorted = choice->sorted_by < asked->info->column_count;
    if (is_sorted && !asked->table)
        return download_sorted_stream(asked);
    if (is_sorted) {
        choice->limit = unspool_table_row_count(asked->table);
        USP_TRY(take_all_rows(asked));
        usp_end_choice(choice);
    }
    USP_TRY(usp_row_writer_open(UNSPOOL_TABLE_CSV, asked->info->columns, asked->info->column_count,
                                usp_write_download, request, &asked->writer, &request->error));
    unspool_status status = is_sorted ? UNSPOOL_OK : take_all_rows(asked);
    for (size_t i = 0; i < choice->rows.count && status == UNSPOOL_OK; i++)
        status = usp_row_writer_add(asked->writer, choice->rows.items[i].cells, &request->error);
    if (status == UNSPOOL_OK)
        status = usp_row_writer_finish(asked->writer, &request->error);
    return usp_end_download(request, status);
}

static unspool_status answer(usp_http_request *request, unspool_status (*write)(asked_table *asked))
{
    asked_table asked = {request};
    unspool_status status = find_table(&asked);
    if (status == UNSPOOL_OK)
        status = write(&asked);
    usp_row_writer_close(asked.writer);
    usp_free_choice(&asked.choice);
    pthread_mutex_lock(&request->server->lock);
    release(asked.kept);
    pthread_mutex_unlock(&request->server->lock);
    return status;
}

unspool_status usp_serve_table(usp_http_request *request)
{
    return answer(request, put_table);
}

unspool_status usp_download_table(usp_http_request *request)
{
    return answer(request, write_table);
}
