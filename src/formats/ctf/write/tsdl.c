/* Metadata in CTF 1.8's TSDL, where names give roles and labels choose a variant's option. */
#include <inttypes.h>

#include "formats/ctf/write/speller.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define BYTE "integer { size = 8; align = 8; signed = false; "

static void spell_type(ctf_speller *s, const ctf_spot *spot);

/* ---- Names and literals ---- */

static bool is_keyword(const char *name)
{
    static const char *const keywords[] = {
        "align",  "callsite", "char",           "clock",   "const",    "double",     "enum",
        "env",    "event",    "float",          "int",     "integer",  "long",       "short",
        "signed", "stream",   "floating_point", "string",  "struct",   "trace",      "typealias",
        "void",   "typedef",  "unsigned",       "variant", "_Complex", "_Imaginary", "_Bool"};
    for (size_t i = 0; i < USP_COUNT(keywords); i++)
        if (*keywords[i] == *name && strcmp(keywords[i], name) == 0)
            return true;
    return false;
}

static bool is_word(const char *name)
{
    return !name[strspn(name, LETTERS "0123456789")];
}

static bool is_identifier(const char *name)
{
    return *name && strchr(LETTERS, *name) && is_word(name) && !is_keyword(name);
}

static bool is_uuid(const char *text)
{
    static const size_t groups[] = {8, 4, 4, 4, 12};
    for (size_t i = 0; text && i < USP_COUNT(groups); text += groups[i++] + 1)
        if (strspn(text, "0123456789abcdefABCDEF") != groups[i] ||
            text[groups[i]] != (groups[i] == 12 ? '\0' : '-'))
            return false;
    return text != NULL;
}

static void spell_string(ctf_speller *s, const char *text)
{
    static const char plain[] = "\"\\\a\b\f\n\r\t\v", escaped[] = "\"\\abfnrtv";
    usp_append_char(s->out, '"');
    for (; *text; text++) {
        const char *known = strchr(plain, *text);
        if (known)
            usp_append(s->out, (char[]){'\\', escaped[known - plain]}, 2);
        else
            usp_append_char(s->out, *text);
    }
    usp_append_char(s->out, '"');
}

static void spell_text_entry(ctf_speller *s, const char *name, const char *text)
{
    if (!text)
        return;
    usp_append_format(s->out, "\n\t%s = ", name);
    spell_string(s, text);
    usp_append_char(s->out, ';');
}

static const char *clock_name(ctf_speller *s, const usp_clock *clock)
{
    if (is_identifier(clock->id))
        return clock->id;
    size_t index = 0;
    while (index < s->schema->clock_count && strcmp(s->schema->clocks[index]->id, clock->id) != 0)
        index++;
    const char *name = usp_arena_format(&s->arena, "renamed_clock_%zu", index);
    return name ? name : "";
}

/* TSDL gives roles by names. So a field can have only one role, must be a member of a structure,
 * and in a packet's scopes must be at the top. */
static bool can_name_role(const ctf_speller *s, const ctf_spot *parent, size_t index)
{
    unsigned roles = parent->type->members[index].type->roles;
    for (size_t i = 0; i < index; i++)
        if (parent->type->members[i].type->roles == roles)
            return false;
    return !(roles & (roles - 1)) && (!parent->parent || s->scope == CTF_EVENT_HEADER);
}

/* A reader drops one leading underscore, so adding one protects a name. */
static const char *member_spelling(ctf_speller *s, const ctf_spot *parent, size_t index, bool twin)
{
    const usp_member *member = &parent->type->members[index];
    const char *name = member->name;
    ctf_spot spot = {.parent = parent, .name = name};
    if (member->type->roles && !can_name_role(s, parent, index))
        ctf_obstacle(s, &spot, "has a role that no name can give it");
    bool reserved = false;
    for (const tsdl_special_name *special = tsdl_special_names; special->name; special++) {
        if (special->scope != s->scope)
            continue;
        if (member->type->roles & USP_ROLE_BIT(special->role))
            return special->name;
        reserved |=
            strcmp(special->name, name) == 0 && (!parent->parent || s->scope == CTF_EVENT_HEADER);
    }
    if (ctf_in_header(s) && (reserved || !is_word(name)))
        return usp_arena_format(&s->arena, "renamed_field_%zu", index);
    const char *spelled = *name == '_' || twin || !is_identifier(name)
                              ? usp_arena_format(&s->arena, "_%s", name)
                              : name;
    if (reserved && !usp_type_is_compound(member->type))
        ctf_obstacle(s, &spot, "has a name that would give it a meaning for the packet");
    else if (spelled && !is_identifier(spelled))
        ctf_obstacle(s, &spot, "has a name that is no C identifier");
    return spelled;
}

