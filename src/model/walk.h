/* A walk is a position in a packet's bits, with the keys and roles that were decoded on the way
 * there. Both the interpreter and the plans advance a walk. */
#ifndef USP_MODEL_WALK_H
#define USP_MODEL_WALK_H

#include "model/bits.h"
#include "model/chunk.h"

typedef enum usp_problem {
    USP_PAST_LIMIT, /* `position` is then how far the field reaches at least */
    USP_NO_OPTION,
    USP_LEB128_TOO_LONG,
    USP_MALFORMED_TEXT,
    USP_ORDER_CHANGES_IN_BYTE,
    USP_TOO_MANY_VALUES
} usp_problem;

/* A walk is large, and is meant for the stack. Its key tables need no zeroing, since each key is
 * written before it is read. */
typedef struct usp_walk {
    const uint8_t *data; /* readable for USP_SLACK bytes past the limit */
    uint64_t position, limit;
    uint64_t values_left;
    uint64_t cycles;      /* moved by each field with the clock role */
    unsigned cycles_bits; /* the size of the last such field */
    uint16_t roles_seen;
    uint64_t roles[USP_ROLE_COUNT]; /* for the metadata UUID, its position */
    unsigned end_clock_bits;
    unsigned discarded_bits, sequence_bits; /* 64 for a variable-length integer */
    /* The USP_ORDER() of the last number that the interpreter read, or 0 if that is unknown. */
    unsigned order;
    bool show_hidden; /* the visitor gets hidden fields too */
    usp_problem problem;
    const uint64_t *packet_keys;
    uint64_t event_keys[USP_MAX_KEYS + 1];
    uint64_t own_packet_keys[USP_MAX_KEYS + 1]; /* where walking a packet's head stores them */
} usp_walk;

#define USP_ORDER(big_endian) (1u << (big_endian))
#define USP_NO_LIMIT ((uint64_t)1 << 62)

USP_INLINE void usp_walk_start(usp_walk *walk, const uint8_t *data, uint64_t position,
                               uint64_t limit)
{
    walk->data = data;
    walk->position = position;
    walk->limit = limit;
    walk->values_left = USP_MAX_EVENT_VALUES;
    walk->cycles = 0;
    walk->roles_seen = 0;
    walk->order = 0;
    walk->show_hidden = false;
    walk->packet_keys = walk->own_packet_keys;
}

/* At the start of a validated event: its header if the class has one, else its first scope. */
USP_INLINE void usp_walk_event(usp_walk *walk, const unspool_event *event)
{
    usp_walk_start(walk, event->packet->data, event->offset, USP_NO_LIMIT);
    walk->packet_keys = event->packet->keys;
}

/* At the start of a packet's context. */
USP_INLINE void usp_walk_packet(usp_walk *walk, const usp_packet *packet)
{
    usp_walk_start(walk, packet->head, packet->context_offset, USP_NO_LIMIT);
    if (packet->key_count)
        memcpy(walk->own_packet_keys, packet->keys, (packet->key_count + 1) * sizeof(uint64_t));
}

USP_INLINE uint64_t usp_walk_key(const usp_walk *walk, usp_key key)
{
    if (USP_UNLIKELY(key & USP_KEY_IN_PACKET))
        return walk->packet_keys[key & ~USP_KEY_IN_PACKET];
    return walk->event_keys[key];
}

USP_INLINE void usp_walk_store(usp_walk *walk, usp_key key, uint64_t value)
{
    if (USP_UNLIKELY(key & USP_KEY_IN_PACKET))
        walk->own_packet_keys[key & ~USP_KEY_IN_PACKET] = value;
    else
        walk->event_keys[key] = value;
}

/* Of an array, a BLOB or a string that is not terminated. */
USP_INLINE uint64_t usp_walk_length(const usp_walk *walk, const unspool_type *type)
{
    return type->extent == USP_KEYED ? usp_walk_key(walk, type->key) : type->length;
}

USP_INLINE bool usp_walk_fail(usp_walk *walk, usp_problem problem)
{
    walk->problem = problem;
    return false;
}

/* Moves on by `bits`, and fails past the limit. */
USP_INLINE bool usp_walk_skip(usp_walk *walk, uint64_t bits)
{
    walk->position = usp_add_saturating(walk->position, bits);
    return walk->position <= walk->limit || usp_walk_fail(walk, USP_PAST_LIMIT);
}

/* Counts an array's elements against the limit for one event. */
USP_INLINE bool usp_walk_charge(usp_walk *walk, const unspool_type *array, uint64_t length)
{
    if (array->extent != USP_KEYED)
        return true; /* the metadata was checked */
    uint64_t values = usp_multiply_saturating(length, array->element->weight);
    return !__builtin_sub_overflow(walk->values_left, values, &walk->values_left) ||
           usp_walk_fail(walk, USP_TOO_MANY_VALUES);
}

/* An element of no bits is followed by `count` identical ones, so this only counts them against the
 * limit. `values_left` is the walk's from before that element. */
USP_INLINE bool usp_walk_repeat(usp_walk *walk, uint64_t values_left, uint64_t count)
{
    uint64_t values = usp_multiply_saturating(count, values_left - walk->values_left);
    return !__builtin_sub_overflow(walk->values_left, values, &walk->values_left) ||
           usp_walk_fail(walk, USP_TOO_MANY_VALUES);
}

/* Stores the key and the roles of an integer of `bits` that was just decoded. */
void usp_walk_note(usp_walk *walk, const unspool_type *type, uint64_t value, unsigned bits);

/* Decodes the number, string or BLOB at the position, which is aligned for it. */
bool usp_walk_scalar(usp_walk *walk, const unspool_type *type, unspool_value *value);

/* A float's value from its raw bits. */
double usp_float_from_bits(uint64_t raw, unsigned bits);

/* Returns the words that follow "the event ..." in a message, for any problem but
 * USP_PAST_LIMIT. */
const char *usp_problem_text(usp_problem problem);

#endif
