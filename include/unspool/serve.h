/* The viewer: a page that explores a trace, and the local server behind it. See docs/viewer.md. */
#ifndef UNSPOOL_SERVE_H
#define UNSPOOL_SERVE_H

#include <unspool/report.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct unspool_serve_options {
    size_t size;
    const unspool_report_options *page; /* as for a report; may be NULL */
    /* Told the page's address, which holds the token that every request needs, once the server
     * answers. */
    void (*on_listening)(void *context, const char *url);
    void *context;
    uint32_t port; /* on the loopback address; 0 is any free one */
    /* Optional. Told, with signals blocked, of the temporary folder that holds the copy of a live
     * trace. unspool_serve() removes it; a signal handler can, with unspool_remove_unpacked(). */
    void (*on_folder)(void *context, const char *folder);
} unspool_serve_options;

/* Serves the page until unspool_cancel(), and then gives UNSPOOL_OK. Meanwhile it reads the trace
 * for an overview, to which the selection's callbacks belong; a failure of that ends it at once,
 * unless a live session broke off. It needs libmicrohttpd, which is loaded only now. What the
 * server's routes give is for its own page, and may change in any version. */
UNSPOOL_API unspool_status unspool_serve(unspool_trace *trace, const unspool_selection *selection,
                                         const unspool_serve_options *options,
                                         unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