/* ---- Lengths and selectors ---- */

static void spell_path(ctf_speller *s, const ctf_spot *step, const ctf_spot *user)
{
    if (!step->parent)
        return;
    spell_path(s, step->parent, user);
    if (step->parent->type->kind == UNSPOOL_VARIANT && !ctf_spot_encloses(step, user))
        ctf_obstacle(s, user, "depends on a field inside another variant");
    if (step->spelled)
        usp_append_format(s->out, ".%s", step->spelled);
}

/* Whether a reader finds the key by its bare name, searching outwards from the field that uses
 * it. */
static bool is_in_sight(ctf_speller *s, const ctf_spot *key, const ctf_spot *user)
{
    const ctf_spot *around = user->parent;
    for (; around && around->serial != key->parent->serial; around = around->parent)
        for (size_t i = 0; i < around->type->member_count; i++, s->comparisons++)
            if (usp_compare_optional(around->type->members[i].name, key->name) == 0)
                return false;
    return around != NULL;
}

static void spell_key(ctf_speller *s, const ctf_spot *user)
{
    ctf_key_spot key = ctf_find_key(s, user);
    if (!key.spot || ctf_speller_is_stuck(s))
        return;
    if (key.spot->parent->type->kind != UNSPOOL_STRUCT) {
        ctf_obstacle(s, user, "depends on a field inside another variant");
    } else if (is_in_sight(s, key.spot, user)) {
        usp_append_string(s->out, key.spot->spelled);
    } else {
        usp_append_string(s->out, tsdl_scope_paths[key.scope]);
        spell_path(s, key.spot, user);
    }
}

static bool ranges_cover(ctf_speller *s, usp_ranges outer, usp_ranges inner, bool is_signed)
{
    uint64_t bias = (uint64_t)is_signed << 63;
    for (size_t i = 0; i < inner.count; i++) {
        uint64_t next = inner.items[i].low ^ bias;
        for (size_t j = 0;; j++) {
            s->comparisons++;
            if (j == outer.count || ctf_speller_is_stuck(s))
                return false;
            uint64_t low = outer.items[j].low ^ bias, high = outer.items[j].high ^ bias;
            if (next < low || next > high)
                continue;
            if (high >= (inner.items[i].high ^ bias))
                break;
            next = high + 1;
            j = SIZE_MAX;
        }
    }
    return true;
}

/* A leading underscore makes any word an identifier, but Babeltrace then finds no label for the
 * option. So it is allowed only if the input was TSDL, and had such an option already. */
static bool can_name_option(const ctf_speller *s, const char *label)
{
    return s->schema->version == 1 ? is_word(label) : is_identifier(label);
}

/* An option must have the name of the selector's label that covers exactly the option's values. */
static const char *option_spelling(ctf_speller *s, const ctf_spot *variant,
                                   const usp_member *option)
{
    const ctf_spot *selector = ctf_find_key(s, variant).spot;
    const char *found = NULL;
    bool is_signed = variant->type->key_signed;
    for (size_t i = 0; selector && i < selector->type->label_count; i++) {
        const usp_label *label = &selector->type->labels[i];
        if (!ranges_cover(s, label->ranges, option->ranges, is_signed) ||
            !ranges_cover(s, option->ranges, label->ranges, is_signed) ||
            !can_name_option(s, label->name))
            continue;
        if (!found || usp_compare_optional(label->name + (*label->name == '_'), option->name) == 0)
            found = label->name;
    }
    if (!found)
        ctf_obstacle(s, variant,
                     "is a variant whose selector lacks, for some option, a label that is a C "
                     "identifier, is no keyword of TSDL and has just that option's values");
    return !found || is_identifier(found) ? found : usp_arena_format(&s->arena, "_%s", found);
}

