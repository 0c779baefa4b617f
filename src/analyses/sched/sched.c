/* sched: how long threads waited for a CPU, and how long they slept. */
#include "analyses/sched/chain.h"
#include "analyses/sched/long_waits.h"
#include "engine/analysis.h"

enum {
    THREADS,
    WAITS,
    HISTOGRAM,
    CHAIN
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_NS_COLUMN("wait_ns", 0),
    USP_NS_COLUMN("max_wait_ns", USP_LARGEST),
    USP_COUNT_COLUMN("waits", 0),
    USP_NS_COLUMN("p50_ns", USP_PERCENTILE(50)),
    USP_NS_COLUMN("p90_ns", UNSPOOL_SHOW_ON_REQUEST | USP_PERCENTILE(90)),
    USP_NS_COLUMN("p99_ns", USP_PERCENTILE(99)),
    USP_NS_COLUMN("asleep_ns", 0),
    USP_NS_COLUMN("blocked_ns", 0),
    USP_NS_COLUMN("iowait_ns", 0),
    USP_COUNT_COLUMN("migrations", 0),
    USP_COUNT_COLUMN("boosts", 0),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
};

static const unspool_column wait_columns[] = {
    USP_TIME_COLUMN("begin", 0), USP_NS_COLUMN("wait_ns", 0), USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),  USP_TEXT_COLUMN("after", 0), USP_BLAME_COLUMNS,
};

static const unspool_column interval_columns[] = {
    USP_INTERVAL_COLUMNS,        USP_ID_COLUMN("tid", 0),       USP_TEXT_COLUMN("comm", 0),
    USP_TEXT_COLUMN("state", 0), USP_ID_COLUMN("waker_tid", 0), USP_TEXT_COLUMN("waker", 0),
    USP_ID_COLUMN("cpu", 0),     USP_ID_COLUMN("pid", 0),       USP_HOST_COLUMN,
};

static const unspool_table_info thread_table = USP_TABLE(
    "threads", "Time spent waiting for a CPU, by thread", thread_columns, .order = "-wait_ns");
static const unspool_table_info wait_table = USP_TABLE(
    "waits", "The longest waits for a CPU", wait_columns, .order = "-wait_ns", .worst_cases = true);
static const unspool_table_info histogram_table = USP_TABLE(
    "histogram", "Length of all waits", usp_histogram_columns, .show = UNSPOOL_SHOW_ALL_ROWS);
static const unspool_table_info interval_table =
    USP_INTERVAL_TABLE("Each state of a thread", interval_columns);
static const unspool_table_info *const all_tables[] = {&thread_table,    &wait_table,
                                                       &histogram_table, &usp_chain_table,
                                                       &usp_gaps_table,  &interval_table};

static const unspool_column state_values[] = {USP_ID_COLUMN("waker_tid", UNSPOOL_SHOW_ON_REQUEST),
                                              USP_TEXT_COLUMN("waker", UNSPOOL_SHOW_ON_REQUEST)};
static const usp_category state_categories[] = {
    [USP_STATE_RUNNING - 1] = {"running", "running", "running", "cpu"},
    [USP_STATE_RUNNABLE - 1] = {"runnable", "waiting for a CPU", "runnable", "cpu"},
    [USP_STATE_ASLEEP - 1] = {"asleep", "asleep", "asleep", "waker_tid"},
    [USP_STATE_BLOCKED - 1] = {"blocked", "blocked", "blocked", "waker_tid"},
};
static const usp_track state_track = {"states",
                                      "state",
                                      USP_BY_THREAD,
                                      USP_STATES,
                                      USP_VALUES(state_values),
                                      .table = &interval_table,
                                      .label_column = "state",
                                      .group = "threads",
                                      .heading = "Threads",
                                      .order = 30,
                                      USP_CATEGORIES(state_categories),
                                      .scheduler = USP_SCHEDULER_STATES};
static const usp_track *const tracks[] = {&state_track};

static const unspool_parameter_info *const parameters[] = {
    &(const unspool_parameter_info){
        "chain", UNSPOOL_PARAMETER_NUMBER, "TID",
        .help = "follow the wakers back from the longest wait of this thread"},
    &(const unspool_parameter_info){"at", UNSPOOL_PARAMETER_TIME, "TIME",
                                    .help = "with --chain, follow the wait that holds TIME",
                                    .needs = "chain"},
};

