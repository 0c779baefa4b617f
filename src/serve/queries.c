/* The routes for SQL, which can only read. */
#include <stdlib.h>

#include "serve/request.h"
#include "sql/session.h"

#define DEFAULT_ROWS 1000
#define MAX_ROWS 10000
#define MAX_ANSWER_BYTES (16 << 20)
#define MAX_VALUE_BYTES (16 << 20)
#define WATCH_PERIOD 10000 /* of SQLite's instructions */

/* The latest session stays, with the results of the analyses that it has run. */
typedef struct usp_kept_session {
    unspool_sql *sql;
    usp_buffer question;
    usp_arena arena;           /* holds what its selection and its options point to */
    usp_http_request *request; /* that is using it */
    bool has_denied;           /* that request's statement */
} session;

static void close_session(session *self)
{
    if (!self)
        return;
    unspool_sql_close(self->sql);
    usp_buffer_free(&self->question);
    usp_arena_free(&self->arena);
    free(self);
}

void usp_free_kept_session(usp_server *server)
{
    close_session(server->session);
}

static bool on_progress(void *context, uint64_t done, uint64_t total)
{
    return usp_request_progress(((session *)context)->request, done, total);
}

static int should_stop(void *context)
{
    session *self = context;
    if (!usp_is_abandoned(self->request))
        return false;
    unspool_sql_interrupt(self->sql);
    return true;
}

/* Statements that write are refused before they run. These do not count as such. */
static int authorize(void *context, int action, const char *first, const char *second,
                     const char *database, const char *view)
{
    (void)first;
    (void)database;
    (void)view;
    bool denies =
        action == SQLITE_FUNCTION
            ? strcasecmp(second, "load_extension") == 0 || strcasecmp(second, "fts3_tokenizer") == 0
            : action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_PRAGMA ||
                  action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT;
    ((session *)context)->has_denied |= denies;
    return denies ? SQLITE_DENY : SQLITE_OK;
}

static unspool_status start_session(session *self, usp_http_request *request)
{
    unspool_selection selection = request->selection;
    selection.on_notice = NULL;
    selection.on_progress = on_progress;
    selection.context = self;
    if (selection.tid_count)
        selection.tids =
            usp_arena_copy(&self->arena, selection.tids, selection.tid_count * sizeof(int64_t));
    unspool_analysis_options options = request->options;
    unspool_argument *arguments =
        USP_NEW_ARRAY(&self->arena, unspool_argument, options.argument_count + 1);
    for (size_t i = 0; arguments && i < options.argument_count; i++)
        arguments[i] =
            (unspool_argument){usp_arena_string(&self->arena, options.arguments[i].name),
                               usp_arena_string(&self->arena, options.arguments[i].value)};
    options.arguments = arguments;
    if (self->arena.failed)
        return usp_fail_memory(&request->error);
    USP_TRY(unspool_sql_open(request->server->trace, &selection, &options, &self->sql,
                             &request->error));
    self->sql->only_reads = true;
    sqlite3 *db = self->sql->db;
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_set_authorizer(db, authorize, self);
    sqlite3_progress_handler(db, WATCH_PERIOD, should_stop, self);
    return UNSPOOL_OK;
}

/* Takes the server's session if that is for the same question. Give it back whatever the result. */
static unspool_status take_session(usp_http_request *request, session **taken)
{
    usp_server *server = request->server;
    *taken = NULL;
    USP_TRY(usp_become_reader(request));
    usp_buffer question = {0};
    usp_describe_question(request, &question);
    for (size_t i = 0; i < request->options.argument_count; i++)
        usp_append_format(&question, " %s", request->options.arguments[i].name);
    pthread_mutex_lock(&server->lock);
    session *self = server->session;
    bool serves = self && !question.failed && self->question.size == question.size &&
                  memcmp(self->question.data, question.data, question.size) == 0;
    if (serves)
        server->session = NULL;
    pthread_mutex_unlock(&server->lock);
    if (!serves)
        self = question.failed ? NULL : calloc(1, sizeof *self);
    if (!self) {
        usp_buffer_free(&question);
        return usp_fail_memory(&request->error);
    }
    usp_buffer_free(&self->question);
    self->question = question;
    self->request = request;
    self->has_denied = false;
    *taken = self;
    return serves ? UNSPOOL_OK : start_session(self, request);
}

