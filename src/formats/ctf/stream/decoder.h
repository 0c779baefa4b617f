/* A schema compiled for scanning. It is immutable once made. */
#ifndef USP_FORMATS_CTF_STREAM_DECODER_H
#define USP_FORMATS_CTF_STREAM_DECODER_H

#include "base/map.h"
#include "formats/ctf/metadata/schema.h"
#include "model/plan.h"

/* What the scan needs of an event class, in few bytes. */
typedef struct ctf_class_entry {
    const usp_plan *plan; /* NULL if there is no such class */
    uint32_t index;       /* in the trace */
    uint32_t align;
    bool quick; /* the plan alone can decode it: no clock field, header key or mixed byte order */
    const unspool_class *event_class;
} ctf_class_entry;

/* All that the sprint needs of most classes. */
typedef struct ctf_stride {
    uint32_t bytes; /* of a short header and the fields, if every event has that size; else 0 */
    uint32_t index; /* the entry's */
} ctf_stride;

#define CTF_FARTHEST_TEXT 255
#define CTF_NO_STRIDE UINT32_MAX

/* The same for a class whose only field of variable size is a string, or that has none. */
typedef struct ctf_text_stride {
    uint32_t bytes;       /* all but the string's characters; CTF_NO_STRIDE for any other class */
    uint16_t text_at;     /* from the header's start, up to CTF_FARTHEST_TEXT */
    uint16_t has_no_text; /* 1 or 0: as a mask of NULs, it stands for an empty string */
} ctf_text_stride;

typedef struct ctf_header_field {
    uint32_t offset; /* in bits from the header's start */
    unsigned bits;
    bool big_endian;
    uint64_t mask; /* 0 if the header has no such field */
} ctf_header_field;

/* The form of the event header in which the ID and the time lie at fixed places: the only form in
 * barectf and Zephyr, and the "compact" option of LTTng's two headers. */
typedef struct ctf_short_header {
    uint64_t id_count; /* the IDs below this have the form; 0 if there is none */
    uint32_t align, size;
    ctf_header_field id, time;
    bool bytewise; /* little-endian, in whole bytes, and so are the starts of all events */
} ctf_short_header;

typedef struct ctf_stream_decoder {
    const ctf_stream_class *stream_class;
    const usp_plan *context, *header;
    /* The packet context's integer `cpu_id` and the plan that reaches it, or NULL. */
    const unspool_type *cpu;
    const usp_plan *before_cpu;
    ctf_short_header short_header;
    bool interpreted;         /* the byte order may change inside a byte between two events */
    ctf_class_entry *entries; /* by ID */
    /* By ID. They lie apart from the entries so that one instruction turns an ID into a size. */
    ctf_stride *strides;
    ctf_text_stride *text_strides;
    size_t entry_count;
    usp_map sparse; /* the entries of greater IDs */
} ctf_stream_decoder;

typedef struct ctf_decoder {
    usp_arena arena;
    const ctf_schema *schema;
    const usp_plan *header;
    ctf_stream_decoder *streams; /* as the schema's */
    bool has_magic;              /* in a packet's first four bytes */
    uint8_t magic[4];
    /* Some tracer versions give events times outside their packets. */
    bool event_after_packet, event_before_packet;
} ctf_decoder;

/* Adds the schema's event classes to the source's trace, and compiles it. `earlier` may be the
 * decoder of an older text of the same metadata; the classes that it has keep their indexes. Both
 * schemas must outlive the trace. */
unspool_status ctf_decoder_create(unspool_source *source, const ctf_schema *schema,
                                  const ctf_decoder *earlier, ctf_decoder **decoder,
                                  unspool_error *error);
void ctf_decoder_free(ctf_decoder *decoder);

/* These give NULL for an unknown ID. */
const ctf_stream_decoder *ctf_decoder_stream(const ctf_decoder *decoder, uint64_t id);

USP_INLINE const ctf_class_entry *ctf_stream_entry(const ctf_stream_decoder *stream, uint64_t id)
{
    if (id >= stream->entry_count)
        return usp_map_get(&stream->sparse, id);
    return stream->entries[id].plan ? &stream->entries[id] : NULL;
}

static inline bool ctf_context_has(const ctf_stream_decoder *stream, usp_role role)
{
    return stream->context->roles & USP_ROLE_BIT(role);
}

/* The bits of the short header's time, if it holds only the clock's low bits; else 0. */
static inline uint64_t ctf_short_time_mask(const ctf_stream_decoder *stream)
{
    uint64_t mask = stream->short_header.time.mask;
    return mask == UINT64_MAX ? 0 : mask;
}

/* Moves the walk past a scope, with its plan or, where that is not enough, with the interpreter. */
bool ctf_skip_scope(usp_walk *walk, const usp_plan *plan, const unspool_type *type, bool interpret);

#endif
