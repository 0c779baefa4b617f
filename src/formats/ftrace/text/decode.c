/* Goes through lines, to learn from them, to make records of them, or both. */
#include <inttypes.h>
#include <stdlib.h>

#include "formats/ftrace/text/text.h"

typedef struct decoder {
    ft_decoding *order;
    ft_text *text;
    usp_chunk *chunk;
    uint64_t line_offset, line_number;
    bool is_unended; /* the line is the last, and has no line end */
    size_t next_loss;
    usp_map open_pieces; /* by stream index */
    USP_VECTOR(usp_packet *) pieces;
    usp_buffer packed;
    ft_line line;
} decoder;

static int64_t time_of(const ft_text *text, uint64_t cycles)
{
    return text->is_timed ? usp_clock_time(text->clock, cycles) : UNSPOOL_NO_TIME;
}

static int64_t now(const decoder *d)
{
    return time_of(d->text, USP_MAX(d->order->place.cycles, d->text->first_cycles));
}

static unspool_notice *notify(const decoder *d, unspool_notice_kind kind, const char *message)
{
    if (!d->chunk)
        return NULL;
    return usp_chunk_notice(d->chunk, kind, now(d), NULL,
                            USP_AT_OFFSET(d->text->base.source.info.path, d->line_offset),
                            "line %" PRIu64 " %s", d->line_number, message);
}

static unspool_status leave_out(const decoder *d, const char *message)
{
    notify(d, UNSPOOL_NOTICE_FAULT, message);
    return UNSPOOL_END;
}

/* ---- Streams and their losses ---- */

static unspool_status find_stream(decoder *d, ft_text_stream **stream)
{
    ft_text *text = d->text;
    char key[4 + FT_MAX_INSTANCE_BYTES + 1];
    size_t length = USP_MIN(ft_size(d->line.instance), FT_MAX_INSTANCE_BYTES);
    memcpy(key, &d->line.cpu, 4);
    *(char *)mempcpy(key + 4, d->line.instance.at, length) = '\0';
    if ((*stream = usp_name_map_get(&text->streams, key, 4 + length)))
        return UNSPOOL_OK;
    if (!d->order->learns)
        return leave_out(d, "has changed since the file was opened");
    *stream = USP_NEW(&text->base.arena, ft_text_stream);
    if (!*stream || !usp_name_map_put(&text->streams, key, 4 + length, *stream) ||
        !USP_PUSH(&text->stream_list, *stream))
        return usp_fail_memory(d->order->error);
    return ft_stream_add(&text->base, &(*stream)->base, key + 4, d->line.cpu,
                         text->is_timed ? text->clock : NULL, d->order->error);
}

static void report_loss(decoder *d, const ft_text_loss *loss)
{
    usp_map_remove(&d->open_pieces, loss->loss.stream->stream.info.index);
    if (loss->is_told)
        ft_mark_gap(d->chunk, loss->loss.stream, loss->loss.begin);
    else
        ft_report_loss(d->chunk, &loss->loss, now(d));
}

/* Those of a file's losses that begin at or before the place. */
static void report_due_losses(decoder *d)
{
    const ft_text *text = d->text;
    for (; !d->order->learns && d->next_loss < text->losses.count &&
           text->losses.items[d->next_loss].after <= d->order->place.offset;
         d->next_loss++) {
        /* The clock may have moved since the survey, so it kept cycles. */
        ft_text_loss loss = text->losses.items[d->next_loss];
        loss.loss.begin = time_of(text, (uint64_t)loss.loss.begin);
        loss.loss.end = time_of(text, (uint64_t)loss.loss.end);
        report_loss(d, &loss);
    }
}

static unspool_status end_loss(decoder *d, ft_text_stream *stream, uint64_t cycles)
{
    ft_text *text = d->text;
    ft_text_loss loss = {stream->loss, stream->last_end, stream->loss_is_told};
    uint64_t begin = stream->has_events ? stream->last_cycles : text->first_cycles;
    stream->is_losing = false;
    loss.loss.begin = d->chunk ? time_of(text, begin) : (int64_t)begin;
    loss.loss.end = d->chunk ? time_of(text, cycles) : (int64_t)cycles;
    if (d->chunk)
        report_loss(d, &loss);
    else if (!USP_PUSH(&text->losses, loss))
        return usp_fail_memory(d->order->error);
    return UNSPOOL_OK;
}

static unspool_status begin_loss(decoder *d, bool is_told)
{
    if (!d->order->learns)
        return UNSPOOL_OK;
    if (!d->text->base.packet)
        USP_TRY(
            ft_source_set_instances(&d->text->base, d->line.has_instance_column, d->order->error));
    ft_text_stream *stream;
    USP_TRY(find_stream(d, &stream));
    /* The kernel also notes where a CPU starts whose buffer was not full, and before any event. */
    if (is_told && (stream->has_events || stream->is_losing))
        return UNSPOOL_OK;
    uint64_t count = usp_add_saturating(stream->is_losing ? stream->loss.count : 0, d->line.lost);
    stream->loss = (ft_loss){.stream = &stream->base, .offset = d->line_offset, .count = count};
    stream->is_losing = true;
    stream->loss_is_told = is_told;
    return UNSPOOL_OK;
}