typedef struct thread_figures {
    usp_distribution waits;
    uint64_t asleep, blocked;
    uint64_t reported[USP_REPORT_COUNT];
    uint64_t cpu_changes;
    const usp_cpu *last_cpu;
    bool has_figures;
} thread_figures;

typedef struct sched_analysis {
    usp_pass *pass;
    usp_scheduling_listener listener;
    usp_slot slot; /* of thread_figures */
    const usp_wakers *wakers;
    usp_long_waits *waits; /* or NULL */
    usp_chain *chain;      /* likewise */
    bool has_reports[USP_REPORT_COUNT];
    bool has_wakeups, has_states;
} sched_analysis;

static thread_figures *figures_of(const sched_analysis *analysis, usp_thread *thread)
{
    return thread ? usp_slot_in(analysis->pass, thread->slots, analysis->slot) : NULL;
}

static void emit_state(const sched_analysis *analysis, usp_thread *thread, int64_t end)
{
    usp_pass *pass = analysis->pass;
    bool slept = thread->state == USP_STATE_ASLEEP || thread->state == USP_STATE_BLOCKED;
    const usp_waker *waker =
        slept && end <= pass->end ? usp_last_waker(analysis->wakers, thread) : NULL;
    unspool_cell values[] = {usp_null_cell(), usp_null_cell()};
    /* An earlier wake-up ended an earlier sleep, unless it raced with the switch out. */
    if (waker && (waker->time > thread->since || waker->time == end || thread->waking)) {
        values[0] = usp_tid_cell(waker->thread);
        values[1] = waker->thread ? usp_comm_cell(waker->thread) : usp_text_cell(waker->interrupt);
    }
    usp_emit(pass,
             &(usp_interval){&state_track, thread->since, end,
                             .label = usp_state_name(thread->state), .thread = thread,
                             .cpu = thread->cpu, .values = values, .category = thread->state - 1});
}

static void on_state(usp_scheduling_listener *listener, usp_thread *thread, int64_t end)
{
    sched_analysis *analysis = USP_CONTAINER(listener, sched_analysis, listener);
    usp_pass *pass = analysis->pass;
    int64_t begin = thread->since;
    if (pass->wants_intervals) {
        analysis->has_states = true;
        emit_state(analysis, thread, end);
    }
    thread_figures *figures = pass->wants_tables ? figures_of(analysis, thread) : NULL;
    if (!figures)
        return;
    uint64_t time = usp_clip(pass, begin, end);
    if (thread->state == USP_STATE_ASLEEP) {
        figures->asleep += time;
    } else if (thread->state == USP_STATE_BLOCKED) {
        figures->blocked += time;
    } else if (thread->state == USP_STATE_RUNNING) {
        figures->cpu_changes += figures->last_cpu && figures->last_cpu != thread->cpu &&
                                begin >= pass->begin && begin <= pass->end;
        figures->last_cpu = thread->cpu;
    } else if (usp_wait_counts(pass, begin, end)) {
        pass->out_of_memory |= !usp_distribution_add(&figures->waits, time);
    }
    figures->has_figures |= time != 0;
}

typedef struct report_fields {
    usp_report_kind report;
    usp_subject subject;
    const unspool_field *delay, *before, *after;
} report_fields;

static void on_report(void *state, void *binding, const unspool_event *event)
{
    sched_analysis *analysis = state;
    const report_fields *fields = binding;
    usp_pass *pass = analysis->pass;
    analysis->has_reports[fields->report] = true;
    thread_figures *figures = figures_of(analysis, usp_read_subject(pass, &fields->subject, event));
    if (!figures || !usp_counts(pass, event))
        return;
    int64_t before = usp_optional_integer(event, fields->before);
    int64_t after = usp_optional_integer(event, fields->after);
    uint64_t amount = USP_MIN((uint64_t)usp_optional_integer(event, fields->delay),
                              usp_elapsed(pass->begin, event->time));
    if (fields->report == USP_REPORTED_MIGRATION)
        amount = after != before;
    else if (fields->report == USP_REPORTED_BOOST)
        amount = after < before;
    else if (fields->report == USP_REPORTED_WAIT && !pass->lane->origin->host->has_switches)
        pass->out_of_memory |= !usp_distribution_add(&figures->waits, amount);
    figures->reported[fields->report] += amount;
    figures->has_figures = true;
}

