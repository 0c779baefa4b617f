/* A CTF trace's metadata, the same whether it was written in TSDL or in CTF 2's JSON. */
#ifndef USP_FORMATS_CTF_METADATA_SCHEMA_H
#define USP_FORMATS_CTF_METADATA_SCHEMA_H

#include "base/buffer.h"
#include "model/trace.h"

#define CTF_MAX_METADATA_BYTES (256u << 20)
#define CTF_MAX_DECLARATIONS (1u << 22) /* names, types, members, labels and entries as written */
#define CTF_MAX_FIELDS (1u << 22)       /* in all classes, with aliases expanded */
#define CTF_MAX_FRAGMENT_VALUES (1u << 21) /* JSON values in one CTF 2 fragment */
#define CTF_MAX_PATH_BYTES 4096            /* in a TSDL path, or a type name of several words */
#define CTF_MAGIC 0xC1FC1FC1u

typedef struct ctf_stream_class {
    uint64_t id;
    usp_clock *clock; /* NULL if no field has a clock role */
    unspool_type *packet_context, *event_header, *common_context; /* structures, or NULL */
    /* By ascending ID. The parser fills in all that usp_trace_add_class() does not; their packet
     * and common scopes are the types above. */
    unspool_class **events;
    size_t event_count;
} ctf_stream_class;

/* Every type is sealed, and no deeper, more aligned or heavier than model/bounds.h allows.
 * Keys are numbered in the order in which the metadata first needs them, so that text which is
 * appended later leaves the earlier numbers as they are. Fields that are alike may share one type.
 */
typedef struct ctf_schema {
    usp_arena arena;  /* holds everything here but the text */
    const char *text; /* unpacked and terminated */
    size_t text_size;
    unsigned version;      /* 1 or 2 */
    bool big_endian;       /* TSDL's trace byte order */
    usp_identity identity; /* for TSDL, as Babeltrace makes it from the UUID and the tracer */
    bool has_uuid;
    uint8_t uuid[16];
    unspool_env_entry *env;
    size_t env_count;
    usp_clock **clocks;
    size_t clock_count;
    unspool_type *packet_header; /* a structure, or NULL */
    ctf_stream_class *streams;   /* by ascending ID; one or more */
    size_t stream_count;
    size_t packet_key_count; /* the highest key that has USP_KEY_IN_PACKET, without that flag */
    uint32_t max_align;      /* in bits, over all the types; 8 or more */
} ctf_schema;

bool ctf_metadata_is_packetized(const void *bytes, size_t size);
/* Appends the text in a metadata stream, plain or packetized, to `text`. `path` is for messages. */
unspool_status ctf_metadata_unpack(const void *bytes, size_t size, const char *path,
                                   const usp_listener *listener, usp_buffer *text,
                                   unspool_error *error);

#endif
