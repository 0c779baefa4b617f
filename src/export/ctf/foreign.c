#include "export/ctf/foreign.h"

#include "model/interpreter.h"

#define PACKET_BITS ((uint64_t)256 << 13)

unspool_status usp_foreign_check(const usp_target *target)
{
    const unspool_source *source = target->source;
    if (!usp_source_has(source, USP_HAS_INSTRUCTIONS))
        return UNSPOOL_OK;
    return usp_fail(target->conversion->error, UNSPOOL_ERROR_UNSUPPORTED,
                    USP_IN_FILE(source->info.path), "%s cannot be written as CTF",
                    source->info.format);
}

/* ---- The schema ---- */

static const usp_clock *first_clock(const unspool_source *source)
{
    for (size_t i = source->streams.first; i < source->streams.end; i++) {
        const unspool_stream *stream = unspool_stream_at(source->trace, i);
        if (stream->info.source == source)
            return stream->clock;
    }
    return NULL;
}

/* It counts nanoseconds from the time at which the source's clock reads 0. */
static usp_clock *written_clock(usp_arena *arena, const usp_clock *clock)
{
    if (!clock)
        return NULL;
    usp_clock made = {.id = clock->id,
                      .identity = clock->identity,
                      .frequency = USP_NS_PER_SECOND,
                      .from_epoch = clock->from_epoch,
                      .shift_ns = usp_clock_time(clock, 0)};
    return usp_arena_copy(arena, &made, sizeof made);
}

static uint64_t written_id(const unspool_class *event_class)
{
    return event_class->info.index - event_class->info.source->classes.first;
}

/* The classes of a stream class must share their common context, so it becomes each one's own. */
static unspool_class *written_class(usp_arena *arena, const unspool_class *event_class)
{
    unspool_class *made = USP_NEW(arena, unspool_class);
    if (!made)
        return NULL;
    unspool_type *const *scopes = event_class->scopes;
    made->info = event_class->info;
    made->info.id = written_id(event_class);
    made->info.stream_class_id = 0;
    made->scopes[UNSPOOL_SCOPE_PACKET] = scopes[UNSPOOL_SCOPE_PACKET];
    made->scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT] = scopes[UNSPOOL_SCOPE_COMMON_CONTEXT]
                                                       ? scopes[UNSPOOL_SCOPE_COMMON_CONTEXT]
                                                       : scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT];
    made->scopes[UNSPOOL_SCOPE_PAYLOAD] = scopes[UNSPOOL_SCOPE_PAYLOAD];
    return made;
}

/* Its bytes are copied as they are, behind one packet context for all. */
static bool can_write(const unspool_class *event_class, const unspool_type *packet_context)
{
    unspool_type *const *scopes = event_class->scopes;
    bool is_packed =
        !event_class->header && scopes[UNSPOOL_SCOPE_PACKET] == packet_context &&
        !(scopes[UNSPOOL_SCOPE_COMMON_CONTEXT] && scopes[UNSPOOL_SCOPE_SPECIFIC_CONTEXT]);
    for (size_t i = 0; i < USP_SCOPE_COUNT; i++)
        is_packed &= !scopes[i] || scopes[i]->align == 8;
    return is_packed;
}

unspool_status usp_foreign_describe(usp_target *target)
{
    const unspool_source *source = target->source;
    usp_arena *arena = &target->conversion->arena;
    ctf_schema *schema = USP_NEW(arena, ctf_schema);
    ctf_stream_class *stream = USP_NEW(arena, ctf_stream_class);
    unspool_class **events =
        USP_NEW_ARRAY(arena, unspool_class *, source->classes.end - source->classes.first + 1);
    if (arena->failed)
        return usp_fail_memory(target->conversion->error);
    *stream =
        (ctf_stream_class){.clock = written_clock(arena, first_clock(source)), .events = events};
    for (size_t i = source->classes.first; i < source->classes.end; i++) {
        const unspool_class *event_class = usp_trace_class(source->trace, i);
        if (event_class->info.source != source)
            continue;
        if (!stream->event_count)
            stream->packet_context = event_class->scopes[UNSPOOL_SCOPE_PACKET];
        if (!can_write(event_class, stream->packet_context))
            return usp_fail(target->conversion->error, UNSPOOL_ERROR_UNSUPPORTED,
                            USP_IN_FILE(source->info.path),
                            "the event `%s` cannot be written as CTF", event_class->info.name);
        events[stream->event_count++] = written_class(arena, event_class);
    }
    *schema = (ctf_schema){.version = target->conversion->version,
                           .env = (unspool_env_entry *)source->info.env,
                           .env_count = source->info.env_count,
                           .clocks = &stream->clock,
                           .clock_count = stream->clock != NULL,
                           .streams = stream,
                           .stream_count = 1,
                           .max_align = 8};
    target->made_schema = schema;
    if (!target->packet_header)
        target->packet_header = ctf_standard_packet_header(arena, schema, NULL);
    return arena->failed ? usp_fail_memory(target->conversion->error) : UNSPOOL_OK;
}

