#include "export/ctf/target.h"

#include "formats/ctf/stream/source.h"
#include "formats/ctf/write/metadata.h"

#define ROLE(name) USP_ROLE_BIT(USP_ROLE_##name)

const ctf_schema *usp_target_schema(const usp_target *target)
{
    return target->made_schema ? target->made_schema
                               : ctf_source_of(target->source)->decoder->schema;
}

/* What is found anywhere inside some types. */
typedef struct traits {
    unsigned roles;
    uint32_t align;
    bool has_odd_bits; /* a field may end inside a byte */
} traits;

static void add_traits(const unspool_type *type, traits *found)
{
    if (!type)
        return;
    found->roles |= type->roles;
    found->align = USP_MAX(found->align, type->align);
    found->has_odd_bits |= (type->plain || usp_type_is_number(type)) && type->size % 8;
    if (type->plain)
        return;
    add_traits(type->element, found);
    for (size_t i = 0; i < type->member_count; i++)
        add_traits(type->members[i].type, found);
}

static unsigned roles_in(const unspool_type *type)
{
    traits found = {0};
    add_traits(type, &found);
    return found.roles;
}

static traits traits_of_body(const unspool_class *event_class)
{
    traits found = {.align = 8};
    for (size_t scope = UNSPOOL_SCOPE_COMMON_CONTEXT; scope < USP_SCOPE_COUNT; scope++)
        add_traits(event_class->scopes[scope], &found);
    return found;
}

/* ---- Whether a framing can be kept ---- */

/* Gives the bits of each role's field, unless some cannot be patched in place. */
static bool find_patchable(const unspool_type *context, unsigned bits[USP_ROLE_COUNT])
{
    for (size_t i = 0; context && i < context->member_count; i++) {
        const unspool_type *field = context->members[i].type;
        unsigned roles = roles_in(field);
        if (!roles)
            continue;
        if (roles != field->roles || (roles & (roles - 1)) || bits[__builtin_ctz(roles)] ||
            field->extent != USP_FIXED || field->stores)
            return false;
        bits[__builtin_ctz(roles)] = field->bits;
    }
    return true;
}

/* Whether a packet can end after any event without a content length to say where. */
static bool ends_on_bytes(const ctf_schema *schema, const ctf_stream_class *stream)
{
    traits framing = {0};
    add_traits(schema->packet_header, &framing);
    add_traits(stream->packet_context, &framing);
    add_traits(stream->event_header, &framing);
    for (size_t i = 0; i < stream->event_count; i++)
        framing.has_odd_bits |= traits_of_body(stream->events[i]).has_odd_bits;
    return !framing.has_odd_bits;
}

static bool can_keep(const usp_target *target, const ctf_schema *schema,
                     const ctf_stream_class *stream, usp_framing *framing)
{
    const usp_conversion *conversion = target->conversion;
    unsigned bits[USP_ROLE_COUNT] = {0};
    if (target->packet_header || !find_patchable(stream->packet_context, bits))
        return false;
    for (size_t i = 0; i < stream->event_count; i++)
        if (traits_of_body(stream->events[i]).roles)
            return false;
    if (ctf_metadata_check(schema, stream, NULL, conversion->version, NULL, NULL) < 0)
        return false;
    if (conversion->required.gaps && framing->timed && !bits[USP_ROLE_SEQUENCE_NUMBER])
        return false;

    unsigned total = bits[USP_ROLE_TOTAL_LENGTH], content = bits[USP_ROLE_CONTENT_LENGTH];
    unsigned time = USP_MIN(bits[USP_ROLE_CLOCK], bits[USP_ROLE_PACKET_END_CLOCK]);
    framing->can_rewrite =
        total >= 32 && content >= 32 && (!framing->timed || time == 64) && !framing->carries_keys &&
        ctf_find_header_forms(stream->event_header, framing->timed, &framing->forms);
    if (conversion->drops_events || (conversion->required.times && framing->timed) ||
        usp_clock_is_corrected(stream->clock))
        return framing->can_rewrite;
    /* Without lengths, each file is one packet. With a stream ID, a stream may be several files,
     * whose packets could not be joined in one. */
    bool has_bounds = total || content || !(roles_in(schema->packet_header) & ROLE(STREAM_ID));
    return has_bounds && (!framing->timed || time) &&
           ((total && content) || ends_on_bytes(schema, stream));
}

