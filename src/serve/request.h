/* One request of the page, and the routes that answer them. */
#ifndef USP_SERVE_REQUEST_H
#define USP_SERVE_REQUEST_H

#include "serve/server.h"

typedef struct usp_http_request {
    usp_server *server;
    int socket;
    USP_VECTOR(unspool_argument) parameters; /* of its address */
    usp_arena arena;

    /* The answer: the JSON in `body`, or else the file. After a failure, it is `error`. */
    usp_buffer body;
    usp_json json;
    bool is_packed; /* words come before the JSON */
    int file;       /* or -1 */
    uint64_t file_size;
    unspool_error error;
    unsigned http_status; /* of a failure, if its code does not tell it */

    /* From usp_read_question(). The selection cancels with the request, and keeps its warnings. */
    unspool_selection selection;
    unspool_analysis_options options;
    bool is_whole; /* it asks about just what the overview covers */
    USP_VECTOR(const char *) warnings;

    const char *job;
    _Atomic uint64_t read, total;
    int64_t began_ms, polled_ms;
    bool is_reader, abandoned;
    size_t drawn_pieces; /* that it has reserved */
    int overdue_minutes; /* the limit on its time, once it has passed that */
    struct usp_http_request *next;
} usp_http_request;

void usp_request_free(usp_http_request *request);

/* ---- Parameters ---- */

/* The `index`th of this name, or NULL. */
const char *usp_parameter_at(const usp_http_request *request, const char *name, size_t index);
/* The first, or NULL if it is absent or empty. */
const char *usp_parameter(const usp_http_request *request, const char *name);
/* Leaves `*number` alone if there is no such parameter. */
unspool_status usp_number_parameter(usp_http_request *request, const char *name, int64_t low,
                                    int64_t high, int64_t *number);
#define usp_refuse(request, ...)                                                                   \
    usp_fail(&(request)->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, __VA_ARGS__)

/* Narrows the command's selection and adds to its arguments, by the parameters begin, end, tid,
 * where, event and arg. */
unspool_status usp_read_question(usp_http_request *request);
/* Whether an analysis has a parameter of this name, whose value is a file. */
bool usp_names_file(const char *name);
/* Appends all that is the same for any two questions with one answer. */
void usp_describe_question(const usp_http_request *request, usp_buffer *key);
/* Appends the question's time range and inputs to a command. */
void usp_append_question(usp_buffer *line, const usp_http_request *request);

/* ---- Reading the trace ---- */

/* Waits until few enough others are reading. Fails on a live trace, and if the request is
 * abandoned meanwhile. It lasts until the request is freed. */
unspool_status usp_become_reader(usp_http_request *request);
/* Whether the page has hung up, the server is closing, or the request has taken too long. */
bool usp_is_abandoned(usp_http_request *request);
/* The selection's callbacks; `request` is the context. */
unspool_progress_fn usp_request_progress;
unspool_notice_fn usp_request_notice;
/* Writes to the answer's file, up to a limit; `request` is the context. */
unspool_write_fn usp_write_download;
/* Turns the status of what wrote to it into that of the request. */
unspool_status usp_end_download(usp_http_request *request, unspool_status status);
/* Moves a large body to the file, where it takes no memory while the page is slow to read it. It
 * stays if the file cannot be written. */
void usp_spill_body(usp_http_request *request);

/* ---- Drawing. Call these under the server's lock. ---- */

/* Waits, without the lock, until the other drawings leave room for so many pieces, which are at
 * most the server's `most_drawn`. Gives false if the request is abandoned meanwhile. */
bool usp_reserve_pieces(usp_http_request *request, size_t count);
/* Freeing the request does this too. */
void usp_release_pieces(usp_http_request *request);

/* ---- Routes. Each gives UNSPOOL_OK with its answer in the request. ---- */

typedef unspool_status usp_route_fn(usp_http_request *request);

usp_route_fn usp_serve_status, usp_serve_facts;                         /* status.c */
usp_route_fn usp_serve_lanes, usp_serve_drawing;                        /* drawings.c */
usp_route_fn usp_serve_excerpt;                                         /* copy.c */
usp_route_fn usp_serve_interval;                                        /* interval.c */
usp_route_fn usp_serve_events;                                          /* events.c */
usp_route_fn usp_serve_table, usp_download_table;                       /* tables.c */
usp_route_fn usp_serve_query, usp_download_query, usp_serve_sql_tables; /* queries.c */

/* For a table's download, and for the command that gives the same. */
unspool_status usp_download_statement(usp_http_request *request, const char *statement);
void usp_append_sql_command(usp_buffer *line, const usp_http_request *request,
                            const char *statement);

#endif
