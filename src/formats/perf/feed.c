/* Decodes a track's blocks into chunks. The fields are packed as classes.c lays them out. */
#include <stdlib.h>

#include "formats/perf/source.h"
#include "io/file.h"

/* A job takes small blocks until it has this many bytes. */
#define JOB_BYTES ((size_t)64 << 10)
/* More than all the fixed fields of any event take, apart from a tracepoint's own. */
#define FIXED_ROOM 128
#define KEPT_NAMES 64
#define KEPT_PIECES 64
#define KEPT_IDS 256

typedef struct track_iterator {
    usp_iterator iterator;
    const perf_block *next, *end;
} track_iterator;

typedef struct sort_entry {
    uint64_t time;
    uint32_t at;
} sort_entry;

typedef struct track_job {
    usp_job job;
    const perf_source *source;
    const perf_block *block, *end;
    uint8_t *bytes; /* of the block, once it is loaded */
    size_t size;
    USP_VECTOR(sort_entry) order; /* only for a block that is not sorted */
    size_t next;                  /* in `order`, or else in `bytes` */
    uint64_t number;              /* of the next event, which stands in for a missing time */
    perf_naming names[KEPT_NAMES];
    uint64_t unwanted[KEPT_IDS]; /* IDs whose samples nobody has asked for, or 0 */
} track_job;

typedef struct packing {
    track_job *job;
    usp_fill *fill;
    uint8_t *out;
    int64_t origin;
    bool is_plain; /* a time is the recorded one plus `origin` */
    bool may_skip;
    const usp_packet *pieces[KEPT_PIECES];
} packing;

/* ---- Blocks ---- */

