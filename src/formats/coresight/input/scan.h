/* Passes a buffer's spans through a splitter, a window at a time. */
#ifndef CS_INPUT_SCAN_H
#define CS_INPUT_SCAN_H

#include "formats/coresight/input/capture.h"

/* Within one window the events come source by source, so changing this size changes their order. */
#define CS_WINDOW_BYTES (1u << 20)
#define CS_READ_BYTES (1u << 16)

/* For aligned frames that have `full_syncs`. */
#define CS_PORT_ADVICE                                                                             \
    "its frames hold the syncs of a trace port; try --framing tpiu or --framing dstream"

typedef enum cs_keep {
    CS_KEEP_NONE,
    CS_KEEP_DECODED, /* the IDs that have a unit, or that may get one while a pipe is read */
    CS_KEEP_ALL
} cs_keep;

typedef struct cs_scan {
    const cs_buffer *buffer;
    cs_keep keep;
    /* For the opener to set: frames start at the first byte, and port syncs may lie between. */
    bool aligned_with_syncs;
    const cs_unit *only; /* also for the opener to set: no other unit's bytes are kept */
    cs_splitter splitter;
    const cs_span *span; /* that the last window belongs to */
    uint64_t bytes;      /* taken in all */

    /* How the last window ended. After a gap nothing continues what the lanes hold. */
    bool ends_span, has_gap;
    cs_trouble trouble;

    int descriptor;
    size_t next_span, next_loss;
    uint64_t offset; /* of the next read */
    size_t at, size; /* in the block */
    bool in_span;
    uint64_t frames_at_gap;
    uint8_t block[CS_READ_BYTES];
} cs_scan;

unspool_status cs_scan_open(const cs_buffer *buffer, cs_keep keep, cs_scan **scan,
                            unspool_error *error);
/* Takes NULL. */
void cs_scan_close(cs_scan *scan);
/* Adds a window to the lanes, which is empty if it only reports a loss. Gives UNSPOOL_END after the
 * last, and UNSPOOL_AGAIN if a pipe has nothing yet. */
unspool_status cs_scan_next(cs_scan *scan, unspool_error *error);

/* Passes on the trouble of the last window, if it had any. */
void cs_report_trouble(const cs_scan *scan, const usp_listener *listener);

#endif
