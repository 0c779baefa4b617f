/* What a perf.data file says about CoreSight trace, as plain lists. */
#ifndef CS_INPUT_PERF_H
#define CS_INPUT_PERF_H

#include "formats/coresight/input/capture.h"
#include "formats/perf/records.h"

/* A CPU's trace unit. */
typedef struct cs_perf_cpu {
    uint32_t number, sink;
    unspool_protocol protocol;
    cs_registers registers;
    int id; /* or -1 */
    cs_unit_table *units;
    const cs_unit *unit;
} cs_perf_cpu;

/* Some bytes of a queue, which is one CPU's trace or else one thread's. */
typedef struct cs_perf_piece {
    uint64_t queue, start, size;
    uint64_t offset; /* in the file */
} cs_perf_piece;

/* The kernel's note that it wrote a span of a queue. */
typedef struct cs_perf_aux {
    uint64_t start, size, flags, time;
    uint64_t offset; /* of the record */
    uint32_t cpu, thread;
} cs_perf_aux;

/* The kernel's note that it had no room for some records. */
typedef struct cs_perf_drop {
    uint64_t records;
    uint64_t offset; /* of the note */
    uint32_t cpu;
} cs_perf_drop;

typedef struct cs_perf_change {
    uint64_t time;
    size_t order;
    perf_change_kind kind;
    uint32_t process, thread, parent;
    cs_region region;
} cs_perf_change;

/* The kernel's note of the ID that it gave a CPU's unit. */
typedef struct cs_perf_id {
    uint32_t cpu, sink;
    uint8_t id;
} cs_perf_id;

/* Without sample times, a record's time is its offset. */
typedef struct cs_perf {
    USP_VECTOR(cs_perf_cpu) cpus;
    USP_VECTOR(cs_perf_piece) pieces;
    USP_VECTOR(cs_perf_aux) auxes;
    USP_VECTOR(cs_perf_drop) drops;
    USP_VECTOR(cs_perf_change) changes;
    USP_VECTOR(cs_perf_id) ids;
} cs_perf;

USP_INLINE uint64_t cs_perf_queue(uint32_t cpu, uint32_t thread)
{
    return cpu != PERF_NONE ? cpu : (uint64_t)1 << 32 | thread;
}

/* Gives UNSPOOL_END if the file is no perf.data. Free the lists whatever the result. */
unspool_status cs_perf_read(const cs_loading *loading, const char *path, cs_perf *perf);

#endif