unspool_status usp_foreign_framing(usp_target *target, const usp_framing **framing)
{
    if (!target->made_schema)
        USP_TRY(usp_foreign_describe(target));
    return usp_target_framing(target, 0, framing);
}

/* ---- Packets ---- */

static uint64_t cycles_at(const usp_copier *copier, int64_t time)
{
    const usp_clock *clock = usp_target_schema(copier->framing->target)->streams->clock;
    return clock && time > clock->shift_ns ? (uint64_t)time - (uint64_t)clock->shift_ns : 0;
}

static void open_packet(usp_copier *copier, const usp_packet *piece, uint64_t cycles)
{
    const usp_framing *framing = copier->framing;
    const ctf_schema *schema = usp_target_schema(framing->target);
    ctf_output *out = &copier->out;
    ctf_output_begin(out);
    ctf_put_standard(out, framing->target->packet_header, schema, NULL);
    ctf_put_standard(out, framing->context, schema, NULL);
    usp_walk walk;
    usp_walk_packet(&walk, piece);
    usp_interpret(&walk, framing->old_context, NULL, NULL);
    ctf_put_bytes(out, piece->head + piece->context_offset / 8,
                  (walk.position - piece->context_offset) / 8);
    out->head_bits = out->position;
    out->roles[USP_ROLE_STREAM_ID] = copier->stream->info.index;
    out->roles[USP_ROLE_SEQUENCE_NUMBER] = out->packet_count;
    out->cycles = out->roles[USP_ROLE_CLOCK] = copier->latest_cycles = cycles;
}

unspool_status usp_foreign_end_packet(usp_copier *copier)
{
    if (!copier->out.in_packet)
        return UNSPOOL_OK;
    copier->out.roles[USP_ROLE_PACKET_END_CLOCK] = copier->latest_cycles;
    return ctf_output_end(&copier->out, 0, copier->framing->target->conversion->error);
}

/* In CTF a loss lies at the end of the packet whose count has grown, which cannot be the first. One
 * of unknown size is written as one event, so that the gap stays. */
static unspool_status write_gap(usp_copier *copier, const unspool_event *mark)
{
    ctf_output *out = &copier->out;
    uint64_t cycles = USP_MAX(copier->latest_cycles, cycles_at(copier, mark->time));
    if (!out->in_packet && !out->packet_count)
        open_packet(copier, mark->packet, cycles);
    USP_TRY(usp_foreign_end_packet(copier));
    open_packet(copier, mark->packet, cycles);
    out->roles[USP_ROLE_DISCARDED_EVENTS] += USP_MAX(copier->lost_events, 1);
    if (copier->lost_events)
        copier->latest_cycles = USP_MAX(cycles, cycles_at(copier, copier->loss_end));
    copier->lost_events = 0;
    return usp_foreign_end_packet(copier);
}

static unspool_status write_event(usp_copier *copier, const unspool_event *event)
{
    ctf_output *out = &copier->out;
    const unspool_class *event_class = usp_event_class(event);
    uint64_t cycles = cycles_at(copier, event->time);
    if (out->position >= PACKET_BITS)
        USP_TRY(usp_foreign_end_packet(copier));
    if (!out->in_packet)
        open_packet(copier, event->packet, cycles);
    if (!ctf_put_event_header(out, &copier->framing->forms, written_id(event_class), cycles, NULL))
        return usp_fail(copier->framing->target->conversion->error, UNSPOOL_ERROR_UNSUPPORTED,
                        USP_IN_FILE(copier->stream->info.name),
                        "the event header cannot hold the ID of an event `%s`",
                        event_class->info.name);
    copier->latest_cycles = USP_MAX(copier->latest_cycles, cycles);
    usp_walk walk;
    usp_walk_event(&walk, event);
    usp_plan_run(event_class->skip, &walk);
    ctf_put_bytes(out, event->packet->data + event->offset / 8,
                  (walk.position - event->offset) / 8);
    return UNSPOOL_OK;
}

unspool_status usp_foreign_take(usp_copier *copier, const unspool_event *record)
{
    const usp_conversion *conversion = copier->framing->target->conversion;
    const unspool_notice *notice = usp_record_notice(record);
    if (usp_record_is_event(record))
        return write_event(copier, record);
    if (notice && notice->kind == UNSPOOL_NOTICE_LOST_EVENTS) {
        copier->lost_events = usp_add_saturating(copier->lost_events, USP_MAX(notice->count, 1));
        copier->loss_end = notice->end;
    }
    /* A loss that lies outside of the time range brings no notice. */
    bool is_due = copier->lost_events ||
                  (record->time >= conversion->begin && record->time <= conversion->end);
    return record->class_index == USP_MARK_GAP && is_due ? write_gap(copier, record) : UNSPOOL_OK;
}