/* ---- Events ---- */

static unspool_status learn_from_first(decoder *d)
{
    ft_text *text = d->text;
    text->has_events = true;
    text->is_timed = d->line.has_time;
    text->counts_ticks = d->line.counts_ticks;
    text->first_cycles = d->line.time;
    text->first_offset = d->line_offset;
    for (size_t i = 0; i < text->stream_list.count; i++)
        text->stream_list.items[i]->base.stream.clock = text->is_timed ? text->clock : NULL;
    if (text->base.packet)
        return UNSPOOL_OK;
    return ft_source_set_instances(&text->base, d->line.has_instance_column, d->order->error);
}

static unspool_status learn_event(decoder *d, ft_text_stream *stream, uint64_t cycles)
{
    if (stream->is_losing)
        USP_TRY(end_loss(d, stream, cycles));
    unspool_stream_info *info = &stream->base.stream.info;
    if (!d->chunk) {
        int64_t time = time_of(d->text, cycles);
        info->begin = stream->has_events ? USP_MIN(info->begin, time) : time;
        info->end = USP_MAX(info->end, time);
        info->bytes += d->order->place.offset - USP_MAX(d->line_offset, stream->last_end);
    }
    stream->has_events = true;
    stream->last_cycles = cycles;
    stream->last_end = d->order->place.offset;
    return ft_learn_facts(d->text, stream, &d->line) ? UNSPOOL_OK
                                                     : usp_fail_memory(d->order->error);
}

static bool add_record(decoder *d, const ft_stream *stream, uint32_t class_index, uint64_t cycles)
{
    usp_chunk *chunk = d->chunk;
    int64_t time = time_of(d->text, cycles);
    usp_packet *piece = usp_map_get(&d->open_pieces, stream->stream.info.index);
    if (!piece && !((piece = ft_begin_piece(chunk, stream, time)) && USP_PUSH(&d->pieces, piece) &&
                    usp_map_put(&d->open_pieces, stream->stream.info.index, piece)))
        return false;
    if (chunk->count == chunk->capacity && !usp_chunk_grow_records(chunk, 1))
        return false;
    piece->last_time = time;
    chunk->records[chunk->count++] = (unspool_event){.time = time,
                                                     .cycles = cycles,
                                                     .packet = piece,
                                                     .class_index = class_index,
                                                     .offset = (uint32_t)d->packed.size * 8};
    ft_pack_line(&d->line, &d->packed);
    return true;
}

/* Gives UNSPOOL_END if the event is left out. */
static unspool_status take_event(decoder *d, uint64_t cycles)
{
    ft_decoding *order = d->order;
    ft_text *text = d->text;
    /* A last line that is cut short has fewer fields than the others of its name. */
    bool is_suspect =
        d->is_unended && usp_name_map_get(&text->event_names, d->line.name, strlen(d->line.name));
    uint32_t class_index;
    unspool_status status =
        ft_find_shape(text, &d->line, order->learns && !is_suspect, &class_index, order->error);
    if (status == UNSPOOL_END)
        return leave_out(d, is_suspect ? "is cut short, and is left out"
                                       : "is left out: the text has too many kinds of event");
    USP_TRY(status);
    ft_text_stream *stream;
    if ((status = find_stream(d, &stream)) != UNSPOOL_OK)
        return status;
    if (order->learns)
        USP_TRY(learn_event(d, stream, cycles));
    order->least = USP_MIN(order->least, cycles);
    order->greatest = USP_MAX(order->greatest, cycles);
    return !d->chunk || add_record(d, &stream->base, class_index, cycles)
               ? UNSPOOL_OK
               : usp_fail_memory(order->error);
}

static unspool_status take_event_line(decoder *d, bool is_call)
{
    ft_text *text = d->text;
    ft_line *line = &d->line;
    if (!text->has_events && d->order->learns)
        USP_TRY(learn_from_first(d));
    if (line->has_time != text->is_timed || line->counts_ticks != text->counts_ticks)
        return leave_out(d, "is left out: its time is not of the same kind as the first event's");
    d->order->place.cycles = line->time;
    d->order->place.shows_tid = line->has_tid;
    if (text->counts_ticks && d->line_offset == text->first_offset)
        notify(d, UNSPOOL_NOTICE_WARNING,
               "and those after it count ticks of no known length, which are shown as nanoseconds");
    unspool_status status = take_event(d, line->time);
    if (status != UNSPOOL_OK || !is_call)
        return status;
    ft_turn_to_exit(line);
    return take_event(d, line->has_time ? line->time + line->duration : 0);
}

