#include "engine/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/list.h"

const unspool_parameter_info *usp_parameter_named(const unspool_analysis_info *analysis,
                                                  const char *name)
{
    for (size_t i = 0; i < analysis->parameter_count; i++)
        if (strcmp(analysis->parameters[i]->name, name) == 0)
            return analysis->parameters[i];
    return NULL;
}

/* Goes through the arguments of the options; start it zeroed. */
typedef struct walk {
    size_t next;
    unspool_argument argument;
    bool by_member; /* it is one of those that the options have a member for */
    char chain[24], at[24];
} walk;

static bool next_argument(const unspool_analysis_options *options, walk *at)
{
    snprintf(at->chain, sizeof at->chain, "%" PRId64, options->chain_tid);
    snprintf(at->at, sizeof at->at, "%" PRId64, options->at);
    const unspool_argument members[] = {{"chain", options->chain_tid > 0 ? at->chain : NULL},
                                        {"at", options->has_at ? at->at : NULL},
                                        {"from", options->from},
                                        {"to", options->to},
                                        {"key", options->key}};
    while (at->next < USP_COUNT(members) && !members[at->next].value)
        at->next++;
    size_t index = at->next++, first_named = USP_COUNT(members) + options->elf_count;
    at->by_member = index < first_named;
    if (index < USP_COUNT(members))
        at->argument = members[index];
    else if (at->by_member)
        at->argument = (unspool_argument){"elf", options->elf[index - USP_COUNT(members)]};
    else if (index - first_named < options->argument_count)
        at->argument = options->arguments[index - first_named];
    else
        return false;
    return true;
}

bool usp_has_argument(const unspool_analysis_options *options, const char *name)
{
    for (walk at = {0}; next_argument(options, &at);)
        if (at.argument.name && strcmp(at.argument.name, name) == 0)
            return true;
    return false;
}

bool usp_has_required_arguments(const unspool_analysis_info *analysis,
                                const unspool_analysis_options *options)
{
    for (size_t i = 0; i < analysis->parameter_count; i++)
        if (analysis->parameters[i]->required &&
            !usp_has_argument(options, analysis->parameters[i]->name))
            return false;
    return true;
}

static unspool_status refuse_missing(const unspool_analysis_info *analysis, unspool_error *error)
{
    usp_buffer names = {0};
    for (size_t i = 0; i < analysis->parameter_count; i++) {
        const unspool_parameter_info *parameter = analysis->parameters[i];
        if (parameter->required)
            usp_append_format(&names, "%s--%s %s", names.size ? " and " : "", parameter->name,
                              parameter->value);
    }
    usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "%s needs %s", analysis->name,
             usp_buffer_string(&names));
    usp_buffer_free(&names);
    return UNSPOOL_ERROR_USAGE;
}

static unspool_status read_number(const unspool_parameter_info *parameter, const char *text,
                                  int64_t *number, unspool_error *error)
{
    bool is_time = parameter->kind == UNSPOOL_PARAMETER_TIME;
    char *end;
    errno = 0;
    *number = strtoll(text, &end, is_time || strncasecmp(text, "0x", 2) != 0 ? 10 : 16);
    if (isdigit((unsigned char)text[*text == '-']) && !*end && !errno && (is_time || *number > 0))
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "--%s takes %s, not '%s'",
                    parameter->name,
                    is_time ? "a time in nanoseconds" : "a whole number of 1 or more", text);
}

static unspool_status take(usp_arguments *taken, const unspool_parameter_info *parameter,
                           const char *text, int64_t end, unspool_error *error)
{
    usp_argument argument = {parameter->name, text, 0};
    if (parameter->kind == UNSPOOL_PARAMETER_NUMBER || parameter->kind == UNSPOOL_PARAMETER_TIME)
        USP_TRY(read_number(parameter, text, &argument.number, error));
    if (parameter->kind == UNSPOOL_PARAMETER_TIME && argument.number > end)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the time asked for is after the end of the time range");
    return usp_add_argument(taken, argument, parameter->repeats) ? UNSPOOL_OK
                                                                 : usp_fail_memory(error);
}

unspool_status usp_take_arguments(usp_arguments *taken, const usp_analysis *const *analyses,
                                  size_t count, const unspool_analysis_options *options,
                                  int64_t end, unspool_error *error)
{
    for (walk at = {0}; next_argument(options, &at);) {
        const unspool_argument *given = &at.argument;
        if (!given->name || !given->value)
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "an argument lacks its name or its value");
        const unspool_parameter_info *parameter = NULL;
        for (size_t i = 0; !parameter && i < count; i++)
            parameter = usp_parameter_named(&analyses[i]->info, given->name);
        if (parameter)
            USP_TRY(take(taken, parameter, given->value, end, error));
        else if (!at.by_member)
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "%s has no parameter '%s'",
                            count == 1 ? analyses[0]->info.name : "the set of analyses",
                            given->name);
    }
    for (size_t i = 0; i < count; i++)
        if (!usp_has_required_arguments(&analyses[i]->info, options))
            return refuse_missing(&analyses[i]->info, error);
    return UNSPOOL_OK;
}

static unspool_status refuse_table(const unspool_analysis_info *analysis, const char *name,
                                   unspool_error *error)
{
    usp_buffer names = {0};
    for (size_t i = 0; i < analysis->table_count; i++)
        usp_append_format(&names, "%s%s", i ? ", " : "", analysis->tables[i]->name);
    usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "%s has no table '%s'; it has %s",
             analysis->name, name, usp_buffer_string(&names));
    usp_buffer_free(&names);
    return UNSPOOL_ERROR_USAGE;
}

/* Refuses an argument or a table that is of no effect without another argument. */
static unspool_status check_effects(const usp_arguments *taken,
                                    const unspool_analysis_info *analysis, const char *table,
                                    unspool_error *error)
{
    for (size_t i = 0; i < analysis->parameter_count; i++) {
        const unspool_parameter_info *parameter = analysis->parameters[i];
        if (parameter->needs && usp_find_argument(taken, parameter->name, 0) &&
            !usp_find_argument(taken, parameter->needs, 0))
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "--%s needs --%s %s",
                            parameter->name, parameter->needs,
                            usp_parameter_named(analysis, parameter->needs)->value);
    }
    for (size_t i = 0; table && i < analysis->table_count; i++) {
        const char *needed = analysis->tables[i]->parameter;
        if (strcmp(analysis->tables[i]->name, table) != 0)
            continue;
        if (!needed || usp_find_argument(taken, needed, 0))
            return UNSPOOL_OK;
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "the table '%s' needs --%s %s",
                        table, needed, usp_parameter_named(analysis, needed)->value);
    }
    return table ? refuse_table(analysis, table, error) : UNSPOOL_OK;
}

unspool_status unspool_analysis_check(const char *name, const unspool_analysis_options *options,
                                      unspool_error *error)
{
    const usp_analysis *analysis = usp_analysis_named(name, error);
    if (!analysis)
        return UNSPOOL_ERROR_USAGE;
    unspool_analysis_options own;
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    usp_arguments taken = {0};
    unspool_status status = usp_take_arguments(&taken, &analysis, 1, &own, INT64_MAX, error);
    if (status == UNSPOOL_OK)
        status = check_effects(&taken, &analysis->info, own.table, error);
    usp_arguments_free(&taken);
    return status;
}
