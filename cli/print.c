/* unspool print */
#include <stdlib.h>
#include <string.h>
#include <unspool/summary.h>

#include "framework.h"

#define TEXT_OPTIONS "clock-date clock-seconds clock-cycles no-delta names fields color"

static unspool_print_options style = {.size = sizeof style};
static const char *output_path;

static enum {
    COLOR_AUTO,
    COLOR_NEVER,
    COLOR_ALWAYS
} color;

static enum {
    OUTPUT_TEXT,
    OUTPUT_CTF,
    OUTPUT_DUMMY,
    OUTPUT_METADATA
} output_kind;

/* Adds up the flags for a list of words. `flags` has one entry for each of the choices. */
static unsigned parse_words(const cli_option *option, const char *text, const char *choices,
                            const unsigned *flags)
{
    unsigned sum = 0;
    for (char *rest = cli_keep_text(text, strlen(text)); rest;) {
        char *word = strsep(&rest, ", ");
        if (*word)
            sum |= flags[cli_parse_choice(option, choices, word)];
    }
    return sum;
}

static void add_names(const cli_option *option, const char *text)
{
    enum {
        PAYLOAD = UNSPOOL_NAMES_PAYLOAD,
        CONTEXT = UNSPOOL_NAMES_CONTEXT,
        ALL = PAYLOAD | CONTEXT | UNSPOOL_NAMES_SCOPE | UNSPOOL_NAMES_HEADER
    };
    static const unsigned flags[] = {
        PAYLOAD, PAYLOAD, PAYLOAD, CONTEXT, CONTEXT, UNSPOOL_NAMES_SCOPE, UNSPOOL_NAMES_HEADER,
        ALL,     0};
    style.names |=
        UNSPOOL_NAMES_NONE |
        parse_words(option, text, "payload|args|arg|context|ctx|scope|header|all|none", flags);
}

static void add_fields(const cli_option *option, const char *text)
{
    static const unsigned flags[] = {UNSPOOL_FIELDS_TRACE,
                                     UNSPOOL_FIELDS_HOSTNAME,
                                     UNSPOOL_FIELDS_DOMAIN,
                                     UNSPOOL_FIELDS_PROCNAME,
                                     UNSPOOL_FIELDS_VPID,
                                     UNSPOOL_FIELDS_LOG_LEVEL,
                                     UNSPOOL_FIELDS_EMF,
                                     0, /* babeltrace2 takes "callsite" and prints nothing for it */
                                     UNSPOOL_FIELDS_TRACE | UNSPOOL_FIELDS_HOSTNAME |
                                         UNSPOOL_FIELDS_DOMAIN | UNSPOOL_FIELDS_PROCNAME |
                                         UNSPOOL_FIELDS_VPID | UNSPOOL_FIELDS_LOG_LEVEL |
                                         UNSPOOL_FIELDS_EMF,
                                     0};
    style.fields |= UNSPOOL_FIELDS_NONE |
                    parse_words(option, text,
                                "trace|trace:hostname|trace:domain|trace:procname|trace:vpid|"
                                "loglevel|emf|callsite|all|none",
                                flags);
}

static void set_output_kind(const cli_option *option, const char *text)
{
    if (strpbrk(text, "/."))
        cli_fail_usage("here -o names a format, as in babeltrace2; use -w FILE for the text, or "
                       "'unspool convert --to FORMAT -o %s' to convert",
                       text);
    cli_set_choice(option, text);
}

static bool wants_color(void)
{
    const char *setting = getenv("BABELTRACE_TERM_COLOR");
    const char *terminal = getenv("TERM");
    const char *refusal = getenv("NO_COLOR");
    if (color != COLOR_AUTO)
        return color == COLOR_ALWAYS;
    if (setting && !strcasecmp(setting, "always"))
        return true;
    if ((setting && !strcasecmp(setting, "never")) || (refusal && *refusal))
        return false;
    return cli_output_is_terminal() && terminal && strcmp(terminal, "dumb") != 0;
}

static unspool_status print_events(cli_job *job)
{
    unspool_status status;
    if (cli_print_coresight(job, style.format, &status)) {
        cli_warn_unused(TEXT_OPTIONS " disassemble", "with --itm-text");
        cli_warn_unused_group(&cli_debug_info_group, "with --itm-text");
        return status;
    }
    style.clock_gmt = cli_times_are_utc();
    style.color = style.format == UNSPOOL_PRINT_TEXT && wants_color();
    style.for_terminal = cli_output_is_terminal();
    style.debug_info = cli_debug_info();
    cli_report_losses(&style);
    return unspool_print(job->trace, &job->selection, &style, cli_write, NULL, &job->error);
}

static int discard(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return 0;
}

static unspool_status only_read(cli_job *job)
{
    return unspool_check(job->trace, &job->selection, NULL, discard, NULL, &job->error);
}

