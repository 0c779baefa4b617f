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
