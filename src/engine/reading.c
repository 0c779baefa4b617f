#include "engine/reading.h"

#include "engine/analysis.h"
#include "io/cache.h"
#include "state/checkpoints.h"
#include "state/dispatch.h"
#include "state/scheduling.h"

#define CELLS_PER_STEP 65536 /* of a streamed table */
#define RECORDS_PER_LOOK 4   /* at how many it has */

static void note_use(usp_pass *pass, usp_answer *answer, const unspool_class *event_class)
{
    size_t source = event_class->info.source->index;
    if (!USP_PUSH(&answer->classes, event_class->info.index) ||
        (source >= answer->sources.count && !USP_RESIZE(&answer->sources, source + 1)))
        pass->out_of_memory = true;
    else
        answer->sources.items[source] = true;
}

static bool bind_class(void *context, const unspool_class *event_class)
{
    usp_engine *engine = context;
    bool is_new = event_class->info.index >= engine->pass.routes.count;
    for (size_t i = 0; is_new && i < engine->answer_count; i++)
        if (engine->answers[i].analysis->uses(event_class))
            note_use(&engine->pass, &engine->answers[i], event_class);
    return usp_bind_class(&engine->pass, event_class);
}

static bool bind_any_class(void *context, const unspool_class *event_class)
{
    bind_class(context, event_class);
    return true;
}

static bool needs_order(const usp_engine *engine)
{
    bool needed = engine->sink || engine->selection.limit;
    for (size_t i = 0; i < engine->answer_count; i++)
        needed |= !engine->answers[i].analysis->unordered;
    return needed;
}

/* Who has a process or a name depends on where the time range ends, so a state that depends on
 * those threads serves no other range. */
static bool describe_question(const usp_pass *pass, usp_buffer *subject)
{
    const usp_engine *engine = USP_CONTAINER(pass, const usp_engine, pass);
    const unspool_selection *chosen = NULL;
    for (size_t i = 0; i < engine->answer_count; i++)
        if (!engine->answers[i].analysis->keeps_all_threads)
            chosen = pass->chosen;
    usp_key_add_number(subject, engine->tables_asked);
    usp_key_add_number(subject, engine->draws);
    usp_key_add_number(subject, engine->selection.limit != 0);
    usp_key_add_number(subject, chosen ? chosen->tid_count : 0);
    for (size_t i = 0; chosen && i < chosen->tid_count; i++)
        usp_key_add_number(subject, (uint64_t)chosen->tids[i]);
    return !engine->without_checkpoints && !(chosen && (chosen->pid_count || chosen->comm_count));
}

static unspool_status open_cursor(usp_engine *engine)
{
    usp_pass *pass = &engine->pass;
    if (pass->chosen)
        USP_TRY(usp_choose_threads(pass));
    /* All that comes before the range is state, which is read or else restored. */
    unspool_selection selection = engine->selection;
    selection.has_begin = false;
    /* Other threads are state too, and the analyses choose for themselves. */
    selection.tid_count = selection.pid_count = selection.comm_count = 0;
    /* A limit counts the events that would be printed, also those that no analysis takes. */
    engine->events_left = selection.limit;
    selection.limit = 0;
    selection.unordered = !needs_order(engine);
    bool takes_all = engine->events_left || engine->tap;
    usp_cursor_extras extras = {.marks = true,
                                .reels = !takes_all && !engine->streamed,
                                .takes = takes_all ? bind_any_class : bind_class,
                                .is_state = pass->filtered ? bind_class : NULL,
                                .context = engine,
                                .intersects_state = true};
    if (engine->answer_count == 1 && !takes_all)
        extras.bundler = pass->bundler;
    return usp_resume_pass(pass, &selection, &extras,
                           (usp_resumption){pass->begin, describe_question}, &engine->checkpoints);
}

