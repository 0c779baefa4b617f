/* What the files behind cli.h share among themselves. */
#ifndef CLI_FRAMEWORK_H
#define CLI_FRAMEWORK_H

#include "cli.h"

/* commands.c: gives NULL past the last. */
const cli_command *cli_command_at(size_t index);
const cli_command *cli_find_command(const char *name);
/* The command that `word` is a slip for, or NULL. */
const char *cli_nearest_command(const char *word);
void cli_set_current_command(const cli_command *command);

/* questions.c: goes through the commands in the order of the help; start it zeroed. */
typedef struct cli_listed_command {
    const cli_command *command;
    const char *heading; /* the question, if this is its first command; else NULL */
    size_t question, next;
} cli_listed_command;
bool cli_next_listed(cli_listed_command *at);

/* options.c */
/* Goes through a command's groups, the general one last. Gives NULL past the last. */
const cli_group *cli_group_at(const cli_command *command, size_t index);
/* The option that counts for a name. */
const cli_option *cli_find_option(const cli_command *command, const char *name);
/* Goes through the options that the help shows; start it zeroed. */
typedef struct cli_shown_option {
    const cli_group *group;
    const cli_option *option;
    size_t next_group;
} cli_shown_option;
bool cli_next_shown(const cli_command *command, cli_shown_option *at);
/* The index of the first operand as this command would read the arguments, or `count`. */
int cli_first_operand(const cli_command *command, int count, char **arguments);
cli_list cli_parse_options(const cli_command *command, int count, char **arguments);

/* nearest.c: offer it every right name; `name` is then the nearest, or NULL if none is near. */
typedef struct cli_nearest {
    const char *wrong, *name;
    size_t distance;
} cli_nearest;
void cli_offer_name(cli_nearest *nearest, const char *name);

/* help.c */
#define CLI_SUMMARY "answer questions about CTF, ftrace, perf and Arm CoreSight traces"
extern const char cli_overview[];
void cli_show_overview(void);
void cli_show_help(const cli_command *command);

/* manual.c: `command` is NULL for unspool(1). */
void cli_write_man_page(const cli_command *command);

/* reference.c: `command` is NULL for the whole page. */
void cli_write_reference(const cli_command *command);

/* completion.c */
void cli_write_bash_completion(void);
void cli_write_zsh_completion(void);
void cli_write_fish_completion(void);

/* messages.c */
void cli_sum_up_notices(void);
uint64_t cli_fault_count(void);

/* progress.c */
int64_t cli_milliseconds(void); /* on a clock that never goes back */
void cli_start_progress(void);
void cli_clear_progress(void);

/* interrupt.c: `trace` may be NULL. */
void cli_cancel_on_interrupt(unspool_trace *trace);
bool cli_interrupted(void);
void cli_die_of(int signal_number);
/* The `on_unpack` callback: the folder is removed however the process ends. */
void cli_remove_at_end(void *context, const char *folder);

/* unused.c */
#define CLI_CLOCK_OPTIONS                                                                          \
    "clock-offset clock-offset-ns clock-shift clock-force-correlate align reference"
void cli_note_given(const cli_option *option, const char *text);
void cli_warn_unused_by_input(const cli_job *job);

/* output.c: gives false, having said why, if some output was lost. */
bool cli_close_output(void);
/* Leaves the output file as it was before the command. */
void cli_discard_output(void);
/* The same if there was such a file; gives its name then, and else NULL. */
const char *cli_spare_old_output(void);
/* Whether cli_write() has failed; cli_close_output() reports that. */
bool cli_output_failed(void);
bool cli_output_has_begun(void);

/* For `print`: babeltrace.c and metadata.c */
extern const cli_group cli_babeltrace_group;
unspool_status cli_write_metadata(cli_job *job);

/* selection.c */
void cli_select_times(cli_job *job);
/* input.c */
bool cli_is_strict(void);
bool cli_expects_live(void); /* --input-format lttng-live */
/* heap.c */
void cli_set_heap_up(void);

#endif
