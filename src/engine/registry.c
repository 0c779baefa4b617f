/* The analyses by name, and running one alone. */
#include "engine/engine.h"

static const usp_analysis *const analyses[] = {
    &usp_cpu_analysis,    &usp_sched_analysis, &usp_syscalls_analysis,
    &usp_irq_analysis,    &usp_io_analysis,    &usp_calls_analysis,
    &usp_memory_analysis, &usp_spans_analysis, &usp_coverage_analysis,
};

const unspool_analysis_info *unspool_analysis_at(size_t index)
{
    return index < USP_COUNT(analyses) ? &analyses[index]->info : NULL;
}

const usp_analysis *usp_analysis_named(const char *name, unspool_error *error)
{
    for (size_t i = 0; name && i < USP_COUNT(analyses); i++)
        if (strcmp(analyses[i]->info.name, name) == 0)
            return analyses[i];
    usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "there is no analysis called '%s'",
             name ? name : "");
    return NULL;
}

const unspool_analysis_info *unspool_analysis_find(const char *name)
{
    const usp_analysis *analysis = usp_analysis_named(name, NULL);
    return analysis ? &analysis->info : NULL;
}

bool usp_analysis_uses(const char *name, const unspool_class *event_class)
{
    const usp_analysis *analysis = usp_analysis_named(name, NULL);
    return analysis && analysis->uses(event_class);
}

bool unspool_analysis_applies(const unspool_trace *trace, const char *name)
{
    for (size_t i = 0; i < usp_list_count(&trace->classes); i++)
        if (usp_analysis_uses(name, usp_trace_class(trace, i)))
            return true;
    return false;
}

static unspool_status check_applies(const unspool_trace *trace, const char *name,
                                    unspool_error *error)
{
    if (unspool_analysis_applies(trace, name))
        return UNSPOOL_OK;
    const usp_analysis *analysis = usp_analysis_named(name, NULL);
    const unspool_source *only =
        usp_list_count(&trace->sources) == 1 ? usp_list_at(&trace->sources, 0) : NULL;
    return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(only ? only->info.path : NULL),
                    "the trace has nothing for %s, which needs %s%s", name, analysis->needs,
                    usp_advice(trace, analysis->advice));
}

static unspool_status run_alone(usp_pass *pass, const char *name,
                                const unspool_selection *selection)
{
    /* A live session declares its classes as it goes. */
    if (!pass->trace->live)
        USP_TRY(check_applies(pass->trace, name, pass->error));
    usp_engine_of(pass)->explains = true;
    unspool_status status = usp_pass_run(pass, selection);
    if (status == UNSPOOL_OK && pass->trace->live)
        return check_applies(pass->trace, name, pass->error);
    return status;
}

unspool_status unspool_analyze(unspool_trace *trace, const char *name,
                               const unspool_selection *selection,
                               const unspool_analysis_options *options, unspool_results **results,
                               unspool_error *error)
{
    usp_pass *pass = NULL;
    unspool_status status = usp_pass_open(trace, &name, 1, options, NULL, &pass, error);
    if (status == UNSPOOL_OK)
        status = run_alone(pass, name, selection);
    bool answered =
        status >= 0 || (pass && pass->finished && unspool_analysis_applies(trace, name));
    *results = answered ? usp_pass_take_results(pass, 0) : NULL;
    usp_pass_close(pass);
    return status;
}
