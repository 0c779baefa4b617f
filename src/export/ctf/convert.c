/* Writes the selected events of a trace as CTF. */
#include <ctype.h>
#include <stdlib.h>
#include <unspool/write.h>

#include "export/ctf/copier.h"
#include "export/ctf/foreign.h"
#include "export/ctf/growing.h"
#include "export/ctf/names.h"
#include "reader/cursor.h"
#include "state/dialects/dialect.h"

/* Once the streams' buffers hold this much together, all are written out. */
#define MAX_HELD_BYTES (16u << 20)

typedef struct usp_converter {
    usp_conversion shared;
    unspool_trace *trace;
    USP_VECTOR(usp_target *) targets; /* by source index */
    USP_VECTOR(usp_copier *) copiers; /* by stream index */
    USP_VECTOR(usp_recipe) recipes;   /* by class index */
    size_t held;
    uint64_t bytes; /* of all the streams so far */
    bool grows, reading_failed, must_repeat;
} converter;

/* The events that give threads, files and addresses their names. */
static bool is_state(void *context, const unspool_class *event_class)
{
    (void)context;
    return usp_is_state_event(event_class);
}

/* A source that names no host goes by its folder's name, which a copy of it must not change. The
 * folders of later sources start with a digit. */
static bool keeps_name(const unspool_source *source)
{
    const char *name = source->info.name;
    return !source->index && !usp_source_text(source, "hostname") && ctf_is_stream_name(name) &&
           !isdigit((unsigned char)*name);
}

/* Takes in the sources that are new. */
static unspool_status add_targets(converter *c)
{
    while (c->targets.count < unspool_source_count(c->trace)) {
        const unspool_source *source = unspool_source_at(c->trace, c->targets.count);
        usp_target *target = USP_NEW(&c->shared.arena, usp_target);
        if (!target || !USP_PUSH(&c->targets, target))
            return usp_fail_memory(c->shared.error);
        USP_TRY(usp_target_init(target, &c->shared, source));
        if (usp_is_foreign(source))
            USP_TRY(usp_foreign_check(target));
        if (c->grows && keeps_name(source))
            target->folder = source->info.name;
        else if (c->trace->live && !(target->folder = usp_live_folder(target)))
            return usp_fail_memory(c->shared.error);
    }
    return UNSPOOL_OK;
}

static unspool_status add_copier(converter *c, const unspool_stream *stream)
{
    USP_TRY(add_targets(c));
    usp_target *target = c->targets.items[stream->info.source->index];
    usp_copier *copier = USP_NEW(&c->shared.arena, usp_copier);
    const char *name = usp_stream_file_name(target, stream);
    if (!copier || !name ||
        !ctf_output_init(&copier->out, c->shared.staging, &c->shared.arena, target->folder, name) ||
        !USP_RESIZE(&c->copiers, unspool_stream_count(c->trace)))
        return usp_fail_memory(c->shared.error);
    target->has_streams = true;
    copier->stream = stream;
    copier->out.holds_open_packet = c->grows;
    if (usp_is_foreign(target->source))
        USP_TRY(usp_foreign_framing(target, &copier->framing));
    else
        USP_TRY(usp_target_framing(target, stream->info.class_id, &copier->framing));
    c->copiers.items[stream->info.index] = copier;
    return UNSPOOL_OK;
}

static unspool_status find_copier(converter *c, const unspool_stream *stream, usp_copier **copier)
{
    size_t index = stream->info.index;
    if (index >= c->copiers.count || !c->copiers.items[index])
        USP_TRY(add_copier(c, stream));
    *copier = c->copiers.items[index];
    return UNSPOOL_OK;
}

static unspool_status add_recipe(converter *c, size_t class_index)
{
    const unspool_class *event_class = usp_trace_class(c->trace, class_index);
    return usp_target_recipe(c->targets.items[event_class->info.source->index], event_class,
                             &c->recipes.items[class_index]);
}

static unspool_status release_all(converter *c)
{
    for (size_t i = 0; i < c->copiers.count; i++)
        if (c->copiers.items[i])
            USP_TRY(ctf_output_flush(&c->copiers.items[i]->out, true, c->shared.error));
    c->held = 0;
    return UNSPOOL_OK;
}

/* Takes the events at the front of `records` that share a piece of a packet, and counts them. */
static unspool_status take_events(converter *c, usp_copier *copier,
                                  const unspool_event *const *records, size_t *count)
{
    const usp_packet *piece = records[0]->packet;
    size_t run = 0;
    for (; run < *count && records[run]->packet == piece && usp_record_is_event(records[run]);
         run++)
        if (USP_UNLIKELY(!c->recipes.items[records[run]->class_index].event_class))
            USP_TRY(add_recipe(c, records[run]->class_index));
    *count = run;
    return usp_copier_add_events(copier, records, run, c->recipes.items);
}