/* ---- Types ---- */

static const char *missing_kind(const unspool_type *type)
{
    if (type->extent == USP_LEB128)
        return "a variable-length integer";
    if (type->bits_reversed)
        return "in reversed bit order";
    if (type->kind == UNSPOOL_STRING && type->encoding != USP_UTF8)
        return type->encoding <= USP_UTF16BE ? "a UTF-16 string" : "a UTF-32 string";
    if (type->kind == UNSPOOL_ARRAY && type->align > type->element->align)
        return "an array with an alignment of its own";
    if (type->kind == UNSPOOL_BITS)
        return type->label_count ? "a bit map" : "a bit array";
    if (type->kind == UNSPOOL_BLOB && !type->roles)
        return "a BLOB";
    if (type->kind == UNSPOOL_OPTIONAL)
        return "an optional";
    return type->kind == UNSPOOL_BOOLEAN ? "a boolean" : NULL;
}

static void spell_labels(ctf_speller *s, const unspool_type *type)
{
    bool is_signed = type->kind == UNSPOOL_SIGNED;
    usp_append_string(s->out, " {");
    for (const usp_label *label = type->labels; label < type->labels + type->label_count; label++) {
        for (size_t i = 0; i < label->ranges.count; i++) {
            usp_range range = label->ranges.items[i];
            ctf_new_line(s);
            usp_append_char(s->out, '\t');
            spell_string(s, label->name);
            usp_append_string(s->out, " = ");
            ctf_spell_number(s, range.low, is_signed);
            if (range.high != range.low) {
                usp_append_string(s->out, " ... ");
                ctf_spell_number(s, range.high, is_signed);
            }
            usp_append_char(s->out, ',');
        }
    }
    ctf_new_line(s);
    usp_append_char(s->out, '}');
}

static void spell_number_type(ctf_speller *s, const unspool_type *type)
{
    unsigned exponent = type->bits == 64 ? 11 : type->bits == 32 ? 8 : 5;
    if (type->kind == UNSPOOL_FLOAT)
        usp_append_format(s->out, "floating_point { exp_dig = %u; mant_dig = %u; ", exponent,
                          type->bits - exponent);
    else
        usp_append_format(s->out, "%sinteger { size = %u; signed = %s; ",
                          type->label_count ? "enum : " : "", type->bits,
                          type->kind == UNSPOOL_SIGNED ? "true" : "false");
    usp_append_format(s->out, "align = %" PRIu32 "; ", type->align);
    if (type->big_endian != s->schema->big_endian)
        usp_append_format(s->out, "byte_order = %s; ", type->big_endian ? "be" : "le");
    if (type->kind != UNSPOOL_FLOAT && unspool_type_base(type) != 10)
        usp_append_format(s->out, "base = %u; ", type->base);
    if (type->roles & (USP_ROLE_BIT(USP_ROLE_CLOCK) | USP_ROLE_BIT(USP_ROLE_PACKET_END_CLOCK)))
        usp_append_format(s->out, "map = clock.%s.value; ", clock_name(s, s->stream->clock));
    usp_append_char(s->out, '}');
    if (type->label_count)
        spell_labels(s, type);
}

