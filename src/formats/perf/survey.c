/* The one pass over a recording that finds its blocks, streams, classes, losses and history. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "formats/perf/runs.h"
#include "formats/perf/source.h"
#include "formats/perf/walk.h"
#include "io/file.h"

/* Each ring buffer has a strand, which holds a few blocks in memory. */
#define BYTES_FOR_ALL_CPUS ((uint32_t)4 << 20)
#define LARGEST_BLOCK ((uint32_t)128 << 10)
#define LEAST_BLOCK ((uint32_t)4 << 10)
/* An interrupt's events may be written before one whose time was taken earlier. A step back that
 * is longer than this is taken for the start of another buffer's run. */
#define LONGEST_INTERRUPT_NS 100000
#define SPOOL_BYTES ((size_t)256 << 10)
#define FILTERED_OUT (1 << 15) /* in the misc of a count of lost samples */

typedef struct surveying {
    perf_source *source;
    const usp_opening *opening;
    uint16_t store;       /* that is being walked */
    uint16_t spool_store; /* or 0 */
    usp_buffer spool;
    uint64_t spool_size; /* with what is yet to be written */
    uint64_t events;
    uint64_t latest_time;
    uint32_t latest_cpu;
    size_t faults, settled_attributes;
    perf_runs runs;         /* of the store */
    bool has_plain_samples; /* that are not compressed */
    bool has_late_attributes;
    bool was_throttled, has_deferred_frames, has_hardware_trace;
} surveying;

static unspool_status stored(const surveying *s, bool done)
{
    return done && !s->source->arena.failed ? UNSPOOL_OK : usp_fail_memory(s->opening->error);
}

static void add_note(surveying *s, perf_note note)
{
    note.order = s->source->notes.count;
    s->source->arena.failed |= !USP_PUSH(&s->source->notes, note);
}

static void add_fault(surveying *s, int64_t offset, const char *message)
{
    if (s->faults++ > PERF_MAX_FAULTS)
        return;
    if (s->faults > PERF_MAX_FAULTS)
        message = "there is more damage from here on, which is not listed";
    add_note(s, (perf_note){.time = s->latest_time,
                            .message = usp_arena_string(&s->source->arena, message),
                            .place = {s->source->stores.items[s->store].path, offset, 0, 0}});
}

static void on_fault(void *context, const unspool_notice *notice)
{
    add_fault(context, notice->offset, notice->message);
}

/* Gives NULL when out of memory. */
USP_INLINE perf_stream *stream_of(perf_source *source, uint32_t cpu)
{
    size_t slot = perf_stream_slot(cpu);
    if (USP_UNLIKELY(slot >= source->streams.count) && !USP_RESIZE(&source->streams, slot + 1))
        return NULL;
    if (USP_UNLIKELY(!source->streams.items[slot]))
        source->streams.items[slot] = USP_NEW(&source->arena, perf_stream);
    return source->streams.items[slot];
}

/* A pipe names its attributes in its first records. The recording has a clock if all of those that
 * come before its first event have. */
static unspool_status settle_attributes(surveying *s)
{
    perf_source *source = s->source;
    USP_TRY(stored(s, USP_RESIZE(&source->kinds, source->file.attributes.count)));
    for (; s->settled_attributes < source->kinds.count; s->settled_attributes++) {
        const perf_attribute *attribute = source->file.attributes.items[s->settled_attributes];
        bool is_dummy =
            attribute->type == PERF_TYPE_SOFTWARE && attribute->config == PERF_COUNT_SW_DUMMY;
        if (!s->events && !is_dummy && attribute->sample.time == PERF_ABSENT)
            source->is_timed = false;
    }
    return UNSPOOL_OK;
}

/* ---- Blocks ---- */

static unspool_status flush_spool(surveying *s)
{
    USP_TRY(stored(s, !s->spool.failed));
    size_t size = s->spool.size;
    s->spool.size = 0;
    return size ? usp_temporary_write(s->source->stores.items[s->spool_store].descriptor,
                                      s->spool.data, size, s->opening->error)
                : UNSPOOL_OK;
}

