/* why: where the time of a thread or of a span went, along its critical path. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyses/why/sentences.h"
#include "analyses/why/steps.h"
#include "state/mappings.h"
#include "state/recent_runs.h"
#include "table/cell.h"

/* So many steps are walked or emitted before the caller gets its turn. */
#define STEPS_AT_A_TIME 4096

enum {
    CAUSES,
    PATH,
    GROWTH,
    SPANS,
    WAITS,
    SUMMARY
};

#define SHARE_COLUMNS                                                                              \
    USP_ID_COLUMN("tid", 0), USP_TEXT_COLUMN("comm", USP_NAME(1)),                                 \
        USP_TEXT_COLUMN("state", USP_NAME(2)), USP_NS_COLUMN("total_ns", 0),                       \
        USP_PERCENT_COLUMN("percent", 0)

static const unspool_column cause_columns[] = {
    SHARE_COLUMNS,
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
};

static const unspool_column growth_columns[] = {
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_TEXT_COLUMN("state", USP_NAME(2)),
    USP_NS_COLUMN("typical_ns", 0),
    USP_NS_COLUMN("slow_ns", 0),
    USP_NS_COLUMN("growth_ns", USP_NO_MEASURE),
    USP_HOST_COLUMN,
};

static const unspool_column span_columns[] = {
    USP_INTERVAL_COLUMNS,
    USP_TEXT_COLUMN("key", 0),
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_ID_COLUMN("cause_tid", 0),
    USP_TEXT_COLUMN("cause_comm", 0),
    USP_TEXT_COLUMN("cause_state", 0),
    USP_NS_COLUMN("cause_ns", 0),
    USP_ID_COLUMN("span", 0),
    USP_HOST_COLUMN,
};

static const unspool_column wait_columns[] = {
    SHARE_COLUMNS,
    USP_COUNT_COLUMN("waits", 0),
    USP_TEXT_COLUMN("syscall", USP_NAME(3)),
    USP_TEXT_COLUMN("file", 0),
    USP_TEXT_COLUMN("function", 0),
    USP_TEXT_COLUMN("interrupt", 0),
    USP_ID_COLUMN("holder_tid", 0),
    USP_TEXT_COLUMN("holder", 0),
    USP_ID_COLUMN("waiter_tid", 0),
    USP_TEXT_COLUMN("waiter", 0),
    USP_TEXT_COLUMN("waiter_syscall", 0),
    USP_TEXT_COLUMN("waiter_file", 0),
    USP_TEXT_COLUMN("waiter_function", 0),
    USP_HOST_COLUMN,
};

static const unspool_column summary_columns[] = {USP_TEXT_COLUMN("sentence", 0)};

static const unspool_table_info own_tables[] = {
    [CAUSES] = USP_TABLE("causes", "Where the time went, by thread and cause", cause_columns,
                         .order = "-total_ns"),
    [GROWTH] = USP_TABLE("growth", "The slowest spans against typical ones, on average",
                         growth_columns, .order = "-growth_ns"),
    [SPANS] =
        USP_TABLE("spans", "The slowest spans, each with its largest cause", span_columns,
                  .order = "-duration_ns", .show = UNSPOOL_SHOW_ON_REQUEST, .worst_cases = true),
    [WAITS] = USP_TABLE("waits", "The waits on the path, by where they happened", wait_columns,
                        .order = "-total_ns", .show = UNSPOOL_SHOW_ON_REQUEST),
    [SUMMARY] = USP_TABLE("summary", "In short", summary_columns,
                          .show = UNSPOOL_SHOW_AS_PROSE | UNSPOOL_SHOW_ALL_ROWS),
};

static const unspool_table_info *const all_tables[] = {
    &own_tables[CAUSES], &usp_path_table,      &own_tables[GROWTH], &own_tables[SPANS],
    &own_tables[WAITS],  &own_tables[SUMMARY], &usp_gaps_table,     &usp_step_table,
};

static const usp_track *const tracks[] = {&usp_path_track, &usp_handover_track};

static const unspool_parameter_info *const parameters[] = {
    &(const unspool_parameter_info){"from", UNSPOOL_PARAMETER_TEXT, "EVENT",
                                    .help = "the event that begins a span; a glob", .needs = "to"},
    &(const unspool_parameter_info){"to", UNSPOOL_PARAMETER_TEXT, "EVENT",
                                    .help = "the event that ends it; a glob", .needs = "from"},
    &usp_span_key_parameter,
    &(const unspool_parameter_info){"slowest", UNSPOOL_PARAMETER_NUMBER, "N",
                                    .help = "explain only the N longest spans", .needs = "from"},
    &usp_elf_parameter,
};

