/* What an analysis is written against. docs/extending.md has an example. */
#ifndef USP_ENGINE_ANALYSIS_H
#define USP_ENGINE_ANALYSIS_H

#include "engine/track.h"
#include "state/chosen.h"
#include "state/departures.h"
#include "state/fields.h"
#include "state/keeper.h"
#include "table/histogram.h"
#include "table/results.h"
#include "table/worst.h"

/* The command, its help and completion, SQL and Python are all made from this. */
typedef struct usp_analysis {
    unspool_analysis_info info;
    const usp_track *const *tracks;
    size_t track_count;
    /* Completes "NAME, which needs " with the events. */
    const char *needs;
    usp_advice_topic advice; /* on how to record them, which the trace's dialect gives */
    /* Completes "N events lost in M gaps; ": what that does to the figures. */
    const char *loss_effect;
    bool unordered; /* it has no use for the order between streams */
    /* It reads pass->chosen itself, so the engine drops none of its intervals by their thread. */
    bool takes_threads;
    bool reads_twice;    /* so it never applies to a live trace */
    bool joins_sources;  /* so it is not offered unless two sources have its events */
    bool has_no_threads; /* so a selection that names some is refused */
    /* A later beginning of the time range, or a choice of threads, only cuts its intervals and
     * leaves some out. A query can then pass its bounds on. */
    bool narrows;
    /* What its parts keep in a checkpoint is the same whichever threads are selected, so questions
     * about different threads share checkpoints. */
    bool keeps_all_threads;
    /* Whether a trace with this class is one that the analysis applies to. */
    bool (*uses)(const unspool_class *event_class);
    /* Fails with a usage error if the selection and the arguments together ask nothing of it, or
     * something of no effect. Beside other analyses it is not asked, and must then do nothing. May
     * be NULL. */
    unspool_status (*check)(const usp_pass *pass);
    usp_part part;
    /* Whether an interval that began at or before `time` may yet be emitted. NULL always says so.
     */
    bool (*has_open)(void *state, int64_t time);
    /* If the pass monitors, between events: emits what has lasted until `now` and has not ended,
     * with `is_open` and its values so far. It is emitted again later, from its beginning. May be
     * NULL. */
    void (*emit_open)(void *state, int64_t now);
    /* After the part's finish(): adds the rows of the tables, which are in the order of
     * info.tables, and which the engine then sorts. One that emits many intervals here gives
     * UNSPOOL_AGAIN after some thousands, and is called again. NULL suits one with only intervals.
     */
    unspool_status (*fill)(void *state, unspool_table *tables);
} usp_analysis;

/* For the lists of a declaration. */
#define USP_TABLES(list) .tables = (list), .table_count = USP_COUNT(list)
#define USP_PARAMETERS(list) .parameters = (list), .parameter_count = USP_COUNT(list)
#define USP_FORMATS(list) .formats = (list), .format_count = USP_COUNT(list)
#define USP_TRACKS(list) .tracks = (list), .track_count = USP_COUNT(list)

/* The table `intervals`, with the first two of its columns. */
#define USP_INTERVAL_COLUMNS USP_TIME_COLUMN("begin", 0), USP_NS_COLUMN("duration_ns", 0)
#define USP_INTERVAL_TABLE(title, columns)                                                         \
    USP_TABLE("intervals", title, columns, .show = UNSPOOL_SHOW_ON_REQUEST, .streamed = true)

/* An analysis lists this among its tables, and the engine fills it. */
extern const unspool_table_info usp_gaps_table;

/* Whether the caller will look at the table. Also for start(). */
bool usp_wants_table(usp_pass *pass, const unspool_table_info *table);

/* Whether the tables are an overview for people, which may leave out rows that would crowd it. */
bool usp_is_overview(usp_pass *pass);

#define USP_DEFAULT_WORST 100
/* For start(): where to offer the cases for a table of the worst ones, in which each is an item of
 * `item_size` bytes. It lasts as long as the pass; NULL when out of memory. */
usp_worst *usp_worst_cases(usp_pass *pass, const unspool_table_info *table, size_t item_size);

/* Call it if pass->wants_intervals, as the interval ends. Give the whole interval, also if it lies
 * outside the time range or its thread is not selected. One that spans a gap is not to be given. */
void usp_emit(usp_pass *pass, const usp_interval *interval);

/* For fill(): a warning on what the tables lack, after the analysis's name. A pass that only draws
 * a timeline drops it. */
void usp_advise(usp_pass *pass, const char *format, ...) USP_PRINTF(2, 3);

#endif
