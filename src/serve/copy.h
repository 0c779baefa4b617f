/* A live trace is read only once, so the viewer keeps a copy of it in a temporary folder. When the
 * page asks, what has come so far is opened as a stored trace, with a server of its own: an
 * excerpt. Only the latest is kept. */
#ifndef USP_SERVE_COPY_H
#define USP_SERVE_COPY_H

#include <unspool/serve.h>

#include "serve/server.h"

typedef struct usp_copy usp_copy;

/* Gives NULL when out of memory. Any other failure is told in the page. */
usp_copy *usp_copy_start(usp_server *live, const unspool_serve_options *options);
/* The requests must have ended. Takes NULL. */
void usp_copy_free(usp_copy *copy);

/* ---- On the thread that reads the live trace. Each takes NULL. ---- */

/* Nothing more will come. */
void usp_copy_end(usp_copy *copy);
/* Gives an excerpt's warning to the caller, and takes an excerpt if a request waits for one. */
void usp_copy_tend(usp_copy *copy);
/* Ends the excerpt's work, and that of its requests. */
void usp_copy_cancel(usp_copy *copy);

/* ---- On any thread ---- */

/* The excerpt's server, which lasts until it is left; the live one if there is none. */
usp_server *usp_enter_excerpt(usp_server *live);
/* Takes any server. */
void usp_leave_excerpt(usp_server *server);
/* Writes null unless the server is of a live trace, or of an excerpt. */
void usp_json_copy(usp_json *json, const char *key, const usp_server *server);

#endif