static bool has_open(void *state, int64_t time)
{
    usp_pass *pass = ((sched_analysis *)state)->pass;
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next) {
        bool known = thread->state != USP_STATE_UNKNOWN && thread->state != USP_STATE_DEAD;
        bool open =
            (known && thread->since <= time) || (thread->waking && thread->waking_at <= time);
        if (open && !thread->idle && usp_selects_thread(pass, thread))
            return true;
    }
    return false;
}

static bool uses(const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    return meaning.kind == USP_MEANS_SWITCH ||
           (meaning.kind == USP_MEANS_SWITCH_IN &&
            usp_source_tells(event_class, USP_MEANS_WAKEUP)) ||
           (meaning.kind == USP_MEANS_REPORT && meaning.variant <= USP_REPORTED_IOWAIT);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    sched_analysis *analysis = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    analysis->has_wakeups |= meaning.kind == USP_MEANS_WAKEUP;
    usp_report_kind kind = meaning.variant;
    /* Waits and sleeps are taken from the switches, if there are any. */
    if (meaning.kind != USP_MEANS_REPORT ||
        (kind < USP_REPORTED_IOWAIT && usp_source_tells(event_class, USP_MEANS_SWITCH)))
        return;
    report_fields *fields = usp_hook(analysis->pass, on_report, analysis, sizeof *fields);
    if (!fields)
        return;
    *fields = (report_fields){
        kind, usp_bind_subject(&meaning), usp_role_field(&meaning, USP_AS_DELAY),
        usp_role_field(&meaning, USP_AS_BEFORE), usp_role_field(&meaning, USP_AS_AFTER)};
    /* The kernel sends the others only if kernel.sched_schedstats is set. */
    analysis->has_reports[kind] |= kind == USP_REPORTED_BOOST;
}

/* Half a switch does not tell a preemption from a sleep; only wake-ups do. */
static bool hides_states(const usp_thread *thread)
{
    return thread->cpu && thread->cpu->has_half_switches && !thread->origin->has_wakeups;
}

static void add_thread(const sched_analysis *analysis, unspool_table *table,
                       const usp_thread *thread, thread_figures *figures)
{
    const bool *has = analysis->has_reports;
    const uint64_t *reported = figures->reported;
    bool switches = thread->host->has_switches;
    usp_distribution *waits = &figures->waits;
    bool told = !hides_states(thread);
    USP_ADD_ROW(
        table, usp_tid_cell(thread), usp_comm_cell(thread), usp_amount_cell_if(told, waits->total),
        usp_amount_cell_if(told, waits->max), usp_amount_cell_if(told, waits->count),
        usp_values_cell(waits), usp_values_cell(waits), usp_values_cell(waits),
        switches ? usp_amount_cell_if(told, figures->asleep)
                 : usp_amount_cell_if(has[USP_REPORTED_SLEEP], reported[USP_REPORTED_SLEEP]),
        switches ? usp_amount_cell_if(told, figures->blocked)
                 : usp_amount_cell_if(has[USP_REPORTED_BLOCKED], reported[USP_REPORTED_BLOCKED]),
        usp_amount_cell_if(has[USP_REPORTED_IOWAIT], reported[USP_REPORTED_IOWAIT]),
        has[USP_REPORTED_MIGRATION] ? usp_amount_cell(reported[USP_REPORTED_MIGRATION])
                                    : usp_amount_cell_if(switches, figures->cpu_changes),
        usp_amount_cell_if(has[USP_REPORTED_BOOST], reported[USP_REPORTED_BOOST]),
        usp_pid_cell(thread), usp_host_cell(thread->host));
}

static void add_threads(sched_analysis *analysis, unspool_table *tables)
{
    usp_pass *pass = analysis->pass;
    usp_histogram all = {0};
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next) {
        const thread_figures *known = thread->slots[analysis->slot.index];
        if (thread->idle || !(thread->active || (known && known->has_figures)) ||
            !usp_selects_thread(pass, thread))
            continue;
        thread_figures *figures = figures_of(analysis, thread);
        if (!figures)
            break;
        add_thread(analysis, &tables[THREADS], thread, figures);
        if (tables[HISTOGRAM].wanted)
            usp_count_in_histogram(&all, &figures->waits);
    }
    usp_add_histogram(&tables[HISTOGRAM], &all);
}

