/* What a perf.data file says outside its records: the events that were opened, and facts about the
 * machine. A recording to a pipe says the same in records, which the walk brings here. */
#ifndef USP_FORMATS_PERF_FILE_H
#define USP_FORMATS_PERF_FILE_H

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "formats/tracepoints/tracing_data.h"
#include "symbols/types.h"

#define PERF_HEADER_SIZE 8 /* of a record */
#define PERF_MAX_ATTRIBUTES 4096
#define PERF_MAX_EVENT_IDS (1u << 20)
#define PERF_MAX_SECTION_BYTES (64u << 20)
#define PERF_NONE UINT32_MAX /* as a CPU, a process or a thread */
#define PERF_ABSENT UINT8_MAX
#define PERF_OWN_CLOCK (-1)
#define PERF_AUXTRACE_CORESIGHT 3 /* the first word of an AUXTRACE_INFO record */

/* The records that the tools add to the kernel's. */
enum {
    PERF_TOOL_ATTRIBUTE = 64,
    PERF_TOOL_TRACING_DATA = 66,
    PERF_TOOL_BUILD_ID = 67,
    PERF_TOOL_ID_INDEX = 69,
    PERF_TOOL_AUXTRACE_INFO = 70,
    PERF_TOOL_AUXTRACE = 71,
    PERF_TOOL_EVENT_UPDATE = 78,
    PERF_TOOL_FEATURE = 80,
    PERF_TOOL_COMPRESSED = 81,
    PERF_TOOL_COMPRESSED_2 = 83
};

typedef struct perf_record {
    const uint8_t *body; /* after the header */
    size_t size;         /* of the body */
    uint32_t type;
    uint16_t misc;
    bool big_endian;
    bool was_compressed; /* then `offset` is that of a compressed record near it */
    uint64_t offset;
} perf_record;

/* Where the words of a sample or of a record's trailer lie, in bytes; or PERF_ABSENT. */
typedef struct perf_places {
    uint8_t ip, thread, time, address, id, cpu, period;
    uint8_t size;
} perf_places;

/* One event that the recorder opened. */
typedef struct perf_attribute {
    size_t index;
    const char *name; /* or NULL */
    uint32_t type;
    uint64_t config, sample_type, read_format;
    uint64_t period; /* 0 if it varies */
    int clock_id;    /* or PERF_OWN_CLOCK */
    perf_places sample, trailer;
} perf_attribute;

/* An event is opened once for each CPU or thread, and each has an ID. */
typedef struct perf_opened {
    perf_attribute *attribute;
    uint32_t cpu;
} perf_opened;

/* Starts zeroed. */
typedef struct perf_file {
    usp_arena arena;
    bool big_endian;
    bool has_more_files; /* data.0 and so on lie beside it */
    uint64_t data_begin, data_end;
    USP_VECTOR(perf_attribute *) attributes;
    usp_map opened;                                     /* by ID */
    usp_name_map build_ids;                             /* by path */
    const char *hostname, *release, *version, *machine; /* each may be NULL */
    uint32_t cpu_count;                                 /* or 0 */
    uint64_t wall_time, clock_time;                     /* of one moment; or 0 */
    tp_data tracing;
    unspool_error damage; /* the first that was found in a feature, if it has a code */
} perf_file;

/* Gives UNSPOOL_END if the file is no perf.data. Free `file` whatever the result. */
unspool_status perf_file_read(perf_file *file, int descriptor, const char *path,
                              unspool_error *error);
void perf_file_free(perf_file *file);

/* Learns from one of the tools' records, if it describes the recording. */
unspool_status perf_file_take(perf_file *file, const perf_record *record, int descriptor,
                              const char *path, unspool_error *error);

/* For hot loops, in which copying a whole record that was just stored stalls the processor. */
USP_INLINE void perf_read_header(perf_record *record, const uint8_t *header, bool big_endian)
{
    record->body = header + PERF_HEADER_SIZE;
    record->size = tp_load(header + 6, 2, big_endian) - PERF_HEADER_SIZE;
    record->type = (uint32_t)tp_load(header, 4, big_endian);
    record->misc = (uint16_t)tp_load(header + 4, 2, big_endian);
    record->big_endian = big_endian;
}

USP_INLINE perf_record perf_record_at(const uint8_t *header, bool big_endian)
{
    perf_record record = {0};
    perf_read_header(&record, header, big_endian);
    return record;
}

/* Past the end of a record's body, these read zeros and empty texts. */
static inline uint64_t perf_number(const perf_record *record, size_t at, size_t size)
{
    return at + size <= record->size ? tp_load(record->body + at, size, record->big_endian) : 0;
}

static inline uint32_t perf_word32(const perf_record *record, size_t at)
{
    return (uint32_t)perf_number(record, at, 4);
}

static inline uint64_t perf_word64(const perf_record *record, size_t at)
{
    return perf_number(record, at, 8);
}

static inline const char *perf_text(const perf_record *record, size_t at)
{
    bool ends = at < record->size && memchr(record->body + at, 0, record->size - at);
    return ends ? (const char *)record->body + at : "";
}

/* `stated_size` is cut to the 20 bytes that perf has room for. All zeros are no ID. */
usp_build_id perf_build_id(const perf_record *record, size_t at, size_t stated_size);

#endif
