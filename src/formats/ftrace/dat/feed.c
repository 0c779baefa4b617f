/* Turns the pages of a span into packed events. */
#include <stdlib.h>

#include "formats/ftrace/dat/dat.h"
#include "formats/ftrace/dat/page.h"

#define BLOCK_BYTES ((size_t)32 << 10)
#define CONTEXT_BYTES (sizeof(named_thread) + 2)
#define KEPT_THREADS 32

/* As a packed context starts. */
typedef struct named_thread {
    uint8_t tid[4];
    char comm[TP_COMM_BYTES];
} named_thread;

typedef struct dat_iterator {
    usp_iterator iterator;
    const ft_cpu *cpu;
    size_t next, end; /* spans */
    int64_t begin_time, end_time;
} dat_iterator;

typedef struct dat_job {
    usp_job job;
    const ft_cpu *cpu;
    ft_blocks blocks;
    size_t next_page; /* in the block */
    ft_page page;
    bool page_is_cut, page_has_fault;
    int64_t now;                        /* of the CPU's last event, or else the recording's first */
    named_thread threads[KEPT_THREADS]; /* by ID; an unused one has an ID of another place */

    /* Of the chunk that is being filled. */
    usp_fill *fill;
    usp_packet *piece; /* or NULL */
    size_t used;
} dat_job;

static void end_piece(dat_job *job)
{
    if (job->piece) {
        job->piece->last_time = job->now;
        usp_chunk_mark(job->fill->chunk, USP_MARK_PACKET_END, job->now, job->piece);
    }
    job->piece = NULL;
}

/* Within a compressed block, every place is the block's. */
static uint64_t offset_of(const dat_job *job, const uint8_t *at)
{
    bool is_exact = at && !job->cpu->compressed;
    return job->blocks.offset +
           (is_exact ? (size_t)((const char *)at - job->blocks.pages.data) : 0);
}

static USP_NOINLINE void report_fault(dat_job *job, const uint8_t *at, const char *cause)
{
    const ft_cpu *cpu = job->cpu;
    end_piece(job);
    if (!job->page_has_fault)
        usp_chunk_notice(job->fill->chunk, UNSPOOL_NOTICE_FAULT, job->now, &cpu->stream.stream,
                         USP_AT_OFFSET(cpu->dat->base.source.info.path, offset_of(job, at)), "%s",
                         cause);
    job->page_has_fault = true;
    ft_mark_gap(job->fill->chunk, &cpu->stream, job->now);
}

static void report_loss(dat_job *job, const uint8_t *at, uint64_t count)
{
    const ft_cpu *cpu = job->cpu;
    ft_page ahead = job->page;
    size_t size;
    ft_page_next(&ahead, cpu->dat->data.big_endian, &size);
    ft_loss loss = {&cpu->stream, offset_of(job, at), count, job->now,
                    ft_cpu_time(cpu, ahead.time)};
    end_piece(job);
    ft_report_loss(job->fill->chunk, &loss, job->now);
}

/* Gives UNSPOOL_END after the span's last page. The new page is empty if it is damaged. */
static unspool_status open_page(dat_job *job)
{
    ft_blocks *blocks = &job->blocks;
    size_t page_size = job->cpu->page_size;
    job->page_has_fault = false;
    if (job->next_page >= blocks->pages.size) {
        uint64_t done = blocks->done;
        size_t wish = USP_MIN(BLOCK_BYTES, job->fill->chunk->byte_capacity);
        job->page = (ft_page){0};
        job->next_page = 0;
        unspool_status status = ft_next_block(blocks, wish, job->fill->error);
        job->fill->chunk->input_bytes += blocks->done - done;
        if (status == UNSPOOL_OK && blocks->fault)
            report_fault(job, NULL, blocks->fault);
        if (status != UNSPOOL_OK || blocks->fault)
            return status;
    }
    const uint8_t *bytes = (const uint8_t *)blocks->pages.data + job->next_page;
    size_t size = USP_MIN(page_size, blocks->pages.size - job->next_page);
    job->next_page += page_size;
    ft_page_head head;
    if (!ft_page_open(&job->page, &head, &job->cpu->dat->data, bytes, size, page_size))
        report_fault(job, bytes, "a page claims more bytes than it has, and is left out");
    else if (head.follows_loss)
        report_loss(job, bytes, head.lost);
    /* The end of the file is reported once, after this span. */
    job->page_is_cut = head.is_cut && blocks->offset + blocks->pages.size == job->cpu->dat->size &&
                       job->cpu->size > job->cpu->dat->size - job->cpu->offset;
    if (head.is_cut && !job->page_is_cut)
        report_fault(job, bytes, "the CPU's data ends inside a page");
    return UNSPOOL_OK;
}

