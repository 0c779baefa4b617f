/* HTTP, through libmicrohttpd: who may ask, and which route answers. */
#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/library.h"
#include "base/now.h"
#include "export/report/page.h"
#include "serve/copy.h"
#include "serve/request.h"

#define MAX_CONNECTIONS 64u
#define MAX_HEAD_BYTES ((size_t)128 << 10) /* of a request's address and headers */
#define IDLE_SECONDS 60u
#define THREAD_STACK_BYTES ((size_t)8 << 20)

/* clang-format off */
#define FUNCTIONS(X) \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_get_connection_values_n) \
    X(MHD_lookup_connection_value) X(MHD_get_connection_info) X(MHD_set_connection_option) \
    X(MHD_create_response_from_buffer) X(MHD_create_response_from_fd64) \
    X(MHD_add_response_header) X(MHD_queue_response) X(MHD_destroy_response)
/* clang-format on */

struct usp_http {
    struct {
        FUNCTIONS(USP_LIBRARY_MEMBER)
    } library;
    struct MHD_Daemon *daemon;
    usp_server *server;
};

static unspool_status serve_page(usp_http_request *request)
{
    usp_append_string(&request->body, usp_page_head);
    usp_append_string(&request->body, "null");
    usp_append_string(&request->body, usp_page_tail);
    return UNSPOOL_OK;
}

#define TABLE_PARAMETERS " analysis table begin end tid arg sort filter is "

static const struct route {
    const char *path;
    usp_route_fn *answer;
    const char *parameters; /* besides token and job, each between spaces */
} routes[] = {
    {"/", serve_page, ""},
    {"/status", usp_serve_status, ""},
    {"/facts", usp_serve_facts, ""},
    {"/lanes", usp_serve_lanes, " group search offset limit lane "},
    {"/draw", usp_serve_drawing, " begin end width lane refine packed "},
    {"/interval", usp_serve_interval, " lane track depth begin end "},
    {"/events", usp_serve_events, " begin end where event tid skip limit back "},
    {"/table", usp_serve_table, TABLE_PARAMETERS "offset limit histogram "},
    {"/table.csv", usp_download_table, TABLE_PARAMETERS},
    {"/sql", usp_serve_query, " query begin end tid arg limit "},
    {"/sql.csv", usp_download_query, " query begin end tid arg "},
    {"/excerpt", usp_serve_excerpt, ""},
    {"/sqlTables", usp_serve_sql_tables, " arg "},
};

/* ---- Who may ask ---- */

