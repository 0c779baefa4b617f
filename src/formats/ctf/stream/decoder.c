#include "formats/ctf/stream/decoder.h"

#include <stdlib.h>

#include "model/feed.h"
#include "model/interpreter.h"

#define BOTH_ORDERS (USP_ORDER(false) | USP_ORDER(true))
#define LARGEST_STRIDE (1u << 20)

bool ctf_skip_scope(usp_walk *walk, const usp_plan *plan, const unspool_type *type, bool interpret)
{
    if (interpret || plan->needs_interpreter)
        return usp_interpret(walk, type, NULL, NULL);
    walk->position = usp_align_up(walk->position, type ? type->align : 1);
    walk->order = 0;
    return usp_plan_run(plan, walk);
}

static const usp_plan *compile_scope(usp_arena *arena, const unspool_type *type)
{
    usp_plan_builder builder = usp_plan_begin(arena, type ? type->align : 1);
    builder.notes_roles = true;
    usp_plan_add(&builder, type);
    return usp_plan_end(&builder);
}

static bool take_header_field(ctf_header_field *field, const unspool_type *type, uint64_t offset)
{
    bool is_first = !field->mask;
    *field = (ctf_header_field){(uint32_t)offset, type->bits, type->big_endian,
                                usp_low_mask(type->bits)};
    return is_first && !type->bits_reversed;
}

/* Follows a header's plan as long as every place is fixed. A variant on the ID is followed into
 * the option that holds ID 0. `*base` is in bits from the header's start. */
static bool follow_short_form(ctf_short_header *form, const usp_plan *plan, uint64_t *base,
                              usp_key *id_key)
{
    for (const usp_step *step = plan->steps; step < plan->steps + plan->count; step++) {
        const unspool_type *type = step->type;
        uint64_t offset = *base + step->offset;
        if (step->kind == USP_STEP_ALIGN && step->align <= form->align) {
            *base = usp_align_up(offset, step->align);
        } else if (step->kind == USP_STEP_ROLE && type->roles == USP_ROLE_BIT(USP_ROLE_CLOCK)) {
            if (!take_header_field(&form->time, type, offset))
                return false;
        } else if (step->kind == USP_STEP_ROLE &&
                   type->roles == USP_ROLE_BIT(USP_ROLE_EVENT_CLASS_ID)) {
            *id_key = type->stores;
            if (!take_header_field(&form->id, type, offset))
                return false;
        } else if (step->kind == USP_STEP_VARIANT && type->key == *id_key) {
            size_t option = usp_variant_option(type, 0);
            if (option == type->member_count || type->members[option].ranges.items[0].low != 0)
                return false;
            uint64_t highest = type->members[option].ranges.items[0].high;
            form->id_count = USP_MIN(form->id_count - 1, highest) + 1;
            *base = offset;
            if (!follow_short_form(form, step->children[option], base, id_key))
                return false;
        } else if (step->kind != USP_STEP_KEY) {
            return false;
        }
    }
    *base += plan->tail;
    return true;
}

static bool is_in_one_load(const ctf_header_field *field)
{
    return !field->mask || (!field->big_endian && field->offset % 8 + field->bits <= 64);
}

/* Stores the sizes with which the sprint finds an event's end without running its plan. */
static void note_sizes(ctf_stream_decoder *stream, size_t id, uint64_t header_bits)
{
    const ctf_class_entry *entry = &stream->entries[id];
    const usp_plan *plan = entry->plan;
    stream->strides[id].index = entry->index;
    ctf_text_stride *text = &stream->text_strides[id];
    *text = (ctf_text_stride){.bytes = CTF_NO_STRIDE, .has_no_text = 1};
    if (!entry->quick || plan->tail % 8 || plan->tail >= LARGEST_STRIDE)
        return;
    if (!plan->count) {
        stream->strides[id].bytes = (uint32_t)((header_bits + plan->tail) / 8);
        if (stream->strides[id].bytes)
            text->bytes = stream->strides[id].bytes;
    } else if (usp_plan_is_one_string(plan)) {
        uint64_t before = header_bits / 8 + plan->steps->offset / 8, after = 1 + plan->tail / 8;
        if (before <= CTF_FARTHEST_TEXT)
            *text = (ctf_text_stride){(uint32_t)(before + after), (uint16_t)before, 0};
    }
}