/* A row of the table of spans. */
typedef struct explained_span {
    usp_stretch stretch;
    char *key;
    usp_share largest;
} explained_span;

/* What a kernel trace has events for. */
typedef struct recorded {
    bool switches, wakings, interrupts, timers, packets;
} recorded;

typedef struct why {
    usp_pass *pass;
    bool is_asked;
    usp_stretches stretches;
    usp_path_walker walker;
    usp_cause_tally tally;
    usp_step_stack steps;
    usp_worst *spans; /* of explained_span */
    bool wants_growth;
    USP_VECTOR(recorded) recorded; /* by the host's index */

    usp_stretch present, longest;
    size_t work; /* steps since fill() was last called */
} why;

/* ---- Walking ---- */

static unspool_status take_step(void *context, const usp_critical_step *step)
{
    why *self = context;
    self->work++;
    usp_tally_step(&self->tally, &self->present, step);
    if (!self->present.is_asked || !self->pass->wants_intervals)
        return UNSPOOL_OK;
    return usp_push_step(&self->steps, step, self->pass->error);
}

static void keep_span(why *self, uint64_t duration)
{
    explained_span *span = usp_worst_offer(self->spans, duration);
    if (!span)
        return;
    const char *key = self->present.key;
    free(span->key);
    *span = (explained_span){self->present, key ? strdup(key) : NULL, self->tally.largest};
    self->pass->out_of_memory |= key && !span->key;
}

/* Gives UNSPOOL_END if none is left. */
static unspool_status explain_next(why *self)
{
    usp_stretch *next = &self->present;
    unspool_status status = usp_next_stretch(&self->stretches, next);
    self->work++;
    if (status != UNSPOOL_OK || !(next->is_asked || (next->is_typical && self->wants_growth)))
        return status;
    usp_tally_stretch(&self->tally, next);
    USP_TRY(usp_walk_path(&self->walker, next->past, next->begin, next->end, take_step, self));
    if (!next->is_asked)
        return UNSPOOL_OK;
    uint64_t duration = usp_elapsed(next->begin, next->end);
    if (!self->longest.number || duration > usp_elapsed(self->longest.begin, self->longest.end))
        self->longest = *next;
    if (self->stretches.pairing)
        keep_span(self, duration);
    return UNSPOOL_OK;
}

/* ---- Tables ---- */

static unspool_cell host_cell_of(const usp_thread *thread)
{
    return usp_host_cell(thread ? thread->host : NULL);
}

#define SHARE_CELLS(share, total)                                                                  \
    usp_tid_cell((share).thread), usp_comm_cell((share).thread),                                   \
        usp_text_cell(usp_cause_name((usp_cause)(share).cause)), usp_amount_cell((share).time),    \
        usp_percent_cell((share).time, total)

static void add_sums(const usp_cause_tally *tally, unspool_table *tables)
{
    usp_share share;
    for (size_t index = 0; usp_next_share(tally, &index, &share);)
        USP_ADD_ROW(&tables[CAUSES], SHARE_CELLS(share, tally->total), usp_pid_cell(share.thread),
                    host_cell_of(share.thread));
    for (size_t i = 0; i < tally->places.count; i++) {
        const usp_wait_place *place = tally->places.items[i];
        USP_ADD_ROW(&tables[WAITS], SHARE_CELLS(*place, tally->total),
                    usp_amount_cell(place->count), usp_text_cell(place->site.syscall),
                    usp_text_cell(place->site.file), usp_text_cell(place->site.function),
                    usp_text_cell(place->interrupt), usp_runner_tid_cell(place->holder),
                    usp_runner_cell(place->holder), usp_tid_cell(place->waiter),
                    usp_comm_cell(place->waiter), usp_text_cell(place->waiter_site.syscall),
                    usp_text_cell(place->waiter_site.file),
                    usp_text_cell(place->waiter_site.function), host_cell_of(place->thread));
    }
    for (size_t i = 0; usp_has_growth(tally) && i < tally->by_name.count; i++) {
        const usp_named_share *each = &tally->by_name.items[i];
        unspool_cell typical = usp_amount_cell(each->typical), slow = usp_amount_cell(each->slow);
        if (each->typical || each->slow)
            USP_ADD_ROW(&tables[GROWTH], usp_comm_cell(each->sum.thread),
                        usp_text_cell(usp_cause_name(each->sum.cause)), typical, slow,
                        usp_integer_cell(slow.as.i - typical.as.i), host_cell_of(each->sum.thread));
    }
}