static USP_NOINLINE void name_thread(const dat_job *job, uint32_t tid, named_thread *thread)
{
    const char *comm = tid ? tp_command(&job->cpu->dat->data.names, tid) : "<idle>";
    comm = comm ? comm : "";
    *thread = (named_thread){0};
    usp_store_le32(thread->tid, tid);
    memcpy(thread->comm, comm, strnlen(comm, sizeof thread->comm));
}

USP_INLINE uint8_t *put_context(dat_job *job, const uint8_t *record, bool big_endian, uint8_t *out)
{
    uint32_t tid = (uint32_t)tp_load(record + TP_AT_PID, 4, big_endian);
    named_thread *thread = &job->threads[tid % KEPT_THREADS];
    if (USP_UNLIKELY(usp_load_le32(thread->tid) != tid))
        name_thread(job, tid, thread);
    memcpy(out, thread, sizeof *thread);
    memcpy(out + sizeof *thread, record + TP_AT_FLAGS, 2);
    return out + CONTEXT_BYTES;
}

/* An event may be larger than a whole chunk. */
static USP_NOINLINE bool make_room(dat_job *job, size_t room)
{
    usp_chunk *chunk = job->fill->chunk;
    if (job->used)
        return false;
    if (!usp_chunk_grow_bytes(chunk, room) || !usp_chunk_grow_records(chunk, 3)) {
        chunk->arena.failed = true;
        return false;
    }
    if (job->piece)
        job->piece->data = chunk->bytes;
    return true;
}

static USP_NOINLINE void leave_out(dat_job *job, const uint8_t *record, const ft_kind *kind)
{
    if (kind && kind->format)
        report_fault(job, record, "an event is too short for its fields, and is left out");
    else if (!kind || !kind->was_reported)
        report_fault(job, record, "an event has an ID that no format describes, and is left out");
}

/* Gives false, having taken nothing, if the chunk is full. */
static bool take_record(dat_job *job, const uint8_t *record, size_t size, uint64_t cycles,
                        int64_t time, bool big_endian)
{
    const ft_dat *dat = job->cpu->dat;
    usp_chunk *chunk = job->fill->chunk;
    uint64_t id = tp_load(record + TP_AT_TYPE, 2, big_endian);
    const ft_kind *kind = id < dat->kind_count ? &dat->kinds[id] : NULL;
    const tp_format *format = kind ? kind->format : NULL;
    if (USP_UNLIKELY(!format || size < format->least_size)) {
        leave_out(job, record, kind);
        return true;
    }
    tp_marker marker;
    bool is_marker = USP_UNLIKELY(format->marker_text) &&
                     tp_parse_marker((const char *)record + format->marker_text,
                                     size - format->marker_text, &marker);
    uint32_t class_index = is_marker ? dat->marker_classes[marker.kind] : kind->class_index;
    if (USP_UNLIKELY(class_index == TP_NO_CLASS)) {
        leave_out(job, record, NULL);
        return true;
    }
    size_t room = CONTEXT_BYTES + TP_MARKER_ROOM + tp_packed_room(format, size);
    if (USP_UNLIKELY(job->used + room > chunk->byte_capacity ||
                     chunk->count + 3 > chunk->capacity) &&
        !make_room(job, room))
        return false;
    uint8_t *start = chunk->bytes + job->used, *end = start;
    bool is_wanted = job->fill->wanted[class_index];
    if (is_wanted) {
        end = put_context(job, record, big_endian, start);
        end = is_marker ? tp_pack_marker(&marker, end) : tp_pack(format, record, size, end);
    }
    if (USP_UNLIKELY(!end)) {
        leave_out(job, record, kind);
        return true;
    }
    if (USP_UNLIKELY(!job->piece) && !(job->piece = ft_begin_piece(chunk, &job->cpu->stream, time)))
        return false;
    job->now = time;
    if (is_wanted)
        chunk->records[chunk->count++] = (unspool_event){.time = time,
                                                         .cycles = cycles,
                                                         .packet = job->piece,
                                                         .class_index = class_index,
                                                         .offset = (uint32_t)job->used * 8};
    job->used += (size_t)(end - start);
    return true;
}

