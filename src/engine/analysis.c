/* What an analysis may ask of the engine. */
#include "engine/analysis.h"

#include <stdio.h>

#include "engine/answers.h"

static const unspool_column gap_columns[] = {
    USP_TIME_COLUMN("begin", 0),         USP_TIME_COLUMN("end", UNSPOOL_SHOW_ON_REQUEST),
    USP_NS_COLUMN("duration_ns", 0),     USP_COUNT_COLUMN("lost_events", 0),
    USP_COUNT_COLUMN("lost_packets", 0), USP_ID_COLUMN("cpu", 0),
    USP_TEXT_COLUMN("stream", 0),        USP_HOST_COLUMN,
};

const unspool_table_info usp_gaps_table =
    USP_TABLE("gaps", "Gaps, in which events are missing", gap_columns, .order = "-duration_ns");

const usp_track usp_gap_track = {.name = "gaps",
                                 .title = "lost events",
                                 .owner = USP_BY_STREAM,
                                 .shape = USP_NESTED,
                                 .noun = "gap",
                                 .group = "cpus",
                                 .heading = "CPUs",
                                 .order = 22};

bool usp_engine_wants(const usp_engine *engine, const unspool_table_info *table)
{
    const unspool_analysis_options *options = &engine->options;
    if (engine->without_tables)
        return false;
    if (options->table)
        return strcmp(options->table, table->name) == 0;
    return !table->streamed && !(options->brief && table->show & UNSPOOL_SHOW_ON_REQUEST);
}

/* What a part is told may decide what state it keeps, and so which checkpoints serve it. */
static bool tell_part(usp_pass *pass, bool answer)
{
    usp_engine *engine = usp_engine_of(pass);
    engine->tables_asked = usp_hash_number(engine->tables_asked + 1 + answer);
    return answer;
}

bool usp_wants_table(usp_pass *pass, const unspool_table_info *table)
{
    return tell_part(pass, usp_engine_wants(usp_engine_of(pass), table));
}

bool usp_is_overview(usp_pass *pass)
{
    const unspool_analysis_options *options = &usp_engine_of(pass)->options;
    return tell_part(pass, options->brief && !options->table);
}

usp_worst *usp_worst_cases(usp_pass *pass, const unspool_table_info *table, size_t item_size)
{
    usp_engine *engine = usp_engine_of(pass);
    usp_worst_table *worst = usp_pass_alloc(pass, sizeof *worst);
    if (!worst)
        return NULL;
    size_t limit = engine->options.worst ? engine->options.worst : USP_DEFAULT_WORST;
    *worst = (usp_worst_table){
        table,
        {.limit = usp_engine_wants(engine, table) ? limit : 0, .item_size = item_size},
        engine->worst_tables};
    engine->worst_tables = worst;
    return &worst->cases;
}

static bool takes_threads(const usp_engine *engine, const usp_track *track)
{
    for (size_t i = 0; i < engine->answer_count; i++) {
        const usp_analysis *analysis = engine->answers[i].analysis;
        for (size_t j = 0; analysis->takes_threads && j < analysis->track_count; j++)
            if (analysis->tracks[j] == track)
                return true;
    }
    return false;
}

static bool is_of_other_threads(usp_pass *pass, const usp_interval *interval)
{
    return interval->thread && !usp_selects_thread(pass, interval->thread) &&
           !usp_selects_thread(pass, interval->to_thread) &&
           !takes_threads(usp_engine_of(pass), interval->track);
}

void usp_emit(usp_pass *pass, const usp_interval *interval)
{
    usp_interval_sink *sink = usp_engine_of(pass)->sink;
    if (USP_UNLIKELY(pass->chosen) && is_of_other_threads(pass, interval))
        return;
    if (USP_MAX(interval->begin, pass->begin) <= USP_MIN(interval->end, pass->end) ||
        (interval->track->reaches_back && !usp_engine_of(pass)->draws))
        sink->take(sink, interval);
}

void usp_advise(usp_pass *pass, const char *format, ...)
{
    const usp_engine *engine = usp_engine_of(pass);
    if (engine->without_tables)
        return;
    char advice[sizeof pass->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(advice, sizeof advice, format, arguments);
    va_end(arguments);
    usp_warn(pass, "%s: %s", engine->filling->analysis->info.name, advice);
}
