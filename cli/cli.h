/* What every command is written against. A process runs one command, so options are stored in the
 * static variables of the file that declares them, and these functions exit when they fail:
 *
 *     static bool deep;
 *     static const cli_option options[] = {
 *         {"deep", 0, NULL, "look deeper", cli_set_flag, &deep},
 *         {0},
 *     };
 *     static const cli_group group = {.title = "Looking", .options = options};
 *
 *     static int run(cli_list operands)
 *     {
 *         cli_job job;
 *         cli_open(&job, operands);
 *         return cli_finish(&job, unspool_look(job.trace, &job.selection, deep, cli_write, NULL,
 *                                              &job.error));
 *     }
 *
 *     const cli_command cli_look_command = {
 *         .name = "look", .summary = "look at a trace", .operands = "TRACE...",
 *         .groups = {&group, CLI_TRACE_GROUPS}, .run = run};
 */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <unspool/print.h>
#include <unspool/unspool.h>

#define CLI_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CLI_NS_PER_SECOND 1000000000

enum cli_exit_status {
    CLI_SUCCESS = 0,
    CLI_FAILURE = 1,
    CLI_USAGE = 2,
    CLI_DAMAGE = 3,
    CLI_REGRESSION = 4
};

/* ---- Messages, on standard error. Control characters in them are escaped. ---- */

void cli_warn(const char *format, ...) CLI_PRINTF(1);
void cli_error(const char *format, ...) CLI_PRINTF(1);
void cli_report_regression(const char *format, ...) CLI_PRINTF(1);
_Noreturn void cli_fail(const char *format, ...) CLI_PRINTF(1);
_Noreturn void cli_fail_usage(const char *format, ...) CLI_PRINTF(1);

/* While `taker` is not NULL it gets each message, as a whole line, in place of standard error. */
void cli_divert_messages(void (*taker)(const char *line));

/* ---- Memory ---- */

typedef struct cli_list {
    const char **items;
    size_t count;
} cli_list;

void cli_list_add(cli_list *list, const char *item);
/* reallocarray() that cannot fail. */
void *cli_resize(void *items, size_t count, size_t item_size);
/* A terminated copy that lives as long as the process. */
char *cli_keep_text(const char *text, size_t size);
/* Formatted text that lives as long. */
const char *cli_format(const char *format, ...) CLI_PRINTF(1);

/* ---- Options. The same tables give --help, the man pages and the shell completions. ---- */

typedef struct cli_option cli_option;
/* `text` is NULL for an option that takes no value, and else lives as long as the process. */
typedef void cli_setter(const cli_option *option, const char *text);

struct cli_option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what it takes, as "FILE", "DIR", "N" or "text|csv|json"; or NULL */
    const char *help;  /* a phrase in lower case, of any length; NULL hides the option */
    cli_setter *set;
    void *target;
};

cli_setter cli_set_flag;    /* bool */
cli_setter cli_set_text;    /* const char * */
cli_setter cli_add_text;    /* cli_list, for a repeatable option */
cli_setter cli_set_count;   /* uint64_t, decimal or 0x hexadecimal */
cli_setter cli_set_integer; /* int64_t */
cli_setter cli_set_top;     /* size_t; 0 stands for all, and gives SIZE_MAX */
cli_setter cli_set_choice;  /* int or enum: the index of the word in the option's `value` */
cli_setter cli_set_time;    /* const char *, checked now and later given to cli_time() */
cli_setter cli_add_binary;  /* cli_list, for --elf; a CoreSight buffer is given the file too */

/* clang-format off */
#define CLI_OUTPUT_OPTION(path) {"output", 'o', "FILE", "write to FILE", cli_set_text, path}
/* clang-format on */

/* For setters of one's own. `option` is named in the message if the text is wrong. */
uint64_t cli_parse_count(const cli_option *option, const char *text, uint64_t low, uint64_t high);
int cli_parse_choice(const cli_option *option, const char *choices, const char *text);
/* "[+|-]SECONDS[.NANOSECONDS]" */
int64_t cli_parse_seconds(const cli_option *option, const char *text);

typedef struct cli_job cli_job;

typedef struct cli_group {
    const char *title;
    const cli_option *options; /* up to one without a name */
    /* Optional. cli_open() calls it to fill job->options or job->selection; there is no trace yet.
     */
    void (*before_open)(cli_job *job);
} cli_group;

/* NULL if the group has none of this name. */
const cli_option *cli_group_option(const cli_group *group, const char *name);

#define CLI_MAX_GROUPS 10

typedef struct cli_command {
    const char *name;
    const char *summary;  /* a short phrase in lower case */
    const char *operands; /* what follows "unspool NAME [OPTIONS]" */
    const char
        *description; /* optional paragraphs; lines that start with a space are not wrapped */
    /* Of two options with one name or letter, the earlier counts. */
    const cli_group *groups[CLI_MAX_GROUPS];
    int (*run)(cli_list operands); /* gives the exit status */
} cli_command;

