/* The commands that run one analysis each and write its tables. */
#include <stdio.h>
#include <string.h>
#include <unspool/analysis.h>

#include "cli.h"

#define DEFAULT_WORST 100

static unspool_table_options writing = {.size = sizeof writing};
static unspool_analysis_options asking = {.size = sizeof asking};
static const char *output_path, *at;
static cli_list binaries;

static void set_format(const cli_option *option, const char *text)
{
    int choice = cli_parse_choice(option, option->value, text);
    writing.format = strcmp(text, "lcov") == 0 ? UNSPOOL_TABLE_LCOV : (unspool_table_format)choice;
}

static void set_lcov(const cli_option *option, const char *text)
{
    (void)option;
    writing.format = UNSPOOL_TABLE_LCOV;
    output_path = text;
}

static void set_top(const cli_option *option, const char *text)
{
    uint64_t count = cli_parse_count(option, text, 0, UINT32_MAX);
    writing.top = count ? (size_t)count : SIZE_MAX;
    asking.worst = count > DEFAULT_WORST ? (size_t)count : 0;
}

static void check_table(const unspool_analysis_info *analysis)
{
    char names[512] = "";
    for (size_t i = 0; i < analysis->table_count; i++) {
        const char *name = analysis->tables[i]->name;
        if (strcmp(name, writing.table) == 0)
            return;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", name);
    }
    cli_fail_usage("%s has no table '%s'; it has %s", analysis->name, writing.table, names);
}

/* Settles which table is written, so that the analysis can leave the others out. */
static void choose_table(const unspool_analysis_info *analysis)
{
    bool is_table = writing.format <= UNSPOOL_TABLE_JSON;
    if (writing.table && !is_table)
        cli_fail_usage("--table goes with text, csv and json");
    if (writing.table)
        check_table(analysis);
    else if (is_table && (at || asking.chain_tid))
        writing.table = asking.chain_tid ? "chain" : "at";
    asking.table = writing.table;
    if (writing.format == UNSPOOL_TABLE_FOLDED)
        asking.table = "stacks";
    else if (writing.format == UNSPOOL_TABLE_CSV && !asking.table)
        asking.table = analysis->tables[0]->name;
    asking.brief = writing.format == UNSPOOL_TABLE_TEXT;
}

static int run(cli_list operands)
{
    const char *name = cli_current_command()->name;
    const unspool_analysis_info *analysis = unspool_analysis_find(name);
    if (!analysis)
        cli_fail("this library has no analysis called %s", name);
    choose_table(analysis);

    cli_job job;
    cli_open(&job, operands);
    cli_redirect_output(&job, output_path);
    cli_report_losses(NULL);
    asking.elf = binaries.items;
    asking.elf_count = binaries.count;
    asking.has_at = at;
    asking.at = at ? cli_time(&job, at) : 0;

    unspool_results *results;
    unspool_status status =
        unspool_analyze(job.trace, name, &job.selection, &asking, &results, &job.error);
    if (results) {
        unspool_status written =
            unspool_results_write(results, &writing, cli_write, NULL, &job.error);
        status = written < 0 ? written : status;
    }
    unspool_results_free(results);
    return cli_finish(&job, status);
}

static int run_sched(cli_list operands)
{
    if (at && !asking.chain_tid)
        cli_fail_usage("--at picks the wait that --chain TID follows");
    if (!asking.chain_tid && writing.table && strcmp(writing.table, "chain") == 0)
        cli_fail_usage("the table 'chain' needs --chain TID");
    return run(operands);
}

static int run_calls(cli_list operands)
{
    if (!at && writing.table && strcmp(writing.table, "at") == 0)
        cli_fail_usage("the table 'at' needs --at TIME");
    if (at && writing.format == UNSPOOL_TABLE_FOLDED)
        cli_fail_usage(
            "folded stacks are of a time range, so they take --begin and --end, not --at");
    return run(operands);
}

static int run_spans(cli_list operands)
{
    if (!asking.from || !asking.to)
        cli_fail_usage("spans needs --from EVENT and --to EVENT");
    return run(operands);
}

/* clang-format off */
#define TABLE_OPTIONS(formats, help)                                                               \
    {"format", 0, formats, help, set_format, NULL},                                                \
    {"table", 0, "NAME", "write this table alone, with all its rows and columns; without it, "     \
     "CSV has the first table, and text and JSON have several", cli_set_text, &writing.table},     \
    {"top", 0, "N", "write the first N rows of each table; 0 is all", set_top, NULL},                        \
    {"output", 'o', "FILE", "write to FILE", cli_set_text, &output_path}
