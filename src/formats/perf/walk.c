#include "formats/perf/walk.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/library.h"
#include "io/file.h"

/* After damage, this many headers in a row must make sense. A window holds that many records. */
#define HEADERS_TO_TRUST 3
#define WINDOW_BYTES ((size_t)256 << 10)
#define BYTES_PAST_SKIP 1024 /* that are read, in case nothing is skipped there */
#define LAST_KERNEL_TYPE 31
#define LAST_TOOL_TYPE 95
#define FIRST_SIMPLEPERF_TYPE 32768

#define FUNCTIONS(X)                                                                               \
    X(ZSTD_createDStream)                                                                          \
    X(ZSTD_freeDStream) X(ZSTD_initDStream) X(ZSTD_decompressStream) X(ZSTD_isError)
typedef struct zstd_library {
    FUNCTIONS(USP_LIBRARY_MEMBER)
} zstd_library;

/* Some bytes of the file, or of what its compressed records unpack to. */
typedef struct window {
    uint8_t *bytes;
    size_t at, size; /* `at` passes `size` where a record has data after it */
    uint64_t offset; /* of the first byte, or of the latest compressed record */
    bool is_unpacked, is_last;
    bool is_lost; /* `at` is not known to be the start of a record */
} window;

typedef struct walking {
    perf_walk walk;
    zstd_library zstd;
    ZSTD_DStream *stream;
    window unpacked;
    uint64_t unpacked_bytes;
    bool stream_is_broken;
    uint64_t next_skip;
} walking;

static unspool_status scan(walking *w, window *in);

static void report(const walking *w, uint64_t offset, const char *what)
{
    usp_notify(&w->walk.listener, UNSPOOL_NOTICE_FAULT, USP_AT_OFFSET(w->walk.path, offset), "%s",
               what);
}

static uint64_t offset_of(const window *in, size_t at)
{
    return in->offset + (in->is_unpacked ? 0 : at);
}

USP_INLINE bool makes_sense(const perf_record *record)
{
    return record->size <= UINT16_MAX &&
           (record->type - 1 < LAST_KERNEL_TYPE ||
            record->type - PERF_TOOL_ATTRIBUTE <= LAST_TOOL_TYPE - PERF_TOOL_ATTRIBUTE ||
            record->type - FIRST_SIMPLEPERF_TYPE < 64);
}

/* Gives UNSPOOL_OK if records start at `at`, UNSPOOL_END if not, or UNSPOOL_AGAIN for more bytes.
 */
static unspool_status try_place(const window *in, size_t at, bool big_endian)
{
    for (size_t found = 0; found < HEADERS_TO_TRUST; found++) {
        if (at + PERF_HEADER_SIZE > in->size)
            return !in->is_last              ? UNSPOOL_AGAIN
                   : found && at == in->size ? UNSPOOL_OK
                                             : UNSPOOL_END;
        perf_record record = perf_record_at(in->bytes + at, big_endian);
        bool is_kernels = record.type <= LAST_KERNEL_TYPE;
        if (!makes_sense(&record) || (is_kernels && (record.size % 8 || !record.size)))
            return UNSPOOL_END;
        if (record.type == PERF_TOOL_AUXTRACE && record.size == 40)
            break;
        at += PERF_HEADER_SIZE + record.size;
    }
    return UNSPOOL_OK;
}

static void find_record(window *in, bool big_endian)
{
    unspool_status status = UNSPOOL_END;
    while (in->at < in->size && (status = try_place(in, in->at, big_endian)) == UNSPOOL_END)
        in->at++;
    in->is_lost = status != UNSPOOL_OK;
}

/* Drops the bytes that have been scanned. */
static void slide(window *in)
{
    size_t left = in->size - USP_MIN(in->at, in->size);
    memmove(in->bytes, in->bytes + in->size - left, left);
    if (!in->is_unpacked)
        in->offset = usp_add_saturating(in->offset, in->at);
    in->size = left;
    in->at = 0;
}

static unspool_status start_unpacking(walking *w)
{
    static const char *const names[] = {FUNCTIONS(USP_LIBRARY_NAME) NULL};
    USP_TRY(usp_library_load("libzstd.so.1", "to read a compressed perf.data file", names, &w->zstd,
                             w->walk.error));
    w->unpacked = (window){.bytes = malloc(WINDOW_BYTES), .is_unpacked = true};
    w->stream = w->unpacked.bytes ? w->zstd.ZSTD_createDStream() : NULL;
    return w->stream ? UNSPOOL_OK : usp_fail_memory(w->walk.error);
}

/* All the compressed records of a file are one stream, which may part a record anywhere. */
static unspool_status unpack(walking *w, const perf_record *record)
{
    if (!w->stream)
        USP_TRY(start_unpacking(w));
    ZSTD_inBuffer input = {record->body, record->size, 0};
    if (record->type == PERF_TOOL_COMPRESSED_2) {
        if (record->size < 8 || perf_word64(record, 0) > record->size - 8)
            return UNSPOOL_AGAIN;
        input = (ZSTD_inBuffer){record->body + 8, perf_word64(record, 0), 0};
    }
    window *out = &w->unpacked;
    out->offset = record->offset;
    for (bool is_full = true; is_full || input.pos < input.size;) {
        ZSTD_outBuffer output = {out->bytes, WINDOW_BYTES, out->size};
        if (w->zstd.ZSTD_isError(w->zstd.ZSTD_decompressStream(w->stream, &output, &input))) {
            if (!w->stream_is_broken)
                report(w, record->offset,
                       "this compressed record is damaged; those that build on it are lost too");
            w->stream_is_broken = true;
            w->zstd.ZSTD_initDStream(w->stream);
            break;
        }
        w->unpacked_bytes += output.pos - out->size;
        if (w->unpacked_bytes > PERF_MAX_EXPANSION * record->offset + ((uint64_t)64 << 20))
            return usp_fail(w->walk.error, UNSPOOL_ERROR_LIMIT,
                            USP_AT_OFFSET(w->walk.path, record->offset),
                            "the records unpack to more than the limit of %d times their size",
                            PERF_MAX_EXPANSION);
        out->size = output.pos;
        is_full = output.pos == output.size;
        unspool_status status = scan(w, out);
        if (status != UNSPOOL_OK)
            return status;
        slide(out);
    }
    return UNSPOOL_OK;
}

