/* A random trace, with what reading it must give. It shares no format code with the library. */
#ifndef TESTS_PROPERTY_SAMPLE_H
#define TESTS_PROPERTY_SAMPLE_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "model/type.h"

#define MAX_CHILDREN 10
#define MAX_CLASSES 4
#define MAX_STREAMS 3
/* A length or a selector takes this many values, from 0 or, if signed, from -2. */
#define KEY_VALUES 4

enum {
    PACKET_HEADER,
    PACKET_CONTEXT,
    EVENT_HEADER,
    COMMON,
    SPECIFIC,
    PAYLOAD,
    SCOPES
};

/* A label, or the selector values of an option. */
typedef struct choice {
    const char *name;
    size_t count;
    int64_t ranges[KEY_VALUES][2];
} choice;

typedef struct shape {
    const char *name; /* of a member or an option */
    struct shape *parent;
    int scope;
    unspool_kind kind;
    usp_extent extent;
    usp_encoding encoding;
    unsigned bits, align, base, length;
    bool big_endian, reversed;
    bool has_role;
    usp_role role;
    size_t child_count, choice_count;
    struct shape *children[MAX_CHILDREN];
    choice choices[KEY_VALUES + 1]; /* labels, or one for each option */
    struct shape *key;              /* its length or selector */
    bool absolute;                  /* how the metadata names the key */
    bool is_key;
    uint64_t value; /* as last encoded */
    size_t at;      /* and where, in bits */
} shape;

/* A field's path, and its value as append_value() spells it; NULL if it is absent. */
typedef struct probe {
    const char *path, *value;
} probe;

/* What the scopes of a packet or an event read as. */
typedef struct reading {
    usp_buffer text, visits;
    usp_buffer json[SCOPES]; /* members, without braces */
    USP_VECTOR(probe) probes;
} reading;

typedef struct expected_event {
    size_t stream, class_index;
    uint64_t time;
    const char *text, *json, *visits;
    const probe *probes;
    size_t probe_count;
} expected_event;

typedef struct sample {
    usp_arena arena;
    uint64_t random;
    bool fits_tsdl, big_endian, has_clock;
    shape *shared[COMMON + 1];
    shape *contexts[MAX_CLASSES], *payloads[MAX_CLASSES];
    unsigned ids[MAX_CLASSES];
    size_t class_count, stream_count;
    usp_buffer streams[MAX_STREAMS];
    USP_VECTOR(expected_event) events; /* in the order of reading */
} sample;

static inline uint64_t random_bits(sample *s)
{
    s->random = s->random * 6364136223846793005u + 1442695040888963407u;
    uint64_t mixed = (s->random ^ s->random >> 32) * 0xD6E8FEB86659FD93u;
    return mixed ^ mixed >> 32;
}

static inline unsigned random_below(sample *s, size_t limit)
{
    return (unsigned)(random_bits(s) % limit);
}

static inline bool one_in(sample *s, unsigned odds)
{
    return random_below(s, odds) == 0;
}

static inline bool choice_holds(const choice *c, int64_t value)
{
    for (size_t i = 0; i < c->count; i++)
        if (value >= c->ranges[i][0] && value <= c->ranges[i][1])
            return true;
    return false;
}

/* layout.c */
void make_layout(sample *s);

/* describe.c */
void describe_as_tsdl(const sample *s, usp_buffer *out);
void describe_as_json(const sample *s, usp_buffer *out);

/* encode.c */
void encode_streams(sample *s, size_t events_per_stream);
void free_sample(sample *s);

/* expect.c. Each adds a value to the text and the JSON, and spells it in the empty `token`. */
void expect_number(reading *r, const shape *field, usp_buffer *token);
void expect_float(reading *r, const shape *field, double value, usp_buffer *token);
void expect_string(reading *r, const shape *field, const char *text, usp_buffer *token);
void expect_blob(reading *r, const shape *field, const uint8_t *bytes, size_t size,
                 usp_buffer *token);

#endif
