/* The viewer's server. The caller's thread makes the overview, while each connection's thread
 * answers from that, or reads the part of the trace that it is asked about. */
#ifndef USP_SERVE_SERVER_H
#define USP_SERVE_SERVER_H

#include <stdatomic.h>

#include "export/report/commands.h"
#include "export/report/json.h"
#include "timeline/summaries.h"

#define USP_TOKEN_DIGITS 32
#define USP_VIEWER_DEPTH 256 /* of nested intervals */

typedef enum usp_server_stage {
    USP_DRAWING,  /* the first pass fills the timeline */
    USP_COUNTING, /* the second fills the tables, and the tracks that cannot be resumed */
    USP_DONE
} usp_server_stage;

typedef struct usp_server {
    unspool_trace *trace;
    unspool_selection caller;
    usp_listener warned;                /* of what is wrong with the summaries */
    const unspool_analysis_info *facts; /* describes the overview's own tables */
    char token[USP_TOKEN_DIGITS + 1];
    usp_drawn resumable;   /* the analyses of the first pass, which later ones repeat for a range */
    struct usp_copy *copy; /* of a live trace, also in its excerpt; or NULL */
    struct usp_copy_excerpt *excerpt; /* whose server this is; or NULL */
    size_t most_drawn;                /* pieces, of all the drawings that are being made */
    atomic_bool closing;
    _Atomic uint64_t read, total; /* of the overview */

    /* A done overview never changes, so its cutouts need only this, to read. It comes second. */
    pthread_rwlock_t summaries_lock;
    pthread_mutex_t lock;    /* guards the rest, and the overview's timeline */
    usp_overview overview;   /* its results and facts may be read once it is done */
    usp_summaries summaries; /* of its timeline, if that is large */
    usp_server_stage stage;
    int64_t last_time; /* of an event that counted or an interval, once the timeline is filled */
    unspool_error failure; /* of a live session that broke off */

    pthread_cond_t vacancy;
    size_t readers, waiting;           /* requests that read the trace, and that would */
    struct usp_http_request *requests; /* those that read */
    size_t drawn_pieces;               /* the sum of all requests' */

    /* What was read for earlier requests, the latest first. */
    struct usp_detail *details;
    struct usp_kept_results *results;
    struct usp_kept_session *session;
} usp_server;

/* ---- server.c ---- */

/* The selection is of this version's size. Free `*opened` whatever the result. */
unspool_status usp_server_open(unspool_trace *trace, const unspool_selection *selection,
                               const unspool_report_options *page, usp_server **opened,
                               unspool_error *error);
unspool_status usp_make_overview(usp_server *server, unspool_error *error);
/* Call it under the lock, once the timeline is filled. */
void usp_note_last_time(usp_server *server, int64_t last_event);
/* Makes them again if a request has found them damaged. Call it once the overview is made. */
void usp_mend_summaries(usp_server *server);
/* Leaves its trace open. Takes NULL. */
void usp_server_free(usp_server *server);

/* ---- http.c ---- */

typedef struct usp_http usp_http;

/* Makes the server's token, and answers on the loopback address. `*port` 0 becomes a free one. */
unspool_status usp_http_start(usp_server *server, uint16_t *port, usp_http **started,
                              unspool_error *error);
/* Waits for the requests, which must have been told to stop. Takes NULL. */
void usp_http_stop(usp_http *http);

/* ---- cached.c: the overview of a large trace, for its next opening ---- */

/* Gives true if the server is now done, and has then repeated the overview's notices. */
bool usp_load_overview(usp_server *server);
/* `began` is when its first pass did, by CLOCK_REALTIME_COARSE. */
void usp_save_overview(usp_server *server, struct timespec began);

/* ---- Each frees what its file has kept ---- */

void usp_free_details(usp_server *server);
void usp_free_kept_results(usp_server *server);
void usp_free_kept_session(usp_server *server);

#endif