static void add_spans(const usp_worst *spans, unspool_table *table)
{
    for (size_t i = 0; i < spans->cases.count; i++) {
        const explained_span *span = spans->cases.items[i].item;
        const usp_thread *thread = span->stretch.past.thread;
        const usp_share *cause = &span->largest;
        USP_ADD_ROW(table, usp_time_cell(span->stretch.begin),
                    usp_amount_cell(spans->cases.items[i].weight), usp_text_cell(span->key),
                    usp_tid_cell(thread), usp_comm_cell(thread), usp_tid_cell(cause->thread),
                    usp_comm_cell(cause->thread),
                    usp_text_cell(cause->time ? usp_cause_name(cause->cause) : NULL),
                    usp_amount_cell(cause->time), usp_amount_cell(span->stretch.number),
                    host_cell_of(thread));
    }
}

/* ---- Warnings ---- */

static void warn_of_unknown(usp_pass *pass, const usp_cause_tally *tally)
{
    static const struct {
        const char *reason;
        usp_advice_topic advice;
    } doubts[USP_DOUBT_COUNT] = {
        [USP_DOUBT_SWITCH] = {"it lies before a CPU's first switch, or the trace lacks switches of "
                              "a thread on the path; begin the recording earlier, for all tasks"},
        [USP_DOUBT_WAKEUP] = {"the trace lacks the wake-ups that ended some sleeps",
                              USP_RECORD_WAKEUPS},
        [USP_DOUBT_GAP] = {"events were lost; record with larger buffers, or fewer events"},
    };
    usp_buffer text = {0};
    for (size_t i = 0; i < USP_DOUBT_COUNT; i++) {
        if (!tally->doubted[i])
            continue;
        text.size = 0;
        usp_append_amount(&text, tally->doubted[i], UNSPOOL_UNIT_DURATION);
        usp_advise(pass, "%s is unknown, since %s%s", usp_buffer_string(&text), doubts[i].reason,
                   usp_advice(pass->trace, doubts[i].advice));
    }
    pass->out_of_memory |= text.failed;
    usp_buffer_free(&text);
}

static bool has_unaligned_hosts(const why *self)
{
    const usp_tracker *tracker = &self->pass->tracker;
    size_t hosts = 0;
    for (size_t i = 0; i < self->recorded.count; i++)
        hosts += self->recorded.items[i].packets;
    for (size_t i = 0; hosts > 1 && i < tracker->lanes.count; i++) {
        const usp_lane *lane = tracker->lanes.items[i];
        if (lane && lane->origin->is_kernel && lane->stream->clock &&
            !lane->stream->clock->is_aligned)
            return true;
    }
    return false;
}

static void warn_of_missing_events(const why *self)
{
    usp_pass *pass = self->pass;
    const usp_cause_tally *tally = &self->tally;
    recorded all = {true, true, true, true, true};
    for (size_t i = 0; i < self->recorded.count; i++) {
        const recorded *host = &self->recorded.items[i];
        if (!host->switches)
            continue;
        all.wakings &= host->wakings;
        all.interrupts &= host->interrupts;
        all.timers &= host->timers;
        all.packets &= host->packets;
    }
    const char *advice = usp_advice(pass->trace, USP_RECORD_CAUSES);
    bool has_unnamed = tally->by_cause[USP_CAUSE_INTERRUPT];
    if (!*advice)
        advice = usp_advice(pass->trace, USP_RECORD_INTERRUPTS);
    if ((tally->has_wakers || has_unnamed) && !(all.interrupts && all.timers))
        usp_advise(pass,
                   "the trace lacks %s, so a sleep that one ended may go unnamed, or be put down "
                   "to the thread that it landed on%s",
                   all.interrupts ? "the expiry of timers" : "interrupts", advice);
    else if (has_unnamed && !all.wakings)
        usp_advise(pass,
                   "the trace tells wake-ups only on the CPU of the sleeper, so one by a thread on "
                   "another CPU shows as an interrupt%s",
                   advice);
    if (tally->by_cause[USP_CAUSE_NETWORK] && !all.packets)
        usp_advise(pass, "the trace lacks packets, so the path does not lead on to their senders%s",
                   advice);
    if ((tally->by_cause[USP_CAUSE_NETWORK] || tally->leaves_host) && has_unaligned_hosts(self))
        usp_advise(pass, "the hosts' clocks are not aligned, so the path between them may be wrong "
                         "or missing; give --align network");
}

