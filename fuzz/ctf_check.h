/* What the fuzzers of stream data and of index files share. */
#ifndef FUZZ_CTF_CHECK_H
#define FUZZ_CTF_CHECK_H

#include <stdlib.h>
#include <unspool/print.h>

#include "formats/ctf/stream/source.h"
#include "reader/tally.h"

#define TSDL_TYPES                                                                                 \
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8; typealias integer { size = 16; } := "    \
    "u16;"                                                                                         \
    "typealias integer { size = 32; } := u32; typealias integer { size = 64; } := u64;"
#define TSDL_PACKETS                                                                               \
    "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };"    \
    "stream { packet.context := struct { u64 timestamp_begin; u64 timestamp_end;"                  \
    "  u16 content_size; u16 packet_size; u8 packet_seq_num; u8 events_discarded; u8 cpu_id; };"   \
    "event.header := struct { enum : integer { size = 5; } { compact = 0 ... 30, extended } id;"   \
    "  variant <id> { struct { integer { size = 27; } timestamp; } compact;"                       \
    "    struct { u32 id; u64 timestamp; } extended; } v; } align(8); };"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline unspool_trace *open_parts(const ctf_memory_file *parts, size_t count)
{
    unspool_error error;
    usp_opening opening = {
        .trace = usp_trace_create(1), .options = &(unspool_open_options){0}, .error = &error};
    if (ctf_open_memory(&opening, "fuzz", parts, count) != UNSPOOL_OK)
        abort();
    return opening.trace;
}

static inline unspool_trace *open_stream(const char *schema, const uint8_t *data, size_t size)
{
    ctf_memory_file parts[] = {{"metadata", schema, strlen(schema)}, {"chan", data, size}};
    return open_parts(parts, USP_COUNT(parts));
}

#define ALL_CLASSES 0xFF

typedef struct scanned {
    uint64_t events;
    uint64_t digest; /* of the events' classes, times and first bytes, and of the notices' places */
} scanned;

static inline void add_record(scanned *sum, const unspool_event *record)
{
    const unspool_notice *notice = usp_record_notice(record);
    if (notice)
        sum->digest = sum->digest * 31 + (uint64_t)notice->offset;
    if (!usp_record_is_event(record))
        return;
    sum->events++;
    sum->digest = (sum->digest * 31 + record->class_index) * 31 + (uint64_t)record->time;
    sum->digest = (sum->digest * 31 + record->cycles) * 31;
    const usp_plan *fields = usp_event_class(record)->skip;
    if (fields->count || fields->tail)
        sum->digest += record->packet->data[record->offset / 8];
}

/* Scans with chunks of the given size. `classes` has a bit for each one that is wanted. */
static inline scanned scan_in_windows(const unspool_trace *trace, size_t bytes, size_t records,
                                      uint8_t classes)
{
    void *wanted[8];
    for (size_t i = 0; i < USP_COUNT(wanted); i++)
        wanted[i] = classes >> i & 1 ? wanted : NULL;
    usp_request request = {.begin = INT64_MIN, .end = INT64_MAX, .byte_capacity = bytes, .jobs = 1};
    scanned sum = {0};
    for (size_t i = 0; i < usp_list_count(&trace->feeds); i++) {
        const usp_feed *feed = usp_list_at(&trace->feeds, i);
        usp_iterator *iterator;
        if (feed->ops->open(feed, &request, &iterator, NULL) != UNSPOOL_OK)
            abort();
        for (usp_job *job; feed->ops->next_job(iterator, &job, NULL) == UNSPOOL_OK;) {
            for (unspool_status status = UNSPOOL_OK; status == UNSPOOL_OK;) {
                usp_fill fill = {.chunk = usp_chunk_create(bytes, records), .wanted = wanted};
                status = feed->ops->fill(job, &fill);
                for (size_t j = 0; j < fill.chunk->count; j++)
                    add_record(&sum, &fill.chunk->records[j]);
                usp_chunk_destroy(fill.chunk);
            }
            feed->ops->close_job(job);
        }
        feed->ops->close(iterator);
    }
    return sum;
}

static inline int count_lines(void *context, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *(uint64_t *)context += ((const char *)bytes)[i] == '\n';
    return 0;
}

/* Counting and both formats must agree on the number of events, which it gives. */
static inline uint64_t read_every_way(unspool_trace *trace, const unspool_selection *selection)
{
    usp_tally tally;
    if (usp_tally_events(trace, selection, &tally, NULL) != UNSPOOL_OK)
        abort();
    for (unsigned format = UNSPOOL_PRINT_TEXT; format <= UNSPOOL_PRINT_JSONL; format++) {
        unspool_print_options options = {
            .size = sizeof options, .format = format, .clock_seconds = true};
        uint64_t lines = 0;
        if (unspool_print(trace, selection, &options, count_lines, &lines, NULL) != UNSPOOL_OK ||
            lines != tally.total.events)
            abort();
    }
    usp_tally_free(&tally);
    return tally.total.events;
}

#endif
