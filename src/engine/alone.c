#include "engine/alone.h"

#include "engine/list.h"

static unspool_status check_applies(const unspool_trace *trace, const usp_analysis *analysis,
                                    unspool_error *error)
{
    if (usp_analysis_applies(analysis, trace))
        return UNSPOOL_OK;
    USP_TRY(usp_lookup_status(trace, error));
    const unspool_source *only =
        usp_list_count(&trace->sources) == 1 ? usp_list_at(&trace->sources, 0) : NULL;
    return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(only ? only->info.path : NULL),
                    "the trace has nothing for %s, which needs %s%s", analysis->info.name,
                    analysis->needs, usp_advice(trace, analysis->advice));
}

unspool_status usp_open_alone(unspool_trace *trace, const char *name,
                              const unspool_selection *selection,
                              const unspool_analysis_options *options, usp_engine **engine,
                              unspool_error *error)
{
    const usp_analysis *analysis = usp_analysis_named(name, error);
    if (!analysis)
        return UNSPOOL_ERROR_USAGE;
    usp_question question = {&analysis, 1, .selection = selection, .options = options};
    USP_TRY(usp_engine_open(trace, &question, engine, error));
    if (!trace->live)
        USP_TRY(check_applies(trace, analysis, error));
    return analysis->check ? analysis->check(&(*engine)->pass) : UNSPOOL_OK;
}

unspool_status usp_conclude_alone(usp_engine *engine, unspool_status status)
{
    const usp_pass *pass = &engine->pass;
    if (status == UNSPOOL_OK && pass->trace->live)
        return check_applies(pass->trace, engine->answers[0].analysis, pass->error);
    return status;
}

unspool_status unspool_analyze(unspool_trace *trace, const char *name,
                               const unspool_selection *selection,
                               const unspool_analysis_options *options, unspool_results **results,
                               unspool_error *error)
{
    usp_engine *engine = NULL;
    unspool_status status = usp_open_alone(trace, name, selection, options, &engine, error);
    if (status == UNSPOOL_OK)
        status = usp_conclude_alone(engine, usp_engine_run(engine));
    bool answered = engine && engine->finished && (status >= 0 || engine->answers[0].classes.count);
    *results = answered ? usp_engine_take_results(engine, 0) : NULL;
    usp_engine_close(engine);
    return status;
}