/* ---- Framings ---- */

static const ctf_stream_class *find_stream_class(const ctf_schema *schema, uint64_t id)
{
    size_t low = 0, high = schema->stream_count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (schema->streams[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return &schema->streams[low];
}

static unspool_status make_framing(usp_target *target, const ctf_schema *schema,
                                   const ctf_stream_class *stream, usp_framing **made)
{
    usp_arena *arena = &target->conversion->arena;
    usp_framing *framing = *made = USP_NEW(arena, usp_framing);
    if (!framing || !usp_map_put(&target->framings, stream->id, framing))
        return usp_fail_memory(target->conversion->error);
    *framing = (usp_framing){.target = target,
                             .id = stream->id,
                             .old_packet_header = schema->packet_header,
                             .old_context = stream->packet_context,
                             .timed = stream->clock != NULL};
    for (size_t i = 0; i < stream->event_count; i++)
        framing->carries_keys |= stream->events[i]->header != NULL;
    framing->kept = can_keep(target, schema, stream, framing);
    if (framing->kept) {
        usp_plan_builder builder = usp_plan_begin(arena, 1);
        builder.notes_roles = true;
        usp_plan_add(&builder, stream->event_header);
        framing->old_header = usp_plan_end(&builder);
        return framing->old_header ? UNSPOOL_OK : usp_fail_memory(target->conversion->error);
    }
    size_t count = stream->event_count;
    framing->can_rewrite = true;
    framing->context = ctf_standard_packet_context(arena, schema->big_endian, framing->timed,
                                                   stream->packet_context);
    if (!ctf_standard_event_header(arena, schema->big_endian, framing->timed,
                                   count ? stream->events[count - 1]->info.id : 0,
                                   framing->carries_keys ? stream->event_header : NULL,
                                   &framing->forms))
        return usp_fail_memory(target->conversion->error);
    return UNSPOOL_OK;
}

/* The source's present metadata, as it is written. The classes are still the source's. */
static ctf_schema written_schema(const usp_target *target)
{
    ctf_schema schema = *usp_target_schema(target);
    if (target->packet_header)
        schema.packet_header = target->packet_header;
    return schema;
}

static ctf_stream_class written_stream(const usp_framing *framing)
{
    ctf_stream_class stream = *find_stream_class(usp_target_schema(framing->target), framing->id);
    if (!framing->kept) {
        stream.packet_context = framing->context;
        stream.event_header = (unspool_type *)framing->forms.header;
    }
    return stream;
}

static unspool_status check(const usp_target *target, const usp_framing *framing,
                            const unspool_class *event_class)
{
    ctf_schema schema = written_schema(target);
    ctf_stream_class stream = framing ? written_stream(framing) : (ctf_stream_class){0};
    return ctf_metadata_check(&schema, framing ? &stream : NULL, event_class,
                              target->conversion->version, target->source->info.path,
                              target->conversion->error);
}

unspool_status usp_target_init(usp_target *target, usp_conversion *conversion,
                               const unspool_source *source)
{
    target->conversion = conversion;
    target->source = source;
    if (!ctf_source_of(source))
        return UNSPOOL_OK;
    const ctf_schema *schema = usp_target_schema(target);
    if (ctf_metadata_check(schema, NULL, NULL, conversion->version, NULL, NULL) == UNSPOOL_OK)
        return UNSPOOL_OK;
    target->packet_header =
        ctf_standard_packet_header(&conversion->arena, schema, schema->packet_header);
    return target->packet_header ? check(target, NULL, NULL) : usp_fail_memory(conversion->error);
}

unspool_status usp_target_framing(usp_target *target, uint64_t stream_class_id,
                                  const usp_framing **framing)
{
    usp_framing *found = usp_map_get(&target->framings, stream_class_id);
    if (!found) {
        const ctf_schema *schema = usp_target_schema(target);
        USP_TRY(make_framing(target, schema, find_stream_class(schema, stream_class_id), &found));
        USP_TRY(check(target, found, NULL));
    }
    *framing = found;
    return UNSPOOL_OK;
}

unspool_status usp_target_recipe(usp_target *target, const unspool_class *event_class,
                                 usp_recipe *recipe)
{
    const usp_framing *framing;
    USP_TRY(usp_target_framing(target, event_class->info.stream_class_id, &framing));
    traits body = traits_of_body(event_class);
    if ((event_class->header && !framing->carries_keys) || (body.roles && framing->kept))
        return usp_fail(target->conversion->error, UNSPOOL_ERROR_UNSUPPORTED,
                        USP_IN_FILE(target->source->info.path),
                        "the event `%s` was declared late, and needs another event header than "
                        "the one that is being written",
                        event_class->info.name);
    USP_TRY(check(target, framing, event_class));
    *recipe = (usp_recipe){.event_class = event_class,
                           .first_align = 1,
                           .most_align = body.align,
                           .is_whole = !body.roles && !event_class->header};
    for (size_t scope = UNSPOOL_SCOPE_PAYLOAD; scope > UNSPOOL_SCOPE_PACKET; scope--)
        if (event_class->scopes[scope])
            recipe->first_align = event_class->scopes[scope]->align;
    return UNSPOOL_OK;
}

/* ---- Metadata ---- */

/* CTF has no way to state a drift, so a corrected clock is written as one that counts the corrected
 * nanoseconds since its own start. */
static void absorb_correction(usp_clock *clock)
{
    clock->shift_ns = usp_clock_time(clock, 0);
    clock->correction = (usp_correction){0};
    clock->offset_seconds = 0;
    clock->offset_cycles = 0;
    if (clock->frequency != USP_NS_PER_SECOND)
        clock->has_precision = false;
    clock->has_accuracy = false;
    clock->frequency = USP_NS_PER_SECOND;
}

uint64_t usp_written_cycles(const usp_clock *clock, uint64_t cycles)
{
    if (!usp_clock_is_corrected(clock))
        return cycles;
    return (uint64_t)usp_clock_time(clock, cycles) - (uint64_t)usp_clock_time(clock, 0);
}

static unspool_status shift_clocks(const usp_target *target, ctf_schema *schema)
{
    usp_conversion *conversion = target->conversion;
    usp_clock **clocks = USP_NEW_ARRAY(&conversion->arena, usp_clock *, schema->clock_count);
    for (size_t i = 0; clocks && i < schema->clock_count; i++) {
        clocks[i] = usp_arena_copy(&conversion->arena, schema->clocks[i], sizeof(usp_clock));
        if (usp_clock_is_corrected(clocks[i]))
            absorb_correction(clocks[i]);
        if (clocks[i] && !ctf_clock_absorb_shift(clocks[i]))
            usp_notify(&conversion->listener, UNSPOOL_NOTICE_WARNING,
                       USP_IN_FILE(target->source->info.path),
                       "the offset for the clock `%s` is rounded down to a whole cycle",
                       clocks[i]->id);
    }
    schema->clocks = clocks;
    return conversion->arena.failed ? usp_fail_memory(conversion->error) : UNSPOOL_OK;
}

unspool_status usp_target_write_metadata(usp_target *target)
{
    usp_conversion *conversion = target->conversion;
    const ctf_schema *old = usp_target_schema(target);
    ctf_schema schema = written_schema(target);
    schema.streams = USP_NEW_ARRAY(&conversion->arena, ctf_stream_class, old->stream_count);
    const char *name = usp_arena_format(&conversion->arena, "%s%smetadata", target->folder,
                                        *target->folder ? "/" : "");
    USP_TRY(shift_clocks(target, &schema));
    for (size_t i = 0; i < old->stream_count; i++) {
        usp_framing *framing = usp_map_get(&target->framings, old->streams[i].id);
        if (!framing)
            USP_TRY(make_framing(target, old, &old->streams[i], &framing));
        schema.streams[i] = written_stream(framing);
    }
    usp_buffer text = {0};
    unspool_status status =
        ctf_metadata_write(&schema, conversion->version, target->source->info.path,
                           &conversion->listener, &text, conversion->error);
    if (status == UNSPOOL_OK)
        status = usp_staging_write_at(conversion->staging, name, 0, text.data, text.size,
                                      conversion->error);
    usp_buffer_free(&text);
    return status;
}

void usp_target_free(usp_target *target)
{
    usp_map_free(&target->framings);
    usp_name_map_free(&target->file_names);
}
