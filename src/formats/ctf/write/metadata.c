#include "formats/ctf/write/metadata.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/ctf/write/speller.h"

#define MAX_COMPARISONS (1u << 28)

/* ---- For the dialects ---- */

static ctf_key_spot *key_entry(ctf_speller *speller, usp_key key)
{
    return &speller->keys[(key & USP_KEY_IN_PACKET) != 0][key & ~USP_KEY_IN_PACKET];
}

static const ctf_spot *keep_spot(usp_arena *arena, const ctf_spot *spot)
{
    ctf_spot *kept = spot ? usp_arena_copy(arena, spot, sizeof *spot) : NULL;
    if (kept)
        kept->parent = keep_spot(arena, spot->parent);
    return kept;
}

ctf_spot ctf_spot_at(ctf_speller *speller, const ctf_spot *parent, const unspool_type *type,
                     const char *name, const char *spelled)
{
    ctf_spot spot = {parent, type, name, spelled, ++speller->serials};
    if (type->stores)
        *key_entry(speller, type->stores) =
            (ctf_key_spot){keep_spot(&speller->arena, &spot), speller->scope};
    return spot;
}

ctf_key_spot ctf_find_key(ctf_speller *speller, const ctf_spot *spot)
{
    ctf_key_spot key = *key_entry(speller, spot->type->key);
    if (!key.spot)
        ctf_obstacle(speller, spot, "depends on a field that serves the format itself");
    return key;
}

bool ctf_spot_encloses(const ctf_spot *outer, const ctf_spot *inner)
{
    while (inner && inner->serial != outer->serial)
        inner = inner->parent;
    return inner != NULL;
}

static void forget_keys(ctf_speller *speller, const unspool_type *type)
{
    if (type->stores)
        key_entry(speller, type->stores)->spot = NULL;
    if (type->element)
        forget_keys(speller, type->element);
    for (size_t i = 0; i < type->member_count; i++)
        forget_keys(speller, type->members[i].type);
}

bool ctf_member_is_kept(ctf_speller *speller, const ctf_spot *parent, const usp_member *member)
{
    bool has_roles =
        ctf_in_header(speller) || (speller->scope == CTF_PACKET_CONTEXT && !parent->parent);
    if (has_roles || !member->type->hidden)
        return true;
    if (parent->type->kind == UNSPOOL_VARIANT)
        ctf_obstacle(speller, parent, "sets the clock in only some of its options");
    forget_keys(speller, member->type);
    return false;
}

static int compare_members(const void *a, const void *b)
{
    const usp_member *left = *(const usp_member *const *)a, *right = *(const usp_member *const *)b;
    int order = usp_compare_optional(left->name, right->name);
    return order ? order : USP_COMPARE(left, right);
}

const bool *ctf_find_twins(ctf_speller *speller, const unspool_type *type)
{
    size_t count = type->member_count;
    const usp_member **sorted = malloc((count + 1) * sizeof(usp_member *));
    bool *twins = NULL;
    speller->arena.failed |= !sorted;
    if (!sorted)
        return NULL;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &type->members[i];
    usp_sort(sorted, count, sizeof(usp_member *), compare_members);
    for (size_t i = 1; i < count && sorted[i]->name; i++)
        if (strcmp(sorted[i - 1]->name, sorted[i]->name) == 0 &&
            (twins || (twins = USP_NEW_ARRAY(&speller->arena, bool, count))))
            twins[sorted[i] - type->members] = true;
    free(sorted);
    return twins;
}

static void append_path(usp_buffer *path, const ctf_spot *spot)
{
    if (spot->parent)
        append_path(path, spot->parent);
    if (spot->name)
        usp_append_format(path, "%s%s", path->size ? "." : "", spot->name);
}

void ctf_obstacle(ctf_speller *speller, const ctf_spot *spot, const char *problem, ...)
{
    if (*speller->obstacle)
        return;
    usp_buffer path = {0};
    int used = 0;
    if (spot) {
        append_path(&path, spot);
        used = snprintf(speller->obstacle, sizeof speller->obstacle, "the field `%.200s` ",
                        usp_buffer_string(&path));
    }
    usp_buffer_free(&path);
    va_list arguments;
    va_start(arguments, problem);
    vsnprintf(speller->obstacle + used, sizeof speller->obstacle - (size_t)used, problem,
              arguments);
    va_end(arguments);
}

bool ctf_speller_is_stuck(const ctf_speller *speller)
{
    return *speller->obstacle || speller->out->failed || speller->arena.failed ||
           speller->out->size > CTF_MAX_METADATA_BYTES || speller->comparisons > MAX_COMPARISONS;
}

void ctf_new_line(ctf_speller *speller)
{
    usp_append_char(speller->out, '\n');
    for (unsigned i = 0; i < speller->indent; i++)
        usp_append_char(speller->out, '\t');
}

void ctf_spell_number(ctf_speller *speller, uint64_t value, bool is_signed)
{
    bool negative = is_signed && value >> 63;
    usp_append_format(speller->out, "%s%" PRIu64, negative ? "-" : "", negative ? -value : value);
}

/* ---- The whole text ---- */

typedef struct spelling {
    ctf_speller speller;
    const ctf_dialect *dialect;
    const char *path;
    const usp_listener *listener;
    unspool_error *error;
} spelling;

