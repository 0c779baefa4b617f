/* Turns one source's bytes into events. */
#ifndef CS_FLOW_DECODE_H
#define CS_FLOW_DECODE_H

#include "formats/coresight/flow/decoder.h"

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
