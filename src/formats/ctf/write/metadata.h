/* A schema as metadata text, in TSDL (version 1) or in CTF 2's JSON.
 *
 * Roles count in the two headers and at the top of the packet context. Any other hidden member is
 * left out, and must be left out of the data too. */
#ifndef USP_FORMATS_CTF_WRITE_METADATA_H
#define USP_FORMATS_CTF_WRITE_METADATA_H

#include "formats/ctf/metadata/schema.h"

/* Fails, naming the field, unless `version` can express the trace's own part of the schema, and
 * the stream class and its event class where they are not NULL. `path` is for messages. */
unspool_status ctf_metadata_check(const ctf_schema *schema, const ctf_stream_class *stream,
                                  const unspool_class *event_class, unsigned version,
                                  const char *path, unspool_error *error);

/* Leaves out, each with a warning, the classes that would fail the check. */
unspool_status ctf_metadata_write(const ctf_schema *schema, unsigned version, const char *path,
                                  const usp_listener *listener, usp_buffer *text,
                                  unspool_error *error);

/* Adds a clock's shift to its offset, since metadata has no place for a shift. Returns false if the
 * sum had to be rounded down to a whole cycle. */
bool ctf_clock_absorb_shift(usp_clock *clock);

#endif