/* Writes "TYPE NAME[A][B]" for the named field `field`, of which `spot` is the part in hand. */
static void spell_declaration(ctf_speller *s, const ctf_spot *field, const ctf_spot *spot,
                              usp_buffer *lengths)
{
    const unspool_type *type = spot->type;
    const char *missing = missing_kind(type);
    if (missing) {
        ctf_obstacle(s, spot, "is %s", missing);
        return;
    }
    if (type->roles && spot->parent->type->kind != UNSPOOL_STRUCT)
        ctf_obstacle(s, spot, "has a role that no name can give it");
    bool is_run = type->kind == UNSPOOL_STRING || type->kind == UNSPOOL_BLOB;
    if (type->kind == UNSPOOL_ARRAY || (is_run && type->extent != USP_TERMINATED)) {
        usp_buffer *out = s->out;
        s->out = lengths;
        usp_append_char(lengths, '[');
        if (type->extent == USP_KEYED)
            spell_key(s, spot);
        else
            ctf_spell_number(s, type->length, false);
        usp_append_char(lengths, ']');
        s->out = out;
    }
    if (type->kind == UNSPOOL_ARRAY) {
        ctf_spot element = ctf_spot_at(s, spot, type->element, NULL, NULL);
        spell_declaration(s, field, &element, lengths);
        return;
    }
    spell_type(s, spot);
    usp_append_format(s->out, " %s%s;", field->spelled, usp_buffer_string(lengths));
}

static void spell_members(ctf_speller *s, const ctf_spot *spot)
{
    const unspool_type *type = spot->type;
    const bool *twins = ctf_find_twins(s, type);
    bool is_variant = type->kind == UNSPOOL_VARIANT, empty = true;
    usp_buffer lengths = {0};
    usp_append_string(s->out, " {");
    s->indent++;
    for (size_t i = 0; i < type->member_count && !ctf_speller_is_stuck(s); i++) {
        const usp_member *member = &type->members[i];
        if (!ctf_member_is_kept(s, spot, member) || (is_variant && !member->ranges.count))
            continue;
        const char *spelled = is_variant ? option_spelling(s, spot, member)
                                         : member_spelling(s, spot, i, twins && twins[i]);
        if (!spelled)
            break;
        ctf_spot field = ctf_spot_at(s, spot, member->type, member->name, spelled);
        ctf_new_line(s);
        lengths.size = 0;
        spell_declaration(s, &field, &field, &lengths);
        empty = false;
    }
    if (is_variant && empty)
        ctf_obstacle(s, spot, "is a variant with no option that can be chosen");
    s->out->failed |= lengths.failed;
    usp_buffer_free(&lengths);
    s->indent--;
    ctf_new_line(s);
    usp_append_char(s->out, '}');
}

static void spell_type(ctf_speller *s, const ctf_spot *spot)
{
    const unspool_type *type = spot->type;
    if (type->kind == UNSPOOL_STRUCT) {
        usp_append_string(s->out, "struct");
        spell_members(s, spot);
        if (type->align > 1)
            usp_append_format(s->out, " align(%" PRIu32 ")", type->align);
    } else if (type->kind == UNSPOOL_VARIANT) {
        usp_append_string(s->out, "variant <");
        spell_key(s, spot);
        usp_append_char(s->out, '>');
        spell_members(s, spot);
    } else if (type->kind == UNSPOOL_STRING) {
        usp_append_string(s->out,
                          type->extent == USP_TERMINATED ? "string" : BYTE "encoding = UTF8; }");
    } else if (type->kind == UNSPOOL_BLOB) {
        usp_append_string(s->out, BYTE "}");
    } else {
        spell_number_type(s, type);
    }
}

static void spell_scope(ctf_speller *s, ctf_scope scope, const unspool_type *type)
{
    if (!type)
        return;
    s->scope = scope;
    s->indent = 1;
    usp_append_format(s->out, "\n\t%s := ", strchr(tsdl_scope_paths[scope], '.') + 1);
    ctf_spot spot = ctf_spot_at(s, NULL, type, NULL, NULL);
    spell_type(s, &spot);
    usp_append_char(s->out, ';');
}

/* ---- Blocks ---- */

