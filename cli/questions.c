/* The commands, grouped by the question that they answer. */
#include <string.h>

#include "framework.h"

#define MOST_COMMANDS 8

/* A command that no question names, such as a new analysis, comes under the one with no names. */
static const struct {
    const char *text;
    const char *commands[MOST_COMMANDS];
} questions[] = {
    {"What is in the trace?",
     {"info", "print", "view", "top", "report", "sql", "check", "metadata"}},
    {"Why was it slow?", {"why", "sched", "locks", "spans", "markers", "ros2"}},
    {"Where did the time and the memory go?", {"cpu", "calls", "syscalls", "irq", "io", "memory"}},
    {"What changed since an earlier run?", {"compare"}},
    {"What ran?", {"processes", "coverage", "watch"}},
    {"What else does the trace tell?", {NULL}},
    {"How do I get it into another form?",
     {"convert", "index", "assemble", "deformat", "ptm2human"}},
    {"How do I use unspool?", {"help"}},
};

static bool is_named(const cli_command *command)
{
    for (size_t i = 0; i < CLI_COUNT(questions); i++)
        for (size_t k = 0; k < MOST_COMMANDS && questions[i].commands[k]; k++)
            if (!strcmp(questions[i].commands[k], command->name))
                return true;
    return false;
}

/* Gives NULL past the question's last command. */
static const cli_command *command_of(size_t question, size_t index)
{
    const char *const *names = questions[question].commands;
    if (names[0])
        return index < MOST_COMMANDS && names[index] ? cli_find_command(names[index]) : NULL;
    const cli_command *command;
    for (size_t i = 0; (command = cli_command_at(i)); i++)
        if (!is_named(command) && !index--)
            break;
    return command;
}

bool cli_next_listed(cli_listed_command *at)
{
    for (; at->question < CLI_COUNT(questions); at->question++, at->next = 0) {
        at->heading = at->next ? NULL : questions[at->question].text;
        at->command = command_of(at->question, at->next++);
        if (at->command)
            return true;
    }
    return false;
}
