/* Timelines of a part of the trace, for when the overview is too coarse: cutouts of its
 * summaries, and details, for which the trace is read again. */
#ifndef USP_SERVE_DETAILS_H
#define USP_SERVE_DETAILS_H

#include "serve/request.h"
#include "state/scheduling.h"

typedef struct usp_detail {
    usp_timeline timeline;
    int64_t begin, end; /* its lanes hold all that reaches into this range */
    /* Reading again for pixels of this width or more would give no more. */
    uint64_t pixel;
    usp_server_stage stage; /* of the overview, from which it took what it could not read */
    struct usp_detail *next;
} usp_detail;

/* Starts `cutout`, and fills it with the window of these lanes of the overview. Call it under the
 * server's lock, unless the overview is done. Gives false when out of memory; free the cutout
 * whatever the result. */
bool usp_read_cutout(usp_server *server, const usp_window *window, usp_timeline_lane *const *lanes,
                     size_t count, size_t most_pieces, usp_timeline *cutout);

/* Reads the window for these lanes of the overview. Takes the server's lock, and on
 * UNSPOOL_OK returns with it held and with the detail first among the server's. */
unspool_status usp_read_detail(usp_http_request *request, const usp_window *window,
                               usp_timeline_lane *const *lanes, size_t count);

/* Runs the recorder over the request's selection, and closes it. `runs` may be NULL. */
unspool_status usp_record_for(usp_http_request *request, usp_recorder *recorder,
                              const usp_drawn *drawn, usp_scheduling_listener *runs);

#endif
