/* What the TSDL and JSON writers share: the place of each field, the place of its length or
 * selector, and the first obstacle, which is something that the dialect cannot express. */
#ifndef USP_FORMATS_CTF_WRITE_SPELLER_H
#define USP_FORMATS_CTF_WRITE_SPELLER_H

#include "base/json.h"
#include "base/map.h"
#include "formats/ctf/metadata/names.h"
#include "formats/ctf/metadata/schema.h"

/* One use of a type as a field. Types are shared, so only the serial number tells two uses
 * apart. */
typedef struct ctf_spot {
    const struct ctf_spot *parent;
    const unspool_type *type;
    const char *name;    /* as shown; NULL for a scope and an element */
    const char *spelled; /* as written */
    uint64_t serial;
} ctf_spot;

typedef struct ctf_key_spot {
    const ctf_spot *spot; /* or NULL */
    ctf_scope scope;
} ctf_key_spot;

typedef struct ctf_speller {
    const ctf_schema *schema;
    const ctf_stream_class *stream;
    usp_buffer *out;
    usp_json json; /* writes the CTF 2 fragment in hand to `out` */
    usp_arena arena;
    ctf_scope scope;
    unsigned indent;
    uint64_t serials;
    uint64_t comparisons; /* of ranges and names, which grow with the square of a type's size */
    /* The last field that stored each key; [1] has the packet's keys. */
    ctf_key_spot keys[2][USP_MAX_KEYS + 1];
    usp_name_map written_names; /* of the part in hand that are not ASCII, to their own bytes */
    char obstacle[512];         /* empty if there is none */
} ctf_speller;

typedef struct ctf_dialect {
    const char *name;
    void (*trace)(ctf_speller *speller);
    void (*stream)(ctf_speller *speller, const ctf_stream_class *stream);
    void (*event)(ctf_speller *speller, const unspool_class *event_class);
} ctf_dialect;

extern const ctf_dialect ctf_tsdl_dialect, ctf_json_dialect;

/* Names a field, and notes the key that it stores. */
ctf_spot ctf_spot_at(ctf_speller *speller, const ctf_spot *parent, const unspool_type *type,
                     const char *name, const char *spelled);
/* Finds the length or selector of the field at `spot`. Records an obstacle if no written field
 * holds it. */
ctf_key_spot ctf_find_key(ctf_speller *speller, const ctf_spot *spot);
bool ctf_spot_encloses(const ctf_spot *outer, const ctf_spot *inner);
/* Whether a member of `parent` is written at all. */
bool ctf_member_is_kept(ctf_speller *speller, const ctf_spot *parent, const usp_member *member);
/* For each member, whether an earlier one has its name, as TSDL's `a` and `_a` do. May be NULL. */
const bool *ctf_find_twins(ctf_speller *speller, const unspool_type *type);

/* "the field `a.b` PROBLEM", or with a NULL spot the problem alone. */
void ctf_obstacle(ctf_speller *speller, const ctf_spot *spot, const char *problem, ...)
    USP_PRINTF(3, 4);
/* Whether the speller has failed, so that further work would be wasted. */
bool ctf_speller_is_stuck(const ctf_speller *speller);
void ctf_new_line(ctf_speller *speller);
/* A value that is two's complement if `is_signed`. */
void ctf_spell_number(ctf_speller *speller, uint64_t value, bool is_signed);

/* Whether the field is in a header. No reader shows those, so their members may be renamed. */
static inline bool ctf_in_header(const ctf_speller *speller)
{
    return speller->scope == CTF_PACKET_HEADER || speller->scope == CTF_EVENT_HEADER;
}

#endif
