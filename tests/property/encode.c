/* Random values, written bit by bit, with what each event must read as. */
#include <math.h>

#include "sample.h"

typedef struct encoder {
    sample *s;
    usp_buffer packet;
    size_t at; /* in bits */
    uint64_t roles[USP_ROLE_COUNT];
    bool extended; /* use the long form of an LTTng header */
    reading *reading;
    usp_buffer path;
} encoder;

static void skip_to(encoder *e, size_t at)
{
    for (e->at = at; e->packet.size * 8 < at;)
        usp_append_char(&e->packet, 0);
}

static void write_bits(encoder *e, size_t at, uint64_t value, const shape *layout)
{
    for (unsigned i = 0; i < layout->bits; i++, at++) {
        unsigned source = layout->big_endian != layout->reversed ? layout->bits - 1 - i : i;
        unsigned target = layout->big_endian ? 7 - at % 8 : at % 8;
        uint8_t *byte = (uint8_t *)e->packet.data + at / 8;
        *byte = (uint8_t)((*byte & ~(1u << target)) | (value >> source & 1) << target);
    }
}

static void put_bits(encoder *e, uint64_t value, const shape *layout)
{
    skip_to(e, e->at + layout->bits);
    write_bits(e, e->at - layout->bits, value, layout);
}

static void put_unit(encoder *e, uint32_t value, unsigned bytes, bool big_endian)
{
    put_bits(e, value, &(shape){.bits = bytes * 8, .big_endian = big_endian});
}

static void put_leb128(encoder *e, uint64_t value, bool is_signed)
{
    for (bool more = true; more;) {
        unsigned low = value & 0x7F;
        value = is_signed ? (uint64_t)((int64_t)value >> 7) : value >> 7;
        more = value != (is_signed && (low & 0x40) ? UINT64_MAX : 0);
        put_unit(e, low | (more ? 0x80 : 0), 1, false);
    }
}

static unsigned alignment(const shape *field)
{
    if (field->kind == UNSPOOL_STRING || field->kind == UNSPOOL_BLOB || field->extent == USP_LEB128)
        return 8;
    unsigned align = field->align;
    if (field->kind == UNSPOOL_STRUCT || field->kind == UNSPOOL_ARRAY) {
        for (size_t i = 0; i < field->child_count; i++) {
            unsigned inner = alignment(field->children[i]);
            align = USP_MAX(align, inner);
        }
    }
    return align;
}

static uint64_t choose_number(encoder *e, const shape *field)
{
    sample *s = e->s;
    bool is_signed = field->kind == UNSPOOL_SIGNED;
    if (field->has_role)
        return field->choice_count && e->extended ? (uint64_t)field->choices[1].ranges[0][0]
                                                  : e->roles[field->role];
    if (field->kind == UNSPOOL_BOOLEAN && one_in(s, 2))
        return 0;
    if (field->kind != UNSPOOL_BOOLEAN && (field->is_key || (field->choice_count && one_in(s, 2))))
        return (uint64_t)random_below(s, KEY_VALUES) - (is_signed ? 2 : 0);
    unsigned spare = 64 - (one_in(s, 2) ? field->bits : 1 + random_below(s, field->bits));
    uint64_t bits = one_in(s, 8) ? UINT64_MAX << random_below(s, 64) : random_bits(s);
    return is_signed ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;
}

/* Odd quarters are exact in every width, and print the same in any style. */
static void put_float(encoder *e, const shape *field, usp_buffer *token)
{
    unsigned fraction_bits = field->bits == 16 ? 10 : field->bits == 32 ? 23 : 52;
    int bias = (1 << (field->bits - fraction_bits - 2)) - 1, exponent;
    double size = (2 * random_below(e->s, 500) + 1) / 4.0;
    uint64_t sign = one_in(e->s, 2);
    uint64_t fraction = (uint64_t)ldexp(2 * frexp(size, &exponent) - 1, (int)fraction_bits);
    put_bits(
        e, sign << (field->bits - 1) | (uint64_t)(exponent - 1 + bias) << fraction_bits | fraction,
        field);
    expect_float(e->reading, field, sign ? -size : size, token);
}