/* Another site's name may lead here too. Any port will do, since a tunnel may have another. */
static bool names_loopback(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < USP_COUNT(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *port = host + strlen(names[i]);
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

/* Takes as long however much of it is right. */
static bool is_token(const usp_server *server, const char *text)
{
    if (!text || strlen(text) != USP_TOKEN_DIGITS)
        return false;
    volatile unsigned differences = 0;
    for (size_t i = 0; i < USP_TOKEN_DIGITS; i++)
        differences = differences | (unsigned char)(text[i] ^ server->token[i]);
    return !differences;
}

static unspool_status refuse(usp_http_request *request, unsigned http_status, const char *why)
{
    request->http_status = http_status;
    return usp_refuse(request, "%s", why);
}

static unspool_status check_caller(const usp_http *http, struct MHD_Connection *connection,
                                   usp_http_request *request)
{
    __typeof__(MHD_lookup_connection_value) *look_up = http->library.MHD_lookup_connection_value;
    const char *host = look_up(connection, MHD_HEADER_KIND, "Host");
    const char *origin = look_up(connection, MHD_HEADER_KIND, "Origin");
    if (!names_loopback(host))
        return refuse(request, MHD_HTTP_FORBIDDEN,
                      "the viewer answers only to the names 127.0.0.1 and localhost");
    if (origin && (strncmp(origin, "http://", strlen("http://")) != 0 ||
                   strcasecmp(origin + strlen("http://"), host) != 0))
        return refuse(request, MHD_HTTP_FORBIDDEN, "the viewer answers only its own page");
    if (!is_token(http->server, usp_parameter(request, "token")))
        return refuse(
            request, MHD_HTTP_FORBIDDEN,
            "the token is missing or wrong; open the address that `unspool view` printed");
    return UNSPOOL_OK;
}

/* ---- Answering ---- */

static enum MHD_Result take_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    usp_http_request *request = context;
    if (strlen(name) != name_size || (value && strlen(value) != value_size))
        usp_refuse(request, "a parameter holds a NUL byte");
    else if (!USP_PUSH(&request->parameters, (unspool_argument){name, value ? value : ""}))
        usp_fail_memory(&request->error);
    return MHD_YES;
}

static unspool_status check_parameters(usp_http_request *request, const struct route *route)
{
    for (size_t i = 0; i < request->parameters.count; i++) {
        const char *name = request->parameters.items[i].name;
        char word[32];
        snprintf(word, sizeof word, " %s ", name);
        if (strchr(name, ' ') ||
            !(strstr(route->parameters, word) || strstr(" token job excerpt ", word)))
            return usp_refuse(request, "%s takes no parameter '%s'", route->path, name);
    }
    return UNSPOOL_OK;
}

static unspool_status answer(const usp_http *http, struct MHD_Connection *connection,
                             const char *path, bool is_get, usp_http_request *request)
{
    http->library.MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, take_parameter,
                                              request);
    USP_TRY(check_caller(http, connection, request));
    USP_TRY(request->error.code);
    if (!is_get)
        return refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED, "the viewer takes only GET");
    request->job = usp_parameter(request, "job");
    if (usp_parameter(request, "excerpt"))
        request->server = usp_enter_excerpt(http->server);
    for (const struct route *route = routes; route < routes + USP_COUNT(routes); route++) {
        if (strcmp(route->path, path) != 0)
            continue;
        USP_TRY(check_parameters(request, route));
        unspool_status status = route->answer(request);
        return status == UNSPOOL_OK && request->body.failed ? usp_fail_memory(&request->error)
                                                            : status;
    }
    return refuse(request, MHD_HTTP_NOT_FOUND, "the viewer has no such address");
}

/* Puts the failure in the body, and gives its HTTP status. */
static unsigned explain(usp_http_request *request, unspool_status status)
{
    char text[sizeof request->error.file + sizeof request->error.message];
    unspool_error_text(&request->error, text, sizeof text);
    if (request->overdue_minutes)
        snprintf(text, sizeof text, "this took over %d minutes; run its command instead",
                 request->overdue_minutes);
    else if (status == UNSPOOL_CANCELLED)
        snprintf(text, sizeof text, "the server is closing");
    usp_buffer_free(&request->body);
    usp_json json = {.out = &request->body};
    usp_json_open(&json, NULL, '{');
    usp_json_text(&json, "error", text);
    usp_json_close(&json, '}');
    return request->overdue_minutes              ? 422
           : request->http_status                ? request->http_status
           : status == UNSPOOL_CANCELLED         ? MHD_HTTP_SERVICE_UNAVAILABLE
           : status == UNSPOOL_ERROR_USAGE       ? MHD_HTTP_BAD_REQUEST
           : status == UNSPOOL_ERROR_UNSUPPORTED ? MHD_HTTP_CONFLICT
                                                 : 422;
}