/* A compressed record can be reached only from the start of its file, so events are kept unpacked
 * in a temporary one. */
static unspool_status add_to_spool(surveying *s, const perf_record *record)
{
    perf_source *source = s->source;
    if (!s->spool_store) {
        perf_store store = {-1, source->stores.items[0].path, true};
        USP_TRY(stored(s, USP_PUSH(&source->stores, store)));
        s->spool_store = (uint16_t)(source->stores.count - 1);
        USP_TRY(usp_temporary_open(&source->stores.items[s->spool_store].descriptor,
                                   s->opening->error));
    }
    usp_append(&s->spool, record->body - PERF_HEADER_SIZE, PERF_HEADER_SIZE + record->size);
    s->spool_size += PERF_HEADER_SIZE + record->size;
    return s->spool.size < SPOOL_BYTES ? UNSPOOL_OK : flush_spool(s);
}

static uint32_t block_bytes(const perf_source *source)
{
    uint32_t share = BYTES_FOR_ALL_CPUS / USP_MAX(source->file.cpu_count, 1);
    return USP_CLAMP(share, LEAST_BLOCK, LARGEST_BLOCK);
}

/* Whether an event had better begin a block. Events of one time are kept together, since the merge
 * knows nothing of their order. */
USP_INLINE bool is_good_cut(const surveying *s, const perf_block *block, uint64_t time,
                            uint32_t cpu)
{
    if (time < s->latest_time)
        return block->size >= LEAST_BLOCK &&
               (cpu != s->latest_cpu || s->latest_time - time > LONGEST_INTERRUPT_NS);
    return time > block->last && block->size >= block_bytes(s->source);
}

USP_INLINE perf_block *last_block(const perf_source *source)
{
    return source->blocks.count ? &source->blocks.items[source->blocks.count - 1] : NULL;
}

USP_INLINE bool continues(const perf_block *block, uint16_t store, uint64_t offset)
{
    return block && block->offset + block->size == offset && block->store == store &&
           block->size < 2 * LARGEST_BLOCK;
}

USP_INLINE unspool_status add_to_block(surveying *s, uint16_t store, const perf_run *run)
{
    perf_source *source = s->source;
    perf_block *block = last_block(source);
    if (USP_UNLIKELY(!continues(block, store, run->offset) ||
                     is_good_cut(s, block, run->first, run->cpu))) {
        perf_block begun = {run->offset,    run->first,      run->first,
                            .store = store, .cpu = run->cpu, .is_sorted = true};
        USP_TRY(stored(s, USP_PUSH(&source->blocks, begun)));
        block = last_block(source);
    }
    block->size += run->size;
    block->is_sorted &= run->first >= block->last;
    block->first = USP_MIN(block->first, run->first);
    block->last = USP_MAX(block->last, run->last);
    s->latest_time = run->last;
    s->latest_cpu = run->cpu;
    return UNSPOOL_OK;
}

/* ---- Records ---- */

USP_INLINE bool is_sound(const surveying *s, const perf_stamp *stamp)
{
    return stamp->attribute && perf_stream_slot(stamp->cpu) <= PERF_MAX_CPUS &&
           (stamp->time < TP_TIME_LIMIT || !s->source->is_timed);
}

USP_INLINE unspool_status add_run(surveying *s, uint16_t store, const perf_run *run)
{
    perf_stream *stream = stream_of(s->source, run->cpu);
    if (USP_UNLIKELY(!stream))
        return usp_fail_memory(s->opening->error);
    s->events += run->count;
    stream->first = stream->has_events ? USP_MIN(stream->first, run->first) : run->first;
    stream->last = USP_MAX(stream->last, run->last);
    stream->latest = run->last;
    stream->has_events = true;
    stream->stream.info.bytes += run->size;
    return add_to_block(s, store, run);
}