/* The command that is running, so that several can share one run(). */
const cli_command *cli_current_command(void);

/* ---- Reading traces ---- */

struct cli_job {
    unspool_trace *trace;
    unspool_open_options options;
    unspool_selection selection; /* reports notices and shows progress */
    unspool_error error;
};

/* Opens the traces as the command's option groups say. From here on Ctrl-C cancels the trace. */
void cli_open(cli_job *job, cli_list paths);
/* For a command that opens no trace itself: fills all of the job but the trace and the times.
 * Ctrl-C then makes selection.on_progress give false. */
void cli_prepare(cli_job *job);
/* Completes the output, reports job->error if `status` is a failure, sums up the notices, closes
 * the trace if there is one, and gives the exit status. */
int cli_finish(cli_job *job, unspool_status status);

/* From here on an interrupt ends the process, and so does one that has come already. A calling
 * script then stops too. */
void cli_die_on_interrupt(void);

/* Has `restore`, which must be safe in a signal handler, called however the process ends. */
void cli_restore_at_end(void (*restore)(void));

/* Warns that "--NAME has no effect REASON" for those options that the user gave. `names` has spaces
 * between them. */
void cli_warn_unused(const char *names, const char *reason);
void cli_warn_unused_group(const cli_group *group, const char *reason);
/* Adds the group's options as the user gave them, but for the names in `skipped`. */
void cli_repeat_options(const cli_group *group, const char *skipped, cli_list *words);
bool cli_reads_coresight(const cli_job *job);
/* For a command that looks at no binaries itself: warns of --elf and --sysroot, unless a CoreSight
 * decoder takes them. */
void cli_warn_unused_binaries(const cli_job *job);

/* A time in any form that --begin takes. A time of day is on the trace's first day. */
int64_t cli_time(const cli_job *job, const char *text);
bool cli_times_are_utc(void); /* --clock-gmt */

/* The callbacks that a job has; `context` is not used. */
unspool_notice_fn cli_notice;
unspool_progress_fn cli_progress;
/* Losses are summed up in one warning at the end, unless this is called: then each gets
 * Babeltrace's line in this style, or with NULL the command answers for them itself. */
void cli_report_losses(const unspool_print_options *style);

/* ---- Output ---- */

/* Writes to the output, unbuffered, after whatever waits in stdout; `context` is not used. */
unspool_write_fn cli_write;
/* Makes a file the output in place of standard output, unless `path` is NULL or "-". Call it after
 * cli_open(): it refuses a file that belongs to the input. Unless the input is live, the
 * file appears at cli_finish(), and not after a failure. */
void cli_redirect_output(const cli_job *job, const char *path);
/* The same for a format that is of no use until it is complete: also live, it appears at the end.
 */
void cli_redirect_whole_output(const cli_job *job, const char *path);
/* Only refuses such a file, for a command that has more than one job. */
void cli_check_output(const cli_job *job, const char *path);
bool cli_output_is_terminal(void);

/* ---- The commands and the groups ---- */

/* --jobs, --sysroot, --strict, --wait and the clock offsets */
extern const cli_group cli_input_group;
/* --begin, --end, --timerange, --clock-gmt, --event, --where, --limit, --stream-intersection */
extern const cli_group cli_selection_group;
/* How to read a raw CoreSight buffer. */
extern const cli_group cli_coresight_group;

#define CLI_TRACE_GROUPS &cli_selection_group, &cli_input_group, &cli_coresight_group

extern const cli_command cli_print_command, cli_check_command, cli_info_command,
    cli_metadata_command, cli_help_command;
extern const cli_command cli_compare_command, cli_sql_command, cli_top_command, cli_report_command,
    cli_view_command;
/* `convert` runs only when --to is given; without it the command is `print`. */
extern const cli_command cli_convert_command, cli_index_command, cli_assemble_command;
extern const cli_command cli_deformat_command, cli_ptm2human_command;

/* ---- What `print` hands to other parts ---- */

/* --debug-info and its kin. Gives NULL unless they ask for it. */
extern const cli_group cli_debug_info_group;
const struct unspool_debug_info_options *cli_debug_info(void);

/* --itm-text. If it replaces the printing of events, the function does that
 * through cli_write(), sets `*status`, and gives true. */
extern const cli_group cli_coresight_print_group;
bool cli_print_coresight(cli_job *job, unspool_print_format format, unspool_status *status);

/* babeltrace2's `-o ctf -w FOLDER`. */
unspool_status cli_write_ctf(cli_job *job, const char *folder);

/* If `url` names a relay daemon and no session, lists the sessions through cli_write(), sets
 * `*status`, and gives true. The job is only prepared. */
bool cli_list_sessions(cli_job *job, const char *url, unspool_status *status);

#endif
