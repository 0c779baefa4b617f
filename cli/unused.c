/* Warnings of options that have no effect on this input, or in this command. */
#include <string.h>
#include <sys/stat.h>

#include "framework.h"

static struct {
    const cli_option **items;
    size_t count;
} given;

/* All that were given, also those that have been warned of. */
static struct typed {
    const cli_option *option;
    const char *text;
} * typed;

void cli_note_given(const cli_option *option, const char *text)
{
    typed = cli_resize(typed, given.count + 1, sizeof *typed);
    typed[given.count] = (struct typed){option, text};
    given.items = cli_resize(given.items, given.count + 1, sizeof(const cli_option *));
    given.items[given.count++] = option;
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
    for (size_t i = 0; i < given.count; i++) {
        const cli_option *option = group->options;
        while (option->name && strcmp(option->name, typed[i].option->name) != 0)
            option++;
        if (!option->name || is_among(option->name, skipped))
            continue;
        cli_list_add(words, cli_format("--%s", option->name));
        if (typed[i].text)
            cli_list_add(words, typed[i].text);
    }
}

/* Each option is warned of once, however often it was given and for however many reasons. */
static void warn_once(const cli_option *option, const char *reason)
{
    cli_warn("--%s has no effect %s", option->name, reason);
    for (size_t i = 0; i < given.count; i++)
        if (given.items[i] == option)
            given.items[i] = NULL;
}

void cli_warn_unused(const char *names, const char *reason)
{
    for (size_t i = 0; i < given.count; i++)
        if (given.items[i] && is_among(given.items[i]->name, names))
            warn_once(given.items[i], reason);
}

void cli_warn_unused_group(const cli_group *group, const char *reason)
{
    for (const cli_option *option = group->options; option->name; option++)
        for (size_t i = 0; i < given.count; i++)
            if (given.items[i] == option)
                warn_once(option, reason);
}

bool cli_reads_coresight(const cli_job *job)
{
    const unspool_source *source;
    for (size_t i = 0; (source = unspool_source_at(job->trace, i)); i++)
        if (!strcmp(unspool_source_describe(source)->format, "CoreSight"))
            return true;
    return false;
}

void cli_warn_unused_by_input(const cli_job *job)
{
    const char *command = cli_current_command()->name, *sysroot = job->options.sysroot;
    if (!unspool_is_live(job->trace))
        cli_warn_unused("wait", "on a stored trace");
    if (cli_expects_live() != unspool_is_live(job->trace))
        cli_warn_unused("input-format", "here, since the input is of another kind");
    if (!cli_reads_coresight(job)) {
        /* The library answers for CoreSight's other options. These two may be for an analysis. */
        static const char reason[] = "in this command, unless the input is CoreSight trace";
        if (is_among(command, "check info index cpu sched syscalls irq io"))
            cli_warn_unused("sysroot elf", reason);
        const cli_option *elf = cli_find_option(cli_current_command(), "elf");
        if (elf && elf->set != cli_add_binary)
            cli_warn_unused("elf", reason);
    }
    if (strcmp(command, "index") == 0)
        cli_warn_unused(CLI_CLOCK_OPTIONS, "in this command");
    if (job->options.align == UNSPOOL_ALIGN_NONE && !is_among(command, "clocks sql"))
        cli_warn_unused("reference", "without --align network");
    struct stat about;
    if (sysroot && (stat(sysroot, &about) != 0 || !S_ISDIR(about.st_mode)))
        cli_warn_unused("sysroot", cli_format("since %s is no folder", sysroot));
}
