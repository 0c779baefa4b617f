#include "engine/list.h"

const unspool_analysis_info *unspool_analysis_at(size_t index)
{
    for (size_t i = 0; usp_analyses[i]; i++)
        if (i == index)
            return &usp_analyses[i]->info;
    return NULL;
}

const usp_analysis *usp_analysis_named(const char *name, unspool_error *error)
{
    for (size_t i = 0; name && usp_analyses[i]; i++)
        if (strcmp(usp_analyses[i]->info.name, name) == 0)
            return usp_analyses[i];
    usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "there is no analysis called '%s'",
             name ? name : "");
    return NULL;
}

const unspool_analysis_info *unspool_analysis_find(const char *name)
{
    const usp_analysis *analysis = usp_analysis_named(name, NULL);
    return analysis ? &analysis->info : NULL;
}

bool usp_analysis_applies(const usp_analysis *analysis, const unspool_trace *trace)
{
    for (size_t i = 0; i < usp_list_count(&trace->classes); i++)
        if (analysis->uses(usp_trace_class(trace, i)))
            return true;
    return false;
}

static bool uses_two_sources(const usp_analysis *analysis, const unspool_trace *trace)
{
    const unspool_source *first = NULL;
    for (size_t i = 0; i < usp_list_count(&trace->classes); i++) {
        const unspool_class *event_class = usp_trace_class(trace, i);
        if (event_class->info.source == first || !analysis->uses(event_class))
            continue;
        if (first)
            return true;
        first = event_class->info.source;
    }
    return false;
}

bool unspool_analysis_applies(const unspool_trace *trace, const char *name)
{
    const usp_analysis *analysis = usp_analysis_named(name, NULL);
    return analysis &&
           (analysis->joins_sources ? uses_two_sources : usp_analysis_applies)(analysis, trace);
}
