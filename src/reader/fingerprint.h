/* What ties an entry of the cache to one trace, as it was opened. */
#ifndef USP_READER_FINGERPRINT_H
#define USP_READER_FINGERPRINT_H

#include "io/cache.h"
#include "model/trace.h"

/* Makes a key that covers the trace's files, its clocks and its sysroot, but not the binaries that
 * it names. The caller appends its own question to key->subject. Gives false if the trace gets no
 * cache: it is small, live or unable to seek, it has changed since it was opened, or the cache is
 * off. Free the key whatever the result. */
bool usp_trace_cache_key(const unspool_trace *trace, const char *kind, const usp_listener *listener,
                         usp_cache_key *key);

/* Whether the trace's files are still as the key found them. Ask before committing an entry. */
bool usp_trace_matches_key(const unspool_trace *trace, const usp_cache_key *key);

/* One number that changes with any of the files. `paths` are terminated, one after the other. Gives
 * 0 if a file has changed at or after `since`, which is by CLOCK_REALTIME_COARSE, as files' times
 * are. */
uint64_t usp_stamp_files(const usp_buffer *paths, struct timespec since);

#endif
