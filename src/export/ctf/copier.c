#include "export/ctf/copier.h"

#include "formats/ctf/stream/source.h"
#include "formats/ctf/write/index.h"
#include "model/interpreter.h"

/* A packet keeps its size only if that takes no more padding than this. */
#define MAX_PADDING_BITS ((uint64_t)16 << 23)

static usp_conversion *conversion_of(const usp_copier *copier)
{
    return copier->framing->target->conversion;
}

/* ---- Fields ---- */

/* Both positions are on a byte. */
USP_INLINE void copy_bits(ctf_output *out, const uint8_t *data, uint64_t from, uint64_t bits)
{
    uint8_t *to = ctf_output_take(out, bits);
    if (to)
        memcpy(to, data + from / 8, (bits + 7) / 8);
}

/* Copies the walk's next field to an output position that may be aligned differently. A hidden
 * field is copied only with `all`. */
static void copy_field(ctf_output *out, usp_walk *walk, const unspool_type *type, bool all)
{
    if (!type || (type->hidden && !all)) {
        usp_interpret(walk, type, NULL, NULL);
        return;
    }
    uint64_t start = walk->position = usp_align_up(walk->position, type->align);
    ctf_put_alignment(out, type->align);
    if (type->plain && (start | out->position) % 8 == 0) {
        copy_bits(out, walk->data, start, type->size);
        walk->position += type->size;
    } else if (type->kind == UNSPOOL_STRUCT) {
        for (size_t i = 0; i < type->member_count; i++)
            copy_field(out, walk, type->members[i].type, all);
    } else if (type->kind == UNSPOOL_ARRAY) {
        for (uint64_t left = usp_walk_length(walk, type); left; left--)
            copy_field(out, walk, type->element, all);
    } else if (usp_type_is_compound(type)) {
        copy_field(out, walk, usp_chosen_content(walk, type), all);
    } else {
        unspool_value value;
        usp_walk_scalar(walk, type, &value);
        if (usp_type_is_number(type) && type->extent == USP_FIXED)
            ctf_put_number(out, type, usp_number_at(type, walk->data, start));
        else
            copy_bits(out, walk->data, start, walk->position - start);
    }
}

/* ---- Packets ---- */

/* Walks a packet header that is written as it came, and makes a slot of its stream ID. */
static void find_stream_id(ctf_output *out, usp_walk *walk, const unspool_type *type)
{
    walk->position = usp_align_up(walk->position, type->align);
    if (type->kind == UNSPOOL_STRUCT) {
        for (size_t i = 0; i < type->member_count; i++)
            find_stream_id(out, walk, type->members[i].type);
        return;
    }
    if (type->roles == USP_ROLE_BIT(USP_ROLE_STREAM_ID) && type->extent == USP_FIXED &&
        !type->stores)
        out->slots[USP_ROLE_STREAM_ID] = (ctf_slot){type, walk->position};
    usp_interpret(walk, type, NULL, NULL);
}

static void copy_head(usp_copier *copier, const usp_packet *packet, usp_walk *walk)
{
    const unspool_type *context = copier->framing->old_context;
    usp_interpret(walk, copier->framing->old_packet_header, NULL, NULL);
    if (context)
        walk->position = usp_align_up(walk->position, context->align);
    for (size_t i = 0; context && i < context->member_count; i++) {
        const unspool_type *field = context->members[i].type;
        if (field->roles)
            copier->out.slots[__builtin_ctz(field->roles)] =
                (ctf_slot){field, usp_align_up(walk->position, field->align)};
        usp_interpret(walk, field, NULL, NULL);
    }
    if (walk->position)
        copy_bits(&copier->out, packet->head, 0, walk->position);
}

static void write_standard_head(usp_copier *copier, const usp_packet *packet, usp_walk *walk)
{
    const usp_framing *framing = copier->framing;
    const ctf_schema *schema = usp_target_schema(framing->target);
    ctf_output *out = &copier->out;
    if (framing->target->packet_header) {
        usp_interpret(walk, framing->old_packet_header, NULL, NULL);
        ctf_put_standard(out, framing->target->packet_header, schema, walk->own_packet_keys);
    } else {
        copy_field(out, walk, framing->old_packet_header, true);
    }
    ctf_put_standard(out, framing->context, schema, NULL);
    walk->position = packet->context_offset;
    if (framing->old_context)
        walk->position = usp_align_up(walk->position, framing->old_context->align);
    for (size_t i = 0; framing->old_context && i < framing->old_context->member_count; i++)
        copy_field(out, walk, framing->old_context->members[i].type, false);
}

static const ctf_piece *facts_of(const usp_packet *packet)
{
    return packet->detail;
}