static void add_waits(const sched_analysis *analysis, unspool_table *table)
{
    const usp_worst *longest = analysis->waits->longest;
    for (size_t i = 0; i < longest->cases.count; i++) {
        const usp_long_wait *wait = longest->cases.items[i].item;
        USP_ADD_ROW(table, usp_time_cell(USP_MAX(wait->begin, analysis->pass->begin)),
                    usp_amount_cell(longest->cases.items[i].weight), usp_tid_cell(wait->thread),
                    usp_comm_cell(wait->thread), usp_text_cell(wait->after),
                    usp_tid_cell(wait->waker),
                    wait->waker ? usp_comm_cell(wait->waker) : usp_text_cell(wait->interrupt),
                    usp_integer_cell(wait->cpu->number), usp_runner_tid_cell(wait->holder),
                    usp_runner_cell(wait->holder), usp_host_cell(wait->thread->host));
    }
}

static unspool_status fill(void *state, unspool_table *tables)
{
    sched_analysis *analysis = state;
    usp_pass *pass = analysis->pass;
    if (pass->wants_tables)
        add_threads(analysis, tables);
    if (analysis->waits)
        add_waits(analysis, &tables[WAITS]);
    const usp_thread *hidden = pass->tracker.first_thread;
    while (hidden && !hides_states(hidden))
        hidden = hidden->next;
    if (hidden)
        usp_advise(pass, "the trace has no wake-ups, so it cannot tell a wait from a sleep%s",
                   usp_advice(pass->trace, USP_RECORD_WAKEUPS));
    else if ((tables[THREADS].rows_added || analysis->has_states) && !analysis->has_wakeups &&
             !analysis->has_reports[USP_REPORTED_WAIT])
        usp_advise(pass, "the trace has no wake-ups, so only the waits after a preemption count%s",
                   usp_advice(pass->trace, USP_RECORD_WAKEUPS));
    return analysis->chain ? usp_add_chain(analysis->chain, &tables[CHAIN]) : UNSPOOL_OK;
}

static void release_figures(void *state, void *figures)
{
    (void)state;
    usp_distribution_free(&((thread_figures *)figures)->waits);
}

static unspool_status start(void *state, usp_pass *pass)
{
    sched_analysis *analysis = state;
    analysis->pass = pass;
    analysis->slot =
        usp_add_slot(pass, USP_OF_THREAD,
                     (usp_slot_kind){sizeof(thread_figures), release_figures, .lasts = true});
    if (pass->wants_intervals)
        analysis->wakers = usp_require(pass, &usp_wakers_part);
    if (usp_wants_table(pass, &wait_table))
        analysis->waits = usp_require(pass, &usp_long_waits_part);
    if (analysis->waits)
        analysis->waits->longest = usp_worst_cases(pass, &wait_table, sizeof(usp_long_wait));
    if (usp_wants_table(pass, &usp_chain_table) && usp_text_argument(pass, "chain"))
        analysis->chain = usp_require(pass, &usp_chain_part);
    analysis->listener.was = on_state;
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &analysis->listener);
    return UNSPOOL_OK;
}

static USP_KEEPER(keep_figures, thread_figures, USP_FIGURE(waits), USP_FIGURE(asleep),
                  USP_FIGURE(blocked), USP_UNSAVED_ARRAY(reported), USP_FIGURE(cpu_changes),
                  USP_KEPT(last_cpu), USP_FIGURE(has_figures));

static USP_KEEPER(keep, sched_analysis, USP_SETUP(pass), USP_SETUP(listener),
                  USP_KEPT_SLOT(slot, keep_figures), USP_SETUP(wakers), USP_SETUP(waits),
                  USP_SETUP(chain), USP_KEPT_ARRAY(has_reports), USP_SETUP(has_wakeups),
                  USP_KEPT(has_states));

const usp_analysis usp_sched_analysis = {
    .info = {.name = "sched",
             .summary = "time runnable, asleep and blocked, and the longest waits",
             .purpose = "show how long threads waited, and for whom",
             .description =
                 "Gives each thread's time runnable, asleep and blocked, and the longest waits for "
                 "a CPU, each with its waker and with the thread that held the CPU.",
             USP_TABLES(all_tables),
             USP_PARAMETERS(parameters)},
    USP_TRACKS(tracks),
    .needs = "switches and wake-ups",
    .advice = USP_RECORD_SCHEDULER,
    .loss_effect = "waits and sleeps that span a gap are left out, so times are too low and the "
                   "longest waits may be missing",
    .narrows = true,
    .keeps_all_threads = true,
    .uses = uses,
    .part = {.state_size = sizeof(sched_analysis),
             .lets_threads_go = true,
             .start = start,
             .keep = keep,
             .bind = bind_class},
    .has_open = has_open,
    .fill = fill,
};