/* The hot loop. It takes the page's records as long as take_record() would find nothing unusual in
 * them. Their times are the raw ones plus `origin`, and the job has a piece. */
static USP_HOT void take_plain_records(dat_job *job, int64_t origin)
{
    usp_chunk *chunk = job->fill->chunk;
    void *const *const wanted = job->fill->wanted;
    const ft_kind *const kinds = job->cpu->dat->kinds;
    const size_t kind_count = job->cpu->dat->kind_count;
    const uint64_t low = job->blocks.span->low, high = job->blocks.span->high;
    uint8_t *const bytes = chunk->bytes;
    size_t used = job->used;
    unspool_event *event = chunk->records + chunk->count;
    const unspool_event *const last_event = chunk->records + chunk->capacity;
    ft_page taken = job->page;
    for (ft_page page = taken;; taken = page) {
        size_t size = 0;
        const uint8_t *record = ft_page_next(&page, false, &size);
        if (!record || page.time < low || page.time > high ||
            usp_load_le16(record + TP_AT_TYPE) >= kind_count)
            break;
        const ft_kind *kind = &kinds[usp_load_le16(record + TP_AT_TYPE)];
        const tp_format *format = kind->format;
        if (kind->class_index == TP_NO_CLASS || size < format->least_size || format->marker_text)
            break;
        if (!wanted[kind->class_index])
            continue;
        if (last_event - event < 3 ||
            used + CONTEXT_BYTES + tp_packed_room(format, size) > chunk->byte_capacity)
            break;
        uint8_t *end = tp_pack(format, record, size, put_context(job, record, false, bytes + used));
        if (!end)
            break;
        tp_fetch_room(event, end);
        *event++ = (unspool_event){.time = origin + (int64_t)page.time,
                                   .cycles = page.time,
                                   .packet = job->piece,
                                   .class_index = kind->class_index,
                                   .offset = (uint32_t)used * 8};
        used = (size_t)(end - bytes);
    }
    if (taken.at != job->page.at)
        job->now = origin + (int64_t)taken.time;
    job->page = taken;
    job->used = used;
    chunk->count = (size_t)(event - chunk->records);
}