/* A standard packet context has counters of 64 bits, which go on where the input's wrap. */
static void widen_counters(usp_copier *copier, const ctf_packet *old)
{
    const ctf_packet *previous = &copier->previous;
    if (!ctf_packet_restarts(previous, old)) {
        if (ctf_counter_wraps(previous->discarded, old->discarded))
            copier->discarded_carry += ctf_counter_period(old->discarded);
        if (ctf_counter_wraps(previous->sequence, old->sequence))
            copier->sequence_carry += ctf_counter_period(old->sequence);
    }
    copier->previous = *old;
    copier->out.roles[USP_ROLE_DISCARDED_EVENTS] += copier->discarded_carry;
    copier->out.roles[USP_ROLE_SEQUENCE_NUMBER] += copier->sequence_carry;
}

/* The roles and `latest_cycles` are on the source's clock, and out.cycles on the written one. */
static void begin_at(usp_copier *copier, uint64_t cycles)
{
    copier->out.roles[USP_ROLE_CLOCK] = copier->latest_cycles = cycles;
    copier->out.cycles = usp_written_cycles(copier->stream->clock, cycles);
}

static unspool_status close_packet(usp_copier *copier, uint64_t total_bits)
{
    uint64_t *roles = copier->out.roles, end = roles[USP_ROLE_PACKET_END_CLOCK];
    roles[USP_ROLE_CLOCK] = usp_written_cycles(copier->stream->clock, roles[USP_ROLE_CLOCK]);
    roles[USP_ROLE_PACKET_END_CLOCK] = usp_written_cycles(copier->stream->clock, end);
    unspool_status status = ctf_output_end(&copier->out, total_bits, conversion_of(copier)->error);
    roles[USP_ROLE_PACKET_END_CLOCK] = end;
    return status;
}

static void open_packet(usp_copier *copier, const usp_packet *packet)
{
    const ctf_packet *old = &facts_of(packet)->packet;
    ctf_output *out = &copier->out;
    usp_walk walk;
    usp_walk_start(&walk, packet->head, 0, USP_NO_LIMIT);
    /* A key in an option that is not chosen is never stored, but may be carried over. */
    if (copier->framing->target->packet_header)
        memset(walk.own_packet_keys, 0, sizeof walk.own_packet_keys);
    ctf_output_begin(out);
    if (copier->framing->kept)
        copy_head(copier, packet, &walk);
    else
        write_standard_head(copier, packet, &walk);
    out->head_bits = out->position;
    /* A wrong UUID passes in CTF 1.8, but would be damage in CTF 2. */
    const usp_target *target = copier->framing->target;
    if (!target->packet_header && ctf_packet_has(old, USP_ROLE_METADATA_UUID) && !out->bytes.failed)
        memcpy(ctf_output_head(out) + walk.roles[USP_ROLE_METADATA_UUID] / 8,
               usp_target_schema(target)->uuid, 16);
    copier->end_bits = ctf_packet_has(old, USP_ROLE_PACKET_END_CLOCK) ? walk.end_clock_bits : 0;
    /* Other readers refuse a file whose packets name different streams. */
    if (!target->packet_header && ctf_packet_has(old, USP_ROLE_STREAM_ID) &&
        old->stream_id != copier->stream->info.id) {
        usp_walk_start(&walk, packet->head, 0, USP_NO_LIMIT);
        find_stream_id(out, &walk, copier->framing->old_packet_header);
    }

    copier->verbatim = copier->framing->kept && !usp_clock_is_corrected(copier->stream->clock);
    copier->has_events = false;
    copier->has_begin = ctf_packet_has(old, USP_ROLE_CLOCK);
    copier->old_total = old->total_bits;
    copier->old_content = old->content_bits;
    if (copier->has_begin)
        copier->latest_cycles = old->begin;
    else if (out->packet_count)
        copier->latest_cycles = out->roles[USP_ROLE_PACKET_END_CLOCK];
    ctf_packet_roles(old, out->roles);
    if (!copier->framing->kept)
        widen_counters(copier, old);
    begin_at(copier, copier->latest_cycles);
    out->roles[USP_ROLE_STREAM_ID] = copier->stream->info.id;
    copier->is_numbered = ctf_packet_has(old, USP_ROLE_SEQUENCE_NUMBER);
    if (!copier->is_numbered)
        out->roles[USP_ROLE_SEQUENCE_NUMBER] = out->packet_count + copier->skipped_numbers;
}

/* Takes `step` off a written counter. If that goes back over a wrap, the wrap joins the carry. */
static uint64_t count_back(uint64_t written, uint64_t step, ctf_counter input, uint64_t *carry)
{
    uint64_t period = written < step ? ctf_counter_period(input) : 0;
    *carry += period;
    return written + period - USP_MIN(step, written + period);
}

/* Readers count a loss from the previous packet. If the output's first packet reports one, this
 * writes an empty packet before it. */
