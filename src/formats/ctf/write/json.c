/* Metadata as CTF 2's JSON fragments. Locations are absolute, which every reader follows. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "formats/ctf/write/speller.h"

static void spell_type(ctf_speller *s, const ctf_spot *spot);

/* ---- JSON ---- */

/* JSON is UTF-8, so invalid bytes become U+FFFD. This checks that two different names do not become
 * equal that way. */
static void check_name(ctf_speller *s, const char *name)
{
    const char *beyond_ascii = name ? name : "";
    while (*beyond_ascii && (uint8_t)*beyond_ascii < 0x80)
        beyond_ascii++;
    if (!*beyond_ascii)
        return;
    usp_buffer written = {0};
    usp_append_utf8(&written, name, strlen(name));
    const char *earlier = usp_name_map_get(&s->written_names, written.data, written.size);
    if (earlier && strcmp(earlier, name) != 0)
        ctf_obstacle(s, NULL,
                     "the names `%.100s` and `%.100s` differ only where they are not UTF-8",
                     earlier, name);
    s->out->failed |=
        written.failed || (!earlier && !usp_name_map_put(&s->written_names, written.data,
                                                         written.size, (void *)name));
    usp_buffer_free(&written);
}

static void spell_name(ctf_speller *s, const char *name)
{
    check_name(s, name);
    usp_json_key(&s->json, name);
}

static void open_property(ctf_speller *s, const char *name, char bracket)
{
    spell_name(s, name);
    usp_json_open(&s->json, NULL, bracket);
}

/* Nothing for a NULL text. */
static void text_property(ctf_speller *s, const char *name, const char *text)
{
    if (text) {
        spell_name(s, name);
        usp_json_text(&s->json, NULL, text);
    }
}

static void spell_number(ctf_speller *s, uint64_t value, bool is_signed)
{
    if (is_signed)
        usp_json_signed(&s->json, NULL, (int64_t)value);
    else
        usp_json_unsigned(&s->json, NULL, value);
}

static void number_property(ctf_speller *s, const char *name, uint64_t value, bool is_signed)
{
    spell_name(s, name);
    spell_number(s, value, is_signed);
}

static void ranges_property(ctf_speller *s, const char *name, usp_ranges ranges, bool is_signed)
{
    open_property(s, name, '[');
    for (size_t i = 0; i < ranges.count; i++) {
        usp_json_open(&s->json, NULL, '[');
        spell_number(s, ranges.items[i].low, is_signed);
        spell_number(s, ranges.items[i].high, is_signed);
        usp_json_close(&s->json, ']');
    }
    usp_json_close(&s->json, ']');
}

/* ---- Field classes ---- */

static void spell_path(ctf_speller *s, const ctf_spot *step)
{
    if (!step->parent)
        return;
    spell_path(s, step->parent);
    if (step->parent->type->kind == UNSPOOL_STRUCT)
        usp_json_text(&s->json, NULL, step->spelled);
}

static void location_property(ctf_speller *s, const char *name, const ctf_spot *user)
{
    ctf_key_spot key = ctf_find_key(s, user);
    if (!key.spot)
        return;
    open_property(s, name, '{');
    text_property(s, "origin", ctf2_scope_origins[key.scope]);
    open_property(s, "path", '[');
    spell_path(s, key.spot);
    usp_json_close(&s->json, ']');
    usp_json_close(&s->json, '}');
}

static void child_property(ctf_speller *s, const char *name, ctf_spot child)
{
    open_property(s, name, '{');
    spell_type(s, &child);
    usp_json_close(&s->json, '}');
}

static void type_property(ctf_speller *s, const char *extent, const char *kind)
{
    char name[64];
    snprintf(name, sizeof name, "%s-%s", extent, kind);
    text_property(s, "type", name);
}

