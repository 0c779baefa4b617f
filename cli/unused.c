/* Warnings of options that have no effect on this input, or in this command. */
#include <string.h>
#include <sys/stat.h>

#include "framework.h"

#define ONLY_FOR_CORESIGHT "in this command, unless the input is CoreSight trace"

static struct given {
    const cli_option *option;
    const char *text;
    bool was_warned_of;
} * given;
static size_t given_count;

void cli_note_given(const cli_option *option, const char *text)
{
    given = cli_resize(given, given_count + 1, sizeof *given);
    given[given_count++] = (struct given){option, text};
}

static bool is_among(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (const char *at = words; (at = strstr(at, word)); at += length)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

void cli_repeat_options(const cli_group *group, const char *skipped, cli_list *words)
{
    for (size_t i = 0; i < given_count; i++) {
        const char *name = given[i].option->name;
        if (!cli_group_option(group, name) || is_among(name, skipped))
            continue;
        cli_list_add(words, cli_format("--%s", name));
        if (given[i].text)
            cli_list_add(words, given[i].text);
    }
}

/* Each option is warned of once, however often it was given and for however many reasons. */
static void warn_if_given(const cli_option *option, const char *reason)
{
    bool is_due = false;
    for (size_t i = 0; i < given_count; i++) {
        if (given[i].option == option) {
            is_due |= !given[i].was_warned_of;
            given[i].was_warned_of = true;
        }
    }
    if (is_due)
        cli_warn("--%s has no effect %s", option->name, reason);
}

void cli_warn_unused(const char *names, const char *reason)
{
    for (size_t i = 0; i < given_count; i++)
        if (is_among(given[i].option->name, names))
            warn_if_given(given[i].option, reason);
}

void cli_warn_unused_group(const cli_group *group, const char *reason)
{
    for (const cli_option *option = group->options; option->name; option++)
        warn_if_given(option, reason);
}

bool cli_reads_coresight(const cli_job *job)
{
    const unspool_source *source;
    for (size_t i = 0; (source = unspool_source_at(job->trace, i)); i++)
        if (!strcmp(unspool_source_describe(source)->format, "CoreSight"))
            return true;
    return false;
}

/* The library answers for CoreSight's other options. */
void cli_warn_unused_binaries(const cli_job *job)
{
    if (!cli_reads_coresight(job))
        cli_warn_unused("elf sysroot", ONLY_FOR_CORESIGHT);
}

/* A command that looks at binaries has an --elf of its own, or else --debug-info. */
static void check_binaries(const cli_job *job)
{
    const cli_command *command = cli_current_command();
    const cli_option *elf = cli_find_option(command, "elf");
    if (elf && elf != cli_group_option(&cli_coresight_group, "elf"))
        return;
    if (!cli_find_option(command, "debug-info"))
        cli_warn_unused_binaries(job);
    else if (!cli_reads_coresight(job))
        cli_warn_unused("elf", ONLY_FOR_CORESIGHT);
}

void cli_warn_unused_by_input(const cli_job *job)
{
    const char *command = cli_current_command()->name, *sysroot = job->options.sysroot;
    if (!unspool_is_live(job->trace))
        cli_warn_unused("wait", "on a stored trace");
    if (cli_expects_live() != unspool_is_live(job->trace))
        cli_warn_unused("input-format", "here, since the input is of another kind");
    check_binaries(job);
    if (strcmp(command, "index") == 0)
        cli_warn_unused(CLI_CLOCK_OPTIONS, "in this command");
    if (job->options.align == UNSPOOL_ALIGN_NONE && !is_among(command, "clocks sql"))
        cli_warn_unused("reference", "without --align network");
    struct stat about;
    if (sysroot && (stat(sysroot, &about) != 0 || !S_ISDIR(about.st_mode)))
        cli_warn_unused("sysroot", cli_format("since %s is no folder", sysroot));
}