static void find_short_header(ctf_stream_decoder *stream)
{
    const unspool_type *header = stream->stream_class->event_header;
    ctf_short_header form = {.id_count = stream->entry_count,
                             .align = header ? header->align : 1,
                             .id.bits = 1,
                             .time.bits = 1};
    uint64_t size = 0;
    usp_key id_key = 0;
    if (!form.id_count || stream->interpreted || stream->header->needs_interpreter ||
        !follow_short_form(&form, stream->header, &size, &id_key) || size > LARGEST_STRIDE)
        return;
    form.size = (uint32_t)size;
    form.bytewise =
        form.align <= 8 && size % 8 == 0 && is_in_one_load(&form.id) && is_in_one_load(&form.time);
    for (size_t id = 0; id < stream->entry_count; id++) {
        form.bytewise &= stream->entries[id].align <= 8;
        note_sizes(stream, id, size);
    }
    stream->short_header = form;
}

/* Whether an event, a header or a context may start inside a byte of the other byte order. */
static bool mixes_orders(const ctf_schema *schema, const ctf_stream_class *stream_class)
{
    const unspool_type *shared[] = {schema->packet_header, stream_class->packet_context,
                                    stream_class->event_header, stream_class->common_context};
    unsigned orders = 0;
    bool starts_anywhere = false;
    for (size_t i = 0; i < USP_COUNT(shared); i++) {
        orders |= usp_type_orders(shared[i]);
        starts_anywhere |= shared[i] && shared[i]->align < 8;
    }
    for (size_t i = 0; i < stream_class->event_count; i++)
        starts_anywhere |=
            stream_class->events[i]->align < 8 && stream_class->events[i]->skip &&
            (stream_class->events[i]->skip->count || stream_class->events[i]->skip->tail);
    for (size_t i = 0; starts_anywhere && i < stream_class->event_count; i++)
        orders |= usp_type_orders(stream_class->events[i]->scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT]) |
                  usp_type_orders(stream_class->events[i]->scopes[UNSPOOL_SCOPE_PAYLOAD]);
    return starts_anywhere && orders == BOTH_ORDERS;
}

static unspool_status add_entry(ctf_decoder *decoder, ctf_stream_decoder *stream, uint64_t id,
                                const unspool_class *event_class, unspool_error *error)
{
    bool is_dense = id < stream->entry_count;
    ctf_class_entry *entry =
        is_dense ? &stream->entries[id] : USP_NEW(&decoder->arena, ctf_class_entry);
    if (!entry || (!is_dense && !usp_map_put(&stream->sparse, id, entry)))
        return usp_fail_memory(error);
    const usp_plan *plan = event_class->skip;
    *entry =
        (ctf_class_entry){.plan = plan,
                          .index = (uint32_t)event_class->info.index,
                          .align = event_class->align,
                          .quick = !plan->roles && !plan->needs_interpreter && !event_class->header,
                          .event_class = event_class};
    return UNSPOOL_OK;
}

static void find_cpu(usp_arena *arena, ctf_stream_decoder *stream)
{
    const unspool_type *context = stream->stream_class->packet_context;
    const usp_member *cpu = context ? usp_type_member(context, "cpu_id") : NULL;
    if (!cpu || !usp_type_is_integer(cpu->type))
        return;
    usp_plan_builder builder = usp_plan_begin(arena, context->align);
    for (const usp_member *member = context->members; member < cpu; member++)
        usp_plan_add(&builder, member->type);
    usp_plan_align(&builder, cpu->type->align);
    stream->before_cpu = usp_plan_end(&builder);
    stream->cpu = cpu->type;
}

static unspool_status compile_stream(ctf_decoder *decoder, ctf_stream_decoder *stream,
                                     unspool_source *source, const ctf_stream_decoder *earlier,
                                     unspool_error *error)
{
    const ctf_stream_class *stream_class = stream->stream_class;
    size_t count = stream_class->event_count;
    stream->context = compile_scope(&decoder->arena, stream_class->packet_context);
    stream->header = compile_scope(&decoder->arena, stream_class->event_header);
    find_cpu(&decoder->arena, stream);
    if (!stream->context || !stream->header || (stream->cpu && !stream->before_cpu))
        return usp_fail_memory(error);
    /* With no ID in the header, a sole class applies whatever its own ID. */
    bool is_sole = count == 1 && !(stream->header->roles & USP_ROLE_BIT(USP_ROLE_EVENT_CLASS_ID));
    uint64_t highest = count && !is_sole ? stream_class->events[count - 1]->info.id : 0;
    stream->entry_count = USP_MIN(highest, 8 * count + 255) + 1;
    stream->entries = USP_NEW_ARRAY(&decoder->arena, ctf_class_entry, stream->entry_count);
    stream->strides = USP_NEW_ARRAY(&decoder->arena, ctf_stride, stream->entry_count);
    stream->text_strides = USP_NEW_ARRAY(&decoder->arena, ctf_text_stride, stream->entry_count);
    if (decoder->arena.failed)
        return usp_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        unspool_class *event_class = stream_class->events[i];
        uint64_t id = is_sole ? 0 : event_class->info.id;
        const ctf_class_entry *known = earlier ? ctf_stream_entry(earlier, id) : NULL;
        if (!known)
            USP_TRY(usp_trace_add_class(source, event_class, error));
        USP_TRY(add_entry(decoder, stream, id, known ? known->event_class : event_class, error));
    }
    stream->interpreted =
        (earlier && earlier->interpreted) || mixes_orders(decoder->schema, stream_class);
    find_short_header(stream);
    return UNSPOOL_OK;
}