static void spell_number_type(ctf_speller *s, const unspool_type *type)
{
    static const char *const kinds[] = {[UNSPOOL_UNSIGNED] = "unsigned-integer",
                                        [UNSPOOL_SIGNED] = "signed-integer",
                                        [UNSPOOL_BOOLEAN] = "boolean",
                                        [UNSPOOL_BITS] = "bit-array",
                                        [UNSPOOL_FLOAT] = "floating-point-number"};
    bool is_map = type->kind == UNSPOOL_BITS && type->label_count;
    type_property(s, type->extent == USP_FIXED ? "fixed-length" : "variable-length",
                  is_map ? "bit-map" : kinds[type->kind]);
    if (type->extent == USP_FIXED) {
        number_property(s, "length", type->bits, false);
        text_property(s, "byte-order", type->big_endian ? "big-endian" : "little-endian");
        if (type->bits_reversed)
            text_property(s, "bit-order", type->big_endian ? "first-to-last" : "last-to-first");
        if (type->align > 1)
            number_property(s, "alignment", type->align, false);
    }
    if (usp_type_is_integer(type) && unspool_type_base(type) != 10)
        number_property(s, "preferred-display-base", type->base, false);
    if (!type->label_count)
        return;
    open_property(s, is_map ? "flags" : "mappings", '{');
    for (size_t i = 0; i < type->label_count; i++)
        ranges_property(s, type->labels[i].name, type->labels[i].ranges,
                        type->kind == UNSPOOL_SIGNED);
    usp_json_close(&s->json, '}');
}

/* A string, a BLOB or an array. */
static void spell_run_type(ctf_speller *s, const ctf_spot *spot)
{
    const unspool_type *type = spot->type;
    type_property(s,
                  type->extent == USP_TERMINATED ? "null-terminated"
                  : type->extent == USP_KEYED    ? "dynamic-length"
                                                 : "static-length",
                  type->kind == UNSPOOL_STRING ? "string"
                  : type->kind == UNSPOOL_BLOB ? "blob"
                                               : "array");
    if (type->extent == USP_KEYED)
        location_property(s, "length-field-location", spot);
    else if (type->extent == USP_FIXED)
        number_property(s, "length", type->length, false);
    if (type->kind == UNSPOOL_STRING && type->encoding != USP_UTF8)
        text_property(s, "encoding", ctf2_encodings[type->encoding]);
    text_property(s, "media-type", type->media_type);
    if (type->kind != UNSPOOL_ARRAY)
        return;
    if (type->align > type->element->align)
        number_property(s, "minimum-alignment", type->align, false);
    child_property(s, "element-field-class", ctf_spot_at(s, spot, type->element, NULL, NULL));
}

static void open_child(ctf_speller *s)
{
    usp_json_new_line(&s->json);
    for (unsigned i = 0; i < s->indent; i++)
        usp_append_char(s->out, '\t');
    usp_json_open(&s->json, NULL, '{');
}

static void spell_structure(ctf_speller *s, const ctf_spot *spot)
{
    const unspool_type *type = spot->type;
    const bool *twins = ctf_find_twins(s, type);
    text_property(s, "type", "structure");
    if (type->align > 1)
        number_property(s, "minimum-alignment", type->align, false);
    open_property(s, "member-classes", '[');
    s->indent++;
    for (size_t i = 0; i < type->member_count && !ctf_speller_is_stuck(s); i++) {
        const usp_member *member = &type->members[i];
        if (!ctf_member_is_kept(s, spot, member))
            continue;
        bool twin = twins && twins[i];
        const char *name =
            twin ? usp_arena_format(&s->arena, "%s#%zu", member->name, i) : member->name;
        if (!name)
            break;
        ctf_spot field = ctf_spot_at(s, spot, member->type, member->name, name);
        if (twin && !ctf_in_header(s))
            ctf_obstacle(s, &field, "has the name of an earlier one");
        check_name(s, name);
        open_child(s);
        text_property(s, "name", name);
        child_property(s, "field-class", field);
        usp_json_close(&s->json, '}');
    }
    s->indent--;
    usp_json_close(&s->json, ']');
}

typedef USP_VECTOR(usp_range) range_vector;

/* Takes `cut` out of the ranges. XORing `bias` orders their bounds as unsigned numbers. */
static bool subtract(range_vector *ranges, usp_range cut, uint64_t bias)
{
    for (size_t i = ranges->count; i-- > 0;) {
        usp_range range = ranges->items[i];
        if ((cut.high ^ bias) < (range.low ^ bias) || (cut.low ^ bias) > (range.high ^ bias))
            continue;
        ranges->items[i] = ranges->items[--ranges->count];
        if (((range.low ^ bias) < (cut.low ^ bias) &&
             !USP_PUSH(ranges, (usp_range){range.low, cut.low - 1})) ||
            ((range.high ^ bias) > (cut.high ^ bias) &&
             !USP_PUSH(ranges, (usp_range){cut.high + 1, range.high})))
            return false;
    }
    return true;
}

