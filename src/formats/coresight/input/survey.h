/* A first pass over a buffer: which sources it has, how much of each, and whether its framing can
 * be right. */
#ifndef CS_INPUT_SURVEY_H
#define CS_INPUT_SURVEY_H

#include "formats/coresight/input/scan.h"

/* Adds a unit for each ID with bytes that the user gave a protocol, counts the units' bytes, and
 * warns of what will give nothing. Not for a pipe. */
unspool_status cs_survey_buffer(const cs_loading *loading, cs_buffer *buffer);

/* For a pipe: what is wrong with the framing of the bytes so far and what to try, or NULL. */
const char *cs_survey_pipe(const cs_scan *scan);

#endif
