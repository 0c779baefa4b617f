/* A perf.data recording of tracepoints, samples or context switches, as a source.
 *
 * perf writes each ring buffer's records in turn, so a file is many runs that overlap in time.
 * Opening surveys it once and cuts it into blocks. Blocks that do not overlap are chained into a
 * strand, and each strand is a feed. The workers decode the blocks, and the reader's merge puts
 * them in order. One more feed has the notes: losses, faults, and where each stream begins and
 * ends. */
#ifndef USP_FORMATS_PERF_SOURCE_H
#define USP_FORMATS_PERF_SOURCE_H

#include "formats/perf/history.h"
#include "formats/tracepoints/format.h"
#include "model/feed.h"

#define PERF_MAX_FILES 1000 /* in a folder */
#define PERF_MAX_STRANDS 4096
#define PERF_MAX_FAULTS 1000 /* that are reported one by one */
#define PERF_MAX_ENV 8

/* A file that holds blocks. */
typedef struct perf_store {
    int descriptor;
    const char *path; /* as it is shown */
    bool is_unpacked; /* a temporary file with records that were compressed */
} perf_store;

/* Neighbouring records. Without a clock, an event's time is its number in the recording. */
typedef struct perf_block {
    uint64_t offset, first, last;
    uint32_t size;
    uint16_t store, strand;
    uint32_t cpu; /* of its first event */
    bool is_sorted;
} perf_block;

typedef struct perf_strand {
    usp_feed feed;
    const perf_block *blocks;
    size_t count;
} perf_strand;

/* The events of one CPU, or all those that name none. */
typedef struct perf_stream {
    unspool_stream stream;
    bool has_events;
    uint64_t first, last;
    uint64_t latest;         /* the time of the last event in the file so far */
    uint64_t lost, all_lost; /* as the kernel's records say, and as the recorder's totals do */
    uint8_t head[4 + USP_SLACK];
} perf_stream;

typedef enum perf_note_kind {
    PERF_NOTE_FAULT,
    PERF_NOTE_LOSS,
    PERF_NOTE_RESUME, /* after a loss */
    PERF_NOTE_BEGIN,
    PERF_NOTE_END
} perf_note_kind;

typedef struct perf_note {
    uint64_t time, end;
    size_t order;
    perf_note_kind kind;
    const perf_stream *stream; /* NULL for a fault */
    uint64_t count;
    const char *message; /* of a fault */
    usp_place place;
} perf_note;

/* The classes of some events, first where they name their CPU and then where they do not. Each is
 * TP_NO_CLASS until the survey meets such an event. */
typedef struct perf_kind {
    uint32_t classes[2];
    const tp_format *format; /* of a tracepoint, or NULL */
    const char *name;        /* of an attribute */
    size_t name_size;
    bool is_seen;
} perf_kind;

typedef struct perf_source {
    unspool_source source;
    usp_arena arena;
    perf_file file;
    perf_history history;
    usp_clock clock;
    bool is_timed;
    bool has_addresses; /* samples do, as of a page fault */
    USP_VECTOR(perf_store) stores;
    USP_VECTOR(perf_block) blocks;
    USP_VECTOR(perf_stream *) streams; /* by perf_stream_slot(); some are NULL */
    USP_VECTOR(perf_note) notes;
    USP_VECTOR(perf_kind) kinds; /* by attribute */
    perf_kind samples;
    perf_kind switches[2][2]; /* by whether they are CPU-wide, and whether they are out */
    usp_feed notes_feed;
    unspool_env_entry env[PERF_MAX_ENV];
} perf_source;

USP_INLINE size_t perf_stream_slot(uint32_t cpu)
{
    return (uint32_t)(cpu + 1);
}

USP_INLINE int64_t perf_time(const perf_source *source, uint64_t cycles)
{
    return source->is_timed ? usp_clock_time(&source->clock, cycles) : UNSPOOL_NO_TIME;
}

USP_INLINE const perf_kind *perf_switch_kind(const perf_source *source, const perf_record *record)
{
    return &source->switches[record->type == PERF_RECORD_SWITCH_CPU_WIDE]
                            [(record->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0];
}

/* survey.c: reads every store once. Gives UNSPOOL_END for a recording of CoreSight trace, and then
 * has told the listener nothing. */
unspool_status perf_survey(perf_source *source, const usp_opening *opening);

/* classes.c: the first settles what an attribute's samples are, and may give a fault to report. The
 * second adds the classes that the survey has marked as needed, with any other index. */
unspool_status perf_settle_kind(perf_source *source, const perf_attribute *attribute,
                                unspool_error *fault, unspool_error *error);
unspool_status perf_add_classes(perf_source *source, unspool_error *error);

/* strands.c */
unspool_status perf_add_strands(perf_source *source, unspool_error *error);
/* notes.c */
unspool_status perf_add_notes_feed(perf_source *source, unspool_error *error);
/* feed.c */
extern const usp_feed_ops perf_strand_ops;

#endif