static bool has_switches(const usp_tracker *tracker)
{
    for (size_t i = 0; i < tracker->hosts.count; i++)
        if (tracker->hosts.items[i]->has_switches)
            return true;
    return false;
}

static void warn_of_shared_id(usp_pass *pass, const usp_stretches *stretches)
{
    const usp_thread *later = stretches->shares_id;
    const usp_thread *first = later ? usp_map_get(&stretches->by_id, (uint64_t)later->tid) : NULL;
    if (first && first->host != later->host)
        usp_advise(pass,
                   "%s and %s each have a thread %" PRId64 ", and the paths are added up; add "
                   "--pid or --comm to choose one",
                   first->host->name, later->host->name, later->tid);
    else if (first)
        usp_advise(pass,
                   "several threads had the ID %" PRId64 " in turn, and their paths are added up; "
                   "add --begin and --end to choose one",
                   later->tid);
}

static void warn_of_stretches(const why *self)
{
    usp_pass *pass = self->pass;
    const usp_span_pairing *pairing = self->stretches.pairing;
    uint64_t untimed = 0;
    const usp_span_kind *kind;
    for (size_t i = 0; pairing && (kind = usp_span_kind_at(pairing, i)); i++)
        untimed += kind->untimed;
    if (untimed)
        usp_advise(pass, "spans that are left out since they reach into a gap: %" PRIu64, untimed);
    if (self->stretches.misplaced > self->stretches.durations.count / 2)
        usp_advise(
            pass,
            "most spans end on a thread that the kernel's trace does not show running then, so the "
            "paths may be those of other threads; in a container, threads have other IDs%s",
            usp_advice(pass->trace, USP_RECORD_NAME_SPACES));
    if (self->tally.host_without_switches && has_switches(&pass->tracker))
        usp_advise(pass,
                   "spans end on %s, but the switches are of another host or PID namespace; give "
                   "the kernel trace that was recorded with them",
                   self->tally.host_without_switches->name);
    warn_of_shared_id(pass, &self->stretches);
    if (self->tally.count)
        return;
    if (pairing)
        usp_advise(pass, "no selected span ends in the time range");
    else if (self->stretches.switchless)
        usp_advise(pass, "no switch in the trace shows the thread, so it has no path");
    else if (pass->has_chosen && has_switches(&pass->tracker))
        usp_advise(pass, "the time range holds nothing of the thread's life, which runs from its "
                         "fork to its last switch");
}

static unspool_status fill(void *state, unspool_table *tables)
{
    why *self = state;
    usp_pass *pass = self->pass;
    if (!self->is_asked)
        return UNSPOOL_OK;
    unspool_status status = UNSPOOL_OK;
    for (self->work = 0; status == UNSPOOL_OK; self->work++) {
        if (self->work >= STEPS_AT_A_TIME)
            return UNSPOOL_AGAIN;
        status = self->steps.left ? usp_emit_step(&self->steps, pass, &self->present)
                                  : explain_next(self);
    }
    USP_TRY(status);
    usp_sum_by_name(&self->tally);
    add_sums(&self->tally, tables);
    add_spans(self->spans, &tables[SPANS]);
    if (tables[SUMMARY].wanted)
        usp_add_sentences(&tables[SUMMARY], &self->stretches, &self->tally, &self->longest);
    if (tables[PATH].wanted)
        USP_TRY(usp_add_longest_steps(&tables[PATH], &self->walker, &self->longest));
    warn_of_stretches(self);
    warn_of_unknown(pass, &self->tally);
    warn_of_missing_events(self);
    return UNSPOOL_OK;
}

/* ---- The part ---- */

