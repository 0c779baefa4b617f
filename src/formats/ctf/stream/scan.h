/* A scan is the job that turns some spans of a stream into chunks. It can stop after any event and
 * continue in the next chunk. Its results do not depend on where it stops. */
#ifndef USP_FORMATS_CTF_STREAM_SCAN_H
#define USP_FORMATS_CTF_STREAM_SCAN_H

#include "formats/ctf/stream/scan_order.h"
#include "model/feed.h"

/* Gives NULL when out of memory. The spans and their files must outlive the job, and the files
 * also its chunks if these are to be copied by a writer. */
usp_job *ctf_scan_create(const ctf_scan_order *order);
/* These are a feed's fill() and close_job(). */
unspool_status ctf_scan_fill(usp_job *job, usp_fill *fill);
void ctf_scan_close(usp_job *job);

/* Marks that the stream's events are missing from `time` on, where no packet tells of that. */
void ctf_mark_gap(usp_fill *fill, const unspool_stream *stream, int64_t time);

#endif