static void put_string(encoder *e, const shape *field, size_t room, usp_buffer *token)
{
    static const struct {
        const char *text;
        uint32_t code;
    } characters[] = {{"a", 'a'},
                      {"Z", 'Z'},
                      {" ", ' '},
                      {"\"", '"'},
                      {"\\", '\\'},
                      {"?", '?'},
                      {"\n", '\n'},
                      {"\1", 1},
                      {"\xC3\xA9", 0xE9},
                      {"\xC4\x80", 0x100},
                      {"\xF0\x9F\x98\x80", 0x1F600}};
    unsigned unit = usp_encoding_unit(field->encoding);
    bool big_endian = field->encoding == USP_UTF16BE || field->encoding == USP_UTF32BE;
    bool terminated = field->extent == USP_TERMINATED;
    size_t end = e->at + 8 * (terminated ? 4 * random_below(e->s, 12) : room);
    usp_buffer text = {0};
    while (!one_in(e->s, 20)) {
        size_t pick = random_below(e->s, one_in(e->s, 4) ? USP_COUNT(characters) : 3);
        const char *utf8 = characters[pick].text;
        uint32_t code = characters[pick].code;
        if (e->at + 8 * (unit == 1 ? strlen(utf8) : code > 0xFFFF ? 4 : unit) > end)
            break;
        usp_append_string(&text, utf8);
        for (; unit == 1 && *utf8; utf8++)
            put_unit(e, (uint8_t)*utf8, 1, false);
        if (unit == 2 && code > 0xFFFF) {
            put_unit(e, 0xD800 + ((code - 0x10000) >> 10), 2, big_endian);
            code = 0xDC00 + (code & 0x3FF);
        }
        if (unit > 1)
            put_unit(e, code, unit, big_endian);
    }
    if (terminated || e->at < end)
        put_unit(e, 0, unit, false);
    while (!terminated && e->at < end)
        put_unit(e, '#', unit, big_endian);
    expect_string(e->reading, field, usp_buffer_string(&text), token);
    usp_buffer_free(&text);
}

static size_t length_of(const shape *field)
{
    return field->key ? field->key->value : field->length;
}

static void add_probe(encoder *e, const char *value)
{
    usp_arena *arena = &e->s->arena;
    probe added = {usp_arena_text(arena, e->path.data, e->path.size),
                   value ? usp_arena_string(arena, value) : NULL};
    (void)USP_PUSH(&e->reading->probes, added);
}

static void put_scalar(encoder *e, shape *field)
{
    usp_buffer token = {0};
    if (field->kind == UNSPOOL_FLOAT) {
        put_float(e, field, &token);
    } else if (field->kind == UNSPOOL_STRING) {
        put_string(e, field, length_of(field), &token);
    } else if (field->kind == UNSPOOL_BLOB) {
        for (size_t i = 0; i < length_of(field); i++)
            put_unit(e, random_below(e->s, 256), 1, false);
        expect_blob(e->reading, field, (uint8_t *)e->packet.data + field->at / 8, length_of(field),
                    &token);
    } else {
        field->value = choose_number(e, field);
        if (field->extent == USP_LEB128)
            put_leb128(e, field->value, field->kind == UNSPOOL_SIGNED);
        else
            put_bits(e, field->value, field);
        if (field->has_role)
            return;
        expect_number(e->reading, field, &token);
    }
    usp_append_format(&e->reading->visits, "%s ", usp_buffer_string(&token));
    add_probe(e, usp_buffer_string(&token));
    usp_buffer_free(&token);
}

static void put_field(encoder *e, shape *field);

