/* Random field classes. */
#include "sample.h"

#define MAX_DEPTH 3

typedef struct designer {
    sample *s;
    int scope;
    unsigned names;
    bool whole_bytes;             /* as most tracers write, which takes the fastest plans */
    USP_VECTOR(shape *) in_sight; /* the fields that a length or a selector may name */
} designer;

static shape *add(designer *d, shape *parent, unspool_kind kind, const char *name)
{
    shape *made = USP_NEW(&d->s->arena, shape);
    *made = (shape){.parent = parent,
                    .scope = d->scope,
                    .kind = kind,
                    .align = 1,
                    .base = 10,
                    .big_endian = d->s->big_endian};
    if (!parent)
        return made;
    if (parent->kind == UNSPOOL_STRUCT)
        made->name = name ? name : usp_arena_format(&d->s->arena, "f%u", d->names++);
    else if (parent->kind == UNSPOOL_VARIANT)
        made->name = parent->choices[parent->child_count].name;
    parent->children[parent->child_count++] = made;
    return made;
}

static shape *add_role(designer *d, shape *parent, const char *name, usp_role role, unsigned bits)
{
    shape *field = add(d, parent, UNSPOOL_UNSIGNED, name);
    field->has_role = true;
    field->role = role;
    field->bits = bits;
    field->align = bits % 8 ? 1 : 8;
    return field;
}

/* Deals the values of a key out to `count` choices. */
static void deal_choices(shape *field, size_t count, bool is_signed)
{
    static const char *const names[] = {"k0", "k1", "k2", "k3"};
    field->choice_count = count;
    for (size_t i = 0; i < KEY_VALUES; i++) {
        choice *c = &field->choices[i % count];
        c->name = names[i % count];
        c->ranges[c->count][0] = c->ranges[c->count][1] = (int64_t)i - (is_signed ? 2 : 0);
        c->count++;
    }
}

static void lay_out_bits(designer *d, shape *field)
{
    sample *s = d->s;
    if (field->kind == UNSPOOL_FLOAT)
        field->bits = 16u << random_below(s, 3);
    else
        field->bits =
            d->whole_bytes || one_in(s, 3) ? 8u << random_below(s, 4) : 1 + random_below(s, 64);
    if (d->whole_bytes)
        field->align = one_in(s, 6) ? field->bits : 8;
    else
        field->align = one_in(s, 2) ? 1 : 1u << random_below(s, 8);
    /* The byte order may change only between bytes. */
    if (field->align >= 8 && field->bits % 8 == 0 && one_in(s, 5))
        field->big_endian = !field->big_endian;
    field->reversed = !s->fits_tsdl && one_in(s, 10);
}

static void add_number(designer *d, shape *parent, unspool_kind kind)
{
    static const unsigned bases[] = {10, 10, 10, 16, 16, 8, 2};
    sample *s = d->s;
    shape *field = add(d, parent, kind, NULL);
    bool is_integer = kind == UNSPOOL_UNSIGNED || kind == UNSPOOL_SIGNED;
    if (is_integer && !s->fits_tsdl && one_in(s, 6)) {
        field->extent = USP_LEB128;
        field->bits = 64;
    } else {
        lay_out_bits(d, field);
    }
    if (is_integer)
        field->base = bases[random_below(s, USP_COUNT(bases))];
    if (field->bits >= 4 && (is_integer || kind == UNSPOOL_BITS) && one_in(s, 3)) {
        deal_choices(field, 2 + random_below(s, 2), kind == UNSPOOL_SIGNED);
        field->choices[field->choice_count++] = (choice){"low", 1, {{1, 3}}};
    }
    if (parent->kind == UNSPOOL_STRUCT &&
        (kind == UNSPOOL_BOOLEAN || (is_integer && field->bits >= 2)))
        (void)USP_PUSH(&d->in_sight, field);
}

static bool suits(const designer *d, const shape *key, unspool_kind kind)
{
    if (kind == UNSPOOL_OPTIONAL)
        return true;
    if (kind == UNSPOOL_VARIANT)
        return key->kind != UNSPOOL_BOOLEAN && (key->choice_count || !d->s->fits_tsdl);
    return key->kind == UNSPOOL_UNSIGNED;
}

/* Adds a field with a length or a selector, or gives NULL if none is in sight. */
static shape *add_keyed(designer *d, shape *parent, unspool_kind kind)
{
    size_t count = d->in_sight.count;
    size_t start = count && one_in(d->s, 2) ? random_below(d->s, count) : 0;
    for (size_t i = 0; i < count; i++) {
        shape *key = d->in_sight.items[count - 1 - (start + i) % count];
        if (!suits(d, key, kind))
            continue;
        shape *field = add(d, parent, kind, NULL);
        field->key = key;
        field->extent = USP_KEYED;
        field->absolute = key->scope != d->scope || one_in(d->s, 3);
        key->is_key = true;
        return field;
    }
    return NULL;
}