static void spell_env(ctf_speller *s)
{
    usp_append_string(s->out, "\nenv {");
    for (size_t i = 0; i < s->schema->env_count; i++) {
        const unspool_env_entry *entry = &s->schema->env[i];
        if (s->schema->version != 1 && !is_identifier(entry->name))
            ctf_obstacle(s, NULL, "the environment entry `%s` has a name that is no C identifier",
                         entry->name);
        if (entry->text)
            spell_text_entry(s, entry->name, entry->text);
        else
            usp_append_format(s->out, "\n\t%s = %" PRId64 ";", entry->name, entry->number);
    }
    usp_append_string(s->out, "\n};\n");
}

static void spell_clock(ctf_speller *s, const usp_clock *clock)
{
    usp_append_string(s->out, "\nclock {");
    spell_text_entry(s, "name", clock_name(s, clock));
    spell_text_entry(s, "uuid", is_uuid(clock->identity.uid) ? clock->identity.uid : NULL);
    spell_text_entry(s, "description", clock->description);
    if (clock->has_precision)
        usp_append_format(s->out, "\n\tprecision = %" PRIu64 ";", clock->precision);
    usp_append_format(s->out,
                      "\n\tfreq = %" PRIu64 ";\n\toffset_s = %" PRId64 ";\n\toffset = %" PRIu64
                      ";\n\tabsolute = %s;\n};\n",
                      clock->frequency, clock->offset_seconds, clock->offset_cycles,
                      clock->from_epoch ? "true" : "false");
    if (clock->offset_cycles > INT64_MAX)
        ctf_obstacle(s, NULL, "the clock `%s` has an offset of 2^63 cycles or more", clock->id);
}

static void spell_trace(ctf_speller *s)
{
    const ctf_schema *schema = s->schema;
    usp_append_format(s->out,
                      "/* CTF 1.8 */\n\ntrace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = %s;",
                      schema->big_endian ? "be" : "le");
    if (schema->has_uuid) {
        char uuid[CTF_UUID_TEXT_ROOM];
        ctf_format_uuid(uuid, schema->uuid);
        spell_text_entry(s, "uuid", uuid);
    }
    spell_scope(s, CTF_PACKET_HEADER, schema->packet_header);
    usp_append_string(s->out, "\n};\n");
    if (schema->env_count)
        spell_env(s);
    for (size_t i = 0; i < schema->clock_count; i++)
        spell_clock(s, schema->clocks[i]);
}

/* Babeltrace refuses a stream class's ID unless packets can name it. */
static void spell_stream_id(ctf_speller *s, const char *name)
{
    const unspool_type *header = s->schema->packet_header;
    for (size_t i = 0; header && i < header->member_count; i++)
        if (header->members[i].type->roles & USP_ROLE_BIT(USP_ROLE_STREAM_CLASS_ID))
            usp_append_format(s->out, "\n\t%s = %" PRIu64 ";", name, s->stream->id);
}

static void spell_stream(ctf_speller *s, const ctf_stream_class *stream)
{
    usp_append_string(s->out, "\nstream {");
    spell_stream_id(s, "id");
    spell_scope(s, CTF_PACKET_CONTEXT, stream->packet_context);
    spell_scope(s, CTF_EVENT_HEADER, stream->event_header);
    spell_scope(s, CTF_COMMON_CONTEXT, stream->common_context);
    usp_append_string(s->out, "\n};\n");
}

static void spell_event(ctf_speller *s, const unspool_class *event_class)
{
    const unspool_class_info *info = &event_class->info;
    usp_append_string(s->out, "\nevent {");
    spell_text_entry(s, "name", info->name);
    usp_append_format(s->out, "\n\tid = %" PRIu64 ";", info->id);
    spell_stream_id(s, "stream_id");
    if (info->log_level >= 0)
        usp_append_format(s->out, "\n\tloglevel = %d;", info->log_level);
    spell_text_entry(s, "model.emf.uri", info->emf_uri);
    spell_scope(s, CTF_SPECIFIC_CONTEXT, event_class->scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT]);
    spell_scope(s, CTF_PAYLOAD, event_class->scopes[UNSPOOL_SCOPE_PAYLOAD]);
    usp_append_string(s->out, "\n};\n");
}

const ctf_dialect ctf_tsdl_dialect = {"CTF 1.8", spell_trace, spell_stream, spell_event};
