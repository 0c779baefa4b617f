/* What the decoding of one source works with. */
#ifndef CS_FLOW_DECODER_H
#define CS_FLOW_DECODER_H

#include "formats/coresight/events/output.h"
#include "formats/coresight/flow/state.h"
#include "formats/coresight/frames/splitter.h"

/* Some of a source's bytes, and where they came from. */
typedef struct cs_bytes {
    const uint8_t *data;
    uint64_t start, end;  /* as positions */
    const cs_mark *marks; /* whose positions count from `start` */
    size_t mark_count;
    const char *file;
} cs_bytes;

/* What a source's bytes are decoded with. */
typedef struct cs_setup {
    cs_config config;
    const char *title; /* how messages name the source, such as "source 16 (ETMv4)" */
    uint32_t chain;    /* of the image, unless the context names a thread that the image knows */
    uint64_t time;     /* at which threads are looked up */
    bool packets;      /* list them, in place of following them */
    cs_time_base time_base;
    uint8_t itm_prescale;
} cs_setup;

/* The caller sets the members up to `output`, and zeroes the rest. */
typedef struct cs_decoder {
    const cs_setup *setup;
    const cs_bytes *bytes;
    cs_state *state;
    cs_blocks *blocks;
    cs_output *output;

    const cs_config *config;
    cs_view view;
    size_t mark;                /* the last one used */
    const cs_waiting *released; /* the packet being followed, if it is an earlier one */
} cs_decoder;

#endif
