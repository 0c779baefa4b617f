/* CoreSight trace as text other than events: firmware's printf, and ptm2human's listing. */
#ifndef UNSPOOL_CORESIGHT_TEXT_H
#define UNSPOOL_CORESIGHT_TEXT_H

#include <unspool/coresight.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct unspool_itm_text_options {
    size_t size;
    unsigned port;     /* 0 to 255 */
    bool for_terminal; /* escape invalid UTF-8, and control characters but tabs and line ends */
    /* If there are any, these take the place of `port`. With several, each port's text comes in
     * whole lines. */
    const unsigned *ports;
    size_t port_count;
} unspool_itm_text_options;

/* Writes the bytes that were sent to an ITM stimulus port, but for NULs, as they come. The
 * selection's limit counts the writes to the chosen ports. */
UNSPOOL_API unspool_status unspool_print_itm_text(unspool_trace *trace,
                                                  const unspool_selection *selection,
                                                  const unspool_itm_text_options *options,
                                                  unspool_write_fn *write, void *context,
                                                  unspool_error *error);

typedef struct unspool_ptm2human_options {
    size_t size;
    unspool_protocol protocol; /* PTM, which 0 also means, ETM3 or ETM4 */
    bool unaligned;            /* the frames come from a trace port, and start at its first sync */
    bool cycle_accurate;       /* PTM and ETMv3 */
    unsigned context_id_bytes; /* PTM and ETMv3: 0, 1, 2 or 4 */
    uint32_t trcidr0, trcidr8; /* ETMv4 */
    uint32_t trcidr2;          /* ETMv4; 0 is a VMID of one byte and a context ID of four */
    unspool_write_fn *log;     /* gets a line for each packet; may be NULL, like the next two */
    unspool_notice_fn *on_notice;
    unspool_progress_fn *on_progress;
    void *context; /* for these three */
} unspool_ptm2human_options;

/* Lists the packets in a file of frames, source by source, in ptm2human's layout. */
UNSPOOL_API unspool_status unspool_ptm2human(const char *path,
                                             const unspool_ptm2human_options *options,
                                             unspool_write_fn *write, void *context,
                                             unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