static shape *add_sized(designer *d, shape *parent, unspool_kind kind)
{
    shape *field = one_in(d->s, 2) ? add_keyed(d, parent, kind) : NULL;
    if (!field) {
        field = add(d, parent, kind, NULL);
        field->length = random_below(d->s, kind == UNSPOOL_ARRAY ? 4 : 20);
    }
    return field;
}

static void add_string(designer *d, shape *parent)
{
    bool terminated = one_in(d->s, 2);
    shape *field =
        terminated ? add(d, parent, UNSPOOL_STRING, NULL) : add_sized(d, parent, UNSPOOL_STRING);
    if (terminated)
        field->extent = USP_TERMINATED;
    if (!d->s->fits_tsdl && !field->key && one_in(d->s, 3)) {
        field->encoding = (usp_encoding)(USP_UTF16LE + random_below(d->s, 4));
        field->length *= 4;
    }
}

static void add_field(designer *d, shape *parent, unsigned depth);

/* What lies in an array, an option or an optional cannot be named from outside it. */
static void add_enclosed(designer *d, shape *parent, unsigned depth)
{
    size_t in_sight = d->in_sight.count;
    add_field(d, parent, depth);
    d->in_sight.count = in_sight;
}

static void add_members(designer *d, shape *parent, size_t most, unsigned depth)
{
    for (size_t count = random_below(d->s, most + 1); count; count--)
        add_field(d, parent, depth);
}

static bool add_selected(designer *d, shape *parent, unspool_kind kind, unsigned depth)
{
    shape *field = add_keyed(d, parent, kind);
    if (!field)
        return false;
    const shape *key = field->key;
    size_t count = key->choice_count ? key->choice_count - 1 : 2 + random_below(d->s, 3);
    if (key->kind != UNSPOOL_BOOLEAN)
        deal_choices(field, count, key->kind == UNSPOOL_SIGNED);
    for (size_t i = 0; i < (kind == UNSPOOL_VARIANT ? count : 1); i++)
        add_enclosed(d, field, depth + 1);
    return true;
}

static void add_field(designer *d, shape *parent, unsigned depth)
{
    static const unspool_kind kinds[] = {
        UNSPOOL_UNSIGNED, UNSPOOL_UNSIGNED, UNSPOOL_UNSIGNED, UNSPOOL_SIGNED,  UNSPOOL_SIGNED,
        UNSPOOL_FLOAT,    UNSPOOL_STRING,   UNSPOOL_STRING,   UNSPOOL_STRUCT,  UNSPOOL_ARRAY,
        UNSPOOL_ARRAY,    UNSPOOL_VARIANT, /* the rest are CTF 2's alone */
        UNSPOOL_BOOLEAN,  UNSPOOL_BITS,     UNSPOOL_BLOB,     UNSPOOL_OPTIONAL};
    sample *s = d->s;
    unspool_kind kind = kinds[random_below(s, USP_COUNT(kinds) - (s->fits_tsdl ? 4 : 0))];
    if (kind >= UNSPOOL_STRUCT && depth >= MAX_DEPTH)
        kind = UNSPOOL_UNSIGNED;
    if (kind <= UNSPOOL_FLOAT) {
        add_number(d, parent, kind);
    } else if (kind == UNSPOOL_STRING) {
        add_string(d, parent);
    } else if (kind == UNSPOOL_BLOB) {
        add_sized(d, parent, kind);
    } else if (kind == UNSPOOL_STRUCT) {
        shape *field = add(d, parent, kind, NULL);
        field->align = one_in(s, 4) ? 1u << random_below(s, 8) : 1;
        add_members(d, field, 4, depth + 1);
    } else if (kind == UNSPOOL_ARRAY) {
        shape *field = add_sized(d, parent, kind);
        field->align = !s->fits_tsdl && one_in(s, 4) ? 1u << random_below(s, 8) : 1;
        add_enclosed(d, field, depth + 1);
    } else if (!add_selected(d, parent, kind, depth)) {
        add_number(d, parent, UNSPOOL_SIGNED);
    }
}

static shape *open_scope(designer *d, int scope)
{
    d->scope = scope;
    return add(d, NULL, UNSPOOL_STRUCT, NULL);
}