USP_INLINE unspool_status add_event(surveying *s, const perf_record *record,
                                    const perf_stamp *stamp)
{
    uint64_t time = s->source->is_timed ? stamp->time : s->events;
    perf_run run = {record->was_compressed ? s->spool_size : record->offset,
                    time,
                    time,
                    (uint32_t)(PERF_HEADER_SIZE + record->size),
                    .count = 1,
                    .cpu = stamp->cpu};
    if (record->was_compressed)
        USP_TRY(add_to_spool(s, record));
    return add_run(s, record->was_compressed ? s->spool_store : s->store, &run);
}

/* Notes that the attribute has a sample, at or soon after `offset`. */
USP_INLINE unspool_status need_class(surveying *s, const perf_attribute *attribute, uint32_t cpu,
                                     uint64_t offset)
{
    perf_source *source = s->source;
    perf_kind *kind = &source->kinds.items[attribute->index];
    if (USP_UNLIKELY(!kind->is_seen)) {
        unspool_error fault = {0};
        USP_TRY(perf_settle_kind(source, attribute, &fault, s->opening->error));
        if (fault.code)
            add_fault(s, (int64_t)offset, fault.message);
    }
    (kind->format ? kind : &source->samples)->classes[cpu == PERF_NONE] = 0;
    return UNSPOOL_OK;
}

static unspool_status take_sample(surveying *s, const perf_record *record)
{
    perf_sample sample;
    if (!perf_read_sample(&s->source->file, record, &sample) || !is_sound(s, &sample.stamp))
        return UNSPOOL_AGAIN;
    s->has_plain_samples |= !record->was_compressed;
    USP_TRY(need_class(s, sample.stamp.attribute, sample.stamp.cpu, record->offset));
    return add_event(s, record, &sample.stamp);
}

/* The workers need the attributes, which a pipe has given by its first sample. */
static unspool_status take_runs(void *context, uint64_t *offset, uint64_t *next)
{
    surveying *s = context;
    if (!s->has_plain_samples || s->has_late_attributes || !s->source->is_timed) {
        *next = s->has_plain_samples ? UINT64_MAX : 0;
        return UNSPOOL_OK;
    }
    const perf_run *run;
    s->runs.longest = block_bytes(s->source) / 4;
    for (; (run = perf_next_run(&s->runs, *offset)) && run->offset == *offset;
         *offset += run->size) {
        for (uint64_t left = run->occurring; left; left &= left - 1)
            USP_TRY(need_class(s, run->attributes[__builtin_ctzll(left)], run->cpu, *offset));
        USP_TRY(add_run(s, s->store, run));
    }
    *next = run ? run->offset : s->runs.searched_to;
    return UNSPOOL_OK;
}

/* The time of a record that is no event. */
static uint64_t time_of(const surveying *s, uint64_t stated)
{
    return !s->source->is_timed ? s->events : stated < TP_TIME_LIMIT ? stated : s->latest_time;
}

/* The kernel notes a loss when it has room again, so the gap lies before the record. The recorder
 * ends with each event's total, which also covers a loss that nothing followed. */
