#include "engine/finishing.h"

#include <inttypes.h>

#include "engine/analysis.h"
#include "engine/losses.h"
#include "engine/reading.h"
#include "state/gaps.h"

static bool is_complete(const usp_engine *engine)
{
    return engine->outcome == UNSPOOL_OK && usp_reads_whole_streams(&engine->selection);
}

static void widen_span(int64_t *first, int64_t *last, int64_t begin, int64_t end)
{
    *first = *first == UNSPOOL_NO_TIME ? begin : USP_MIN(*first, begin);
    *last = USP_MAX(*last, end);
}

/* Sets the first and last times of the pass and its hosts, from the sources that concern an
 * analysis, or else that a part reads, or else from all. */
static void find_time_span(usp_engine *engine, const usp_answer *answer,
                           const usp_started_part *started)
{
    usp_pass *pass = &engine->pass;
    const usp_tracker *tracker = &pass->tracker;
    pass->first_time = pass->last_time = UNSPOOL_NO_TIME;
    for (size_t i = 0; i < tracker->hosts.count; i++)
        tracker->hosts.items[i]->first_time = tracker->hosts.items[i]->last_time = UNSPOOL_NO_TIME;
    for (size_t i = 0; i < tracker->lanes.count; i++) {
        const usp_lane *lane = tracker->lanes.items[i];
        if (!lane || lane->first_time == UNSPOOL_NO_TIME || !usp_concerns(answer, lane->origin) ||
            (started && !usp_part_reads(started, lane->origin)))
            continue;
        bool goes_on = is_complete(engine) && lane->stream->info.end > pass->end;
        int64_t begin = USP_MAX(lane->first_time, pass->begin);
        int64_t end = goes_on ? pass->end : USP_CLAMP(lane->last_time, lane->first_time, pass->end);
        /* A packet may reach beyond the streams' intersection. */
        if (pass->cursor) {
            usp_time_range common = usp_cursor_intersection(pass->cursor, lane->origin->source);
            begin = USP_MAX(begin, common.begin);
            end = USP_MIN(end, common.end);
        }
        if (begin > end)
            continue;
        usp_host *host = lane->origin->host;
        widen_span(&pass->first_time, &pass->last_time, begin, end);
        widen_span(&host->first_time, &host->last_time, begin, end);
    }
}

static void close_gaps(usp_engine *engine)
{
    usp_pass *pass = &engine->pass;
    find_time_span(engine, NULL, NULL);
    for (size_t i = 0; i < pass->tracker.lanes.count; i++) {
        usp_lane *lane = pass->tracker.lanes.items[i];
        if (lane)
            usp_close_gap(pass, lane, USP_MAX(pass->last_time, lane->gap_begin));
    }
}

static void explain_empty(usp_pass *pass, const usp_answer *answer)
{
    bool seen = false;
    for (size_t i = 0; i < answer->classes.count; i++)
        seen |= pass->routes.items[answer->classes.items[i]].seen;
    const char *name = answer->analysis->info.name;
    if (seen && pass->begin != INT64_MIN && pass->first_time == UNSPOOL_NO_TIME)
        usp_warn(pass, "the time range begins after the last event that is of use to %s", name);
    if (seen || !answer->classes.count)
        return;
    if (pass->end != INT64_MAX)
        usp_warn(pass, "no event up to the end of the time range is of use to %s", name);
    else
        usp_warn(pass, "no event in the trace is of use to %s, which needs %s%s", name,
                 answer->analysis->needs, usp_advice(pass->trace, answer->analysis->advice));
}

/* Whoever names a table expects all its rows, and may add them up. */
static void check_worst_cases(usp_engine *engine)
{
    usp_pass *pass = &engine->pass;
    for (const usp_worst_table *worst = engine->worst_tables; worst; worst = worst->next) {
        const usp_worst *cases = &worst->cases;
        pass->out_of_memory |= cases->failed;
        if (engine->options.table && !engine->options.worst && cases->limit &&
            cases->offered > cases->limit)
            usp_warn(pass, "the table '%s' holds the worst %zu of %" PRIu64 "; --top 0 gives all",
                     worst->table->name, cases->limit, cases->offered);
    }
}

static unspool_status fill_tables(usp_engine *engine, const usp_answer *answer)
{
    unspool_results *results = answer->results;
    engine->filling = answer;
    unspool_status status = answer->analysis->fill
                                ? answer->analysis->fill(answer->started->state, results->tables)
                                : UNSPOOL_OK;
    engine->pass.out_of_memory |= results->failed;
    if (status != UNSPOOL_OK)
        return status;
    for (size_t i = 0; i < results->info->table_count; i++) {
        if (results->tables[i].info == &usp_gaps_table)
            usp_add_gaps(engine, answer, &results->tables[i]);
        usp_table_sort(&results->tables[i]);
    }
    engine->pass.out_of_memory |= results->failed;
    if (!engine->draws)
        usp_warn_of_losses(engine, answer);
    if (!engine->draws && is_complete(engine))
        explain_empty(&engine->pass, answer);
    return UNSPOOL_OK;
}

static const usp_answer *answer_of(const usp_engine *engine, const usp_started_part *started)
{
    for (size_t i = 0; i < engine->answer_count; i++)
        if (engine->answers[i].started == started)
            return &engine->answers[i];
    return NULL;
}

unspool_status usp_finish_some(usp_engine *engine)
{
    usp_pass *pass = &engine->pass;
    if (!engine->in_fill)
        close_gaps(engine);
    for (; engine->finished_parts < pass->parts.count; engine->finished_parts++) {
        const usp_started_part *started = pass->parts.items[engine->finished_parts];
        const usp_answer *answer = answer_of(engine, started);
        if (!engine->in_fill && (answer || started->part->finish))
            find_time_span(engine, answer, started);
        if (!engine->in_fill && started->part->finish)
            USP_TRY(started->part->finish(started->state));
        unspool_status status = answer ? fill_tables(engine, answer) : UNSPOOL_OK;
        USP_TRY(status);
        USP_TRY(usp_pass_status(pass));
        engine->in_fill = status == UNSPOOL_AGAIN;
        if (engine->in_fill)
            return UNSPOOL_AGAIN;
    }
    find_time_span(engine, NULL, NULL);
    if (engine->draws && !pass->monitors)
        usp_warn_of_losses(engine, NULL);
    check_worst_cases(engine);
    if (pass->tracker.unplaced_events)
        usp_warn(pass,
                 "events of user space whose thread the kernel trace does not tell: %" PRIu64 "%s",
                 pass->tracker.unplaced_events, usp_advice(pass->trace, USP_RECORD_USER_THREADS));
    if (pass->chosen && is_complete(engine))
        usp_check_choice(pass);
    return usp_pass_status(pass);
}
