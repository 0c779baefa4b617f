#include "export/report/commands.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "engine/arguments.h"
#include "engine/list.h"

void usp_append_quoted_word(usp_buffer *line, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/.,:@";
    usp_append_string(line, line->size ? " " : "");
    if (*word && !word[strspn(word, plain)]) {
        usp_append_string(line, word);
        return;
    }
    usp_append_char(line, '\'');
    while (*word) {
        /* What cannot be copied from a page is spelled out. */
        size_t size = usp_printable_length(word, strnlen(word, 4));
        if (*word == '\'')
            usp_append_string(line, "'\\''");
        else if (size)
            usp_append(line, word, size);
        else
            usp_append_format(line, "'$'\\%03o''", (unsigned char)*word);
        word += USP_MAX(size, 1);
    }
    usp_append_char(line, '\'');
}

void usp_append_option(usp_buffer *line, const char *name, const char *value)
{
    usp_append_format(line, "%s--%s", line->size ? " " : "", name);
    usp_append_quoted_word(line, value);
}

static void append_time(usp_buffer *line, const char *name, int64_t time)
{
    usp_append_format(line, "%s--%s ", line->size ? " " : "", name);
    usp_append_seconds(line, time);
}

static const unspool_parameter_info *find_parameter(const unspool_analysis_info *analysis,
                                                    const char *name)
{
    if (analysis)
        return usp_parameter_named(analysis, name);
    const unspool_parameter_info *found = NULL;
    for (const usp_analysis *const *each = usp_analyses; *each && !found; each++)
        found = usp_parameter_named(&(*each)->info, name);
    return found;
}

void usp_append_parameters(usp_buffer *line, const unspool_analysis_info *analysis,
                           const unspool_analysis_options *options)
{
    for (size_t i = 0; i < options->argument_count; i++) {
        const unspool_argument *argument = &options->arguments[i];
        const unspool_parameter_info *parameter = find_parameter(analysis, argument->name);
        if (parameter && parameter->kind == UNSPOOL_PARAMETER_TIME)
            append_time(line, parameter->name, strtoll(argument->value, NULL, 10));
        else if (parameter && parameter->kind != UNSPOOL_PARAMETER_BINARY)
            usp_append_option(line, parameter->name, argument->value);
    }
}

void usp_append_range(usp_buffer *line, const unspool_selection *selection)
{
    if (selection->has_begin)
        append_time(line, "begin", selection->begin);
    if (selection->has_end)
        append_time(line, "end", selection->end);
    if (selection->limit)
        usp_append_format(line, "%s--limit %" PRIu64, line->size ? " " : "", selection->limit);
}

void usp_append_inputs(usp_buffer *line, const usp_overview *overview)
{
    usp_append_inputs_for(line, overview, &overview->selection);
}

static bool is_replaced(const char *word, const unspool_selection *own,
                        const unspool_selection *other)
{
    if (strcmp(word, "--tid") == 0 || strcmp(word, "--pid") == 0 || strcmp(word, "--comm") == 0)
        return own->tids != other->tids;
    return (strcmp(word, "--where") == 0 && own->where != other->where) ||
           (strcmp(word, "--event") == 0 && own->events != other->events);
}

void usp_append_inputs_for(usp_buffer *line, const usp_overview *overview,
                           const unspool_selection *selection)
{
    const unspool_report_options *options = &overview->options;
    const unspool_selection *own = &overview->selection;
    for (size_t i = 0; own->tids != selection->tids && i < selection->tid_count; i++)
        usp_append_format(line, " --tid %" PRId64, selection->tids[i]);
    for (size_t i = 0; own->events != selection->events && i < selection->event_count; i++)
        usp_append_option(line, "event", selection->events[i]);
    if (own->where != selection->where)
        usp_append_option(line, "where", selection->where);
    for (size_t i = 0; i < options->argument_count; i++) {
        if (is_replaced(options->arguments[i], own, selection))
            i++;
        else
            usp_append_quoted_word(line, options->arguments[i]);
    }
    const unspool_source *source;
    for (size_t i = 0; !options->argument_count && (source = unspool_source_at(overview->trace, i));
         i++)
        usp_append_quoted_word(line, source->info.path);
}

void usp_append_table_command(usp_buffer *line, const unspool_analysis_info *analysis,
                              const char *table, const unspool_analysis_options *options)
{
    usp_append_quoted_word(line, "unspool");
    usp_append_quoted_word(line, analysis->name);
    usp_append_option(line, "table", table);
    usp_append_option(line, "format", "csv");
    usp_append_parameters(line, analysis, options);
}

void usp_json_line(usp_json *json, const char *key, usp_buffer *line)
{
    usp_json_text(json, key, usp_buffer_string(line));
    json->out->failed |= line->failed;
    usp_buffer_free(line);
}