static unspool_status take_loss(surveying *s, const perf_record *record)
{
    perf_source *source = s->source;
    perf_stamp stamp = perf_read_stamp(&source->file, record);
    bool is_samples = record->type == PERF_RECORD_LOST_SAMPLES;
    bool is_total = is_samples && (!stamp.time || stamp.time == PERF_NO_TIME);
    uint64_t count = perf_word64(record, is_samples ? 0 : 8);
    uint32_t cpu = is_total ? stamp.opened_cpu : stamp.cpu;
    if (!count || (is_samples && record->misc & FILTERED_OUT))
        return UNSPOOL_OK;
    if (perf_stream_slot(cpu) > PERF_MAX_CPUS)
        return UNSPOOL_AGAIN;
    bool names_no_cpus = source->streams.count == 1;
    perf_stream *stream = stream_of(source, names_no_cpus ? PERF_NONE : cpu);
    USP_TRY(stored(s, stream));
    uint64_t *sum = is_total ? &stream->all_lost : &stream->lost;
    *sum = usp_add_saturating(*sum, is_total || !is_samples ? count : 0);
    if (is_total)
        return UNSPOOL_OK;
    uint64_t end = time_of(s, stamp.time);
    usp_place place = USP_AT_OFFSET(source->stores.items[s->store].path, record->offset);
    add_note(s, (perf_note){.kind = PERF_NOTE_LOSS,
                            .time = stream->has_events ? USP_MIN(stream->latest, end) : end,
                            .end = end,
                            .stream = stream,
                            .count = count,
                            .place = place});
    add_note(s, (perf_note){.kind = PERF_NOTE_RESUME, .time = end, .stream = stream});
    return UNSPOOL_OK;
}

static unspool_status take_other(surveying *s, const perf_record *record)
{
    perf_source *source = s->source;
    perf_change change;
    usp_build_id build_id;
    if (record->type == PERF_TOOL_AUXTRACE_INFO) {
        s->has_hardware_trace = true;
        return perf_word32(record, 0) == PERF_AUXTRACE_CORESIGHT ? UNSPOOL_END : UNSPOOL_OK;
    }
    if (record->type == PERF_TOOL_ATTRIBUTE || record->type == PERF_TOOL_ID_INDEX)
        s->has_late_attributes |= s->has_plain_samples;
    if (record->type == PERF_TOOL_ATTRIBUTE)
        return settle_attributes(s);
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        return take_loss(s, record);
    s->has_deferred_frames |= record->type == PERF_DEFERRED_RECORD;
    s->was_throttled |= record->type == PERF_RECORD_THROTTLE;
    if (!perf_read_change(&source->file, record, &change, &build_id))
        return UNSPOOL_OK;
    change.time = time_of(s, change.time);
    return stored(s, perf_history_add(&source->history, change));
}

static unspool_status visit(void *context, const perf_record *record)
{
    surveying *s = context;
    if (USP_LIKELY(record->type == PERF_RECORD_SAMPLE))
        return take_sample(s, record);
    if (perf_is_switch(record)) {
        perf_stamp stamp = perf_read_stamp(&s->source->file, record);
        if (!is_sound(s, &stamp))
            return UNSPOOL_AGAIN;
        ((perf_kind *)perf_switch_kind(s->source, record))->classes[stamp.cpu == PERF_NONE] = 0;
        return add_event(s, record, &stamp);
    }
    unspool_status status = take_other(s, record);
    /* A block takes in the records between its events, which its decoder steps over. */
    perf_block *block = last_block(s->source);
    if (!record->was_compressed && continues(block, s->store, record->offset))
        block->size += (uint32_t)(PERF_HEADER_SIZE + record->size);
    return status;
}

/* ---- The pass ---- */

static unspool_status walk_stores(surveying *s)
{
    perf_source *source = s->source;
    for (size_t count = source->stores.count; s->store < count; s->store++) {
        perf_store store = source->stores.items[s->store];
        perf_walk walk = {.file = &source->file,
                          .descriptor = store.descriptor,
                          .path = store.path,
                          .begin = source->file.data_begin,
                          .end = source->file.data_end,
                          .visit = visit,
                          .skip = take_runs,
                          .context = s,
                          .listener = {on_fault, s},
                          .error = s->opening->error};
        struct stat about;
        if (s->store) {
            if (fstat(store.descriptor, &about) != 0)
                return usp_fail_system(walk.error, errno, store.path, "read");
            walk.begin = 0;
            walk.end = (uint64_t)about.st_size;
        }
        s->runs = (perf_runs){.file = &source->file,
                              .descriptor = store.descriptor,
                              .end = walk.end,
                              .jobs = s->opening->trace->jobs};
        unspool_status status = perf_walk_records(&walk);
        perf_runs_free(&s->runs);
        if (status != UNSPOOL_OK)
            return status;
    }
    s->store = 0;
    return flush_spool(s);
}

