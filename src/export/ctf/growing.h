/* A copy of a live trace, in CTF, that can be opened while it grows. Call these functions only on
 * the thread of the cursor that reads the trace. After a failure, the copy can only be closed. */
#ifndef USP_EXPORT_CTF_GROWING_H
#define USP_EXPORT_CTF_GROWING_H

#include <unspool/unspool.h>

typedef struct usp_converter usp_growing_copy;

/* `folder` is new or empty. `error` takes the later failures too. Close it whatever the result. */
unspool_status usp_growing_open(unspool_trace *trace, const char *folder, usp_growing_copy **copy,
                                unspool_error *error);
/* The batch has marks, and events of any classes. */
unspool_status usp_growing_add(usp_growing_copy *copy, const unspool_batch *batch);
uint64_t usp_growing_bytes(const usp_growing_copy *copy);
/* Makes the folder a sound trace. A packet that is still open is left out, unless this `is_last`.
 * So the trace has every event up to `*whole_until`, which is INT64_MAX if it lacks none. */
unspool_status usp_growing_publish(usp_growing_copy *copy, bool is_last, int64_t *whole_until);
/* Leaves the folder. Takes NULL. */
void usp_growing_close(usp_growing_copy *copy);

#endif
