/* The layout of a field. It can express every CTF 2 field class, and TSDL is lowered to it. */
#ifndef USP_MODEL_TYPE_H
#define USP_MODEL_TYPE_H

#include <unspool/unspool.h>

#include "base/compiler.h"
#include "model/bounds.h"

/* How the end of a value is found. */
typedef enum usp_extent {
    USP_FIXED,      /* `bits` for a number; `length` bytes or elements for the others */
    USP_LEB128,     /* integers; `bits` is 64 */
    USP_TERMINATED, /* strings, through the first zero code unit */
    USP_KEYED       /* strings, BLOBs and arrays whose length is the value of `key` */
} usp_extent;

typedef enum usp_encoding {
    USP_UTF8,
    USP_UTF16LE,
    USP_UTF16BE,
    USP_UTF32LE,
    USP_UTF32BE
} usp_encoding;

/* What an unsigned integer means to the format. The metadata UUID is a 16-byte BLOB. */
typedef enum usp_role {
    USP_ROLE_MAGIC,
    USP_ROLE_METADATA_UUID,
    USP_ROLE_STREAM_CLASS_ID,
    USP_ROLE_STREAM_ID,
    USP_ROLE_TOTAL_LENGTH,
    USP_ROLE_CONTENT_LENGTH,
    USP_ROLE_CLOCK, /* a packet's begin time or an event's time; later in an event, an update */
    USP_ROLE_PACKET_END_CLOCK,
    USP_ROLE_DISCARDED_EVENTS,
    USP_ROLE_SEQUENCE_NUMBER,
    USP_ROLE_EVENT_CLASS_ID,
    USP_ROLE_COUNT
} usp_role;

#define USP_ROLE_BIT(role) (1u << (role))

/* The place where a length or a selector is kept once decoded: 0 for none, 1 to USP_MAX_KEYS for
 * one in the event, and the same with USP_KEY_IN_PACKET for one in the packet's header or context.
 * Several fields may share a key if only one of them is decoded, as in a variant's options. */
typedef uint16_t usp_key;
#define USP_KEY_IN_PACKET 0x8000u

/* Inclusive. The bounds are two's complement where the value compared is signed. */
typedef struct usp_range {
    uint64_t low, high;
} usp_range;

typedef struct usp_ranges {
    const usp_range *items;
    size_t count;
} usp_ranges;

/* For a bit map the ranges hold bit indexes. Names are unique within a type. */
typedef struct usp_label {
    const char *name;
    usp_ranges ranges;
} usp_label;

typedef struct usp_member {
    const char *name; /* as shown; an option's may be NULL */
    unspool_type *type;
    usp_ranges ranges; /* the selector values that choose this option */
} usp_member;

struct unspool_type {
    unspool_kind kind;
    usp_extent extent;
    usp_encoding encoding;
    uint32_t align; /* in bits; for a structure or an array, the least it asks for */
    uint8_t bits;   /* 1 to 64; a float has 16, 32 or 64 */
    uint8_t base;
    bool big_endian;
    bool bits_reversed; /* the bit order is not the usual one of the byte order */
    uint16_t roles;     /* of USP_ROLE_BIT() */
    usp_key stores;     /* where this integer or boolean is kept for later fields */
    usp_key key;        /* the length or the selector of this field */
    bool key_signed;
    uint32_t member_count, label_count;
    uint64_t length;
    usp_member *members;     /* of a structure or a variant */
    unspool_type *element;   /* of an array or an optional */
    const usp_label *labels; /* in declared order */
    usp_ranges present;      /* an optional's selector values; none means "not zero" */
    const char *media_type;  /* of a BLOB, or NULL */

    /* Set by usp_type_seal(). */
    bool hidden;     /* serves the format alone */
    bool has_hidden; /* some member is hidden */
    bool ascends;    /* a variant whose options have one range each, in rising order */
    bool plain;      /* of fixed size, with no key or role inside: it can be jumped over */
    /* A variant's option for each of the least selectors, counted from 1; or 0 to search. */
    uint8_t first_options[8];
    uint32_t weight; /* values in one instance, not counting keyed arrays' elements; saturates */
    uint64_t size;   /* in bits from its aligned start, if `plain`; saturates */
};

/* Completes a tree once its keys and roles are final: settles the alignments (8 for strings, BLOBs
 * and LEB128, 1 for variants and optionals, the children's for the others) and sets the derived
 * members. The tree is at most USP_MAX_NESTING deep. Sealing twice does no harm. */
void usp_type_seal(unspool_type *type);

bool usp_label_applies(const unspool_type *type, const usp_label *label, uint64_t value);
/* The index of the option that a selector value chooses, or `member_count`. */
size_t usp_search_options(const unspool_type *variant, uint64_t selector);

/* The same, of a sealed variant. */
USP_INLINE size_t usp_variant_option(const unspool_type *variant, uint64_t selector)
{
    size_t known =
        selector < USP_COUNT(variant->first_options) ? variant->first_options[selector] : 0;
    return known ? known - 1 : usp_search_options(variant, selector);
}

bool usp_optional_present(const unspool_type *optional, uint64_t selector);
/* A shown member or option by name, or NULL. */
const usp_member *usp_type_member(const unspool_type *type, const char *name);

USP_INLINE bool usp_type_is_integer(const unspool_type *type)
{
    return type->kind == UNSPOOL_UNSIGNED || type->kind == UNSPOOL_SIGNED;
}

USP_INLINE bool usp_type_is_number(const unspool_type *type)
{
    return type->kind <= UNSPOOL_FLOAT;
}

USP_INLINE bool usp_type_is_compound(const unspool_type *type)
{
    return type->kind >= UNSPOOL_STRUCT;
}

/* The bytes in one code unit. */
USP_INLINE unsigned usp_encoding_unit(usp_encoding encoding)
{
    return encoding == USP_UTF8 ? 1 : encoding <= USP_UTF16BE ? 2 : 4;
}

#endif