static void note_streams(surveying *s)
{
    perf_source *source = s->source;
    uint64_t lost = 0, all_lost = 0;
    for (size_t i = 0; i < source->streams.count; i++) {
        const perf_stream *stream = source->streams.items[i];
        lost = usp_add_saturating(lost, stream ? stream->lost : 0);
        all_lost = usp_add_saturating(all_lost, stream ? stream->all_lost : 0);
    }
    for (size_t i = 0; i < source->streams.count; i++) {
        const perf_stream *stream = source->streams.items[i];
        if (stream && stream->has_events) {
            add_note(s,
                     (perf_note){.kind = PERF_NOTE_BEGIN, .time = stream->first, .stream = stream});
            add_note(s, (perf_note){.kind = PERF_NOTE_END, .time = stream->last, .stream = stream});
        }
        if (!stream || stream->all_lost <= stream->lost || all_lost <= lost)
            continue;
        uint64_t count = USP_MIN(stream->all_lost - stream->lost, all_lost - lost);
        uint64_t time = stream->has_events ? stream->last : s->latest_time;
        lost += count;
        add_note(s, (perf_note){.kind = PERF_NOTE_LOSS,
                                .time = time,
                                .end = time,
                                .stream = stream,
                                .count = count,
                                .place = USP_IN_FILE(source->stores.items[0].path)});
    }
}

/* With a fixed period, the kernel records every hit of a tracepoint whose samples hold a period. */
static bool is_thinned(const perf_attribute *attribute)
{
    return !attribute->period ||
           (attribute->period > 1 && !(attribute->sample_type & PERF_SAMPLE_PERIOD));
}

static void warn_of_thinning(const perf_source *source, const usp_listener *listener,
                             usp_place place)
{
    for (size_t i = 0; i < source->kinds.count; i++) {
        const perf_attribute *attribute = source->file.attributes.items[i];
        if (!source->kinds.items[i].format || !is_thinned(attribute))
            continue;
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                   "only a sample of the events of %s was recorded, so what is counted or timed by "
                   "them is wrong; record tracepoints without perf's -F and -c",
                   attribute->name ? attribute->name : "a tracepoint");
        return;
    }
}

static unspool_status conclude(surveying *s)
{
    perf_source *source = s->source;
    const usp_listener *listener = &s->opening->listener;
    usp_place place = USP_IN_FILE(source->stores.items[0].path);
    s->latest_time = 0;
    if (source->file.damage.code)
        add_fault(s, source->file.damage.offset, source->file.damage.message);
    if (s->has_hardware_trace)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                   "its hardware trace is not CoreSight's, and is left out");
    if (s->has_deferred_frames)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                   "deferred call chains are not read, so the programs' callers are missing; "
                   "record with perf record --call-graph fp");
    if (s->was_throttled)
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, place,
                   "the kernel throttled the sampling, so samples are missing; a lower rate for "
                   "perf record -F avoids that");
    warn_of_thinning(source, listener, place);
    note_streams(s);
    return stored(s, perf_history_finish(&source->history, &source->file));
}

unspool_status perf_survey(perf_source *source, const usp_opening *opening)
{
    surveying s = {.source = source, .opening = opening};
    const perf_kind unseen = {.classes = {TP_NO_CLASS, TP_NO_CLASS}};
    source->samples = source->switches[0][0] = source->switches[0][1] = unseen;
    source->switches[1][0] = source->switches[1][1] = unseen;
    source->is_timed = true;
    unspool_status status = settle_attributes(&s);
    if (status == UNSPOOL_OK)
        status = walk_stores(&s);
    usp_buffer_free(&s.spool);
    return status == UNSPOOL_OK ? conclude(&s) : status;
}
