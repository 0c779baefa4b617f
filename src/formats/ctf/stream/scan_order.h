/* What a scan is asked to read. */
#ifndef USP_FORMATS_CTF_STREAM_SCAN_ORDER_H
#define USP_FORMATS_CTF_STREAM_SCAN_ORDER_H

#include "formats/ctf/stream/table.h"

typedef struct ctf_scan_order {
    const ctf_decoder *decoder;
    const unspool_stream *stream; /* both NULL for a file in which no packet is sound */
    const ctf_stream_decoder *classes;
    const ctf_span *first, *end;
    const ctf_span *stream_end; /* later spans, up to here, may be consulted */
    /* The stream's previous packet, from which losses are counted. It is either the last packet of
     * the span `before`, or the decoded `previous`. Both may be NULL. */
    const ctf_span *before;
    const ctf_packet *previous;
    uint64_t cycles; /* the clock before the first event, if no packet sets it */
} ctf_scan_order;

#endif
