/* syscalls: counts, errors and latencies, by thread and by call. */
#include <stdlib.h>

#include "engine/analysis.h"
#include "state/open_syscalls.h"

enum {
    THREADS,
    CALLS,
    SLOWEST,
    ERRORS,
    HISTOGRAM
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("syscall", USP_NAME(2)),
    USP_COUNT_COLUMN("calls", 0),
    USP_COUNT_COLUMN("errors", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_LATENCY_COLUMNS,
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
};

static const unspool_column call_columns[] = {
    USP_TEXT_COLUMN("syscall", USP_NAME(1)),
    USP_COUNT_COLUMN("calls", 0),
    USP_COUNT_COLUMN("errors", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_LATENCY_COLUMNS,
};

static const unspool_column slowest_columns[] = {
    USP_TIME_COLUMN("begin", 0),
    USP_NS_COLUMN("duration_ns", 0),
    USP_TEXT_COLUMN("syscall", 0),
    USP_ID_COLUMN("ret", 0),
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_HOST_COLUMN,
};

static const unspool_column error_columns[] = {
    USP_TEXT_COLUMN("syscall", USP_NAME(1)),
    USP_ID_COLUMN("errno", USP_NAME(2)),
    USP_TEXT_COLUMN("error", USP_NAME(2)),
    USP_COUNT_COLUMN("calls", 0),
};

static const unspool_column interval_columns[] = {
    USP_INTERVAL_COLUMNS,    USP_ID_COLUMN("tid", 0),    USP_TEXT_COLUMN("syscall", 0),
    USP_ID_COLUMN("ret", 0), USP_TEXT_COLUMN("comm", 0), USP_ID_COLUMN("pid", 0),
    USP_HOST_COLUMN,
};

static const unspool_table_info thread_table =
    USP_TABLE("threads", "System calls by thread", thread_columns, .order = "-total_ns");
static const unspool_table_info call_table =
    USP_TABLE("calls", "System calls over all threads", call_columns, .order = "-total_ns");
static const unspool_table_info slowest_table = USP_TABLE(
    "slowest", "The slowest calls", slowest_columns, .order = "-duration_ns", .worst_cases = true);
static const unspool_table_info error_table =
    USP_TABLE("errors", "Errors", error_columns, .order = "-calls");
static const unspool_table_info histogram_table = USP_TABLE(
    "histogram", "Latency of all calls", usp_histogram_columns, .show = UNSPOOL_SHOW_ALL_ROWS);
static const unspool_table_info interval_table =
    USP_INTERVAL_TABLE("Each system call", interval_columns);
static const unspool_table_info *const all_tables[] = {
    &thread_table,    &call_table,     &slowest_table, &error_table,
    &histogram_table, &usp_gaps_table, &interval_table};

static const unspool_column call_values[] = {USP_ID_COLUMN("ret", 0)};
static const usp_track call_track = {"syscalls",
                                     "system calls",
                                     USP_BY_THREAD,
                                     USP_NESTED,
                                     USP_VALUES(call_values),
                                     .counts_whole = true,
                                     .table = &interval_table,
                                     .label_column = "syscall",
                                     .noun = "system call",
                                     .group = "threads",
                                     .heading = "Threads",
                                     .order = 31,
                                     .colour = USP_COLOUR_BY_RESULT,
                                     .entry = USP_MEANS_SYSCALL_ENTRY,
                                     .exit = USP_MEANS_SYSCALL_EXIT};
static const usp_track *const tracks[] = {&call_track};

/* Of one call, in one thread or in all. */
typedef struct figures {
    const usp_syscall *call;
    const usp_thread *thread;
    uint64_t errors;
    usp_distribution latencies;
    struct figures *older;
} figures;

typedef struct error_count {
    const usp_syscall *call;
    int number;
    uint64_t calls;
} error_count;

typedef struct slow_call {
    int64_t begin, result;
    const usp_syscall *call;
    const usp_thread *thread;
} slow_call;

typedef struct syscalls_analysis {
    usp_pass *pass;
    usp_syscall_listener listener;
    const usp_open_syscalls *open;
    usp_map figures; /* by thread and call */
    figures *newest; /* their list lies in the order of memory, and so is quicker to go through */
    usp_map errors;  /* by call and number */
    usp_worst *slowest;
} syscalls_analysis;

static void count_error(syscalls_analysis *analysis, const usp_syscall *call, int number)
{
    error_count *count =
        usp_entry(analysis->pass, &analysis->errors,
                  call->index * (USP_MAX_ERRNO + 1) + (size_t)number, sizeof *count);
    if (count)
        *count = (error_count){call, number, count->calls + 1};
}

static void on_leave(usp_syscall_listener *listener, usp_thread *thread,
                     const usp_open_syscall *open, const unspool_event *event)
{
    syscalls_analysis *analysis = USP_CONTAINER(listener, syscalls_analysis, listener);
    usp_pass *pass = analysis->pass;
    if (open->counts && pass->wants_intervals)
        usp_emit(pass, &(usp_interval){&call_track, open->begin, event->time,
                                       .label = open->call->name, .thread = thread,
                                       .values = (unspool_cell[]){usp_integer_cell(open->result)}});
    if (!open->counts || !pass->wants_tables)
        return;
    figures *row = usp_entry(pass, &analysis->figures,
                             (uint64_t)thread->index << 24 ^ open->call->index, sizeof *row);
    if (!row)
        return;
    if (USP_UNLIKELY(!row->call)) {
        *row = (figures){open->call, thread, .older = analysis->newest};
        analysis->newest = row;
    }
    uint64_t latency = usp_elapsed(open->begin, event->time);
    pass->out_of_memory |= !usp_distribution_add(&row->latencies, latency);
    if (open->result < 0 && open->result >= -USP_MAX_ERRNO) {
        row->errors++;
        count_error(analysis, open->call, (int)-open->result);
    }
    slow_call *slow = usp_worst_offer(analysis->slowest, latency);
    if (slow)
        *slow = (slow_call){open->begin, open->result, open->call, thread};
}

static void add_calls(syscalls_analysis *analysis, unspool_table *tables)
{
    usp_pass *pass = analysis->pass;
    USP_VECTOR(figures) sums = {0};
    for (figures *row = analysis->newest; row; row = row->older) {
        USP_ADD_ROW(&tables[THREADS], usp_tid_cell(row->thread), usp_text_cell(row->call->name),
                    usp_amount_cell(row->latencies.count), usp_amount_cell(row->errors),
                    usp_amount_cell(row->latencies.total), USP_LATENCY_CELLS(&row->latencies),
                    usp_comm_cell(row->thread), usp_pid_cell(row->thread),
                    usp_host_cell(row->thread->host));
        if (!tables[CALLS].wanted && !tables[HISTOGRAM].wanted)
            continue;
        if (row->call->index >= sums.count && !USP_RESIZE(&sums, row->call->index + 1)) {
            pass->out_of_memory = true;
            break;
        }
        figures *sum = &sums.items[row->call->index];
        sum->call = row->call;
        sum->errors += row->errors;
        pass->out_of_memory |= !usp_distribution_merge(&sum->latencies, &row->latencies);
    }

    usp_histogram all = {0};
    for (size_t i = 0; i < sums.count; i++) {
        figures *sum = &sums.items[i];
        if (sum->call)
            USP_ADD_ROW(&tables[CALLS], usp_text_cell(sum->call->name),
                        usp_amount_cell(sum->latencies.count), usp_amount_cell(sum->errors),
                        usp_amount_cell(sum->latencies.total), USP_LATENCY_CELLS(&sum->latencies));
        usp_count_in_histogram(&all, &sum->latencies);
        usp_distribution_free(&sum->latencies);
    }
    usp_add_histogram(&tables[HISTOGRAM], &all);
    free(sums.items);
}

/* The kernel's own codes reach a tracer before they become EINTR or a restart. */
static const char *error_name(int number)
{
    static const char *const restarts[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
                                           "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"};
    size_t restart = (size_t)number - 512;
    return restart < USP_COUNT(restarts) ? restarts[restart] : strerrorname_np(number);
}

static unspool_status fill(void *state, unspool_table *tables)
{
    syscalls_analysis *analysis = state;
    add_calls(analysis, tables);
    for (size_t i = 0; i < analysis->slowest->cases.count; i++) {
        const usp_worst_case *worst = &analysis->slowest->cases.items[i];
        const slow_call *slow = worst->item;
        USP_ADD_ROW(&tables[SLOWEST], usp_time_cell(slow->begin), usp_amount_cell(worst->weight),
                    usp_text_cell(slow->call->name), usp_integer_cell(slow->result),
                    usp_tid_cell(slow->thread), usp_comm_cell(slow->thread),
                    usp_host_cell(slow->thread->host));
    }
    for (size_t i = 0; i < analysis->errors.capacity; i++) {
        const error_count *count = analysis->errors.entries[i].value;
        if (count)
            USP_ADD_ROW(&tables[ERRORS], usp_text_cell(count->call->name),
                        usp_integer_cell(count->number), usp_text_cell(error_name(count->number)),
                        usp_amount_cell(count->calls));
    }

    return UNSPOOL_OK;
}

static bool has_open(void *state, int64_t time)
{
    const syscalls_analysis *analysis = state;
    usp_pass *pass = analysis->pass;
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next) {
        const usp_open_syscall *open = usp_open_syscall_of(analysis->open, thread);
        if (open && open->begin <= time && thread->state != USP_STATE_DEAD &&
            usp_selects_thread(pass, thread))
            return true;
    }
    return false;
}

static bool uses(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_SYSCALL_ENTRY);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    if (uses(event_class) || usp_means(event_class, USP_MEANS_SYSCALL_EXIT))
        usp_mark_drawn(((syscalls_analysis *)state)->pass);
}

