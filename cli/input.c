/* The options that say how traces are opened. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "framework.h"

#define MAX_JOBS 256

static uint64_t jobs;
static const char *sysroot, *reference_host, *metadata;
static int alignment;
static int64_t offset_seconds_ns, offset_ns;
static unspool_clock_shift *shifts;
static size_t shift_count;
static bool force_correlate, wait_for_session, strict, expects_live;

bool cli_is_strict(void)
{
    return strict;
}

static void set_jobs(const cli_option *option, const char *text)
{
    jobs = cli_parse_count(option, text, 0, MAX_JOBS);
}

static void set_offset(const cli_option *option, const char *text)
{
    offset_seconds_ns = cli_parse_seconds(option, text);
}

static void add_shift(const cli_option *option, const char *text)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        cli_fail_usage("--%s takes %s, not '%s'", option->name, option->value, text);
    unspool_clock_shift shift = {cli_keep_text(text, (size_t)(equals - text)),
                                 cli_parse_seconds(option, equals + 1)};
    if (!strstr(shift.path, "://") && access(shift.path, F_OK) &&
        errno != ENOTDIR) /* a folder in an archive */
        cli_fail("%s: cannot shift its clock: %s", shift.path, strerror(errno));
    shifts = cli_resize(shifts, shift_count + 1, sizeof *shifts);
    shifts[shift_count++] = shift;
}

/* A path says by itself what it is, so babeltrace2's option is only checked. */
static void set_format(const cli_option *option, const char *text)
{
    expects_live = cli_parse_choice(option, option->value, text) == 1;
}

bool cli_expects_live(void)
{
    return expects_live;
}

static void configure(cli_job *job)
{
    unspool_open_options *options = &job->options;
    if (__builtin_add_overflow(offset_seconds_ns, offset_ns, &options->clock_offset_ns))
        cli_fail_usage("--clock-offset and --clock-offset-ns add up to more than 292 years");
    options->jobs = jobs;
    options->sysroot = sysroot;
    options->metadata = metadata;
    options->shifts = shifts;
    options->shift_count = shift_count;
    options->force_correlate = force_correlate;
    options->wait_for_session = wait_for_session;
    options->reference_host = reference_host;
    options->align = (unspool_alignment)alignment;
    job->selection.strict = strict;
}

static const cli_option options[] = {
    {"jobs", 'j', "N", "use N threads; the default, 0, is one for each processor", set_jobs, NULL},
    {"strict", 0, NULL, "fail at the first fault in the input", cli_set_flag, &strict},
    {"sysroot", 0, "DIR", "look for the traced machine's binaries below this folder", cli_set_text,
     &sysroot},
    {"metadata", 0, "FILE",
     "take the inputs as bare CTF streams that this file describes: files, -, named pipes, devices "
     "or tcp://HOST:PORT",
     cli_set_text, &metadata},
    {"clock-offset", 0, "SECONDS", "add seconds to every time", set_offset, NULL},
    {"clock-offset-ns", 0, "NS", "add nanoseconds to every time", cli_set_integer, &offset_ns},
    {"clock-shift", 0, "PATH=SECONDS",
     "add seconds, such as -0.00025, to the times of the traces in or below PATH; repeatable",
     add_shift, NULL},
    {"clock-force-correlate", 0, NULL, "take the origin of every clock to be the Unix epoch",
     cli_set_flag, &force_correlate},
    {"align", 0, "none|network",
     "put all hosts' times on one clock, by the TCP segments that they sent each other",
     cli_set_choice, &alignment},
    {"reference", 0, "HOST",
     "the host whose clock the others are set against; by default the first by name", cli_set_text,
     &reference_host},
    {"wait", 0, NULL, "wait for a live session that does not exist yet", cli_set_flag,
     &wait_for_session},
    {"input-format", 'i', "ctf|lttng-live",
     "accepted for babeltrace2's sake; the kind of input is found from its path", set_format, NULL},
    {0},
};

const cli_group cli_input_group = {"Reading", options, configure};
