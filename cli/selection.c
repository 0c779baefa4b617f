/* The options that select events. */
#include <string.h>

#include "framework.h"

typedef struct id_list {
    int64_t *items;
    size_t count;
} id_list;

static const char *begin, *end;
static cli_list events, conditions, comms;
static id_list tids, pids;
static uint64_t limit;
static bool utc, stream_intersection;

bool cli_times_are_utc(void)
{
    return utc;
}

static void set_range(const cli_option *option, const char *text)
{
    const char *first = text + (*text == '[');
    const char *comma = strchr(first, ',');
    if (!comma)
        cli_fail_usage("--%s takes BEGIN,END, not '%s'", option->name, text);
    cli_set_time(&(cli_option){.target = &begin}, cli_keep_text(first, (size_t)(comma - first)));
    const char *second = comma + 1 + strspn(comma + 1, " ");
    cli_set_time(&(cli_option){.target = &end}, cli_keep_text(second, strcspn(second, "]")));
}

static void set_limit(const cli_option *option, const char *text)
{
    limit = cli_parse_count(option, text, 1, UINT64_MAX);
}

static void add_id(const cli_option *option, const char *text)
{
    id_list *ids = option->target;
    ids->items = cli_resize(ids->items, ids->count + 1, sizeof *ids->items);
    ids->items[ids->count++] = (int64_t)cli_parse_count(option, text, 0, INT64_MAX);
}

static void select_events(cli_job *job)
{
    if (conditions.count > 1)
        cli_fail_usage("--where is given twice; join the conditions with && or ||");
    job->selection.events = events.items;
    job->selection.event_count = events.count;
    job->selection.where = conditions.count ? conditions.items[0] : NULL;
    job->selection.tids = tids.items;
    job->selection.tid_count = tids.count;
    job->selection.pids = pids.items;
    job->selection.pid_count = pids.count;
    job->selection.comms = comms.items;
    job->selection.comm_count = comms.count;
    job->selection.limit = limit;
    job->selection.stream_intersection = stream_intersection;
}

void cli_select_times(cli_job *job)
{
    unspool_selection *selection = &job->selection;
    selection->has_begin = begin;
    selection->has_end = end;
    if (begin)
        selection->begin = cli_time(job, begin);
    if (end)
        selection->end = cli_time(job, end);
    if (begin && end && selection->begin > selection->end)
        cli_fail_usage("the range begins (%s) after it ends (%s)", begin, end);
}

static const cli_option options[] = {
    {"begin", 'b', "TIME",
     "start at this time: YYYY-MM-DD [hh:mm[:ss[.ns]]], hh:mm[:ss[.ns]] on the trace's first day, "
     "[-]SECONDS[.ns] from the clock's origin, or +SECONDS[.ns] from the first event",
     cli_set_time, &begin},
    {"end", 'e', "TIME", "stop after this time", cli_set_time, &end},
    {"timerange", 0, "BEGIN,END", "both at once", set_range, NULL},
    {"clock-gmt", 0, NULL, "read and print times in UTC, not in the local zone", cli_set_flag,
     &utc},
    {"event", 0, "GLOB", "take the events whose names match; repeatable", cli_add_text, &events},
    {"where", 0, "EXPR",
     "take the events whose fields satisfy an expression, as in 'size > 4096 && procname ~ "
     "\"db*\"'",
     cli_add_text, &conditions},
    {"tid", 0, "N", "take what belongs to this thread; repeatable", add_id, &tids},
    {"pid", 0, "N", "take what belongs to the threads of this process; repeatable", add_id, &pids},
    {"comm", 0, "GLOB", "take what belongs to the threads whose names match; repeatable",
     cli_add_text, &comms},
    {"limit", 0, "N", "stop after N events", set_limit, NULL},
    {"stream-intersection", 0, NULL, "take only the time in which all of a trace's streams run",
     cli_set_flag, &stream_intersection},
    {0},
};

const cli_group cli_selection_group = {"Selecting events", options, select_events};