static void put_children(encoder *e, shape *field)
{
    reading *r = e->reading;
    usp_buffer *json = &r->json[field->scope];
    bool is_array = field->kind == UNSPOOL_ARRAY;
    size_t count = is_array ? length_of(field) : field->child_count;
    size_t path_size = e->path.size, shown = 0;
    usp_append_format(&r->visits, "%zu( ", is_array ? count : 0);
    usp_append_char(&r->text, is_array ? '[' : '{');
    if (field->parent)
        usp_append_char(json, is_array ? '[' : '{');
    for (size_t i = 0; i < count; i++) {
        shape *child = field->children[is_array ? 0 : i];
        if (is_array) {
            usp_append_format(&r->text, "%s [%zu] = ", i ? "," : "", i);
            usp_append_string(json, i ? "," : "");
            usp_append_format(&e->path, "[%zu]", i);
        } else if (!child->has_role) {
            usp_append_format(&r->text, "%s %s = ", shown ? "," : "", child->name);
            usp_append_format(json, "%s\"%s\":", shown++ ? "," : "", child->name);
            usp_append_format(&e->path, ".%s", child->name);
        }
        put_field(e, child);
        e->path.size = path_size;
    }
    if (is_array) {
        usp_append_format(&e->path, "[%zu]", count);
        add_probe(e, NULL);
        e->path.size = path_size;
    }
    usp_append_string(&r->visits, ") ");
    usp_append_string(&r->text, is_array ? " ]" : " }");
    if (field->parent)
        usp_append_char(json, is_array ? ']' : '}');
}

static void put_selected(encoder *e, shape *field)
{
    reading *r = e->reading;
    int64_t selector = (int64_t)field->key->value;
    size_t option = 0;
    bool present = true;
    if (field->kind == UNSPOOL_OPTIONAL)
        present = field->choice_count ? choice_holds(field->choices, selector) : selector != 0;
    else
        while (!choice_holds(&field->choices[option], selector))
            option++;
    usp_append_format(&r->visits, "%zu( ", field->kind == UNSPOOL_OPTIONAL ? present : option);
    if (present) {
        usp_append_string(&r->text, "{ ");
        put_field(e, field->children[option]);
        usp_append_string(&r->text, " }");
    } else {
        usp_append_string(&r->text, "<none>");
        usp_append_string(&r->json[field->scope], "null");
        add_probe(e, NULL);
    }
    usp_append_string(&r->visits, ") ");
}

static void put_field(encoder *e, shape *field)
{
    skip_to(e, usp_align_up(e->at, alignment(field)));
    field->at = e->at;
    if (field->name && !field->has_role)
        usp_append_format(&e->reading->visits, "%s=", field->name);
    if (field->kind < UNSPOOL_STRUCT)
        put_scalar(e, field);
    else if (field->kind == UNSPOOL_STRUCT || field->kind == UNSPOOL_ARRAY)
        put_children(e, field);
    else
        put_selected(e, field);
}

static void free_reading(reading *r)
{
    usp_buffer_free(&r->text);
    usp_buffer_free(&r->visits);
    for (size_t i = 0; i < SCOPES; i++)
        usp_buffer_free(&r->json[i]);
    free(r->probes.items);
}

/* Without a reading, the scope is one that is never shown. */
static void put_scope(encoder *e, shape *root, reading *r)
{
    static const char *const prefixes[] = {"", "packet", "", "context", "context", "fields"};
    if (!root)
        return;
    reading unseen = {0};
    e->reading = r ? r : &unseen;
    e->path.size = 0;
    usp_append_string(&e->path, prefixes[root->scope]);
    usp_append_string(&e->reading->text, ", ");
    put_field(e, root);
    e->reading = NULL;
    free_reading(&unseen);
}

