/* What the engine keeps around a pass. Analyses do not see it. */
#ifndef USP_ENGINE_ANSWERS_H
#define USP_ENGINE_ANSWERS_H

#include "engine/track.h"
#include "table/distribution.h"
#include "table/worst.h"

/* One analysis that was asked for. */
typedef struct usp_answer {
    const struct usp_analysis *analysis;
    const usp_started_part *started;
    unspool_results *results;
    USP_VECTOR(size_t) classes; /* the indexes of those that it applies to */
    USP_VECTOR(bool) sources;   /* by index: whether it has such a class */
} usp_answer;

typedef struct usp_worst_table {
    const unspool_table_info *table;
    usp_worst cases;
    struct usp_worst_table *next;
} usp_worst_table;

/* Is given each batch before the analyses, with the events of all classes. While a live input is
 * silent, it is given an empty one after each wait. */
typedef struct usp_batch_tap {
    void (*take)(struct usp_batch_tap *tap, const unspool_batch *batch);
} usp_batch_tap;

typedef struct usp_engine {
    usp_pass pass;
    unspool_analysis_options options; /* of this version's size; `table` is a copy */
    unspool_selection selection;      /* likewise */
    usp_answer *answers;
    size_t answer_count;
    const usp_answer *filling; /* whose fill() is running */
    usp_interval_sink *sink;
    const unspool_table *streamed; /* the one that the sink fills; or NULL */
    usp_worst_table *worst_tables;
    bool draws;          /* the sink is a timeline's */
    bool without_tables; /* and no table will be read */
    bool without_checkpoints;
    struct usp_scheduling *scheduling;
    struct usp_checkpoints *checkpoints; /* or NULL */
    uint64_t tables_asked;               /* a hash of what usp_wants_table() has told the parts */

    int wait_ms;          /* for the caller to set: how long a step waits for a live input, or -1 */
    usp_batch_tap *tap;   /* likewise; or NULL */
    unspool_batch rest;   /* of the cursor's latest batch, if a step has not taken it all */
    uint64_t events_left; /* under the selection's limit */
    bool read;            /* all that there is to read; `outcome` says how that ended */
    unspool_status outcome;
    size_t finished_parts;
    bool in_fill;  /* the next part has finished, and its fill() has more to do */
    bool finished; /* the tables are filled, even if a live session then failed */
} usp_engine;

USP_INLINE usp_engine *usp_engine_of(usp_pass *pass)
{
    return USP_CONTAINER(pass, usp_engine, pass);
}

/* usp_wants_table(), for the engine itself. */
bool usp_engine_wants(const usp_engine *engine, const unspool_table_info *table);

/* Whether the source has anything for the analysis. NULL stands for all analyses. */
static inline bool usp_concerns(const usp_answer *answer, const usp_origin *origin)
{
    size_t source = origin->source->index;
    return !answer || (source < answer->sources.count && answer->sources.items[source] &&
                       usp_part_reads(answer->started, origin));
}

#endif
