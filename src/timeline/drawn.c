#include "timeline/drawn.h"

#include <stdlib.h>

#include "engine/arguments.h"
#include "engine/list.h"

bool usp_can_analyze(const usp_analysis *analysis, const unspool_trace *trace,
                     const unspool_selection *selection)
{
    if (analysis->has_no_threads && usp_names_threads(selection))
        return false;
    /* A live session declares its events as it goes, so any analysis may come to apply. */
    return trace->live ? !analysis->reads_twice
                       : unspool_analysis_applies(trace, analysis->info.name);
}

/* Whether the analysis has the parameter, and the one that it needs is given. */
static bool takes(const usp_analysis *analysis, const char *name,
                  const unspool_analysis_options *given)
{
    const unspool_parameter_info *parameter = usp_parameter_named(&analysis->info, name);
    return parameter && (!parameter->needs || usp_has_argument(given, parameter->needs));
}

static bool is_taken(const usp_drawn *drawn, const char *name,
                     const unspool_analysis_options *given)
{
    for (size_t i = 0; i < drawn->analyses.count; i++)
        if (takes(drawn->analyses.items[i], name, given))
            return true;
    return false;
}

/* One that explains something must be told what: by a choice of threads, or by parameters that go
 * together. */
static bool has_subject(const usp_analysis *analysis, const unspool_selection *selection,
                        const unspool_analysis_options *given)
{
    if (!analysis->takes_threads || usp_names_threads(selection))
        return true;
    for (size_t i = 0; i < analysis->info.parameter_count; i++) {
        const unspool_parameter_info *parameter = analysis->info.parameters[i];
        if (parameter->needs && usp_has_argument(given, parameter->name) &&
            usp_has_argument(given, parameter->needs))
            return true;
    }
    return false;
}

/* Checks the arguments that are the analysis's own, as its command would. */
static unspool_status check_own(const usp_analysis *analysis, const unspool_analysis_options *given,
                                unspool_error *error)
{
    USP_VECTOR(unspool_argument) own = {0};
    bool failed = false, asked = false;
    for (size_t i = 0; i < given->argument_count; i++) {
        const unspool_parameter_info *parameter =
            usp_parameter_named(&analysis->info, given->arguments[i].name);
        asked |= parameter && parameter->kind != UNSPOOL_PARAMETER_BINARY;
        failed |= parameter && !USP_PUSH(&own, given->arguments[i]);
    }
    unspool_analysis_options options = *given;
    options.arguments = own.items;
    options.argument_count = own.count;
    unspool_status status = failed  ? usp_fail_memory(error)
                            : asked ? unspool_analysis_check(analysis->info.name, &options, error)
                                    : UNSPOOL_OK;
    free(own.items);
    return status;
}

static unspool_status explain_untaken(const unspool_argument *argument,
                                      const unspool_selection *selection,
                                      const unspool_analysis_options *given, unspool_error *error)
{
    for (const usp_analysis *const *each = usp_analyses; *each; each++) {
        const unspool_parameter_info *parameter =
            usp_parameter_named(&(*each)->info, argument->name);
        if (!parameter)
            continue;
        USP_TRY(check_own(*each, given, error));
        /* A binary may be for the decoder of instructions. */
        if (parameter->kind != UNSPOOL_PARAMETER_BINARY)
            usp_notify(&(usp_listener){selection->on_notice, selection->context},
                       UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                       "--%s has no effect, since %s has nothing to show of this trace here",
                       argument->name, (*each)->info.name);
        return UNSPOOL_OK;
    }
    return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "no analysis has the parameter '%s'",
                    argument->name);
}

unspool_status usp_choose_drawn(usp_drawn *drawn, const unspool_trace *trace,
                                const unspool_selection *selection,
                                const unspool_analysis_options *given,
                                bool (*wanted)(const usp_analysis *analysis), unspool_error *error)
{
    for (size_t i = 0; i < given->argument_count; i++)
        if (!given->arguments[i].name || !given->arguments[i].value)
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "an argument lacks its name or its value");
    for (const usp_analysis *const *each = usp_analyses; *each; each++)
        if ((!wanted || wanted(*each)) && usp_can_analyze(*each, trace, selection) &&
            usp_has_required_arguments(&(*each)->info, given) &&
            has_subject(*each, selection, given) && !USP_PUSH(&drawn->analyses, *each))
            return usp_fail_memory(error);
    for (size_t i = 0; i < given->argument_count; i++) {
        if (!is_taken(drawn, given->arguments[i].name, given))
            USP_TRY(explain_untaken(&given->arguments[i], selection, given, error));
        else if (!USP_PUSH(&drawn->arguments, given->arguments[i]))
            return usp_fail_memory(error);
    }
    drawn->options = *given;
    drawn->options.arguments = drawn->arguments.items;
    drawn->options.argument_count = drawn->arguments.count;
    return UNSPOOL_OK;
}

static bool take_own_arguments(usp_drawn *part, const usp_drawn *all)
{
    for (size_t i = 0; i < all->arguments.count; i++)
        if (is_taken(part, all->arguments.items[i].name, &all->options) &&
            !USP_PUSH(&part->arguments, all->arguments.items[i]))
            return false;
    part->options = all->options;
    part->options.arguments = part->arguments.items;
    part->options.argument_count = part->arguments.count;
    return true;
}

bool usp_narrow_drawn(usp_drawn *part, const usp_drawn *all,
                      bool (*wanted)(const usp_analysis *analysis))
{
    for (size_t i = 0; i < all->analyses.count; i++)
        if (wanted(all->analyses.items[i]) && !USP_PUSH(&part->analyses, all->analyses.items[i]))
            return false;
    return take_own_arguments(part, all);
}

bool usp_single_drawn(usp_drawn *part, const usp_drawn *all, const usp_analysis *analysis)
{
    return USP_PUSH(&part->analyses, analysis) && take_own_arguments(part, all);
}

void usp_drawn_free(usp_drawn *drawn)
{
    free(drawn->analyses.items);
    free(drawn->arguments.items);
}
