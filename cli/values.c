/* The values of options. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "framework.h"

void cli_set_flag(const cli_option *option, const char *text)
{
    (void)text;
    *(bool *)option->target = true;
}

void cli_set_text(const cli_option *option, const char *text)
{
    *(const char **)option->target = text;
}

void cli_add_text(const cli_option *option, const char *text)
{
    cli_list_add(option->target, text);
}

uint64_t cli_parse_count(const cli_option *option, const char *text, uint64_t low, uint64_t high)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    if (isdigit((unsigned char)*text) && !*end && !errno && value >= low && value <= high)
        return value;
    if (high == UINT64_MAX && !errno)
        cli_fail_usage("--%s takes a whole number of %" PRIu64 " or more, not '%s'", option->name,
                       low, text);
    cli_fail_usage("--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                   option->name, low, high, text);
}

void cli_set_count(const cli_option *option, const char *text)
{
    *(uint64_t *)option->target = cli_parse_count(option, text, 0, UINT64_MAX);
}

void cli_set_top(const cli_option *option, const char *text)
{
    uint64_t count = cli_parse_count(option, text, 0, UINT64_MAX);
    *(size_t *)option->target = count && count < SIZE_MAX ? (size_t)count : SIZE_MAX;
}

void cli_set_integer(const cli_option *option, const char *text)
{
    char *end;
    errno = 0;
    *(int64_t *)option->target = strtoll(text, &end, strcasestr(text, "0x") ? 16 : 10);
    if (end == text || *end || errno)
        cli_fail_usage("--%s takes a whole number of at most 64 bits, not '%s'", option->name,
                       text);
}

int cli_parse_choice(const cli_option *option, const char *choices, const char *text)
{
    cli_nearest nearest = {.wrong = text};
    char *rest = cli_keep_text(choices, strlen(choices));
    for (int index = 0; rest; index++) {
        const char *word = strsep(&rest, "|");
        if (!strcmp(word, text))
            return index;
        cli_offer_name(&nearest, word);
    }
    if (nearest.name)
        cli_fail_usage("--%s takes %s, not '%s'; did you mean '%s'?", option->name, choices, text,
                       nearest.name);
    cli_fail_usage("--%s takes %s, not '%s'", option->name, choices, text);
}

void cli_set_choice(const cli_option *option, const char *text)
{
    *(int *)option->target = cli_parse_choice(option, option->value, text);
}

void cli_add_binary(const cli_option *option, const char *text)
{
    cli_add_text(option, text);
    const cli_option *for_decoder = cli_group_option(&cli_coresight_group, option->name);
    for_decoder->set(for_decoder, text);
}