static unspool_status take_line(decoder *d, ft_slice text, ft_slice frames)
{
    ft_line_kind kind = ft_parse_line(text, frames, &d->line);
    unspool_notice *notice;
    switch (kind) {
    case FT_LINE_EVENT:
    case FT_LINE_CALL:
        return take_event_line(d, kind == FT_LINE_CALL);
    case FT_LINE_SWITCH:
        /* It tells nothing new where each line names its thread. */
        return d->order->place.shows_tid || !d->text->has_events ||
                       d->line_offset < d->text->first_offset
                   ? UNSPOOL_OK
                   : take_event(d, d->order->place.cycles);
    case FT_LINE_LOSS:
    case FT_LINE_CPU_STARTS:
        return begin_loss(d, kind == FT_LINE_CPU_STARTS);
    case FT_LINE_OVERWRITTEN:
        if ((notice = notify(d, UNSPOOL_NOTICE_LOST_EVENTS, "tells of overwritten events")))
            notice->count = d->line.lost;
        return UNSPOOL_OK;
    case FT_LINE_IDLE:
        return UNSPOOL_OK;
    default:
        return leave_out(d, "is none that ftrace or trace-cmd prints, and is left out");
    }
}

/* ---- Lines ---- */

static bool starts_frame(ft_slice text)
{
    ft_take(&text, " ");
    return ft_take(&text, "=> ");
}

static ft_slice cut_line(ft_slice *rest, ft_place *place)
{
    ft_slice line = ft_take_until(rest, '\n');
    place->line_number += ft_take(rest, "\n");
    place->offset += (size_t)(rest->at - line.at);
    while (ft_take_last(&line, "\r")) {
    }
    return line;
}

/* Whole lines, or else, if there are more bytes than the limit, the start of one. */
static size_t whole_lines(const char *bytes, size_t size)
{
    const char *end = memrchr(bytes, '\n', size);
    if (!end)
        return size > FT_MAX_LINE_BYTES ? size : 0;
    return (size_t)(end + 1 - bytes);
}

size_t ft_whole_events(const char *bytes, size_t size)
{
    size_t whole = whole_lines(bytes, size);
    for (size_t cut = whole; cut; cut = whole_lines(bytes, cut - 1) % cut) {
        ft_slice next = {bytes + cut, bytes + size};
        if (bytes[cut - 1] != '\n')
            break;
        if (ft_size(next) >= 4 && !starts_frame(next))
            return cut;
    }
    return whole;
}

static unspool_status take_lines(decoder *d, ft_slice rest)
{
    ft_place *place = &d->order->place;
    report_due_losses(d);
    if (!place->offset && ft_take(&rest, FT_BYTE_ORDER_MARK))
        place->offset = strlen(FT_BYTE_ORDER_MARK);
    while (ft_size(rest)) {
        d->line_offset = place->offset;
        d->line_number = place->line_number + 1;
        ft_slice line = cut_line(&rest, place), frames = {rest.at, rest.at};
        bool was_inside = place->is_inside_line;
        place->is_inside_line = d->is_unended = place->line_number < d->line_number;
        while (starts_frame(rest))
            frames.end = cut_line(&rest, place).end;
        if (ft_size(line) > FT_MAX_LINE_BYTES && !was_inside)
            leave_out(d, "is longer than the limit of 64 KiB, and is left out");
        else if (!was_inside)
            USP_TRY(take_line(d, line, frames));
        report_due_losses(d);
    }
    for (size_t i = 0; d->order->learns && d->order->is_last && i < d->text->stream_list.count; i++)
        if (d->text->stream_list.items[i]->is_losing)
            USP_TRY(end_loss(d, d->text->stream_list.items[i], place->cycles));
    return UNSPOOL_OK;
}

/* The events' size is known only now, so they were packed aside. */
static bool finish_chunk(decoder *d)
{
    usp_chunk *chunk = d->chunk;
    if (d->packed.failed || !usp_chunk_grow_bytes(chunk, d->packed.size))
        return false;
    if (d->packed.size)
        memcpy(chunk->bytes, d->packed.data, d->packed.size);
    for (size_t i = 0; i < d->pieces.count; i++) {
        d->pieces.items[i]->data = chunk->bytes;
        usp_chunk_mark(chunk, USP_MARK_PACKET_END, now(d), d->pieces.items[i]);
    }
    return true;
}

static size_t first_loss_after(const ft_text *text, uint64_t offset)
{
    size_t low = 0, high = offset ? text->losses.count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (text->losses.items[middle].after <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

unspool_status ft_decode(ft_decoding *decoding, const char *bytes, size_t size)
{
    decoder d = {.order = decoding, .text = decoding->text, .chunk = decoding->chunk};
    d.next_loss = decoding->learns ? 0 : first_loss_after(d.text, decoding->place.offset);
    decoding->least = UINT64_MAX;
    decoding->greatest = 0;
    unspool_status status = take_lines(&d, (ft_slice){bytes, bytes + size});
    if (d.chunk) {
        d.chunk->input_bytes = size;
        d.chunk->arena.failed |= !finish_chunk(&d);
    }
    usp_map_free(&d.open_pieces);
    free(d.pieces.items);
    usp_buffer_free(&d.packed);
    return status;
}