static enum MHD_Result respond(const usp_http *http, struct MHD_Connection *connection,
                               usp_http_request *request, unsigned http_status, bool is_page)
{
    bool is_download = http_status == MHD_HTTP_OK && request->file >= 0;
    if (http_status == MHD_HTTP_OK && !is_download)
        usp_spill_body(request);
    bool is_file = http_status == MHD_HTTP_OK && request->file >= 0;
    bool is_packed = http_status == MHD_HTTP_OK && request->is_packed;
    const char *const headers[][2] = {
        {"Content-Type", is_download ? "text/csv; charset=utf-8"
                         : is_packed ? "application/octet-stream"
                         : is_page   ? "text/html; charset=utf-8"
                                     : "application/json"},
        {"Cache-Control", "no-store"},
        {"Referrer-Policy", "no-referrer"}, /* the address holds the token */
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        /* The page has a policy of its own, which cannot say this. */
        {"Content-Security-Policy", is_page ? "frame-ancestors 'none'" : "default-src 'none'"},
        {"Content-Disposition", is_download ? "attachment" : "inline"},
    };
    struct MHD_Response *response =
        is_file ? http->library.MHD_create_response_from_fd64(request->file_size, request->file)
                : http->library.MHD_create_response_from_buffer(
                      request->body.size, request->body.data, MHD_RESPMEM_MUST_FREE);
    if (!response)
        return MHD_NO;
    if (is_file)
        request->file = -1;
    else
        request->body = (usp_buffer){0};
    enum MHD_Result result = MHD_YES;
    for (size_t i = 0; i < USP_COUNT(headers) && result == MHD_YES; i++)
        result = http->library.MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (result == MHD_YES)
        result = http->library.MHD_queue_response(connection, http_status, response);
    http->library.MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **seen)
{
    (void)version;
    (void)upload;
    usp_http *http = context;
    bool is_get = strcmp(method, MHD_HTTP_METHOD_GET) == 0;
    /* An answer to the first call, which comes before any body, would close the connection. */
    if (is_get && !*seen) {
        *seen = http;
        return MHD_YES;
    }
    if (*upload_size)
        return MHD_NO;
    usp_http_request request = {
        .server = http->server,
        .socket =
            http->library.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                ->connect_fd,
        .json.out = &request.body,
        .file = -1,
        .began_ms = usp_now_ms(),
    };
    /* A connection that waits for its answer is not idle. */
    http->library.MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0u);
    unspool_status status = answer(http, connection, path, is_get, &request);
    http->library.MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                            IDLE_SECONDS);
    bool succeeded = status == UNSPOOL_OK;
    enum MHD_Result result =
        respond(http, connection, &request, succeeded ? MHD_HTTP_OK : explain(&request, status),
                succeeded && strcmp(path, "/") == 0);
    usp_request_free(&request);
    usp_leave_excerpt(request.server);
    return result;
}

/* ---- Starting ---- */

static unspool_status make_token(usp_server *server, unspool_error *error)
{
    uint8_t random[USP_TOKEN_DIGITS / 2];
    if (getentropy(random, sizeof random) != 0)
        return usp_fail_system(error, errno, NULL, "make a token");
    for (size_t i = 0; i < sizeof random; i++)
        snprintf(server->token + 2 * i, 3, "%02x", random[i]);
    return UNSPOOL_OK;
}

static unspool_status listen_on_loopback(uint16_t *port, int *listening, unspool_error *error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *listening = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*listening >= 0 &&
        setsockopt(*listening, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(*listening, (struct sockaddr *)&address, size) == 0 &&
        listen(*listening, MAX_CONNECTIONS) == 0 &&
        getsockname(*listening, (struct sockaddr *)&address, &size) == 0) {
        *port = ntohs(address.sin_port);
        return UNSPOOL_OK;
    }
    int problem = errno;
    if (*listening >= 0)
        close(*listening);
    char action[32];
    snprintf(action, sizeof action, "listen on port %u", *port);
    return usp_fail_system(error, problem, NULL, action);
}

unspool_status usp_http_start(usp_server *server, uint16_t *port, usp_http **started,
                              unspool_error *error)
{
    static const char *const names[] = {FUNCTIONS(USP_LIBRARY_NAME) NULL};
    usp_http *http = *started = calloc(1, sizeof *http);
    if (!http)
        return usp_fail_memory(error);
    http->server = server;
    int listening;
    USP_TRY(usp_library_load("libmicrohttpd.so.12", "to serve the viewer", names, &http->library,
                             error));
    USP_TRY(make_token(server, error));
    USP_TRY(listen_on_loopback(port, &listening, error));
    http->daemon = http->library.MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_POLL |
            MHD_USE_ITC,
        0, NULL, NULL, on_request, http, MHD_OPTION_LISTEN_SOCKET, listening,
        MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        MAX_HEAD_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_THREAD_STACK_SIZE,
        THREAD_STACK_BYTES, MHD_OPTION_END);
    /* Whether a failure has closed the socket is not told, so it is left alone. */
    return http->daemon ? UNSPOOL_OK
                        : usp_fail(error, UNSPOOL_ERROR_IO, USP_NOWHERE, "cannot start the server");
}

void usp_http_stop(usp_http *http)
{
    if (http && http->daemon)
        http->library.MHD_stop_daemon(http->daemon);
    free(http);
}