/* Sets `*following` to the bytes of data that go with the record. */
static unspool_status take_tool_record(walking *w, const perf_record *record, uint64_t *following)
{
    const perf_walk *walk = &w->walk;
    *following = record->type == PERF_TOOL_AUXTRACE       ? perf_word64(record, 0)
                 : record->type == PERF_TOOL_TRACING_DATA ? perf_word32(record, 0)
                                                          : 0;
    if (record->type == PERF_TOOL_COMPRESSED || record->type == PERF_TOOL_COMPRESSED_2)
        return record->was_compressed ? UNSPOOL_AGAIN : unpack(w, record);
    if (*following && record->was_compressed)
        return UNSPOOL_AGAIN;
    USP_TRY(perf_file_take(walk->file, record, walk->descriptor, walk->path, walk->error));
    return walk->visit(walk->context, record);
}

/* Takes the records that lie in the window with the header after them. If that header makes no
 * sense, the size before it may be the wrong part, so the search starts inside that record. */
static unspool_status scan(walking *w, window *in)
{
    const bool big_endian = w->walk.file->big_endian;
    while (in->at < in->size) {
        if (USP_UNLIKELY(in->is_lost))
            find_record(in, big_endian);
        if (USP_UNLIKELY(in->offset + in->at >= w->next_skip) && !in->is_unpacked && !in->is_lost) {
            uint64_t offset = in->offset + in->at;
            USP_TRY(w->walk.skip(w->walk.context, &offset, &w->next_skip));
            in->at = offset - in->offset;
            if (in->at >= in->size)
                break;
        }
        size_t start = in->at, left = in->size - start;
        if (in->is_lost || (left < PERF_HEADER_SIZE && !in->is_last))
            break;
        perf_record record = {0};
        if (left >= PERF_HEADER_SIZE)
            perf_read_header(&record, in->bytes + start, big_endian);
        size_t size = PERF_HEADER_SIZE + record.size;
        bool is_sound = makes_sense(&record), has_next = size + PERF_HEADER_SIZE <= left;
        if (is_sound && !has_next && !in->is_last)
            break;
        record.offset = offset_of(in, start);
        record.was_compressed = in->is_unpacked;
        uint64_t following = 0;
        unspool_status status = !is_sound || size > left ? UNSPOOL_AGAIN
                                : record.type >= PERF_TOOL_ATTRIBUTE
                                    ? take_tool_record(w, &record, &following)
                                    : w->walk.visit(w->walk.context, &record);
        if (USP_UNLIKELY(status != UNSPOOL_OK && status != UNSPOOL_AGAIN))
            return status;
        in->at = start + size + USP_MIN(following, INT64_MAX / 2);
        perf_record next = {0};
        if (has_next && status == UNSPOOL_OK)
            perf_read_header(&next, record.body + record.size, big_endian);
        if (USP_LIKELY(status == UNSPOOL_OK && (following || !has_next || makes_sense(&next))))
            continue;
        report(w, status == UNSPOOL_OK ? offset_of(in, in->at) : record.offset,
               size > left ? "this record is cut short or has a wrong size"
                           : "this record is damaged; reading goes on at the next sound one");
        in->at = start + (status == UNSPOOL_OK ? PERF_HEADER_SIZE : 1);
        in->is_lost = true;
    }
    return UNSPOOL_OK;
}

static unspool_status scan_file(walking *w, window *in)
{
    const perf_walk *walk = &w->walk;
    for (uint64_t reached = walk->begin;; slide(in)) {
        uint64_t from = USP_MIN(in->offset + in->size, walk->end);
        size_t wanted = USP_MIN(WINDOW_BYTES - in->size, walk->end - from), got;
        if (w->next_skip >= from && !in->is_lost)
            wanted = USP_MIN(wanted, usp_add_saturating(w->next_skip - from, BYTES_PAST_SKIP));
        USP_TRY(usp_file_read(walk->descriptor, walk->path, from, in->bytes + in->size, wanted,
                              &got, walk->error));
        reached = got ? from + got : reached;
        in->size += got;
        in->is_last = got < wanted || from + got == walk->end;
        unspool_status status = scan(w, in);
        if (status != UNSPOOL_OK)
            return status;
        if (!in->is_last)
            continue;
        if (!in->is_lost && (got < wanted || in->offset + in->at != walk->end))
            report(w, reached, "the file is cut short; the rest of the recording is lost");
        return UNSPOOL_OK;
    }
}

unspool_status perf_walk_records(const perf_walk *walk)
{
    walking w = {.walk = *walk, .next_skip = walk->skip ? 0 : UINT64_MAX};
    window in = {.bytes = malloc(WINDOW_BYTES), .offset = walk->begin};
    unspool_status status = in.bytes ? scan_file(&w, &in) : usp_fail_memory(walk->error);
    w.unpacked.is_last = true;
    if (status == UNSPOOL_OK)
        status = scan(&w, &w.unpacked);
    if (w.stream)
        w.zstd.ZSTD_freeDStream(w.stream);
    free(w.unpacked.bytes);
    free(in.bytes);
    return status;
}
