#include "formats/ftrace/source.h"

#include <inttypes.h>
#include <unistd.h>

#include "io/file.h"

unspool_status ft_source_add(ft_source *source, const usp_opening *opening, const char *path,
                             const char *format, int descriptor, const usp_source_ops *ops)
{
    const char *own_path = usp_arena_string(&source->arena, path);
    if (own_path)
        usp_unpacked_rename(&opening->trace->unpacked, &source->arena, &own_path);
    source->descriptor = descriptor;
    source->source.ops = ops;
    if (source->arena.failed || !own_path) {
        ops->close(&source->source);
        return usp_fail_memory(opening->error);
    }
    source->source.info = (unspool_source_info){
        .name = usp_file_name(own_path), .path = own_path, .format = format, .env = source->env};
    source->source.capabilities = USP_HAS_TIME | (ops->poll ? 0 : USP_CAN_SEEK);
    ft_source_set_env(source, "domain", "kernel");
    ft_source_set_env(source, "tracer_name", "ftrace");
    return usp_trace_add_source(opening->trace, &source->source, opening->error);
}

void ft_source_release(ft_source *source)
{
    close(source->descriptor);
    usp_arena_free(&source->arena);
}

void ft_source_set_env(ft_source *source, const char *name, const char *text)
{
    size_t *count = &source->source.info.env_count;
    if (text && *count < FT_MAX_ENV && !unspool_source_env(&source->source, name))
        source->env[(*count)++] = (unspool_env_entry){.name = name, .text = text};
}

unspool_status ft_source_set_instances(ft_source *source, bool has_instances, unspool_error *error)
{
    tp_layout layout = {.arena = &source->arena};
    tp_add_number(&layout, "cpu_id", 4, TP_UNSIGNED);
    if (has_instances)
        tp_add_string(&layout, "instance", 0);
    source->has_instances = has_instances;
    source->packet = tp_layout_end(&layout);
    return source->packet ? UNSPOOL_OK : usp_fail_memory(error);
}

unspool_status ft_stream_add(ft_source *source, ft_stream *stream, const char *instance,
                             uint32_t cpu, const usp_clock *clock, unspool_error *error)
{
    size_t length = strnlen(instance, FT_MAX_INSTANCE_BYTES);
    uint8_t *head = usp_arena_alloc(&source->arena, 1, 4 + length + USP_SLACK);
    const char *name = usp_arena_format(&source->arena, "%.*s%scpu%" PRIu32, (int)length, instance,
                                        length ? "/" : "", cpu);
    if (!head || !name)
        return usp_fail_memory(error);
    usp_store_le32(head, cpu);
    memcpy(head + 4, instance, length);
    stream->head = head;
    stream->stream = (unspool_stream){
        .info = {.name = name, .id = cpu, .begin = UNSPOOL_NO_TIME, .end = UNSPOOL_NO_TIME},
        .clock = clock};
    return usp_trace_add_stream(&source->source, &stream->stream, error);
}

usp_clock *ft_clock_create(ft_source *source, const usp_opening *opening, const char *name)
{
    usp_clock *clock = USP_NEW(&source->arena, usp_clock);
    if (clock)
        *clock = (usp_clock){.id = name,
                             .identity.name = name,
                             .frequency = USP_NS_PER_SECOND,
                             .from_epoch = opening->options->force_correlate,
                             .shift_ns = usp_opening_shift(opening, source->source.info.path)};
    return clock;
}

usp_packet *ft_begin_piece(usp_chunk *chunk, const ft_stream *stream, int64_t time)
{
    usp_packet *piece = tp_new_piece(chunk, &stream->stream, stream->head, time);
    if (piece)
        usp_chunk_mark(chunk, USP_MARK_PACKET_BEGIN, time, piece);
    return chunk->arena.failed ? NULL : piece;
}

void ft_mark_gap(usp_chunk *chunk, const ft_stream *stream, int64_t time)
{
    const usp_packet *piece = tp_new_piece(chunk, &stream->stream, stream->head, UNSPOOL_NO_TIME);
    if (piece)
        usp_chunk_mark(chunk, USP_MARK_GAP, time, piece);
}

void ft_report_loss(usp_chunk *chunk, const ft_loss *loss, int64_t now)
{
    const unspool_stream *stream = &loss->stream->stream;
    usp_place place = USP_AT_OFFSET(stream->info.source->info.path, loss->offset);
    tp_notify_loss(chunk, &(tp_loss){stream, place, loss->count, loss->begin, loss->end}, now);
    ft_mark_gap(chunk, loss->stream, loss->begin);
}