/* Takes one record or more, and sets `*count` to how many. */
static unspool_status take_records(converter *c, const unspool_event *const *records, size_t *count)
{
    const unspool_event *record = records[0];
    const unspool_notice *notice = usp_record_notice(record);
    bool is_event = usp_record_is_event(record);
    *count = is_event ? *count : 1;
    const unspool_stream *stream = notice ? notice->stream : record->packet->stream;
    if (!stream)
        return UNSPOOL_OK;
    usp_copier *copier;
    USP_TRY(find_copier(c, stream, &copier));
    ctf_output *out = &copier->out;
    size_t capacity = out->bytes.capacity + out->index.capacity;
    uint64_t size = out->flushed + out->bytes.size;
    if (usp_is_foreign(stream->info.source)) {
        *count = 1;
        USP_TRY(usp_foreign_take(copier, record));
    } else if (is_event)
        USP_TRY(take_events(c, copier, records, count));
    else if (notice)
        usp_copier_note(copier, notice);
    else if (record->class_index == USP_MARK_GAP)
        usp_copier_note_gap(copier, record->packet);
    else if (record->class_index == USP_MARK_PACKET_BEGIN)
        USP_TRY(usp_copier_begin_packet(copier, record->packet));
    else
        USP_TRY(usp_copier_end_packet(copier));
    c->bytes += out->flushed + out->bytes.size - size;
    c->held += out->bytes.capacity + out->index.capacity - capacity;
    if (c->held > MAX_HELD_BYTES)
        return release_all(c);
    return out->bytes.size >= CTF_FLUSH_BYTES ? ctf_output_flush(out, false, c->shared.error)
                                              : UNSPOOL_OK;
}

static unspool_status take_batch(converter *c, const unspool_batch *batch)
{
    if (!USP_RESIZE(&c->recipes, unspool_class_count(c->trace)))
        return usp_fail_memory(c->shared.error);
    for (size_t done = 0, count; done < batch->count; done += count) {
        count = batch->count - done;
        USP_TRY(take_records(c, batch->events + done, &count));
    }
    return UNSPOOL_OK;
}

static unspool_status copy_events(converter *c, unspool_cursor *cursor)
{
    for (;;) {
        const unspool_batch *batch;
        unspool_status status = unspool_cursor_next(cursor, -1, &batch, c->shared.error);
        c->reading_failed = status < 0;
        if (status == UNSPOOL_AGAIN)
            continue;
        if (status != UNSPOOL_OK)
            return status == UNSPOOL_END ? UNSPOOL_OK : status;
        USP_TRY(take_batch(c, batch));
    }
}

static unspool_status end_packet(usp_copier *copier)
{
    return usp_is_foreign(copier->stream->info.source) ? usp_foreign_end_packet(copier)
                                                       : usp_copier_end_packet(copier);
}

static unspool_status write_metadata(usp_target *target)
{
    if (usp_is_foreign(target->source))
        USP_TRY(usp_foreign_describe(target));
    return usp_target_write_metadata(target);
}

static unspool_status finish(converter *c)
{
    for (size_t i = 0; i < c->copiers.count; i++)
        if (c->copiers.items[i])
            USP_TRY(end_packet(c->copiers.items[i]));
    USP_TRY(release_all(c));
    USP_TRY(add_targets(c));
    for (size_t i = 0; i < c->targets.count; i++)
        USP_TRY(write_metadata(c->targets.items[i]));
    return usp_staging_commit(c->shared.staging, c->shared.error);
}

static unspool_status convert(converter *c, const unspool_selection *selection, bool keep_state,
                              const char *folder)
{
    unspool_error *error = c->shared.error;
    USP_TRY(add_targets(c));
    if (!c->trace->live && c->targets.count &&
        !usp_name_targets(c->trace, c->targets.items, c->targets.count))
        return usp_fail_memory(error);
    USP_TRY(usp_stage_folder(folder, &c->shared.staging, error));
    usp_cursor_extras extras = {.marks = true, .is_state = keep_state ? is_state : NULL};
    unspool_cursor *cursor;
    USP_TRY(usp_cursor_open(c->trace, selection, &extras, &cursor, error));
    unspool_status status = copy_events(c, cursor);
    unspool_cursor_close(cursor);
    usp_mending missed = c->shared.missed;
    c->must_repeat = status == UNSPOOL_OK && (missed.times || missed.gaps) && !c->trace->live;
    if (c->must_repeat)
        return UNSPOOL_OK;
    /* A live session cannot be read again, so what came of it is kept however it ended. */
    bool is_cut_short = status == UNSPOOL_CANCELLED || (c->reading_failed && c->copiers.count);
    if (status == UNSPOOL_OK || (c->trace->live && is_cut_short))
        USP_TRY(finish(c));
    return status;
}

