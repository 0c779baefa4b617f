#include "export/text/style.h"

#include "base/text.h"

#define BOLD "\033[1m"

usp_style usp_style_of(const unspool_print_options *options)
{
    static const usp_palette plain = {"", "", "", "", "", "", ""};
    static const usp_palette colored = {.name = BOLD,
                                        .field = "\033[36m",
                                        .value = BOLD,
                                        .unknown = BOLD BOLD "\033[31m",
                                        .event = BOLD BOLD "\033[35m",
                                        .time = BOLD BOLD "\033[33m",
                                        .reset = "\033[0m"};
    usp_style style = {.options = *options, .json = options->format == UNSPOOL_PRINT_JSONL};
    style.colors = options->color && !style.json ? colored : plain;
    if (!options->names)
        style.options.names = UNSPOOL_NAMES_PAYLOAD | UNSPOOL_NAMES_CONTEXT;
    if (!options->fields)
        style.options.fields =
            UNSPOOL_FIELDS_HOSTNAME | UNSPOOL_FIELDS_PROCNAME | UNSPOOL_FIELDS_VPID;
    return style;
}

void usp_append_word(usp_buffer *text, const usp_style *style, const char *word)
{
    if (style->options.for_terminal)
        usp_append_printable(text, word, strlen(word));
    else
        usp_append_string(text, word);
}

void usp_append_name(usp_buffer *text, const usp_style *style, const char *color, const char *name)
{
    usp_append_string(text, color);
    usp_append_word(text, style, name);
    usp_append_string(text, style->colors.reset);
    usp_append_string(text, " = ");
}
