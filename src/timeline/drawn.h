/* What all timelines share, whether they are kept or exported: which analyses they draw, and whose
 * row an interval goes on. */
#ifndef USP_TIMELINE_DRAWN_H
#define USP_TIMELINE_DRAWN_H

#include "engine/engine.h"

/* The analyses of a timeline's pass. A zeroed one is empty. */
typedef struct usp_drawn {
    USP_VECTOR(const usp_analysis *) analyses;
    USP_VECTOR(unspool_argument) arguments; /* those that one of them takes */
    unspool_analysis_options options;       /* with those arguments */
} usp_drawn;

/* Whether the analysis can say anything about the trace under this selection. */
bool usp_can_analyze(const usp_analysis *analysis, const unspool_trace *trace,
                     const unspool_selection *selection);

/* Takes each analysis that applies and has the arguments that it needs, if `wanted` is NULL or says
 * so. An argument that lacks its companions is a failure, and one that is of no use on this trace
 * gets a warning. Both structs are of this version's size. Free `drawn` whatever the result. */
unspool_status usp_choose_drawn(usp_drawn *drawn, const unspool_trace *trace,
                                const unspool_selection *selection,
                                const unspool_analysis_options *given,
                                bool (*wanted)(const usp_analysis *analysis), unspool_error *error);
/* Fills `part` with the analyses of `all` that are wanted, or with that one, and with their
 * arguments. These give false when out of memory. */
bool usp_narrow_drawn(usp_drawn *part, const usp_drawn *all,
                      bool (*wanted)(const usp_analysis *analysis));
bool usp_single_drawn(usp_drawn *part, const usp_drawn *all, const usp_analysis *analysis);
void usp_drawn_free(usp_drawn *drawn);

typedef enum usp_whose_kind {
    USP_OF_THE_TRACE,
    USP_OF_A_CPU,
    USP_OF_A_THREAD,
    USP_OF_A_PROCESS,
    USP_OF_A_PLACE,
    USP_OF_A_STREAM
} usp_whose_kind;

/* Which member of the interval names its row; see usp_track_owner. */
USP_INLINE usp_whose_kind usp_whose(const usp_interval *interval)
{
    usp_track_owner owner = interval->track->owner;
    if (owner == USP_BY_CPU && interval->cpu)
        return USP_OF_A_CPU;
    if (owner == USP_BY_PLACE && interval->place)
        return USP_OF_A_PLACE;
    if ((owner == USP_BY_THREAD || owner == USP_BY_PROCESS) && interval->thread)
        return owner == USP_BY_PROCESS && interval->thread->process ? USP_OF_A_PROCESS
                                                                    : USP_OF_A_THREAD;
    return interval->stream  ? USP_OF_A_STREAM
           : interval->cpu   ? USP_OF_A_CPU
           : interval->place ? USP_OF_A_PLACE
                             : USP_OF_THE_TRACE;
}

USP_INLINE const usp_host *usp_host_of_interval(const usp_interval *interval)
{
    return interval->host     ? interval->host
           : interval->thread ? interval->thread->host
           : interval->cpu    ? interval->cpu->host
                              : NULL;
}

/* The far end of an arrow, as an interval that usp_whose() can place. */
USP_INLINE usp_interval usp_arrow_head(const usp_interval *arrow)
{
    return (usp_interval){arrow->track,
                          arrow->end,
                          arrow->end,
                          .label = arrow->label,
                          .thread = arrow->to_thread,
                          .place = arrow->to_place,
                          .host = arrow->to_host     ? arrow->to_host
                                  : arrow->to_thread ? NULL
                                                     : usp_host_of_interval(arrow)};
}

/* Labels need not last, but most come from the same address again. This remembers what was made of
 * the latest ones. A zeroed one is empty. */
#define USP_RECENT_LABELS 1024
typedef struct usp_recent_label {
    const char *text; /* a lasting copy, or NULL */
    void *made;       /* the user's own, like the next */
    uint32_t number;
} usp_recent_label;

/* The entry for `text`, among USP_RECENT_LABELS. Unless `*found`, the caller fills it. */
USP_INLINE usp_recent_label *usp_recall_label(usp_recent_label *recent, const char *text,
                                              bool *found)
{
    usp_recent_label *entry = &recent[usp_hash_number((uintptr_t)text) % USP_RECENT_LABELS];
    *found = entry->text && (entry->text == text || strcmp(entry->text, text) == 0);
    return entry;
}

#endif