/* TSDL's labels may overlap, and the first option then counts. CTF 2's ranges may not. */
static bool own_ranges(ctf_speller *s, const unspool_type *variant, size_t index, range_vector *own)
{
    own->count = 0;
    for (size_t i = 0; i < variant->members[index].ranges.count; i++)
        if (!USP_PUSH(own, variant->members[index].ranges.items[i]))
            return false;
    for (size_t earlier = 0; s->schema->version == 1 && earlier < index; earlier++) {
        usp_ranges taken = variant->members[earlier].ranges;
        s->comparisons++;
        for (size_t i = 0; i < taken.count && !ctf_speller_is_stuck(s); i++) {
            s->comparisons += own->count;
            if (!subtract(own, taken.items[i], (uint64_t)variant->key_signed << 63))
                return false;
        }
    }
    return true;
}

static void spell_variant(ctf_speller *s, const ctf_spot *spot)
{
    const unspool_type *type = spot->type;
    const bool *twins = ctf_find_twins(s, type);
    range_vector own = {0};
    bool empty = true;
    text_property(s, "type", "variant");
    location_property(s, "selector-field-location", spot);
    open_property(s, "options", '[');
    s->indent++;
    for (size_t i = 0; i < type->member_count && !ctf_speller_is_stuck(s); i++) {
        const usp_member *option = &type->members[i];
        s->out->failed |= !own_ranges(s, type, i, &own);
        if (!own.count || !ctf_member_is_kept(s, spot, option))
            continue;
        check_name(s, option->name);
        open_child(s);
        text_property(s, "name", twins && twins[i] ? NULL : option->name);
        ranges_property(s, "selector-field-ranges", (usp_ranges){own.items, own.count},
                        type->key_signed);
        child_property(s, "field-class", ctf_spot_at(s, spot, option->type, option->name, NULL));
        usp_json_close(&s->json, '}');
        empty = false;
    }
    if (empty)
        ctf_obstacle(s, spot, "is a variant with no option that can be chosen");
    free(own.items);
    s->indent--;
    usp_json_close(&s->json, ']');
}

static void spell_type(ctf_speller *s, const ctf_spot *spot)
{
    const unspool_type *type = spot->type;
    if (type->kind == UNSPOOL_STRUCT) {
        spell_structure(s, spot);
    } else if (type->kind == UNSPOOL_VARIANT) {
        spell_variant(s, spot);
    } else if (type->kind == UNSPOOL_OPTIONAL) {
        text_property(s, "type", "optional");
        location_property(s, "selector-field-location", spot);
        if (type->present.count)
            ranges_property(s, "selector-field-ranges", type->present, type->key_signed);
        child_property(s, "field-class", ctf_spot_at(s, spot, type->element, NULL, NULL));
    } else if (usp_type_is_number(type)) {
        spell_number_type(s, type);
    } else {
        spell_run_type(s, spot);
    }
    if (!type->roles)
        return;
    open_property(s, "roles", '[');
    for (unsigned roles = type->roles; roles; roles &= roles - 1)
        usp_json_text(&s->json, NULL, ctf2_role_names[__builtin_ctz(roles)]);
    usp_json_close(&s->json, ']');
}

/* ---- Fragments ---- */

static void open_fragment(ctf_speller *s, const char *type)
{
    s->json = (usp_json){.out = s->out, .spaced = true};
    usp_append_char(s->out, CTF_RECORD_SEPARATOR);
    usp_json_open(&s->json, NULL, '{');
    text_property(s, "type", type);
}

static void close_fragment(ctf_speller *s)
{
    usp_json_close(&s->json, '}');
    usp_append_char(s->out, '\n');
}

static void scope_property(ctf_speller *s, ctf_scope scope, const unspool_type *type)
{
    s->scope = scope;
    if (type)
        child_property(s, ctf2_scope_properties[scope], ctf_spot_at(s, NULL, type, NULL, NULL));
}