static void put_event(encoder *e, size_t stream, reading *packet)
{
    sample *s = e->s;
    size_t index = random_below(s, s->class_count);
    const shape *header = s->shared[EVENT_HEADER];
    e->roles[USP_ROLE_EVENT_CLASS_ID] = s->ids[index];
    e->extended = one_in(s, 5) || (header && header->children[0]->bits == 5 && s->ids[index] > 30);

    reading r = {0};
    usp_append(&r.text, packet->text.data, packet->text.size);
    usp_append(&r.visits, packet->visits.data, packet->visits.size);
    for (size_t i = 0; i < packet->probes.count; i++)
        (void)USP_PUSH(&r.probes, packet->probes.items[i]);
    put_scope(e, s->shared[EVENT_HEADER], NULL);
    put_scope(e, s->shared[COMMON], &r);
    put_scope(e, s->contexts[index], &r);
    put_scope(e, s->payloads[index], &r);

    usp_arena *arena = &s->arena;
    expected_event event = {
        .stream = stream,
        .class_index = index,
        .time = s->has_clock ? e->roles[USP_ROLE_CLOCK] : s->events.count,
        .probes = usp_arena_copy(arena, r.probes.items, r.probes.count * sizeof(probe)),
        .probe_count = r.probes.count,
        .visits = usp_arena_string(arena, usp_buffer_string(&r.visits))};
    const char *time = s->has_clock ? usp_arena_format(arena, "[%020" PRIu64 "] ", event.time) : "";
    event.text = usp_arena_format(arena, "%se%zu: %s", time, index,
                                  r.text.size ? usp_buffer_string(&r.text) + strlen(", ") : "");
    event.json = usp_arena_format(
        arena, "{\"name\":\"e%zu\",\"packet\":{%s},\"context\":{%s%s%s},\"fields\":{%s}}", index,
        usp_buffer_string(&packet->json[PACKET_CONTEXT]), usp_buffer_string(&r.json[COMMON]),
        r.json[COMMON].size && r.json[SPECIFIC].size ? "," : "",
        usp_buffer_string(&r.json[SPECIFIC]), usp_buffer_string(&r.json[PAYLOAD]));
    (void)USP_PUSH(&s->events, event);
    free_reading(&r);
}

static void put_packet(encoder *e, size_t stream, size_t event_count)
{
    sample *s = e->s;
    const shape *context = s->shared[PACKET_CONTEXT];
    reading packet = {0};
    e->at = e->packet.size = 0;
    put_scope(e, s->shared[PACKET_HEADER], NULL);
    put_scope(e, s->shared[PACKET_CONTEXT], &packet);
    if (!packet.json[PACKET_CONTEXT].size) /* a context with nothing to show is left out */
        packet.text.size = packet.visits.size = 0;
    for (size_t i = 0; i < event_count; i++) {
        /* No two streams ever have the same time. */
        e->roles[USP_ROLE_CLOCK] += (uint64_t)MAX_STREAMS * (1 + random_below(s, 1000));
        put_event(e, stream, &packet);
    }
    e->roles[USP_ROLE_PACKET_END_CLOCK] = e->roles[USP_ROLE_CLOCK];
    e->roles[USP_ROLE_CONTENT_LENGTH] = e->at;
    skip_to(e, usp_align_up(e->at, 8u << random_below(s, 8)));
    e->roles[USP_ROLE_TOTAL_LENGTH] = e->at;
    for (size_t i = 0; i < context->child_count; i++) {
        const shape *field = context->children[i];
        if (field->has_role && field->role != USP_ROLE_CLOCK)
            write_bits(e, field->at, e->roles[field->role], field);
    }
    usp_append(&s->streams[stream], e->packet.data, e->packet.size);
    free_reading(&packet);
}

static int compare_times(const void *a, const void *b)
{
    return USP_COMPARE(((const expected_event *)a)->time, ((const expected_event *)b)->time);
}

void encode_streams(sample *s, size_t events_per_stream)
{
    /* Just before every narrow clock wraps around. */
    uint64_t start = (((uint64_t)1 << 40) - 9000) / MAX_STREAMS * MAX_STREAMS;
    for (size_t stream = 0; stream < s->stream_count; stream++) {
        encoder e = {.s = s};
        e.roles[USP_ROLE_MAGIC] = 0xC1FC1FC1;
        e.roles[USP_ROLE_STREAM_ID] = 0x0102030405 * (stream + 1);
        e.roles[USP_ROLE_CLOCK] = start + stream;
        for (size_t left = events_per_stream; left;) {
            size_t count = random_below(s, events_per_stream / 2 + 2);
            count = USP_MIN(count, left);
            put_packet(&e, stream, count);
            left -= count;
        }
        usp_buffer_free(&e.packet);
        usp_buffer_free(&e.path);
    }
    usp_sort(s->events.items, s->events.count, sizeof(expected_event), compare_times);
}

void free_sample(sample *s)
{
    for (size_t i = 0; i < s->stream_count; i++)
        usp_buffer_free(&s->streams[i]);
    free(s->events.items);
    usp_arena_free(&s->arena);
}
