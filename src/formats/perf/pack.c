#include "formats/perf/pack.h"

/* More than all the fixed fields of any event take, apart from a tracepoint's own. */
#define FIXED_ROOM 128
#define THREAD_BYTES (8 + TP_COMM_BYTES)
#define KEPT_NAMES 64
#define KEPT_PIECES 64

/* What becomes of the samples with one ID, as the first of them has shown. */
typedef struct route {
    uint64_t id;
    const tp_format *format; /* NULL if nobody has asked for them */
    const usp_packet *piece;
    uint32_t class_index;
    uint32_t cpu;
    uint8_t thread_at, time_at, cpu_at, raw_at; /* from the header's start; cpu_at may be absent */
    bool is_known;
} route;

typedef struct packing {
    const perf_source *source;
    perf_loaded *loaded;
    usp_fill *fill;
    uint8_t *out;
    int64_t origin;
    bool is_plain; /* a time is the recorded one plus `origin` */
    bool has_routes;
    const usp_packet *pieces[KEPT_PIECES];
    perf_naming names[KEPT_NAMES];
    route routes[PERF_ID_SLOTS];
} packing;

/* ---- Any event ---- */

USP_INLINE const perf_naming *naming_of(packing *to, uint32_t thread, uint64_t time)
{
    perf_naming *kept = &to->names[thread % KEPT_NAMES];
    if (USP_UNLIKELY(kept->thread != thread || time < kept->begin || time >= kept->end))
        *kept = perf_naming_at(&to->source->history, thread, time);
    return kept;
}

USP_INLINE uint8_t *put_thread(packing *to, uint32_t first, uint32_t second, uint32_t named,
                               uint64_t time, uint8_t *out)
{
    memcpy(out + 8, naming_of(to, named, time)->name, TP_COMM_BYTES);
    usp_store_le64(out, (uint64_t)second << 32 | first);
    return out + THREAD_BYTES;
}

/* The markers that say whose the following frames are become a count of the kernel's. */
static uint8_t *put_call_chain(const perf_sample *sample, bool big_endian, uint8_t *out)
{
    uint32_t count = 0, kernel_frames = 0;
    bool in_kernel = false;
    for (size_t i = 0; i < sample->chain_length; i++) {
        uint64_t address = tp_load(sample->chain + 8 * i, 8, big_endian);
        if (address == PERF_DEFERRED_FRAMES)
            break;
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            in_kernel = address != (uint64_t)PERF_CONTEXT_USER &&
                        address != (uint64_t)PERF_CONTEXT_GUEST_USER;
            continue;
        }
        usp_store_le64(out + 6 + 8 * (size_t)count++, address);
        kernel_frames += in_kernel;
    }
    usp_store_le16(out, (uint16_t)kernel_frames);
    usp_store_le32(out + 2, count);
    return out + 6 + 8 * (size_t)count;
}

/* The thread is the tracepoint's own, as in its other fields: perf's is that of its PID namespace,
 * and is unknown for a thread that has nearly exited. */
USP_INLINE uint8_t *put_tracepoint_context(packing *to, const uint8_t *raw, bool big_endian,
                                           uint32_t process, uint32_t thread, uint64_t time,
                                           uint8_t *out)
{
    uint32_t own = (uint32_t)tp_load(raw + TP_AT_PID, 4, big_endian);
    out = put_thread(to, own, own == thread ? process : PERF_NONE,
                     thread == PERF_NONE ? own : thread, time, out);
    return (uint8_t *)memcpy(out, raw + TP_AT_FLAGS, 2) + 2;
}

/* Gives NULL if the data is too short. */
static uint8_t *put_tracepoint(packing *to, const tp_format *format, const perf_sample *sample,
                               uint8_t *out)
{
    if (USP_UNLIKELY(sample->raw_size < TP_COMMON_BYTES))
        return NULL;
    const perf_stamp *stamp = &sample->stamp;
    out = put_tracepoint_context(to, sample->raw, format->big_endian, stamp->process, stamp->thread,
                                 stamp->time, out);
    if (stamp->attribute->sample_type & PERF_SAMPLE_CALLCHAIN)
        out = put_call_chain(sample, to->source->file.big_endian, out);
    return tp_pack(format, sample->raw, sample->raw_size, out);
}

static uint8_t *put_sample(packing *to, const perf_record *record, const perf_sample *sample,
                           uint8_t *out)
{
    const perf_stamp *stamp = &sample->stamp;
    const perf_places *at = &stamp->attribute->sample;
    const perf_kind *kind = &to->source->kinds.items[stamp->attribute->index];
    bool big_endian = record->big_endian;
    out = put_thread(to, stamp->thread, stamp->process, stamp->thread, stamp->time, out);
    usp_store_le64(out, perf_word_at(record->body, at->ip, 8, big_endian, 0));
    usp_store_le64(out + 8,
                   perf_word_at(record->body, at->period, 8, big_endian, stamp->attribute->period));
    usp_store_le64(out + 16, perf_word_at(record->body, at->address, 8, big_endian, 0));
    out = put_call_chain(sample, big_endian, out + (to->source->has_addresses ? 24 : 16));
    return mempcpy(out, kind->name, kind->name_size);
}