static void find_magic(ctf_decoder *decoder)
{
    const usp_step *first = decoder->header->count ? decoder->header->steps : NULL;
    decoder->has_magic = first && first->kind == USP_STEP_ROLE && first->offset == 0 &&
                         first->type->roles & USP_ROLE_BIT(USP_ROLE_MAGIC) &&
                         first->type->bits == 32 && !first->type->bits_reversed;
    if (decoder->has_magic && first->type->big_endian)
        usp_store_be32(decoder->magic, CTF_MAGIC);
    else
        usp_store_le32(decoder->magic, CTF_MAGIC);
}

static void find_quirks(ctf_decoder *decoder, const unspool_source *source)
{
    const char *tracer = usp_source_text(source, "tracer_name");
    int64_t major = usp_source_number(source, "tracer_major", -1);
    int64_t minor = usp_source_number(source, "tracer_minor", 0);
    int64_t patch = usp_source_number(source, "tracer_patch",
                                      usp_source_number(source, "tracer_patchlevel", 0));
    if (!tracer || major < 0)
        return;
    int64_t version =
        USP_MIN(major, 999) * 1000000 + USP_CLAMP(minor, 0, 999) * 1000 + USP_CLAMP(patch, 0, 999);
    if (strcmp(tracer, "lttng-ust") == 0)
        decoder->event_after_packet = version < 2011000;
    else if (strcmp(tracer, "lttng-modules") == 0)
        decoder->event_after_packet =
            version < 2009013 || (version >= 2010000 && version < 2010010);
    else if (strcmp(tracer, "barectf") == 0)
        decoder->event_before_packet = version < 2003001;
}

static unspool_status compile(ctf_decoder *decoder, unspool_source *source,
                              const ctf_decoder *earlier, unspool_error *error)
{
    const ctf_schema *schema = decoder->schema;
    decoder->header = compile_scope(&decoder->arena, schema->packet_header);
    decoder->streams = USP_NEW_ARRAY(&decoder->arena, ctf_stream_decoder, schema->stream_count);
    if (decoder->arena.failed)
        return usp_fail_memory(error);
    find_magic(decoder);
    find_quirks(decoder, source);
    for (size_t i = 0; i < schema->stream_count; i++) {
        decoder->streams[i].stream_class = &schema->streams[i];
        USP_TRY(compile_stream(decoder, &decoder->streams[i], source,
                               earlier ? ctf_decoder_stream(earlier, schema->streams[i].id) : NULL,
                               error));
    }
    return UNSPOOL_OK;
}

unspool_status ctf_decoder_create(unspool_source *source, const ctf_schema *schema,
                                  const ctf_decoder *earlier, ctf_decoder **decoder,
                                  unspool_error *error)
{
    *decoder = calloc(1, sizeof **decoder);
    if (!*decoder)
        return usp_fail_memory(error);
    (*decoder)->schema = schema;
    unspool_status status = compile(*decoder, source, earlier, error);
    if (status < 0) {
        ctf_decoder_free(*decoder);
        *decoder = NULL;
    }
    return status;
}

void ctf_decoder_free(ctf_decoder *decoder)
{
    if (!decoder)
        return;
    for (size_t i = 0; decoder->streams && i < decoder->schema->stream_count; i++)
        usp_map_free(&decoder->streams[i].sparse);
    usp_arena_free(&decoder->arena);
    free(decoder);
}

static int compare_id(const void *id, const void *stream_class)
{
    return USP_COMPARE(*(const uint64_t *)id, ((const ctf_stream_class *)stream_class)->id);
}

const ctf_stream_decoder *ctf_decoder_stream(const ctf_decoder *decoder, uint64_t id)
{
    const ctf_schema *schema = decoder->schema;
    const ctf_stream_class *found =
        bsearch(&id, schema->streams, schema->stream_count, sizeof *found, compare_id);
    return found ? &decoder->streams[found - schema->streams] : NULL;
}