static unspool_status write_baseline(usp_copier *copier, const usp_packet *packet)
{
    const ctf_piece *facts = facts_of(packet);
    uint64_t *roles = copier->out.roles;
    open_packet(copier, packet);
    if (copier->end_bits)
        roles[USP_ROLE_CLOCK] = USP_MIN(facts->previous_end, roles[USP_ROLE_CLOCK]);
    roles[USP_ROLE_PACKET_END_CLOCK] =
        copier->end_bits ? facts->previous_end : roles[USP_ROLE_CLOCK];
    roles[USP_ROLE_DISCARDED_EVENTS] =
        count_back(roles[USP_ROLE_DISCARDED_EVENTS], facts->lost_events, facts->packet.discarded,
                   &copier->discarded_carry);
    roles[USP_ROLE_SEQUENCE_NUMBER] =
        count_back(roles[USP_ROLE_SEQUENCE_NUMBER], facts->lost_packets + 1, facts->packet.sequence,
                   &copier->sequence_carry);
    return close_packet(copier, 0);
}

void usp_copier_note(usp_copier *copier, const unspool_notice *notice)
{
    copier->loss_is_next |=
        notice->kind == UNSPOOL_NOTICE_LOST_EVENTS || notice->kind == UNSPOOL_NOTICE_LOST_PACKETS;
    /* After a fault, an event's time may be a corrected one that its bits do not hold. */
    if (notice->kind != UNSPOOL_NOTICE_FAULT)
        return;
    if (copier->framing->can_rewrite)
        copier->verbatim = false;
    else if (copier->framing->timed)
        conversion_of(copier)->missed.times = true;
}

void usp_copier_note_gap(usp_copier *copier, const usp_packet *packet)
{
    copier->gap_is_next |= !facts_of(packet);
}

/* Readers take a missing packet number for a loss between its neighbours. An input that has numbers
 * shows that by itself. */
static void leave_gap(usp_copier *copier, const usp_packet *next)
{
    if (!copier->framing->timed ||
        ctf_packet_has(&facts_of(next)->packet, USP_ROLE_SEQUENCE_NUMBER))
        return;
    copier->skipped_numbers++;
    conversion_of(copier)->missed.gaps |= copier->framing->kept;
}

unspool_status usp_copier_begin_packet(usp_copier *copier, const usp_packet *packet)
{
    USP_TRY(usp_copier_end_packet(copier));
    copier->reports_loss = copier->loss_is_next;
    if (copier->gap_is_next && copier->out.packet_count)
        leave_gap(copier, packet);
    copier->loss_is_next = copier->gap_is_next = false;
    if (copier->reports_loss && copier->out.packet_count == 0)
        USP_TRY(write_baseline(copier, packet));
    open_packet(copier, packet);
    return UNSPOOL_OK;
}

/* Babeltrace fails on an empty packet from an old barectf, so such packets are dropped. That tracer
 * does not number its packets, so dropping one does not look like a loss. */
static bool needs_event(const usp_copier *copier)
{
    return !copier->is_numbered &&
           ctf_source_of(copier->framing->target->source)->decoder->event_before_packet;
}

/* Whether the open packet can be dropped. An empty packet inside the time range is kept for its
 * times and counters. So is one between state events and the range, since its absence would look
 * like a loss. */
static bool is_needless(const usp_copier *copier)
{
    const usp_conversion *conversion = conversion_of(copier);
    const usp_clock *clock = copier->stream->clock;
    const uint64_t *roles = copier->out.roles;
    if (copier->has_events || copier->reports_loss || !clock)
        return copier->out.position == 0;
    if (needs_event(copier))
        return true;
    uint64_t last = USP_MAX(roles[USP_ROLE_CLOCK], roles[USP_ROLE_PACKET_END_CLOCK]);
    return usp_clock_time(clock, roles[USP_ROLE_CLOCK]) > conversion->end ||
           (copier->out.packet_count == 0 && usp_clock_time(clock, last) < conversion->begin);
}

unspool_status usp_copier_end_packet(usp_copier *copier)
{
    ctf_output *out = &copier->out;
    if (!out->in_packet)
        return UNSPOOL_OK;
    uint64_t *end = &out->roles[USP_ROLE_PACKET_END_CLOCK];
    if (!copier->framing->kept)
        *end = copier->end_bits ? usp_clock_update(copier->latest_cycles, *end, copier->end_bits)
                                : copier->latest_cycles;
    /* Other readers stop at a packet that ends before its events, as one never closed does. */
    uint64_t last_copied = usp_clock_is_corrected(copier->stream->clock) ? 0 : out->cycles;
    if (copier->framing->timed && copier->end_bits == 64)
        *end = USP_MAX(*end, USP_MAX(copier->latest_cycles, last_copied));
    if (is_needless(copier)) {
        ctf_output_drop(out);
        return UNSPOOL_OK;
    }
    bool keeps_size = copier->verbatim && out->position == copier->old_content &&
                      copier->old_total - copier->old_content <= MAX_PADDING_BITS;
    return close_packet(copier, keeps_size ? copier->old_total : 0);
}