static unspool_status open_track(const usp_feed *feed, const usp_request *request,
                                 usp_iterator **iterator, unspool_error *error)
{
    const perf_track *track = USP_CONTAINER(feed, perf_track, feed);
    const perf_source *source = USP_CONTAINER(feed->source, perf_source, source);
    track_iterator *made = malloc(sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *made = (track_iterator){.next = track->blocks, .end = track->blocks + track->count};
    while (made->next < made->end && perf_time(source, made->next->last) < request->begin)
        made->next++;
    while (made->next < made->end && perf_time(source, made->end[-1].first) > request->end)
        made->end--;
    *iterator = &made->iterator;
    return UNSPOOL_OK;
}

static unspool_status next_job(usp_iterator *iterator, usp_job **job, unspool_error *error)
{
    track_iterator *track = USP_CONTAINER(iterator, track_iterator, iterator);
    if (track->next == track->end)
        return UNSPOOL_END;
    track_job *made = calloc(1, sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    made->source = USP_CONTAINER(iterator->feed->source, perf_source, source);
    made->block = track->next;
    for (size_t size = 0; size < JOB_BYTES && track->next < track->end;)
        size += track->next++->size;
    made->end = track->next;
    *job = &made->job;
    return UNSPOOL_OK;
}

/* Gives false at the end of the block, or if the file has changed since the survey. */
USP_INLINE bool find_record(const track_job *job, size_t at, perf_record *record)
{
    if (job->size - at < PERF_HEADER_SIZE)
        return false;
    perf_read_header(record, job->bytes + at, job->source->file.big_endian);
    return record->size <= job->size - at - PERF_HEADER_SIZE;
}

USP_INLINE bool read_event(const perf_file *file, const perf_record *record, perf_sample *sample)
{
    if (USP_LIKELY(record->type == PERF_RECORD_SAMPLE))
        return perf_read_sample(file, record, sample);
    if (!perf_is_switch(record))
        return false;
    *sample = (perf_sample){.stamp = perf_read_stamp(file, record)};
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const sort_entry *a = left, *b = right;
    return a->time != b->time ? USP_COMPARE(a->time, b->time) : USP_COMPARE(a->at, b->at);
}

static bool sort_block(track_job *job)
{
    perf_record record = {0};
    perf_sample sample;
    for (size_t at = 0; find_record(job, at, &record); at += PERF_HEADER_SIZE + record.size)
        if (read_event(&job->source->file, &record, &sample) &&
            !USP_PUSH(&job->order, (sort_entry){sample.stamp.time, (uint32_t)at}))
            return false;
    usp_sort(job->order.items, job->order.count, sizeof(sort_entry), compare_entries);
    return true;
}

static usp_place place_in_block(const track_job *job, size_t at)
{
    const perf_store *store = &job->source->stores.items[job->block->store];
    return store->is_unpacked ? USP_IN_FILE(store->path)
                              : USP_AT_OFFSET(store->path, job->block->offset + at);
}

static unspool_status load_block(track_job *job, usp_fill *fill)
{
    const perf_block *block = job->block;
    const perf_store *store = &job->source->stores.items[block->store];
    job->bytes = malloc(block->size + TP_SLACK);
    if (!job->bytes)
        return usp_fail_memory(fill->error);
    USP_TRY(usp_file_read(store->descriptor, store->path, block->offset, job->bytes, block->size,
                          &job->size, fill->error));
    if (job->size < block->size)
        usp_chunk_notice(fill->chunk, UNSPOOL_NOTICE_FAULT, perf_time(job->source, block->first),
                         NULL, place_in_block(job, job->size),
                         "the file has become shorter since it was opened");
    fill->chunk->input_bytes += block->size;
    job->next = job->order.count = 0;
    job->number = block->first;
    return block->is_sorted || sort_block(job) ? UNSPOOL_OK : usp_fail_memory(fill->error);
}

/* ---- Events ---- */

USP_INLINE const perf_naming *naming_of(track_job *job, uint32_t thread, uint64_t time)
{
    perf_naming *kept = &job->names[thread % KEPT_NAMES];
    if (USP_UNLIKELY(kept->thread != thread || time < kept->begin || time >= kept->end))
        *kept = perf_naming_at(&job->source->history, thread, time);
    return kept;
}

USP_INLINE uint8_t *put_thread(track_job *job, uint32_t first, uint32_t second, uint32_t named,
                               uint64_t time, uint8_t *out)
{
    usp_store_le32(out, first);
    usp_store_le32(out + 4, second);
    memcpy(out + 8, naming_of(job, named, time)->name, PERF_NAME_BYTES);
    return out + 8 + PERF_NAME_BYTES;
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

/* Gives NULL if the data is too short. The thread is the tracepoint's own, as in its other fields:
 * perf's is that of its PID namespace, and is unknown for a thread that has nearly exited. */
USP_INLINE uint8_t *put_tracepoint(track_job *job, const tp_format *format,
                                   const perf_sample *sample, uint8_t *out)
{
    if (USP_UNLIKELY(sample->raw_size < TP_COMMON_BYTES))
        return NULL;
    const perf_stamp *stamp = &sample->stamp;
    uint32_t thread = (uint32_t)tp_load(sample->raw + TP_AT_PID, 4, format->big_endian);
    bool is_same = thread == stamp->thread;
    out = put_thread(job, thread, is_same ? stamp->process : PERF_NONE,
                     stamp->thread == PERF_NONE ? thread : stamp->thread, stamp->time, out);
    *out++ = sample->raw[TP_AT_FLAGS];
    *out++ = sample->raw[TP_AT_PREEMPT_COUNT];
    if (stamp->attribute->sample_type & PERF_SAMPLE_CALLCHAIN)
        out = put_call_chain(sample, job->source->file.big_endian, out);
    return tp_pack(format, sample->raw, sample->raw_size, out);
}

static uint8_t *put_sample(track_job *job, const perf_record *record, const perf_sample *sample,
                           uint8_t *out)
{
    const perf_stamp *stamp = &sample->stamp;
    const perf_places *at = &stamp->attribute->sample;
    const perf_kind *kind = &job->source->kinds.items[stamp->attribute->index];
    bool big_endian = record->big_endian;
    out = put_thread(job, stamp->thread, stamp->process, stamp->thread, stamp->time, out);
    usp_store_le64(out, perf_word_at(record->body, at->ip, 8, big_endian, 0));
    usp_store_le64(out + 8,
                   perf_word_at(record->body, at->period, 8, big_endian, stamp->attribute->period));
    usp_store_le64(out + 16, perf_word_at(record->body, at->address, 8, big_endian, 0));
    out = put_call_chain(sample, big_endian, out + (job->source->has_addresses ? 24 : 16));
    return mempcpy(out, kind->name, kind->name_size);
}

static uint8_t *put_switch(track_job *job, const perf_record *record, const perf_stamp *stamp,
                           uint8_t *out)
{
    out = put_thread(job, stamp->thread, stamp->process, stamp->thread, stamp->time, out);
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        out = put_thread(job, perf_word32(record, 0), perf_word32(record, 4),
                         perf_word32(record, 4), stamp->time, out);
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        *out++ = (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
    return out;
}

/* Gives NULL when out of memory. */
USP_INLINE const usp_packet *piece_of(packing *to, size_t slot, const perf_stream *stream)
{
    const usp_packet **kept = &to->pieces[slot % KEPT_PIECES];
    if (USP_UNLIKELY(!*kept || (*kept)->stream != &stream->stream)) {
        usp_packet piece = {.stream = &stream->stream,
                            .data = to->fill->chunk->bytes,
                            .head = stream->head,
                            .first_time = UNSPOOL_NO_TIME,
                            .last_time = UNSPOOL_NO_TIME};
        *kept = usp_arena_copy(&to->fill->chunk->arena, &piece, sizeof piece);
    }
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

static size_t id_place(const perf_source *source)
{
    return source->file.attributes.items[0]->sample.id;
}

static void note_unwanted(packing *to, const perf_record *record, const perf_kind *kind)
{
    size_t place = id_place(to->job->source);
    for (size_t i = 0; i < USP_COUNT(kind->classes); i++)
        if (kind->classes[i] != PERF_NO_CLASS && to->fill->wanted[kind->classes[i]])
            return;
    uint64_t id = place == PERF_ABSENT ? 0 : perf_word64(record, place);
    to->job->unwanted[id % KEPT_IDS] = id;
    to->may_skip = id && to->job->source->is_timed && !record->big_endian;
}

/* An analysis has no use for most events, so these are passed over by their ID alone. */
USP_INLINE size_t skip_unwanted(const track_job *job, size_t at)
{
    const size_t id_at = PERF_HEADER_SIZE + id_place(job->source);
    while (at + id_at + 8 <= job->size) {
        const uint8_t *header = job->bytes + at;
        size_t size = usp_load_le16(header + 6);
        uint64_t id = usp_load_le64(header + id_at);
        __builtin_prefetch(header + 512);
        if (job->unwanted[id % KEPT_IDS] != id || !id ||
            usp_load_le32(header) != PERF_RECORD_SAMPLE || size < id_at + 8 ||
            size > job->size - at)
            break;
        at += size;
    }
    return at;
}

/* Gives false if the event needs another chunk. One that the survey did not see is passed over. */
USP_INLINE bool add_event(packing *to, const perf_record *record, const perf_sample *sample)
{
    track_job *job = to->job;
    const perf_source *source = job->source;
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
    if (class_index == PERF_NO_CLASS || !stream)
        return true;
    if (!to->fill->wanted[class_index]) {
        if (is_sample)
            note_unwanted(to, record, format ? kind : &source->samples);
        return true;
    }
    if (!make_room(to, FIXED_ROOM + 8 * sample->chain_length +
                           (format ? tp_packed_room(format, sample->raw_size) : kind->name_size)))
        return false;
    uint8_t *end = format      ? put_tracepoint(job, format, sample, to->out)
                   : is_sample ? put_sample(job, record, sample, to->out)
                               : put_switch(job, record, stamp, to->out);
    int64_t time = to->is_plain && stamp->time < PERF_TIME_LIMIT ? to->origin + (int64_t)stamp->time
                                                                 : perf_time(source, stamp->time);
    if (USP_UNLIKELY(!end)) {
        usp_chunk_notice(
            chunk, UNSPOOL_NOTICE_FAULT, time, &stream->stream,
            place_in_block(job, (size_t)(record->body - job->bytes) - PERF_HEADER_SIZE),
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
    to->out = end;
    return true;
}

/* Gives false if the chunk is full. */
static bool pack_block(packing *to)
{
    track_job *job = to->job;
    const perf_source *source = job->source;
    bool is_sorted = job->block->is_sorted;
    perf_record record = {0};
    while ((is_sorted || job->next < job->order.count) &&
           find_record(job, is_sorted ? job->next : job->order.items[job->next].at, &record)) {
        perf_sample sample;
        if (read_event(&source->file, &record, &sample)) {
            sample.stamp.time = source->is_timed ? sample.stamp.time : job->number;
            if (!add_event(to, &record, &sample))
                return false;
            job->number++;
        }
        job->next += is_sorted ? PERF_HEADER_SIZE + record.size : 1;
        if (to->may_skip && is_sorted)
            job->next = skip_unwanted(job, job->next);
    }
    return true;
}

static unspool_status fill_chunk(usp_job *base, usp_fill *fill)
{
    track_job *job = USP_CONTAINER(base, track_job, job);
    packing to = {
        .job = job, .fill = fill, .out = fill->chunk->bytes, .origin = perf_time(job->source, 0)};
    to.is_plain = to.origin > -(int64_t)PERF_TIME_LIMIT && to.origin < (int64_t)PERF_TIME_LIMIT &&
                  !usp_clock_is_corrected(&job->source->clock);
    for (; job->block < job->end; job->block++) {
        if (!job->bytes)
            USP_TRY(load_block(job, fill));
        if (!pack_block(&to))
            return UNSPOOL_OK;
        free(job->bytes);
        job->bytes = NULL;
    }
    return UNSPOOL_END;
}

static void close_job(usp_job *base)
{
    track_job *job = USP_CONTAINER(base, track_job, job);
    free(job->bytes);
    free(job->order.items);
    free(job);
}

static void close_track(usp_iterator *iterator)
{
    free(USP_CONTAINER(iterator, track_iterator, iterator));
}

const usp_feed_ops perf_track_ops = {.open = open_track,
                                     .next_job = next_job,
                                     .fill = fill_chunk,
                                     .close_job = close_job,
                                     .close = close_track};
