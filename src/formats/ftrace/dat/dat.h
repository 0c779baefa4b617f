/* trace-cmd's trace.dat, versions 6 and 7.
 *
 * The container tells where the pages of each CPU lie. They are cut into spans, which a survey
 * walks once, in parallel, for their times and for the kinds of event that occur. A cursor's jobs
 * are those spans. */
#ifndef USP_FORMATS_FTRACE_DAT_DAT_H
#define USP_FORMATS_FTRACE_DAT_DAT_H

#include <zstd.h>

#include "base/library.h"
#include "formats/ftrace/dat/times.h"
#include "formats/ftrace/source.h"
#include "formats/tracepoints/format.h"
#include "formats/tracepoints/markers.h"

#define FT_MAX_SECTION_BYTES ((size_t)256 << 20)
#define FT_MAX_BLOCK_BYTES ((size_t)16 << 20) /* a compressed run of pages, unpacked */
#define FT_MAX_PAGE_BYTES ((size_t)1 << 20)
#define FT_LEAST_PAGE_BYTES 64

#define FT_ZSTD_FUNCTIONS(X) X(ZSTD_decompress)
typedef struct ft_zstd {
    FT_ZSTD_FUNCTIONS(USP_LIBRARY_MEMBER)
} ft_zstd;

typedef struct ft_span {
    const struct ft_cpu *cpu;
    uint64_t offset, size;
    const char *fault; /* why none of it can be read, or NULL */
    /* The rest comes from the survey. Times are raw. */
    uint64_t events, pages;
    uint64_t least, greatest, last; /* of its events */
    uint64_t middle;                /* the median of its pages' times */
    uint64_t low, high;             /* an event outside of these is damage */
    uint64_t before;                /* of the CPU's last event before it, if `follows_event` */
    bool follows_event;
} ft_span;

typedef struct ft_cpu {
    ft_stream stream;
    usp_feed feed;
    const struct ft_dat *dat;
    const char *instance, *clock_name; /* the clock's may be NULL */
    uint32_t id, page_size;
    uint64_t offset, size;
    bool compressed;
    ft_timebase timebase;
    ft_span *spans;
    size_t span_count;
} ft_cpu;

/* What becomes of the records with one ID. */
typedef struct ft_kind {
    const tp_format *format; /* NULL if the format is damaged or missing */
    uint32_t class_index;
    bool was_reported; /* the fault in its format was, so its records need no more */
} ft_kind;

typedef struct ft_dat {
    ft_source base;
    uint64_t size;
    tp_data data;
    enum {
        FT_UNCOMPRESSED,
        FT_ZLIB,
        FT_ZSTD
    } compression;
    ft_zstd zstd;
    uint64_t symbols_offset, symbols_size; /* of a text that has not been read; or 0 */
    const char *clock_name;                /* of the top instance, or NULL */
    ft_time_options times;
    USP_VECTOR(ft_cpu *) cpus;
    USP_VECTOR(ft_span) spans;
    ft_kind *kinds; /* by ID */
    size_t kind_count;
    uint32_t marker_classes[TP_MARKER_KINDS];
    const ft_cpu *first_cpu; /* that has the earliest event, or NULL */
} ft_dat;

/* Takes over the descriptor. */
unspool_status ft_dat_open(const usp_opening *opening, const char *path, int descriptor,
                           uint64_t size);

/* The steps of opening. The first fills in the tracing data, the options and the CPUs. */
unspool_status ft_read_container(ft_dat *dat, const usp_opening *opening);
unspool_status ft_cut_spans(ft_dat *dat, unspool_error *error);
/* Completes the spans, and adds the classes. */
unspool_status ft_survey(ft_dat *dat, const usp_opening *opening);
/* The kernel's symbols take megabytes and few events use them, so they come last, if at all. */
unspool_status ft_read_needed_symbols(ft_dat *dat, unspool_error *error);

extern const usp_feed_ops ft_dat_feed_ops;

static inline int64_t ft_cpu_time(const ft_cpu *cpu, uint64_t raw)
{
    return usp_clock_time(cpu->stream.stream.clock, ft_nanoseconds(&cpu->timebase, raw));
}

bool ft_decompress(const ft_dat *dat, const void *from, size_t size, void *to, size_t full_size);

/* Reads a span, some pages at a time. Start it as {.span = ...}. */
typedef struct ft_blocks {
    const ft_span *span;
    uint64_t done;     /* bytes of the span */
    uint64_t offset;   /* in the file, of the present block */
    usp_buffer pages;  /* with USP_SLACK after them; the last may be cut short */
    const char *fault; /* why the block has no pages, or NULL */
    usp_buffer packed;
} ft_blocks;

/* Gives UNSPOOL_END after the last block. `wish` is a size to stay near, if that is possible. */
unspool_status ft_next_block(ft_blocks *blocks, size_t wish, unspool_error *error);
void ft_blocks_free(ft_blocks *blocks);

#endif
