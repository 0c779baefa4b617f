/* Runs the analyses that have a listed track, and cuts their pass into periods. */
#include <stdlib.h>
#include <unspool/top.h>

#include "base/now.h"
#include "engine/engine.h"
#include "engine/list.h"
#include "io/socket.h"
#include "table/writer.h"
#include "top/frame.h"

/* A trace may not tell when its threads end. Past so many, those go that had no interval while half
 * as many appeared. */
#define MANY_THREADS 32768

struct unspool_top {
    usp_engine *engine;
    USP_VECTOR(const usp_analysis *) analyses;
    usp_interval_sink sink;
    unspool_selection caller;
    unspool_error error;
    unspool_status status;            /* of the last step */
    USP_VECTOR(usp_ranking) rankings; /* in their listings' order */
    usp_period running, shown;
    bool has_shown;
    int64_t heard_ms;
    bool has_news;      /* since `heard_ms` */
    usp_slot is_active; /* points to something if the thread had an interval since the last sweep */
    size_t swept_at;    /* the tracker's thread_count then */
};

/* ---- What comes from the pass ---- */

/* NULL when out of memory. */
static usp_ranking *ranking_of(unspool_top *top, const usp_track *track)
{
    size_t at = 0;
    for (; at < top->rankings.count &&
           top->rankings.items[at].track->listing->order <= track->listing->order;
         at++)
        if (top->rankings.items[at].track == track)
            return &top->rankings.items[at];
    if (!USP_RESIZE(&top->rankings, top->rankings.count + 1))
        return NULL;
    usp_ranking *added = &top->rankings.items[at];
    memmove(added + 1, added, (top->rankings.count - 1 - at) * sizeof *added);
    *added = usp_ranking_for(track);
    return added;
}

static void take_interval(usp_interval_sink *sink, const usp_interval *interval)
{
    unspool_top *top = USP_CONTAINER(sink, unspool_top, sink);
    usp_pass *pass = &top->engine->pass;
    if (!interval->track->listing)
        return;
    if (interval->thread && !interval->is_open)
        interval->thread->slots[top->is_active.index] = top;
    usp_ranking *ranking = ranking_of(top, interval->track);
    pass->out_of_memory |=
        !ranking || !usp_ranking_add(ranking, interval, USP_MAX(top->running.begin, pass->begin));
}

static void on_event(void *state, void *binding, const unspool_event *event)
{
    (void)binding;
    unspool_top *top = state;
    usp_period *period = &top->running;
    const usp_pass *pass = &top->engine->pass;
    top->has_news = true;
    period->events += usp_counts(pass, event);
    if (event->time == UNSPOOL_NO_TIME)
        return;
    if (period->begin == UNSPOOL_NO_TIME)
        period->begin = period->end = USP_MAX(event->time, pass->begin);
    period->end = USP_MAX(period->end, event->time);
}

/* Any event shows that time has passed, and so that a thread has run on. */
static void bind_class(void *state, const unspool_class *event_class)
{
    (void)event_class;
    unspool_top *top = *(unspool_top **)state;
    usp_hook(&top->engine->pass, on_event, top, 0);
}

static void on_gap(void *state, usp_lane *lane)
{
    unspool_top *top = *(unspool_top **)state;
    top->running.losses.gaps += lane->gap_begin >= top->engine->pass.begin;
}

static const usp_part watching_part = {
    .state_size = sizeof(unspool_top *),
    .lets_threads_go = true,
    .bind = bind_class,
    .gap = on_gap,
};

static void on_notice(void *context, const unspool_notice *notice)
{
    unspool_top *top = context;
    usp_losses *losses = &top->running.losses;
    bool is_early =
        notice->end != UNSPOOL_NO_TIME && top->caller.has_begin && notice->end < top->caller.begin;
    if (notice->kind == UNSPOOL_NOTICE_LOST_EVENTS && !is_early)
        losses->events = usp_add_saturating(losses->events, notice->count);
    else if (notice->kind == UNSPOOL_NOTICE_LOST_PACKETS && !is_early)
        losses->packets = usp_add_saturating(losses->packets, notice->count);
    losses->faults += notice->kind == UNSPOOL_NOTICE_FAULT;
    if (top->caller.on_notice)
        top->caller.on_notice(top->caller.context, notice);
}

static bool on_progress(void *context, uint64_t done, uint64_t total)
{
    const unspool_top *top = context;
    return !top->caller.on_progress || top->caller.on_progress(top->caller.context, done, total);
}

/* A leader stays, since its process knows where the code lies. */
static void sweep_threads(unspool_top *top)
{
    usp_pass *pass = &top->engine->pass;
    const usp_tracker *tracker = &pass->tracker;
    if (tracker->thread_count - top->swept_at < MANY_THREADS / 2)
        return;
    top->swept_at = tracker->thread_count;
    size_t count = 0;
    for (usp_thread *thread = tracker->last_thread; thread; thread = thread->previous) {
        void **is_active = &thread->slots[top->is_active.index];
        if (++count > MANY_THREADS && !*is_active && !thread->holds &&
            thread->state != USP_STATE_RUNNING &&
            !(thread->process && thread->process->leader == thread)) {
            thread->state = USP_STATE_DEAD;
            usp_note_departure(pass, thread);
        }
        *is_active = NULL;
    }
}

/* ---- The interface ---- */

static bool has_listing(const usp_analysis *analysis)
{
    for (size_t i = 0; i < analysis->track_count; i++)
        if (analysis->tracks[i]->listing)
            return true;
    return false;
}

