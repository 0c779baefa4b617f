/* The packet table of one data file, from its index or from its packets' heads. */
#ifndef USP_FORMATS_CTF_STREAM_TABLE_H
#define USP_FORMATS_CTF_STREAM_TABLE_H

#include "formats/ctf/stream/packet.h"

#define CTF_INDEX_MAGIC 0xC1F1DCC1u
#define CTF_INDEX_HEADER_BYTES 16
#define CTF_INDEX_ENTRY_BYTES_1_0 56
#define CTF_INDEX_ENTRY_BYTES_1_1 72

/* The packet tables of all the inputs have about this many spans at most. */
#define CTF_MOST_SPANS 100000

/* One stream's share of an interleaved file: the packets that have its key. */
typedef struct ctf_share {
    bool by_cpu; /* the key is the packet's `cpu_id`, and not its stream ID */
    /* The file's packets are numbered in one series, so the spans give the stream's own numbers. */
    bool is_renumbered;
    uint64_t key;
    uint64_t first_key; /* of the file's first packet */
} ctf_share;

static inline uint64_t ctf_share_key(const ctf_share *share, const ctf_packet *packet)
{
    return share->by_cpu ? packet->cpu : packet->stream_id;
}

/* Consecutive packets of a file, or bytes where a packet should be. Only small packets of a large
 * trace share a span, which keeps the table's size bounded. */
typedef struct ctf_span {
    const ctf_file *file;
    const ctf_share *share; /* NULL unless the file is interleaved */
    uint64_t offset, size;
    uint64_t foreign;     /* bytes of other streams' packets between its own */
    uint64_t last_offset; /* of its last packet */
    uint64_t used;        /* bytes up to the end of the last packet's content */
    uint64_t begin, end;  /* the least and the greatest of its packets' times, in cycles */
    uint64_t sequence;    /* of its first packet */
    uint32_t packets;
    bool has_begin, has_end, has_sequence;
    bool indexed;
    /* In a stream without packets: a run of sound events, or the stray bytes between two. */
    bool is_run, is_stray;
    bool has_holes; /* bytes that are no packet lie between or after its packets */
} ctf_span;

typedef USP_VECTOR(ctf_span) ctf_spans;

typedef struct ctf_data_file {
    ctf_file file;
    ctf_file index; /* of size 0 if there is none */
    bool was_named; /* by the user, so it is no stray file */
    size_t folder;  /* the index of its folder in the trace */

    /* Set by ctf_table_build(). */
    const ctf_stream_decoder *stream; /* NULL if the file has no sound packet */
    bool has_stream_id;
    uint64_t stream_id;
    bool index_is_sound;
    const char *stray_kind; /* such as "text", if someone left it beside the trace; else NULL */
    bool out_of_memory;
    bool ids_vary, cpus_vary; /* among its packets */
    ctf_spans spans;          /* they cover the file, unless it has or is a share */

    /* Set by ctf_split_interleaved(). Each share stands for a file with one stream. */
    struct ctf_data_file *shares;
    size_t share_count;
    bool is_share;
    ctf_share share;

    size_t place; /* in path order, among the files and shares that make streams */
} ctf_data_file;

/* Packets share a span while it is smaller than `grain` bytes. Damage is left for the scan. */
void ctf_table_build(const ctf_decoder *decoder, ctf_data_file *data, uint64_t grain);

/* Takes the span of one packet, or with no `packet` that of some bytes which are none. Gives
 * whether to go on. */
typedef bool ctf_span_fn(void *context, ctf_span span, const ctf_packet *packet);
/* Goes through the packets' heads of a file whose `stream` is known. False when out of memory. */
bool ctf_walk_packets(const ctf_decoder *decoder, const ctf_data_file *data, ctf_span_fn *take,
                      void *context);

/* Whether a span from that walk is a packet that ends where it says. */
static inline bool ctf_span_is_regular(const ctf_span *span, const ctf_packet *packet)
{
    return packet && packet->total_bits / 8 == span->size;
}

/* Makes `span` reach through `next`, which lies after it in the same file. */
void ctf_span_extend(ctf_span *span, const ctf_span *next);

#endif