static spelling *begin(const ctf_schema *schema, unsigned version, const char *path,
                       usp_buffer *text, unspool_error *error)
{
    spelling *s = calloc(1, sizeof *s);
    if (s) {
        s->speller.schema = schema;
        s->speller.out = text;
        s->dialect = version == 1 ? &ctf_tsdl_dialect : &ctf_json_dialect;
        s->path = path;
        s->error = error;
    }
    return s;
}

static unspool_status end(spelling *s, unspool_status status)
{
    usp_arena_free(&s->speller.arena);
    free(s);
    return status;
}

/* Spells the innermost part that is not NULL, or else the trace's own. */
static unspool_status spell(spelling *s, const ctf_stream_class *stream,
                            const unspool_class *event_class)
{
    ctf_speller *speller = &s->speller;
    *speller->obstacle = '\0';
    speller->indent = 0;
    speller->stream = stream;
    if (event_class)
        s->dialect->event(speller, event_class);
    else if (stream)
        s->dialect->stream(speller, stream);
    else
        s->dialect->trace(speller);
    usp_name_map_free(&speller->written_names);
    speller->written_names = (usp_name_map){0};
    if (speller->out->failed || speller->arena.failed)
        return usp_fail_memory(s->error);
    if (speller->out->size > CTF_MAX_METADATA_BYTES)
        return usp_fail(s->error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(s->path),
                        "the new metadata is past the size limit of %u bytes",
                        CTF_MAX_METADATA_BYTES);
    if (speller->comparisons > MAX_COMPARISONS)
        return usp_fail(s->error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(s->path),
                        "its variants and lengths are past the limit of %u comparisons to write",
                        MAX_COMPARISONS);
    if (!*speller->obstacle)
        return UNSPOOL_OK;
    char part[300] = "this trace";
    if (event_class)
        snprintf(part, sizeof part, "the event `%.256s`", event_class->info.name);
    else if (stream)
        snprintf(part, sizeof part, "stream class %" PRIu64, stream->id);
    return usp_fail(s->error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(s->path),
                    "%s cannot express %s: %s", s->dialect->name, part, speller->obstacle);
}

unspool_status ctf_metadata_check(const ctf_schema *schema, const ctf_stream_class *stream,
                                  const unspool_class *event_class, unsigned version,
                                  const char *path, unspool_error *error)
{
    usp_buffer text = {0};
    spelling *s = begin(schema, version, path, &text, error);
    if (!s)
        return usp_fail_memory(error);
    unspool_status status = spell(s, NULL, NULL);
    if (status == UNSPOOL_OK && stream)
        status = spell(s, stream, NULL);
    if (status == UNSPOOL_OK && event_class)
        status = spell(s, stream, event_class);
    usp_buffer_free(&text);
    return end(s, status);
}

/* Gives UNSPOOL_END if the class was left out. */
static unspool_status spell_or_omit(spelling *s, const ctf_stream_class *stream,
                                    const unspool_class *event_class)
{
    size_t before = s->speller.out->size;
    unspool_status status = spell(s, stream, event_class);
    if (status != UNSPOOL_ERROR_UNSUPPORTED)
        return status;
    s->speller.out->size = before;
    usp_notify(s->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(s->path),
               "left out a class with no selected event, since %s", s->error->message);
    return UNSPOOL_END;
}

static unspool_status spell_all(spelling *s, const ctf_schema *schema)
{
    USP_TRY(spell(s, NULL, NULL));
    bool has_stream = false;
    for (size_t i = 0; i < schema->stream_count; i++) {
        const ctf_stream_class *stream = &schema->streams[i];
        unspool_status status = spell_or_omit(s, stream, NULL);
        USP_TRY(status);
        has_stream |= status == UNSPOOL_OK;
        for (size_t j = 0; status == UNSPOOL_OK && j < stream->event_count; j++)
            USP_TRY(spell_or_omit(s, stream, stream->events[j]));
    }
    return has_stream ? UNSPOOL_OK : spell(s, &(ctf_stream_class){0}, NULL);
}

unspool_status ctf_metadata_write(const ctf_schema *schema, unsigned version, const char *path,
                                  const usp_listener *listener, usp_buffer *text,
                                  unspool_error *error)
{
    unspool_error own;
    spelling *s = begin(schema, version, path, text, &own);
    if (!s)
        return usp_fail_memory(error);
    s->listener = listener;
    unspool_status status = end(s, spell_all(s, schema));
    if (status < 0 && error)
        *error = own;
    return status;
}

bool ctf_clock_absorb_shift(usp_clock *clock)
{
    __extension__ typedef unsigned __int128 wide;
    int64_t rest = clock->shift_ns % USP_NS_PER_SECOND;
    int64_t seconds = clock->shift_ns / USP_NS_PER_SECOND - (rest < 0);
    wide scaled = (wide)(rest < 0 ? rest + USP_NS_PER_SECOND : rest) * clock->frequency;
    wide cycles = clock->offset_cycles + scaled / USP_NS_PER_SECOND;
    seconds += cycles >= clock->frequency;
    if (__builtin_add_overflow(clock->offset_seconds, seconds, &clock->offset_seconds))
        clock->offset_seconds = seconds < 0 ? INT64_MIN : INT64_MAX;
    clock->offset_cycles = (uint64_t)(cycles % clock->frequency);
    clock->shift_ns = 0;
    return scaled % USP_NS_PER_SECOND == 0;
}