/* LTTng's: a short ID and time, or else a mark and long ones. */
static void add_lttng_header(designer *d, shape *header, unsigned id_bits, unsigned time_bits)
{
    int64_t mark = (1 << id_bits) - 1;
    header->align = 8;
    shape *id = add_role(d, header, "id", USP_ROLE_EVENT_CLASS_ID, id_bits);
    shape *variant = add(d, header, UNSPOOL_VARIANT, "v");
    variant->key = id;
    id->choice_count = variant->choice_count = 2;
    id->choices[0] = variant->choices[0] = (choice){"compact", 1, {{0, mark - 1}}};
    id->choices[1] = variant->choices[1] = (choice){"extended", 1, {{mark, mark}}};
    shape *compact = add(d, variant, UNSPOOL_STRUCT, NULL);
    shape *extended = add(d, variant, UNSPOOL_STRUCT, NULL);
    shape *short_time = add_role(d, compact, "timestamp", USP_ROLE_CLOCK, time_bits);
    shape *long_id = add_role(d, extended, "id", USP_ROLE_EVENT_CLASS_ID, 32);
    shape *long_time = add_role(d, extended, "timestamp", USP_ROLE_CLOCK, 64);
    /* As on a processor that needs aligned access. */
    if (one_in(d->s, 3)) {
        id->align = id_bits % 8 ? 1 : id_bits;
        short_time->align = time_bits % 8 ? 1 : time_bits;
        long_id->align = 32;
        long_time->align = 64;
    }
}

static shape *make_event_header(designer *d, unsigned style)
{
    sample *s = d->s;
    shape *header = open_scope(d, EVENT_HEADER);
    if (style <= 2) {
        add_lttng_header(d, header, style == 1 ? 5 : 16, style == 1 ? 27 : 32);
    } else if (style == 3) {
        add_role(d, header, "id", USP_ROLE_EVENT_CLASS_ID, 8u << random_below(s, 4));
        add_role(d, header, "timestamp", USP_ROLE_CLOCK, 16u << random_below(s, 3));
    } else {
        if (s->has_clock)
            add_role(d, header, "timestamp", USP_ROLE_CLOCK, 12 + random_below(s, 53));
        add_members(d, header, 3, 1);
        add_role(d, header, "id", USP_ROLE_EVENT_CLASS_ID, 7 + random_below(s, 20));
    }
    return header;
}

static void make_packet_scopes(designer *d)
{
    sample *s = d->s;
    shape *header = s->shared[PACKET_HEADER] = open_scope(d, PACKET_HEADER);
    add_role(d, header, "magic", USP_ROLE_MAGIC, 32);
    add_role(d, header, "stream_instance_id", USP_ROLE_STREAM_ID, 64);
    if (one_in(s, 3))
        add_members(d, header, 2, 2);
    shape *context = s->shared[PACKET_CONTEXT] = open_scope(d, PACKET_CONTEXT);
    if (one_in(s, 2))
        add_members(d, context, 3, 2);
    if (s->has_clock) {
        add_role(d, context, "timestamp_begin", USP_ROLE_CLOCK, 64);
        add_role(d, context, "timestamp_end", USP_ROLE_PACKET_END_CLOCK, 64);
    }
    add_role(d, context, "content_size", USP_ROLE_CONTENT_LENGTH, 32u << random_below(s, 2));
    add_role(d, context, "packet_size", USP_ROLE_TOTAL_LENGTH, 32u << random_below(s, 2));
}

void make_layout(sample *s)
{
    designer d = {.s = s, .whole_bytes = one_in(s, 2)};
    unsigned header_style = random_below(s, 6);
    s->big_endian = one_in(s, 2);
    s->has_clock = header_style > 0 && header_style < 5;
    s->class_count = header_style ? 1 + random_below(s, MAX_CLASSES) : 1;
    make_packet_scopes(&d);
    if (header_style)
        s->shared[EVENT_HEADER] = make_event_header(&d, header_style);
    if (one_in(s, 2))
        add_members(&d, s->shared[COMMON] = open_scope(&d, COMMON), 4, 1);
    size_t shared_in_sight = d.in_sight.count;
    for (size_t i = 0; i < s->class_count; i++) {
        s->ids[i] = (unsigned)i * 20 + random_below(s, 20);
        d.in_sight.count = shared_in_sight;
        if (one_in(s, 4))
            add_members(&d, s->contexts[i] = open_scope(&d, SPECIFIC), 3, 1);
        if (header_style && one_in(s, 10))
            continue;
        s->payloads[i] = open_scope(&d, PAYLOAD);
        if (!header_style) /* an event must take up some bits */
            add_number(&d, s->payloads[i], UNSPOOL_UNSIGNED);
        add_members(&d, s->payloads[i], MAX_CHILDREN - 1, 0);
    }
    free(d.in_sight.items);
}
