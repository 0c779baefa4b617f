/* A block's bytes in memory, and a place among its records, which come in order of time. */
#ifndef USP_FORMATS_PERF_BLOCK_H
#define USP_FORMATS_PERF_BLOCK_H

#include "formats/perf/source.h"

typedef struct perf_sort_entry {
    uint64_t time;
    uint32_t at;
} perf_sort_entry;

/* Set `source` and `block`, and zero the rest. */
typedef struct perf_loaded {
    const perf_source *source;
    const perf_block *block;
    uint8_t *bytes; /* with TP_SLACK after them; NULL until they are loaded */
    size_t size;
    USP_VECTOR(perf_sort_entry) order; /* only for a block that is not sorted */
    size_t next;                       /* in `order`, or else in `bytes` */
    uint64_t number;                   /* of the next event, which stands in for a missing time */
} perf_loaded;

unspool_status perf_load_block(perf_loaded *loaded, usp_fill *fill);
/* Leaves it ready for another block. */
void perf_unload_block(perf_loaded *loaded);
usp_place perf_place_in_block(const perf_loaded *loaded, size_t at);

/* Gives false at the end of the block, or if the file has changed since the survey. */
USP_INLINE bool perf_record_in_block(const perf_loaded *loaded, size_t at, perf_record *record)
{
    if (loaded->size - at < PERF_HEADER_SIZE)
        return false;
    perf_read_header(record, loaded->bytes + at, loaded->source->file.big_endian);
    return record->size <= loaded->size - at - PERF_HEADER_SIZE;
}

/* Gives false for a record that is no event. */
USP_INLINE bool perf_read_event(const perf_file *file, const perf_record *record,
                                perf_sample *sample)
{
    if (USP_LIKELY(record->type == PERF_RECORD_SAMPLE))
        return perf_read_sample(file, record, sample);
    if (!perf_is_switch(record))
        return false;
    *sample = (perf_sample){.stamp = perf_read_stamp(file, record)};
    return true;
}

#endif