static unspool_status start(void *state, usp_pass *pass)
{
    syscalls_analysis *analysis = state;
    analysis->pass = pass;
    analysis->listener.leave = on_leave;
    analysis->slowest = usp_worst_cases(pass, &slowest_table, sizeof(slow_call));
    analysis->open = usp_follow_syscalls(pass, &analysis->listener);
    return UNSPOOL_OK;
}

static unspool_status finish(void *state)
{
    const syscalls_analysis *analysis = state;
    usp_pass *pass = analysis->pass;
    for (usp_thread *thread = pass->tracker.first_thread; thread && pass->wants_unfinished;
         thread = thread->next) {
        const usp_open_syscall *open = usp_open_syscall_of(analysis->open, thread);
        if (open && open->matched && !thread->exiting && !thread->replaced &&
            !usp_lane_lost_since(open->lane, open->begin))
            usp_emit(pass, &(usp_interval){&call_track, open->begin, pass->last_time,
                                           .label = open->call->name, .thread = thread,
                                           .values = (unspool_cell[]){usp_null_cell()}});
    }
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    syscalls_analysis *analysis = state;
    for (figures *row = analysis->newest; row; row = row->older)
        usp_distribution_free(&row->latencies);
    usp_map_free(&analysis->figures);
    usp_map_free(&analysis->errors);
}

static USP_KEEPER(keep, syscalls_analysis, USP_SETUP(pass), USP_SETUP(listener), USP_SETUP(open),
                  USP_FIGURE(figures), USP_FIGURE(newest), USP_FIGURE(errors), USP_FIGURE(slowest));

const usp_analysis usp_syscalls_analysis = {
    .info = {.name = "syscalls",
             .summary = "system calls: counts, errors and latencies",
             .purpose = "count and time the system calls",
             .description =
                 "Gives counts, errors and latencies by call and by thread, and the slowest calls.",
             USP_TABLES(all_tables)},
    USP_TRACKS(tracks),
    .needs = "system calls",
    .advice = USP_RECORD_SYSCALLS,
    .loss_effect = "calls that span a gap are left out, so counts, errors and times are too low",
    .narrows = true,
    .keeps_all_threads = true,
    .uses = uses,
    .part = {.state_size = sizeof(syscalls_analysis),
             .lets_threads_go = true,
             .start = start,
             .keep = keep,
             .bind = bind_class,
             .finish = finish,
             .destroy = destroy},
    .has_open = has_open,
    .fill = fill,
};