static void free_converter(converter *c)
{
    usp_staging_close(c->shared.staging);
    for (size_t i = 0; i < c->copiers.count; i++)
        if (c->copiers.items[i])
            ctf_output_free(&c->copiers.items[i]->out);
    for (size_t i = 0; i < c->targets.count; i++)
        usp_target_free(c->targets.items[i]);
    free(c->targets.items);
    free(c->copiers.items);
    free(c->recipes.items);
    usp_arena_free(&c->shared.arena);
}

/* Such a stream's events are in order only once its feeds are merged. */
static bool has_split_stream(const unspool_trace *trace)
{
    for (size_t i = 0; i < unspool_stream_count(trace); i++)
        if (!unspool_stream_at(trace, i)->feed)
            return true;
    return false;
}

unspool_status unspool_convert(unspool_trace *trace, const unspool_selection *selection,
                               const unspool_convert_options *options, const char *folder,
                               unspool_error *error)
{
    unspool_convert_options ours;
    unspool_selection chosen;
    USP_TRY(usp_copy_options(&ours, sizeof ours, options, error));
    USP_TRY(usp_copy_options(&chosen, sizeof chosen, selection, error));
    if (ours.version != UNSPOOL_CTF_1_8 && ours.version != UNSPOOL_CTF_2)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "unknown CTF version");
    chosen.unordered |= !chosen.limit && !trace->live && !has_split_stream(trace);
    converter c = {
        .trace = trace,
        .shared.listener = {chosen.on_notice, chosen.context},
        .shared.error = error,
        .shared.version = ours.version == UNSPOOL_CTF_2 ? 2 : 1,
        .shared.drops_events = chosen.has_begin || chosen.has_end || chosen.event_count ||
                               chosen.where || chosen.stream_intersection ||
                               usp_names_threads(&chosen),
        .shared.begin = chosen.has_begin ? chosen.begin : INT64_MIN,
        .shared.end = chosen.has_end ? chosen.end : INT64_MAX,
    };
    converter again = c;
    unspool_status status = convert(&c, &chosen, ours.keep_state, folder);
    free_converter(&c);
    if (!c.must_repeat)
        return status;
    /* The framing is chosen before any damage is known, and this one cannot tell of it. So the
     * conversion is repeated with one that can, and without repeating the notices. */
    again.shared.required = c.shared.missed;
    chosen.on_notice = NULL;
    status = convert(&again, &chosen, ours.keep_state, folder);
    free_converter(&again);
    return status;
}

/* ---- A copy that grows ---- */

unspool_status usp_growing_open(unspool_trace *trace, const char *folder, usp_growing_copy **copy,
                                unspool_error *error)
{
    converter *c = *copy = malloc(sizeof *c);
    if (!c)
        return usp_fail_memory(error);
    /* Nothing is known of the cursor's selection, or of the damage to come. */
    *c = (converter){.trace = trace,
                     .grows = true,
                     .shared = {.error = error,
                                .version = 2,
                                .drops_events = true,
                                .required = {.times = true, .gaps = true},
                                .begin = INT64_MIN,
                                .end = INT64_MAX}};
    USP_TRY(usp_stage_folder(folder, &c->shared.staging, error));
    return usp_staging_commit(c->shared.staging, error);
}

unspool_status usp_growing_add(usp_growing_copy *copy, const unspool_batch *batch)
{
    return take_batch(copy, batch);
}

uint64_t usp_growing_bytes(const usp_growing_copy *copy)
{
    return copy->bytes;
}

unspool_status usp_growing_publish(usp_growing_copy *copy, bool is_last, int64_t *whole_until)
{
    *whole_until = INT64_MAX;
    for (size_t i = 0; i < copy->copiers.count; i++) {
        usp_copier *copier = copy->copiers.items[i];
        if (copier && (is_last || usp_is_foreign(copier->stream->info.source)))
            USP_TRY(end_packet(copier));
        else if (copier && copier->out.in_packet && copier->has_events &&
                 copier->first_time != UNSPOOL_NO_TIME)
            *whole_until = USP_MIN(*whole_until, copier->first_time - 1);
    }
    USP_TRY(release_all(copy));
    /* Writing the metadata settles a source's framing, which must wait for its first record. */
    for (size_t i = 0; i < copy->targets.count; i++)
        if (copy->targets.items[i]->has_streams)
            USP_TRY(write_metadata(copy->targets.items[i]));
    return UNSPOOL_OK;
}

void usp_growing_close(usp_growing_copy *copy)
{
    if (copy)
        free_converter(copy);
    free(copy);
}