static bool uses(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_SWITCH) || usp_means(event_class, USP_MEANS_SWITCH_IN);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    why *self = state;
    size_t index = self->pass->origin->host->index;
    if (index >= self->recorded.count && !USP_RESIZE(&self->recorded, index + 1)) {
        self->pass->out_of_memory = true;
        return;
    }
    recorded *has = &self->recorded.items[index];
    usp_meaning meaning = usp_meaning_of(event_class);
    /* A kernel whose interrupts have no numbers hides none of them, and has one kind of wake-up. */
    bool is_exit = meaning.kind == USP_MEANS_INTERRUPT_EXIT;
    bool is_plain = is_exit && meaning.variant == USP_IRQ_ISR;
    has->switches |= uses(event_class);
    has->wakings |= is_plain || (meaning.kind == USP_MEANS_WAKEUP && meaning.variant == USP_WAKING);
    has->interrupts |= is_plain || (is_exit && meaning.variant == USP_IRQ_SOFT);
    has->timers |=
        is_plain ||
        (is_exit && (meaning.variant == USP_IRQ_TIMER || meaning.variant == USP_IRQ_VECTOR));
    has->packets |= meaning.kind == USP_MEANS_PACKET_RECEIVED;
}

static unspool_status check(const usp_pass *pass)
{
    bool has_from = usp_text_argument(pass, "from"), has_to = usp_text_argument(pass, "to");
    if (has_from != has_to || (!has_from && !pass->chosen))
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "why needs a thread, as in --tid TID, or spans, as in --from EVENT --to "
                        "EVENT");
    if (!has_from && pass->filtered)
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "--where and --event pick spans in why, so they need --from and --to");
    return UNSPOOL_OK;
}

static unspool_status start(void *state, usp_pass *pass)
{
    why *self = state;
    self->pass = pass;
    self->is_asked = usp_text_argument(pass, "from") ? usp_text_argument(pass, "to") != NULL
                                                     : pass->chosen != NULL;
    if (!self->is_asked)
        return UNSPOOL_OK;
    bool wants_summary = usp_wants_table(pass, &own_tables[SUMMARY]);
    bool wants_places = wants_summary || usp_wants_table(pass, &own_tables[WAITS]);
    bool wants_sites =
        wants_places || pass->wants_intervals || usp_wants_table(pass, &usp_path_table);
    self->wants_growth = wants_summary || usp_wants_table(pass, &own_tables[GROWTH]);
    usp_stall_log *log =
        usp_follow_stalls(pass, wants_sites ? USP_SITE_FUNCTION : USP_SITE_SYSCALL);
    self->walker = (usp_path_walker){pass, log};
    self->spans = usp_worst_cases(pass, &own_tables[SPANS], sizeof(explained_span));
    usp_start_stretches(&self->stretches, pass, log,
                        pass->wants_intervals || usp_wants_table(pass, &own_tables[SPANS]));
    usp_start_tally(&self->tally, pass, wants_places);
    return UNSPOOL_OK;
}

static bool settled(void *state)
{
    const why *self = state;
    return !self->is_asked || usp_stretches_settled(&self->stretches);
}

static unspool_status finish(void *state)
{
    why *self = state;
    return self->is_asked ? usp_close_stretches(&self->stretches) : UNSPOOL_OK;
}

static void destroy(void *state)
{
    why *self = state;
    for (size_t i = 0; self->spans && i < self->spans->cases.count; i++)
        free(((explained_span *)self->spans->cases.items[i].item)->key);
    usp_free_stretches(&self->stretches);
    usp_path_walker_free(&self->walker);
    usp_free_tally(&self->tally);
    usp_spool_free(&self->steps.spool);
    free(self->recorded.items);
}

const usp_analysis usp_why_analysis = {
    .info = {.name = "why",
             .summary = "the critical path of a thread or of each span, by thread and cause",
             .purpose = "say why a thread or a request took so long",
             .description =
                 "Explains the time of the thread that --tid names, or of every span from a --from "
                 "event to a --to event. A sleep that another thread ended is replaced by what "
                 "that thread did, so the time adds up by thread and by cause: running, runnable, "
                 "timer, disk, network, interrupt or unknown.",
             USP_TABLES(all_tables),
             USP_PARAMETERS(parameters)},
    USP_TRACKS(tracks),
    .needs = "the kernel's switches and wake-ups",
    .advice = USP_RECORD_CAUSES,
    .loss_effect = "runs and waits that span a gap are unknown",
    .takes_threads = true,
    .uses = uses,
    .check = check,
    .part = {.state_size = sizeof(why),
             .start = start,
             .bind = bind_class,
             .settled = settled,
             .finish = finish,
             .destroy = destroy},
    .fill = fill,
};