static void spell_identity(ctf_speller *s, const usp_identity *identity)
{
    text_property(s, "namespace", identity->name_space);
    text_property(s, "name", identity->name);
    text_property(s, "uid", identity->uid);
}

static void spell_clock(ctf_speller *s, const usp_clock *clock)
{
    open_fragment(s, "clock-class");
    check_name(s, clock->id);
    text_property(s, "id", clock->id);
    spell_identity(s, &clock->identity);
    text_property(s, "description", clock->description);
    number_property(s, "frequency", clock->frequency, false);
    open_property(s, "offset-from-origin", '{');
    number_property(s, "seconds", (uint64_t)clock->offset_seconds, true);
    number_property(s, "cycles", clock->offset_cycles, false);
    usp_json_close(&s->json, '}');
    if (clock->has_precision)
        number_property(s, "precision", clock->precision, false);
    if (clock->has_accuracy)
        number_property(s, "accuracy", clock->accuracy, false);
    if (clock->from_epoch) {
        text_property(s, "origin", "unix-epoch");
    } else if (clock->origin.name) {
        open_property(s, "origin", '{');
        spell_identity(s, &clock->origin);
        usp_json_close(&s->json, '}');
    }
    close_fragment(s);
}

static void spell_trace(ctf_speller *s)
{
    const ctf_schema *schema = s->schema;
    open_fragment(s, "preamble");
    number_property(s, "version", 2, false);
    if (schema->has_uuid) {
        open_property(s, "uuid", '[');
        for (size_t i = 0; i < sizeof schema->uuid; i++)
            usp_json_unsigned(&s->json, NULL, schema->uuid[i]);
        usp_json_close(&s->json, ']');
    }
    close_fragment(s);

    open_fragment(s, "trace-class");
    spell_identity(s, &schema->identity);
    open_property(s, "environment", '{');
    for (size_t i = 0; i < schema->env_count; i++) {
        const unspool_env_entry *entry = &schema->env[i];
        if (entry->text)
            text_property(s, entry->name, entry->text);
        else
            number_property(s, entry->name, (uint64_t)entry->number, true);
    }
    usp_json_close(&s->json, '}');
    scope_property(s, CTF_PACKET_HEADER, schema->packet_header);
    close_fragment(s);
    for (size_t i = 0; i < schema->clock_count; i++)
        spell_clock(s, schema->clocks[i]);
}

static void spell_stream(ctf_speller *s, const ctf_stream_class *stream)
{
    open_fragment(s, "data-stream-class");
    number_property(s, "id", stream->id, false);
    text_property(s, "default-clock-class-id", stream->clock ? stream->clock->id : NULL);
    scope_property(s, CTF_PACKET_CONTEXT, stream->packet_context);
    scope_property(s, CTF_EVENT_HEADER, stream->event_header);
    scope_property(s, CTF_COMMON_CONTEXT, stream->common_context);
    close_fragment(s);
}

static void spell_event(ctf_speller *s, const unspool_class *event_class)
{
    const unspool_class_info *info = &event_class->info;
    open_fragment(s, "event-record-class");
    number_property(s, "id", info->id, false);
    number_property(s, "data-stream-class-id", s->stream->id, false);
    text_property(s, "name", event_class->unnamed ? NULL : info->name);
    if (info->log_level >= 0 || info->emf_uri) {
        open_property(s, "attributes", '{');
        open_property(s, "babeltrace.org,2020", '{');
        text_property(s, "log-level",
                      info->log_level >= 0 ? ctf2_log_levels[info->log_level] : NULL);
        text_property(s, "emf-uri", info->emf_uri);
        usp_json_close(&s->json, '}');
        usp_json_close(&s->json, '}');
    }
    scope_property(s, CTF_SPECIFIC_CONTEXT, event_class->scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT]);
    scope_property(s, CTF_PAYLOAD, event_class->scopes[UNSPOOL_SCOPE_PAYLOAD]);
    close_fragment(s);
}

const ctf_dialect ctf_json_dialect = {"CTF 2", spell_trace, spell_stream, spell_event};
