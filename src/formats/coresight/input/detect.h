/* What a raw buffer's bytes say where the user has not: its framing, and its protocols. */
#ifndef CS_INPUT_DETECT_H
#define CS_INPUT_DETECT_H

#include "formats/coresight/input/fit.h"

/* Sets the framing and the start of the buffer's spans from their first bytes. `*warning` is NULL
 * if they stay as they are; else it lives as long as the capture. */
unspool_status cs_detect_framing(const cs_buffer *buffer, cs_sample sample, const char **warning,
                                 unspool_error *error);
/* The same for a file, whose bytes it reads; it gives the warning too. */
unspool_status cs_detect_file_framing(const cs_loading *loading, const cs_buffer *buffer);

/* Says which protocols a file's bytes fit, with the command to read it. Adds nothing if none does.
 */
unspool_status cs_suggest_protocols(const cs_buffer *buffer, usp_buffer *text,
                                    unspool_error *error);

#endif