static uint8_t *put_switch(packing *to, const perf_record *record, const perf_stamp *stamp,
                           uint8_t *out)
{
    out = put_thread(to, stamp->thread, stamp->process, stamp->thread, stamp->time, out);
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        out = put_thread(to, perf_word32(record, 0), perf_word32(record, 4), perf_word32(record, 4),
                         stamp->time, out);
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        *out++ = (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
    return out;
}

/* Gives NULL when out of memory. */
USP_INLINE const usp_packet *piece_of(packing *to, size_t slot, const perf_stream *stream)
{
    const usp_packet **kept = &to->pieces[slot % KEPT_PIECES];
    if (USP_UNLIKELY(!*kept || (*kept)->stream != &stream->stream))
        *kept = tp_new_piece(to->fill->chunk, &stream->stream, stream->head, UNSPOOL_NO_TIME);
    return *kept;
}

/* Gives false if the event needs another chunk. */
USP_INLINE bool make_room(packing *to, size_t room)
{
    usp_chunk *chunk = to->fill->chunk;
    if (USP_LIKELY(chunk->count < chunk->capacity &&
                   room <= chunk->byte_capacity - (size_t)(to->out - chunk->bytes)))
        return true;
    if (chunk->count)
        return false;
    chunk->arena.failed |= !usp_chunk_grow_bytes(chunk, room) || !usp_chunk_grow_records(chunk, 1);
    to->out = chunk->bytes;
    return !chunk->arena.failed;
}

static void add_route(packing *to, const perf_record *record, route way)
{
    size_t place = perf_id_place(&to->source->file);
    way.id = place == PERF_ABSENT ? 0 : perf_word64(record, place);
    way.is_known = true;
    to->routes[perf_id_slot(way.id)] = way;
    to->has_routes = to->source->is_timed && !record->big_endian;
}

static void note_unwanted(packing *to, const perf_record *record, const perf_kind *kind)
{
    for (size_t i = 0; i < USP_COUNT(kind->classes); i++)
        if (kind->classes[i] != TP_NO_CLASS && to->fill->wanted[kind->classes[i]])
            return;
    add_route(to, record, (route){0});
}

static void note_route(packing *to, const perf_record *record, const perf_stamp *stamp,
                       const tp_format *format, const unspool_event *event)
{
    const perf_places *at = &stamp->attribute->sample;
    if (!perf_is_only_raw(stamp->attribute) || at->thread == PERF_ABSENT ||
        at->time == PERF_ABSENT || format->big_endian || !to->is_plain)
        return;
    add_route(to, record,
              (route){0, format, event->packet, event->class_index, stamp->cpu,
                      (uint8_t)(PERF_HEADER_SIZE + at->thread),
                      (uint8_t)(PERF_HEADER_SIZE + at->time),
                      (uint8_t)(at->cpu == PERF_ABSENT ? PERF_ABSENT : PERF_HEADER_SIZE + at->cpu),
                      (uint8_t)(PERF_HEADER_SIZE + at->size + 4)});
}

/* Gives false if the event needs another chunk. One that the survey did not see is passed over. */
static bool add_event(packing *to, const perf_record *record, const perf_sample *sample)
{
    const perf_source *source = to->source;
    usp_chunk *chunk = to->fill->chunk;
    const perf_stamp *stamp = &sample->stamp;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    const perf_kind *kind = is_sample ? &source->kinds.items[stamp->attribute->index]
                                      : perf_switch_kind(source, record);
    const tp_format *format = kind->format;
    uint32_t class_index =
        (is_sample && !format ? &source->samples : kind)->classes[stamp->cpu == PERF_NONE];
    size_t slot = perf_stream_slot(stamp->cpu);
    const perf_stream *stream = slot < source->streams.count ? source->streams.items[slot] : NULL;
    if (class_index == TP_NO_CLASS || !stream)
        return true;
    if (!to->fill->wanted[class_index]) {
        if (is_sample)
            note_unwanted(to, record, format ? kind : &source->samples);
        return true;
    }
    if (!make_room(to, FIXED_ROOM + 8 * sample->chain_length +
                           (format ? tp_packed_room(format, sample->raw_size) : kind->name_size)))
        return false;
    uint8_t *end = format      ? put_tracepoint(to, format, sample, to->out)
                   : is_sample ? put_sample(to, record, sample, to->out)
                               : put_switch(to, record, stamp, to->out);
    int64_t time = to->is_plain && stamp->time < TP_TIME_LIMIT ? to->origin + (int64_t)stamp->time
                                                               : perf_time(source, stamp->time);
    if (USP_UNLIKELY(!end)) {
        usp_chunk_notice(
            chunk, UNSPOOL_NOTICE_FAULT, time, &stream->stream,
            perf_place_in_block(to->loaded,
                                (size_t)(record->body - to->loaded->bytes) - PERF_HEADER_SIZE),
            "this record's fields do not fit in it");
        return true;
    }
    const usp_packet *piece = piece_of(to, slot, stream);
    chunk->records[chunk->count++] =
        (unspool_event){.time = time,
                        .cycles = stamp->time,
                        .packet = piece,
                        .class_index = class_index,
                        .offset = 8 * (uint32_t)(to->out - chunk->bytes)};
    tp_fetch_room(chunk->records + chunk->count, end);
    to->out = end;
    if (format)
        note_route(to, record, stamp, format, &chunk->records[chunk->count - 1]);
    return true;
}

/* ---- The hot loop ---- */

/* Takes the samples from `at` on that have a route and nothing unusual about them, which are nearly
 * all of a recording of tracepoints. Gives where it stopped. add_event() would do the same. */
static USP_HOT size_t follow_routes(packing *to, size_t at)
{
    usp_chunk *chunk = to->fill->chunk;
    const uint8_t *const bytes = to->loaded->bytes, *const end = bytes + to->loaded->size;
    const uint8_t *header = bytes + at;
    const size_t id_place = perf_id_place(&to->source->file);
    const size_t id_at = id_place == PERF_ABSENT ? 0 : PERF_HEADER_SIZE + id_place;
    const uint64_t id_mask = id_at ? UINT64_MAX : 0;
    const int64_t origin = to->origin;
    uint8_t *const first_out = chunk->bytes, *const last_out = first_out + chunk->byte_capacity;
    uint8_t *out = to->out;
    unspool_event *event = chunk->records + chunk->count;
    const unspool_event *const last_event = chunk->records + chunk->capacity;
    for (size_t size; (size_t)(end - header) >= PERF_HEADER_SIZE; header += size) {
        size = usp_load_le16(header + 6);
        __builtin_prefetch(header + 1024);
        if (usp_load_le32(header) != PERF_RECORD_SAMPLE || size < id_at + 8 ||
            size > (size_t)(end - header))
            break;
        uint64_t id = usp_load_le64(header + id_at) & id_mask;
        const route *way = &to->routes[perf_id_slot(id)];
        if (way->id != id || !way->is_known)
            break;
        const tp_format *format = way->format;
        if (!format)
            continue;
        const uint8_t *raw = header + way->raw_at;
        size_t raw_size = size - way->raw_at;
        if (size < way->raw_at + format->least_size || usp_load_le32(raw - 4) != raw_size ||
            event == last_event ||
            FIXED_ROOM + tp_packed_room(format, raw_size) > (size_t)(last_out - out))
            break;
        uint64_t cycles = usp_load_le64(header + way->time_at);
        uint32_t process = usp_load_le32(header + way->thread_at);
        uint32_t thread = usp_load_le32(header + way->thread_at + 4);
        if (cycles >= TP_TIME_LIMIT ||
            perf_word_at(header, way->cpu_at, 4, false, way->cpu) != way->cpu)
            break;
        uint8_t *payload = put_tracepoint_context(to, raw, false, process, thread, cycles, out);
        uint8_t *next = tp_pack(format, raw, raw_size, payload);
        if (!next)
            break;
        tp_fetch_room(event, next);
        *event++ = (unspool_event){.time = origin + (int64_t)cycles,
                                   .cycles = cycles,
                                   .packet = way->piece,
                                   .class_index = way->class_index,
                                   .offset = 8 * (uint32_t)(out - first_out)};
        out = next;
    }
    to->out = out;
    chunk->count = (size_t)(event - chunk->records);
    return (size_t)(header - bytes);
}

/* ---- Blocks ---- */

/* Gives false if the chunk is full. */
static bool pack_block(packing *to)
{
    perf_loaded *loaded = to->loaded;
    const perf_source *source = to->source;
    bool is_sorted = loaded->block->is_sorted;
    perf_record record = {0};
    for (;;) {
        if (to->has_routes && is_sorted)
            loaded->next = follow_routes(to, loaded->next);
        if ((!is_sorted && loaded->next == loaded->order.count) ||
            !perf_record_in_block(
                loaded, is_sorted ? loaded->next : loaded->order.items[loaded->next].at, &record))
            return true;
        perf_sample sample;
        if (perf_read_event(&source->file, &record, &sample)) {
            sample.stamp.time = source->is_timed ? sample.stamp.time : loaded->number;
            if (!add_event(to, &record, &sample))
                return false;
            loaded->number++;
        }
        loaded->next += is_sorted ? PERF_HEADER_SIZE + record.size : 1;
    }
}

unspool_status perf_pack_blocks(perf_loaded *loaded, const perf_block *end, usp_fill *fill)
{
    const perf_source *source = loaded->source;
    packing to = {source, loaded, fill, fill->chunk->bytes};
    to.is_plain = source->is_timed && tp_is_plain_clock(&source->clock, &to.origin);
    for (; loaded->block < end; loaded->block++) {
        if (!loaded->bytes)
            USP_TRY(perf_load_block(loaded, fill));
        if (!pack_block(&to))
            return UNSPOOL_OK;
        perf_unload_block(loaded);
    }
    return UNSPOOL_END;
}