/* Gives false if the chunk is full before the page is done. */
static bool take_page(dat_job *job)
{
    const ft_cpu *cpu = job->cpu;
    const bool big_endian = cpu->dat->data.big_endian;
    const usp_clock *clock = cpu->stream.stream.clock;
    uint64_t low = job->blocks.span->low, high = job->blocks.span->high;
    int64_t origin;
    bool is_plain = tp_is_plain_clock(clock, &origin) && ft_timebase_is_plain(&cpu->timebase);
    for (;;) {
        if (is_plain && !big_endian && job->piece)
            take_plain_records(job, origin);
        ft_page page = job->page;
        size_t size = 0;
        const uint8_t *record = ft_page_next(&page, big_endian, &size);
        if (USP_UNLIKELY(!record || page.time < low || page.time > high)) {
            if (record)
                report_fault(job, job->page.at,
                             "a time is wrong, so the rest of the page is left out");
            else if (page.at != page.end && !job->page_is_cut)
                report_fault(job, page.at,
                             "a record has a wrong size, so the rest of the page is left out");
            job->page.at = job->page.end;
            return true;
        }
        uint64_t cycles = is_plain ? page.time : ft_nanoseconds(&cpu->timebase, page.time);
        int64_t time = is_plain ? origin + (int64_t)cycles : usp_clock_time(clock, cycles);
        if (USP_UNLIKELY(!take_record(job, record, size, cycles, time, big_endian)))
            return false;
        job->page = page;
    }
}

static unspool_status fill_chunk(usp_job *base, usp_fill *fill)
{
    dat_job *job = USP_CONTAINER(base, dat_job, job);
    job->fill = fill;
    job->used = 0;
    size_t most_records = fill->chunk->capacity;
    unspool_status status = UNSPOOL_OK;
    while (status == UNSPOOL_OK && fill->chunk->count < most_records && take_page(job))
        status = open_page(job);
    end_piece(job);
    if (status != UNSPOOL_OK)
        ft_blocks_free(&job->blocks);
    return status;
}

static unspool_status open_iterator(const usp_feed *feed, const usp_request *request,
                                    usp_iterator **iterator, unspool_error *error)
{
    const ft_cpu *cpu = USP_CONTAINER(feed, const ft_cpu, feed);
    dat_iterator *made = malloc(sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    *made = (dat_iterator){
        .cpu = cpu, .end = cpu->span_count, .begin_time = request->begin, .end_time = request->end};
    if (request->part_count) {
        made->next = USP_MIN(request->first_part, made->end);
        made->end = made->next + USP_MIN(request->part_count, made->end - made->next);
    }
    *iterator = &made->iterator;
    return UNSPOOL_OK;
}

static int64_t time_before(const ft_span *span)
{
    const ft_cpu *first = span->cpu->dat->first_cpu;
    if (span->follows_event)
        return ft_cpu_time(span->cpu, span->before);
    return first ? first->stream.stream.info.begin : ft_cpu_time(span->cpu, 0);
}

/* A span after the range may still report a gap that begins in it. */
static bool is_needed(const dat_iterator *iterator, const ft_span *span)
{
    if (!span->events)
        return time_before(span) <= iterator->end_time;
    return ft_cpu_time(span->cpu, span->greatest) >= iterator->begin_time &&
           USP_MIN(ft_cpu_time(span->cpu, span->least), time_before(span)) <= iterator->end_time;
}

static unspool_status next_job(usp_iterator *base, usp_job **job, unspool_error *error)
{
    dat_iterator *iterator = USP_CONTAINER(base, dat_iterator, iterator);
    while (iterator->next < iterator->end) {
        const ft_span *span = &iterator->cpu->spans[iterator->next++];
        if (!is_needed(iterator, span))
            continue;
        dat_job *made = malloc(sizeof *made);
        if (!made)
            return usp_fail_memory(error);
        *made = (dat_job){.cpu = iterator->cpu, .blocks.span = span, .now = time_before(span)};
        name_thread(made, 0, &made->threads[0]);
        *job = &made->job;
        return UNSPOOL_OK;
    }
    return UNSPOOL_END;
}

static void close_job(usp_job *base)
{
    dat_job *job = USP_CONTAINER(base, dat_job, job);
    ft_blocks_free(&job->blocks);
    free(job);
}

static void close_iterator(usp_iterator *base)
{
    free(USP_CONTAINER(base, dat_iterator, iterator));
}

const usp_feed_ops ft_dat_feed_ops = {.open = open_iterator,
                                      .next_job = next_job,
                                      .fill = fill_chunk,
                                      .close_job = close_job,
                                      .close = close_iterator};
