/* A CTF stream on disk: the packets of its files in order, as a feed. */
#ifndef USP_FORMATS_CTF_STREAM_STREAM_H
#define USP_FORMATS_CTF_STREAM_STREAM_H

#include "formats/ctf/stream/table.h"
#include "model/feed.h"

typedef struct ctf_stream {
    unspool_stream stream;
    usp_feed feed;
    const ctf_decoder *decoder;
    const ctf_stream_decoder
        *classes; /* NULL for a file with no sound packet, which is no stream */
    ctf_spans spans;
    uint64_t id;
} ctf_stream;

/* Takes the spans of `files`, which are one stream's, and puts them in time order. A packet that
 * overlapping snapshots share is kept once. Gives false when out of memory. */
bool ctf_stream_gather(ctf_stream *stream, ctf_data_file **files, size_t count);
/* Sets the times that the reader knows a stream by, from its packets and its clock. */
void ctf_stream_describe_times(ctf_stream *stream);
/* Adds the stream and its feed to the source's trace. */
unspool_status ctf_stream_add(ctf_stream *stream, unspool_source *source, unspool_error *error);

#endif