/* Cuts the batch after the last event that the limit allows. */
static void apply_limit(usp_engine *engine, unspool_batch *batch)
{
    size_t count = 0;
    for (; count < batch->count && engine->events_left; count++) {
        const unspool_event *record = batch->events[count];
        engine->events_left -= usp_record_is_event(record) && usp_counts(&engine->pass, record);
    }
    batch->count = count;
}

static bool looks_ahead(void *context, const unspool_class *event_class)
{
    const usp_pass *pass = context;
    size_t index = event_class->info.index;
    return index < pass->routes.count && pass->routes.items[index].looks_ahead;
}

static bool is_settled(const usp_engine *engine)
{
    for (size_t i = 0; i < engine->pass.parts.count; i++) {
        const usp_started_part *started = engine->pass.parts.items[i];
        if (started->part->settled && !started->part->settled(started->state))
            return false;
    }
    return usp_scheduling_settled(engine->scheduling);
}

/* Only the switches after the time range tell whether the runs and waits that reach over its end
 * are sound, so that the answers for neighbouring ranges add up to that for both. */
static unspool_status look_ahead(usp_engine *engine)
{
    usp_pass *pass = &engine->pass;
    if (!usp_reads_whole_streams(&engine->selection) || pass->end == INT64_MAX ||
        pass->trace->live || is_settled(engine))
        return UNSPOOL_OK;
    unspool_selection after = {.size = sizeof after,
                               .has_begin = true,
                               .begin = pass->end + 1,
                               .jobs = engine->selection.jobs};
    usp_cursor_extras extras = {.marks = true, .takes = looks_ahead, .context = pass};
    unspool_cursor *cursor;
    USP_TRY(usp_cursor_open(pass->trace, &after, &extras, &cursor, pass->error));
    unspool_status status = UNSPOOL_OK;
    while (status == UNSPOOL_OK && !is_settled(engine)) {
        const unspool_batch *batch;
        status = unspool_cursor_next(cursor, -1, &batch, pass->error);
        if (status == UNSPOOL_OK)
            usp_dispatch_ahead(pass, batch);
    }
    unspool_cursor_close(cursor);
    return status == UNSPOOL_END ? UNSPOOL_OK : status;
}

/* One event of instruction flow can end thousands of calls, so a step stops at a bound on rows. */
static unspool_status take_rest(usp_engine *engine)
{
    usp_pass *pass = &engine->pass;
    unspool_batch *rest = &engine->rest;
    const unspool_table *table = pass->trace->recurring ? engine->streamed : NULL;
    size_t most_cells = table ? table->cells.count + CELLS_PER_STEP : 0;
    do {
        unspool_batch taken = {table ? USP_MIN(rest->count, RECORDS_PER_LOOK) : rest->count,
                               rest->events};
        usp_dispatch_and_save(engine->checkpoints, pass, &taken);
        *rest = (unspool_batch){rest->count - taken.count, rest->events + taken.count};
    } while (table && rest->count && table->cells.count < most_cells);
    return engine->selection.limit && !engine->events_left && !rest->count ? UNSPOOL_OK
                                                                           : UNSPOOL_AGAIN;
}

unspool_status usp_read_batch(usp_engine *engine)
{
    usp_pass *pass = &engine->pass;
    if (!pass->cursor)
        USP_TRY(open_cursor(engine));
    if (engine->rest.count)
        return take_rest(engine);
    const unspool_batch *batch;
    unspool_status status = unspool_cursor_next(pass->cursor, engine->wait_ms, &batch, pass->error);
    USP_TRY(status);
    USP_TRY(usp_pass_status(pass));
    if (status == UNSPOOL_END)
        usp_publish_checkpoints(engine->checkpoints);
    if (engine->tap)
        engine->tap->take(engine->tap, status == UNSPOOL_OK ? batch : &(unspool_batch){0});
    if (status != UNSPOOL_OK)
        return status == UNSPOOL_END ? look_ahead(engine) : status;
    engine->rest = *batch;
    if (engine->selection.limit)
        apply_limit(engine, &engine->rest);
    return take_rest(engine);
}