static void warn_of_unused_options(void)
{
    if (output_kind != OUTPUT_TEXT) {
        static const char reason[] = "unless the output format is text";
        cli_warn_unused(TEXT_OPTIONS " format disassemble", reason);
        cli_warn_unused_group(&cli_debug_info_group, reason);
        cli_warn_unused_group(&cli_coresight_print_group, reason);
    }
    if (output_kind == OUTPUT_METADATA) {
        cli_warn_unused_group(&cli_selection_group, "on metadata");
        cli_warn_unused_group(&cli_coresight_group, "on metadata");
        cli_warn_unused(CLI_CLOCK_OPTIONS " sysroot", "on metadata");
    }
    if (style.format != UNSPOOL_PRINT_TEXT)
        cli_warn_unused(TEXT_OPTIONS, "on JSON Lines");
    if (style.clock_cycles)
        cli_warn_unused("clock-date clock-seconds", "with --clock-cycles");
    if (style.clock_seconds)
        cli_warn_unused("clock-date", "with --clock-seconds");
}

static int run(cli_list operands)
{
    cli_job job;
    unspool_status status;
    if (output_kind == OUTPUT_CTF && !output_path)
        cli_fail_usage("-o ctf needs a folder to write to: add -w DIR");
    warn_of_unused_options();
    if (output_kind == OUTPUT_METADATA && !output_path)
        return cli_metadata_command.run(operands);
    if (operands.count == 1) {
        cli_prepare(&job);
        if (cli_list_sessions(&job, operands.items[0], &status)) {
            cli_warn_unused(TEXT_OPTIONS " format disassemble output output-format",
                            "on a list of sessions");
            cli_warn_unused_group(&cli_selection_group, "on a list of sessions");
            return cli_finish(&job, status);
        }
    }
    cli_open(&job, operands);
    if (!cli_reads_coresight(&job) && (output_kind != OUTPUT_TEXT || !cli_debug_info()))
        cli_warn_unused("sysroot", "on CTF without --debug-info");
    if (output_kind == OUTPUT_CTF)
        return cli_finish(&job, cli_write_ctf(&job, output_path));
    cli_redirect_output(&job, output_path);
    if (output_kind == OUTPUT_METADATA)
        status = cli_write_metadata(&job);
    else if (output_kind == OUTPUT_DUMMY)
        status = only_read(&job);
    else
        status = print_events(&job);
    return cli_finish(&job, status);
}

static const cli_option options[] = {
    {"format", 0, "text|jsonl", "print Babeltrace's text, the default, or JSON Lines",
     cli_set_choice, &style.format},
    {"output", 'w', "FILE", "write to FILE, or with -o ctf to that folder", cli_set_text,
     &output_path},
    {"output-format", 'o', "text|ctf|dummy|ctf-metadata",
     "as in babeltrace2: print the events, write them as CTF 1.8, only read them, or print the "
     "metadata",
     set_output_kind, &output_kind},
    {"clock-date", 0, NULL, "print the date before the time", cli_set_flag, &style.clock_date},
    {"clock-seconds", 0, NULL, "print times as seconds from the clock's origin", cli_set_flag,
     &style.clock_seconds},
    {"clock-cycles", 0, NULL, "print times as the clock's raw cycles", cli_set_flag,
     &style.clock_cycles},
    {"no-delta", 0, NULL, "leave out the time since the previous event", cli_set_flag,
     &style.no_delta},
    {"names", 'n', "LIST", "print the names of these: payload, context, scope, header, all or none",
     add_names, NULL},
    {"fields", 'f', "LIST",
     "print these before the event's name: trace, trace:hostname, trace:domain, trace:procname, "
     "trace:vpid, loglevel, emf, all or none",
     add_fields, NULL},
    {"disassemble", 0, NULL,
     "list the instructions of each CoreSight range, under their source lines", cli_set_flag,
     &style.disassemble},
    {"color", 0, "auto|never|always", "when to colour the text; auto means on a terminal",
     cli_set_choice, &color},
    {0},
};

static const cli_group group = {.title = "Printing", .options = options};

const cli_command cli_print_command = {
    .name = "print",
    .summary = "print the events in time order (the default)",
    .operands = "TRACE...",
    .description = "The text is Babeltrace's, and so are the options that shape it.\n"
                   "\n"
                   "  unspool TRACE | less\n"
                   "  unspool TRACE --event 'sched_*' --where 'next_tid == 181' --limit 10\n"
                   "  unspool TRACE --begin +1.5 --end +2 --format jsonl\n",
    .groups = {&group, &cli_debug_info_group, &cli_coresight_print_group, CLI_TRACE_GROUPS,
               &cli_babeltrace_group},
    .run = run,
};
