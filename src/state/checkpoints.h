/* A pass that starts from saved state, and saves more as it goes; see docs/cache.md.
 *
 * A checkpoint is the state after all the records before some time. Those of one question about one
 * trace share an entry of the cache, with the notices that were given on the way. */
#ifndef USP_STATE_CHECKPOINTS_H
#define USP_STATE_CHECKPOINTS_H

#include "state/pass.h"

typedef struct usp_checkpoints usp_checkpoints;

typedef struct usp_resumption {
    int64_t time; /* the pass starts at the last checkpoint that is not after it */
    /* Appends whatever else the state depends on, besides the trace, the parts as they started, the
     * arguments and the cursor's selection. Gives false if there must be no checkpoints. May be
     * NULL.
     */
    bool (*describe)(const usp_pass *pass, usp_buffer *subject);
} usp_resumption;

/* Opens pass->cursor, as usp_cursor_open() does for a selection with no beginning, and restores the
 * pass. `*checkpoints` is NULL if it gets none. Close them whatever the result. */
unspool_status usp_resume_pass(usp_pass *pass, const unspool_selection *selection,
                               const usp_cursor_extras *extras, usp_resumption resumption,
                               usp_checkpoints **checkpoints);

/* These take NULL. The first stands for usp_dispatch(). */
void usp_dispatch_and_save(usp_checkpoints *self, usp_pass *pass, const unspool_batch *batch);
/* Puts the new ones in the cache. Only the end of the cursor shows that no record came too late for
 * them, so call it then and never otherwise. */
void usp_publish_checkpoints(usp_checkpoints *self);
/* After the cursor was closed. */
void usp_close_checkpoints(usp_checkpoints *self);

#endif