static unspool_status give_back(usp_http_request *request, session *self, unspool_status status)
{
    usp_server *server = request->server;
    if (self && self->has_denied && status == UNSPOOL_ERROR_USAGE)
        usp_refuse(request,
                   "here a query only reads the trace: it cannot attach, load an extension, "
                   "use a pragma or start a transaction");
    /* One that was cut short may hold results that are. */
    if (self && self->sql && (status == UNSPOOL_OK || status == UNSPOOL_ERROR_USAGE)) {
        self->sql->take_row = NULL;
        pthread_mutex_lock(&server->lock);
        session *older = server->session;
        server->session = self;
        pthread_mutex_unlock(&server->lock);
        self = older;
    }
    close_session(self);
    return status;
}

/* ---- Routes ---- */

void usp_append_sql_command(usp_buffer *line, const usp_http_request *request,
                            const char *statement)
{
    usp_append_string(line, "unspool sql --format csv");
    usp_append_parameters(line, NULL, &request->options);
    /* A comment at its start would look like an option. */
    usp_buffer word = {0};
    usp_append_format(&word, "%s%s", *statement == '-' ? " " : "", statement);
    usp_append_quoted_word(line, usp_buffer_string(&word));
    line->failed |= word.failed;
    usp_buffer_free(&word);
    usp_append_question(line, request);
}

typedef struct answer {
    usp_http_request *request;
    int64_t room; /* for rows */
    bool has_columns, more;
} answer;

static bool take_row(void *context, const unspool_column *columns, const unspool_cell *cells,
                     size_t count)
{
    answer *self = context;
    usp_json *json = &self->request->json;
    if (!cells) {
        for (size_t i = 0; i < count; i++)
            usp_json_cut_text(json, NULL, columns[i].name, USP_MAX_NAME_BYTES);
        usp_json_close(json, ']');
        usp_json_open(json, "rows", '[');
        return self->has_columns = true;
    }
    self->more = !self->room-- || json->out->size > MAX_ANSWER_BYTES;
    if (!self->more)
        usp_json_cells(json, cells, count);
    return !self->more;
}

static unspool_status read_statement(usp_http_request *request, const char **statement)
{
    *statement = usp_parameter(request, "query");
    return *statement ? usp_read_question(request) : usp_refuse(request, "the query is empty");
}

unspool_status usp_serve_query(usp_http_request *request)
{
    const char *statement;
    answer rows = {request, DEFAULT_ROWS};
    USP_TRY(usp_number_parameter(request, "limit", 0, MAX_ROWS, &rows.room));
    USP_TRY(read_statement(request, &statement));
    usp_json *json = &request->json;
    usp_json_open(json, NULL, '{');
    usp_json_open(json, "columns", '[');
    session *self;
    unspool_status status = take_session(request, &self);
    if (status == UNSPOOL_OK) {
        self->sql->take_row = take_row;
        status = unspool_sql_run(self->sql, statement, NULL, NULL, &rows, &request->error);
    }
    if (!rows.has_columns)
        take_row(&rows, NULL, NULL, 0);
    usp_json_close(json, ']');
    usp_json_boolean(json, "more", rows.more);
    usp_buffer line = {0};
    usp_append_sql_command(&line, request, statement);
    usp_json_line(json, "command", &line);
    usp_json_close(json, '}');
    return give_back(request, self, status);
}

unspool_status usp_download_statement(usp_http_request *request, const char *statement)
{
    session *self;
    unspool_status status = take_session(request, &self);
    if (status == UNSPOOL_OK)
        status = unspool_sql_run(
            self->sql, statement,
            &(unspool_table_options){sizeof(unspool_table_options), UNSPOOL_TABLE_CSV},
            usp_write_download, request, &request->error);
    return give_back(request, self, usp_end_download(request, status));
}

unspool_status usp_download_query(usp_http_request *request)
{
    const char *statement;
    USP_TRY(read_statement(request, &statement));
    return usp_download_statement(request, statement);
}

unspool_status usp_serve_sql_tables(usp_http_request *request)
{
    USP_TRY(usp_read_question(request));
    session *self;
    unspool_status status = take_session(request, &self);
    usp_json_open(&request->json, NULL, '[');
    const char *name;
    for (size_t i = 0; status == UNSPOOL_OK && (name = unspool_sql_table_at(self->sql, i)); i++)
        usp_json_cut_text(&request->json, NULL, name, USP_MAX_CELL_BYTES);
    usp_json_close(&request->json, ']');
    return give_back(request, self, status);
}