static unspool_status start(unspool_top *top, unspool_trace *trace, const unspool_selection *given,
                            const unspool_top_options *options)
{
    unspool_top_options own;
    USP_TRY(usp_copy_options(&own, sizeof own, options, &top->error));
    USP_TRY(usp_copy_options(&top->caller, sizeof top->caller, given, &top->error));
    unspool_selection selection = top->caller;
    selection.size = sizeof selection;
    selection.on_notice = on_notice;
    selection.on_progress = on_progress;
    selection.context = top;
    unspool_analysis_options asked = {
        .size = sizeof asked, .elf = own.elf, .elf_count = own.elf_count};
    for (const usp_analysis *const *each = usp_analyses; *each; each++)
        if (has_listing(*each) && !USP_PUSH(&top->analyses, *each))
            return usp_fail_memory(&top->error);
    usp_question question = {top->analyses.items, top->analyses.count,    &selection,      &asked,
                             &top->sink,          .without_tables = true, .monitors = true};
    USP_TRY(usp_engine_open(trace, &question, &top->engine, &top->error));
    usp_pass *pass = &top->engine->pass;
    top->is_active = usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){0});
    unspool_top **state = usp_require(pass, &watching_part);
    if (state)
        *state = top;
    return usp_pass_status(pass);
}

static unspool_status pass_on(const unspool_top *top, unspool_status status, unspool_error *error)
{
    if (status < 0 && error)
        *error = top->error;
    return status;
}

unspool_status unspool_top_open(unspool_trace *trace, const unspool_selection *selection,
                                const unspool_top_options *options, unspool_top **opened,
                                unspool_error *error)
{
    unspool_top *top = *opened = calloc(1, sizeof *top);
    if (!top)
        return usp_fail_memory(error);
    top->sink.take = take_interval;
    top->status = UNSPOOL_AGAIN;
    top->shown = top->running = (usp_period){UNSPOOL_NO_TIME, UNSPOOL_NO_TIME,
                                             .is_stored = !trace->live, .is_silent = true};
    unspool_status status = pass_on(top, start(top, trace, selection, options), error);
    if (status != UNSPOOL_OK) {
        unspool_top_close(top);
        *opened = NULL;
    }
    return status;
}

void unspool_top_close(unspool_top *top)
{
    if (!top)
        return;
    usp_engine_close(top->engine);
    free(top->analyses.items);
    for (size_t i = 0; i < top->rankings.count; i++)
        usp_ranking_free(&top->rankings.items[i]);
    free(top->rankings.items);
    free(top);
}

unspool_status unspool_top_read(unspool_top *top, int duration_ms, unspool_error *error)
{
    int64_t left = USP_MAX(duration_ms, 0), deadline = usp_now_ms() + left;
    while (top->status == UNSPOOL_AGAIN) {
        top->engine->wait_ms = (int)USP_MAX(left, 0);
        top->status = usp_engine_step(top->engine);
        sweep_threads(top);
        int64_t now = usp_now_ms();
        if (top->has_news) {
            top->heard_ms = now;
            top->running.has_heard = true;
            top->has_news = top->running.is_silent = false;
        }
        left = deadline - now;
        if (left <= 0 && !top->engine->read)
            break;
    }
    return top->status == UNSPOOL_OK ? UNSPOOL_END : pass_on(top, top->status, error);
}

static void add_losses(usp_losses *sum, const usp_losses *more)
{
    sum->gaps += more->gaps;
    sum->events = usp_add_saturating(sum->events, more->events);
    sum->packets = usp_add_saturating(sum->packets, more->packets);
    sum->faults += more->faults;
}

unspool_status unspool_top_end_period(unspool_top *top, unspool_error *error)
{
    usp_engine *engine = top->engine;
    usp_period *period = &top->running;
    bool has_losses = memcmp(&period->losses, &(usp_losses){0}, sizeof period->losses) != 0;
    if (engine->read && top->has_shown && period->is_silent && !has_losses)
        return UNSPOOL_END;
    if (engine->pass.failure < 0)
        return pass_on(top, engine->pass.failure, error);
    for (size_t i = 0; i < engine->answer_count; i++) {
        const usp_answer *answer = &engine->answers[i];
        if (answer->analysis->emit_open)
            answer->analysis->emit_open(answer->started->state, period->end);
    }
    for (size_t i = 0; i < top->rankings.count; i++)
        engine->pass.out_of_memory |= !usp_ranking_end_period(&top->rankings.items[i]);
    add_losses(&period->all_losses, &period->losses);
    period->silence_ms = usp_now_ms() - top->heard_ms;
    period->has_hosts = engine->pass.tracker.hosts.count > 1;
    top->shown = *period;
    top->has_shown = true;
    period->begin = period->end;
    period->events = 0;
    period->losses = (usp_losses){0};
    period->is_silent = true;
    return pass_on(top, usp_pass_status(&engine->pass), error);
}

unspool_status unspool_top_write(const unspool_top *top, size_t rows, size_t lines,
                                 unspool_write_fn *write, void *context, unspool_error *error)
{
    usp_buffer text = {0};
    unspool_status status = usp_append_frame(&text, &top->shown, top->rankings.items,
                                             top->rankings.count, rows, lines, error);
    if (status == UNSPOOL_OK)
        status = usp_write_buffer(&text, write, context, error);
    usp_buffer_free(&text);
    return status;
}
