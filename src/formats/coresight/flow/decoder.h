/* Turns one source's bytes into events. */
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
    size_t mark; /* the last one used */
} cs_decoder;

void cs_state_start(cs_state *state);
/* Resets the state after a gap. It keeps only the context last shown, so as not to repeat it. */
void cs_state_restart(cs_state *state);
/* Makes a state search for a sync at `position`, and keeps the values that seldom change. */
void cs_state_guess(cs_state *state, uint64_t position);
USP_INLINE void cs_state_copy(cs_state *to, const cs_state *from)
{
    memcpy(to, from, cs_state_size(from));
}

USP_INLINE bool cs_states_equal(const cs_state *a, const cs_state *b)
{
    return a->end == b->end && memcmp(a, b, cs_state_size(a)) == 0;
}

/* Decodes the whole packets from the state's position up to `end`. With `may_stop` it also stops
 * when the output is full, and then gives false. */
bool cs_decode(cs_decoder *decoder, uint64_t end, bool may_stop);
/* Writes the events that are still held back. Call it when no more bytes will come. */
void cs_decode_end(cs_decoder *decoder);

#endif