#define PLAIN_TABLE_OPTIONS TABLE_OPTIONS("text|csv|json", "text is for people, and the default")
#define ELF_OPTION                                                                                 \
    {"elf", 0, "FILE[@ADDRESS]", "take symbols from FILE, loaded at ADDRESS, where the trace has " \
     "no mappings; repeatable", cli_add_text, &binaries}
/* clang-format on */

static const cli_option plain_options[] = {PLAIN_TABLE_OPTIONS, {0}};

static const cli_option sched_options[] = {
    PLAIN_TABLE_OPTIONS,
    {"chain", 0, "TID", "follow the wakers back from the longest wait of this thread",
     cli_set_thread, &asking.chain_tid},
    {"at", 0, "TIME", "with --chain, follow the wait that holds TIME", cli_set_time, &at},
    {0},
};

static const cli_option calls_options[] = {
    TABLE_OPTIONS("text|csv|json|folded",
                  "text is for people, and the default; folded is for flame graph tools"),
    {"at", 0, "TIME", "show each thread's stack at TIME", cli_set_time, &at},
    ELF_OPTION,
    {0},
};

static const cli_option memory_options[] = {PLAIN_TABLE_OPTIONS, ELF_OPTION, {0}};

static const cli_option spans_options[] = {
    {"from", 0, "EVENT", "the event that begins a span; a glob", cli_set_text, &asking.from},
    {"to", 0, "EVENT", "the event that ends it; a glob", cli_set_text, &asking.to},
    {"key", 0, "FIELD", "pair the two by this field, and not by thread", cli_set_text, &asking.key},
    PLAIN_TABLE_OPTIONS,
    {0},
};

static const cli_option coverage_options[] = {
    TABLE_OPTIONS("text|csv|json|lcov", "text is for people, and the default"),
    {"lcov", 0, "FILE", "the same as --format lcov -o FILE", set_lcov, NULL},
    {0},
};

#define DEFINE_COMMAND(word, option_list, runner, summary_text, description_text)                  \
    static const cli_group word##_group = {.title = "Analysis", .options = option_list};           \
    const cli_command cli_##word##_command = {.name = #word,                                       \
                                              .summary = summary_text,                             \
                                              .operands = "TRACE...",                              \
                                              .description = description_text,                     \
                                              .groups = {&word##_group, CLI_TRACE_GROUPS},         \
                                              .run = runner}

DEFINE_COMMAND(cpu, plain_options, run, "show who used the CPUs",
               "Gives the CPU time of each thread and process, and how busy each CPU was, from "
               "the switches in a trace of Linux or Zephyr.");

DEFINE_COMMAND(sched, sched_options, run_sched, "show how long threads waited, and for whom",
               "Gives each thread's time runnable, asleep and blocked, and the longest waits for "
               "a CPU, each with its waker and with the thread that held the CPU.");

DEFINE_COMMAND(syscalls, plain_options, run, "count and time the system calls",
               "Gives counts, errors and latencies by call and by thread, and the slowest calls.");

DEFINE_COMMAND(irq, plain_options, run, "count and time the interrupts",
               "Gives counts and durations of hard and soft interrupts, by number and by CPU.");

DEFINE_COMMAND(io, plain_options, run, "show the bytes moved by file, and disk latency",
               "Gives the bytes that system calls read and wrote, by thread and by file, and the "
               "latency of block requests by device.");

DEFINE_COMMAND(calls, calls_options, run_calls, "profile the function calls",
               "Gives calls, total time and self time by function and by thread, and the call "
               "tree, from a program that was traced with liblttng-ust-cyg-profile. Text shows "
               "the tables 'tree' and 'stacks' only with --table.");

DEFINE_COMMAND(memory, memory_options, run, "show heap use and leaks",
               "Gives live and peak bytes, and the blocks that were never freed by the function "
               "that allocated them, from a program that was traced with "
               "liblttng-ust-libc-wrapper. Text shows the tables 'timeline' (use over time) and "
               "'functions' (all allocations) only with --table.");

DEFINE_COMMAND(spans, spans_options, run_spans, "time the spans between two events of your own",
               "Pairs each --from event with the next --to event of the same thread or key, and "
               "gives counts, percentiles and the slowest cases.");

DEFINE_COMMAND(coverage, coverage_options, run, "show which code a CoreSight trace ran",
               "Gives the functions and source lines that were executed, and how often.");
