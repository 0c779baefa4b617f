/* The packet table of one data file, from its index or from its packets' heads. */
#ifndef USP_FORMATS_CTF_STREAM_TABLE_H
#define USP_FORMATS_CTF_STREAM_TABLE_H

#include "formats/ctf/stream/packet.h"

#define CTF_INDEX_MAGIC 0xC1F1DCC1u
#define CTF_INDEX_HEADER_BYTES 16
#define CTF_INDEX_ENTRY_BYTES_1_0 56
#define CTF_INDEX_ENTRY_BYTES_1_1 72

/* Consecutive packets of a file, or bytes where a packet should be. Only small packets of a large
 * trace share a span, which keeps the table's size bounded. */
typedef struct ctf_span {
    const ctf_file *file;
    uint64_t offset, size;
    uint64_t last_offset; /* of its last packet */
    uint64_t used;        /* bytes up to the end of the last packet's content */
    uint64_t begin, end;  /* the least and the greatest of its packets' times, in cycles */
    uint64_t sequence;    /* of its first packet */
    uint32_t packets;
    bool has_begin, has_end, has_sequence;
    bool indexed;
    bool has_holes; /* bytes that are no packet lie between or after its packets */
} ctf_span;

typedef USP_VECTOR(ctf_span) ctf_spans;

typedef struct ctf_data_file {
    ctf_file file;
    ctf_file index; /* of size 0 if there is none */
    size_t folder;  /* tells the chunks of a trace apart */

    /* Set by ctf_table_build(). */
    const ctf_stream_decoder *stream; /* NULL if the file has no sound packet */
    bool has_stream_id;
    uint64_t stream_id;
    bool index_is_sound;
    const char *stray_kind; /* such as "text", if someone left it beside the trace; else NULL */
    bool out_of_memory;
    ctf_spans spans; /* they cover the file */
} ctf_data_file;

/* Packets share a span while it is smaller than `grain` bytes. Damage is left for the scan. */
void ctf_table_build(const ctf_decoder *decoder, ctf_data_file *data, uint64_t grain);

#endif
