/* Runs any number of analyses over one pass. */
#ifndef USP_ENGINE_ENGINE_H
#define USP_ENGINE_ENGINE_H

#include "engine/analysis.h"
#include "engine/answers.h"

typedef struct usp_question {
    const usp_analysis *const *analyses;
    size_t analysis_count;
    const unspool_selection *selection;      /* a caller's, which may be NULL or older */
    const unspool_analysis_options *options; /* likewise */
    /* Gets the intervals of all the analyses, for a timeline. Then an analysis that does not apply
     * gives empty tables and no message, and one warning tells of the gaps. */
    usp_interval_sink *sink;
    bool without_tables;
    bool monitors;            /* see usp_pass; it needs a sink, and no tables */
    bool without_checkpoints; /* for a question that will not be asked again */
    size_t row_limit; /* of each table but a tree, whose later rows matter as much; 0 is none */
} usp_question;

/* Starts the analyses. Until the first step the caller may add parts to `(*opened)->pass`, whose
 * hooks run after theirs. `error` takes the failures of the later steps too. Close the engine
 * whatever the result. */
unspool_status usp_engine_open(unspool_trace *trace, const usp_question *question,
                               usp_engine **opened, unspool_error *error);
/* Until now the tracker can be read, for the last names of threads. Takes NULL. */
void usp_engine_close(usp_engine *engine);

/* Does a bounded share of the work, and gives UNSPOOL_AGAIN while there is more. The last step
 * gives UNSPOOL_OK or UNSPOOL_CANCELLED, with the tables filled. After a failure, see
 * engine->finished. */
unspool_status usp_engine_step(usp_engine *engine);
/* Between steps: the time range ends at `time`, which the pass has come to, and nothing after it is
 * read. */
void usp_engine_end_at(usp_engine *engine, int64_t time);
/* All the steps. */
unspool_status usp_engine_run(usp_engine *engine);

/* Hands over the results of the question's analyses[index], to be freed by the caller. */
unspool_results *usp_engine_take_results(usp_engine *engine, size_t index);

#endif