/* ---- Events ---- */

static uint64_t event_end(const unspool_event *event, const usp_recipe *recipe, usp_walk *walk)
{
    usp_walk_event(walk, event);
    usp_plan_run(recipe->event_class->skip, walk);
    return walk->position;
}

/* Whether the event is the one that starts at bit `start` of its piece. */
static bool starts_at(const usp_copier *copier, const unspool_event *event,
                      const unspool_class *event_class, uint64_t start, usp_walk *walk)
{
    usp_walk_start(walk, event->packet->data, start, event->offset);
    walk->packet_keys = event->packet->keys;
    walk->roles[USP_ROLE_EVENT_CLASS_ID] = event_class->info.id;
    return start <= event->offset && usp_plan_run(copier->framing->old_header, walk) &&
           usp_align_up(walk->position, event_class->align) == event->offset &&
           walk->roles[USP_ROLE_EVENT_CLASS_ID] == event_class->info.id;
}

/* Copies, as one block, the events that directly follow what has been copied of the packet. Returns
 * their number. */
static size_t extend_copy(usp_copier *copier, const unspool_event *const *events, size_t count,
                          const usp_recipe *recipes, usp_walk *walk)
{
    ctf_output *out = &copier->out;
    const usp_packet *piece = events[0]->packet;
    uint64_t origin = facts_of(piece)->data_offset * 8;
    if (out->position < origin)
        return 0;
    uint64_t start = out->position - origin, end = start;
    size_t taken = conversion_of(copier)->drops_events ? 0 : count - 1;
    for (; taken < count; taken++) {
        const usp_recipe *recipe = &recipes[events[taken]->class_index];
        if (conversion_of(copier)->drops_events &&
            !starts_at(copier, events[taken], recipe->event_class, end, walk))
            break;
        end = event_end(events[taken], recipe, walk);
        out->cycles = events[taken]->cycles;
    }
    /* The byte that the two share is copied again. */
    out->position -= start % 8;
    copy_bits(out, piece->data, start - start % 8, end - start + start % 8);
    return taken;
}

static bool rewrite_event(usp_copier *copier, const unspool_event *event, const usp_recipe *recipe,
                          usp_walk *walk)
{
    ctf_output *out = &copier->out;
    const unspool_class *event_class = recipe->event_class;
    uint64_t cycles = copier->framing->timed ? event->cycles : 0;
    usp_walk_event(walk, event);
    if (event_class->header) {
        memset(walk->event_keys, 0, sizeof walk->event_keys);
        usp_interpret(walk, event_class->header, NULL, NULL);
    }
    if (!ctf_put_event_header(out, &copier->framing->forms, event_class->info.id,
                              usp_written_cycles(copier->stream->clock, cycles),
                              event_class->header ? walk->event_keys : NULL))
        return false;
    copier->latest_cycles = USP_MAX(copier->latest_cycles, cycles);
    uint64_t start = usp_align_up(walk->position, recipe->first_align);
    ctf_put_alignment(out, recipe->first_align);
    if (recipe->is_whole && start % 8 == 0 && (start ^ out->position) % recipe->most_align == 0) {
        usp_plan_run(event_class->skip, walk);
        copy_bits(out, walk->data, start, walk->position - start);
        return true;
    }
    for (size_t scope = UNSPOOL_SCOPE_COMMON_CONTEXT; scope < USP_SCOPE_COUNT; scope++)
        copy_field(out, walk, event_class->scopes[scope], false);
    return true;
}

unspool_status usp_copier_add_events(usp_copier *copier, const unspool_event *const *events,
                                     size_t count, const usp_recipe *recipes)
{
    usp_walk walk;
    if (!copier->has_events && !copier->has_begin && copier->framing->timed)
        begin_at(copier, events[0]->cycles);
    if (!copier->has_events)
        copier->first_time = events[0]->time;
    copier->has_events = true;
    size_t done = copier->verbatim ? extend_copy(copier, events, count, recipes, &walk) : 0;
    copier->verbatim &= done == count;
    for (; done < count; done++) {
        const usp_recipe *recipe = &recipes[events[done]->class_index];
        if (!copier->framing->can_rewrite || !rewrite_event(copier, events[done], recipe, &walk))
            return usp_fail(conversion_of(copier)->error, UNSPOOL_ERROR_UNSUPPORTED,
                            USP_IN_FILE(copier->stream->info.name),
                            "the event header cannot hold the ID and the time of an event `%s`",
                            recipe->event_class->info.name);
    }
    return UNSPOOL_OK;
}
