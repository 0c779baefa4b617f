/* The life of the viewer: it listens, reads the trace, and answers until it is cancelled. */
#include <stdio.h>
#include <time.h>

#include "serve/copy.h"

#define NAP_NS 50000000

static unspool_status serve(usp_server *server, const unspool_serve_options *options,
                            unspool_error *error)
{
    if (server->trace->live && !(server->copy = usp_copy_start(server, options)))
        return usp_fail_memory(error);
    uint16_t port = (uint16_t)options->port;
    usp_http *http;
    unspool_status status = usp_http_start(server, &port, &http, error);
    if (status == UNSPOOL_OK && options->on_listening) {
        char url[64 + USP_TOKEN_DIGITS];
        snprintf(url, sizeof url, "http://127.0.0.1:%u/?token=%s", port, server->token);
        options->on_listening(options->context, url);
    }
    if (status == UNSPOOL_OK)
        status = usp_make_overview(server, error);
    usp_copy_end(server->copy);
    /* A signal handler can only set the flag. */
    while (status == UNSPOOL_OK && !server->trace->cancelled) {
        usp_copy_tend(server->copy);
        usp_mend_summaries(server);
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
    server->closing = true;
    usp_copy_cancel(server->copy);
    usp_http_stop(http);
    usp_copy_free(server->copy);
    if (status >= 0 && server->failure.code) {
        *error = server->failure;
        return error->code;
    }
    return status < 0 ? status : UNSPOOL_OK;
}

unspool_status unspool_serve(unspool_trace *trace, const unspool_selection *selection,
                             const unspool_serve_options *options, unspool_error *error)
{
    unspool_error unasked;
    error = error ? error : &unasked;
    unspool_serve_options own;
    unspool_selection caller;
    USP_TRY(usp_check_page(error));
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    USP_TRY(usp_copy_options(&caller, sizeof caller, selection, error));
    caller.size = sizeof caller;
    if (own.port > UINT16_MAX)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "a port is at most %u",
                        UINT16_MAX);
    usp_server *server;
    unspool_status status = usp_server_open(trace, &caller, own.page, &server, error);
    if (status == UNSPOOL_OK)
        status = serve(server, &own, error);
    usp_server_free(server);
    return status;
}
