#include "engine/engine.h"

#include <stdlib.h>

#include "engine/arguments.h"
#include "engine/finishing.h"
#include "engine/interval_table.h"
#include "engine/losses.h"
#include "engine/reading.h"
#include "state/checkpoints.h"
#include "state/dispatch.h"
#include "state/lifecycle.h"
#include "state/scheduling.h"

static unspool_status take_selection(usp_engine *engine, const unspool_selection *given)
{
    usp_pass *pass = &engine->pass;
    unspool_selection *selection = &engine->selection;
    USP_TRY(usp_copy_options(selection, sizeof *selection, given, pass->error));
    selection->size = sizeof *selection;
    pass->listener = (usp_listener){selection->on_notice, selection->context};
    pass->begin = selection->has_begin ? selection->begin : INT64_MIN;
    pass->end = selection->has_end ? selection->end : INT64_MAX;
    pass->filtered = selection->event_count || selection->where;
    pass->chosen = usp_names_threads(selection) ? selection : NULL;
    if (pass->begin > pass->end)
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the time range ends before it begins");
    return UNSPOOL_OK;
}

static unspool_status prepare_tables(usp_engine *engine, usp_answer *answer, size_t row_limit)
{
    usp_pass *pass = &engine->pass;
    answer->results = usp_results_create(&answer->analysis->info);
    if (!answer->results)
        return usp_fail_memory(pass->error);
    for (size_t i = 0; i < answer->results->info->table_count; i++) {
        unspool_table *table = &answer->results->tables[i];
        table->wanted = usp_engine_wants(engine, table->info);
        table->row_limit = usp_is_tree(table->info) ? 0 : row_limit;
        pass->wants_tables |= table->wanted && !table->info->streamed;
        if (table->wanted && table->info->streamed && !engine->sink) {
            engine->sink = usp_interval_table_sink(pass, answer->analysis, table);
            engine->streamed = table;
        }
    }
    return usp_pass_status(pass);
}

static unspool_status start(usp_engine *engine, const usp_question *question)
{
    usp_pass *pass = &engine->pass;
    USP_TRY(
        usp_copy_options(&engine->options, sizeof engine->options, question->options, pass->error));
    if (engine->options.table)
        engine->options.table = usp_arena_string(&pass->arena, engine->options.table);
    USP_TRY(take_selection(engine, question->selection));
    USP_TRY(usp_take_arguments(&pass->arguments, question->analyses, question->analysis_count,
                               &engine->options, pass->end, pass->error));
    engine->answers = usp_pass_alloc(pass, question->analysis_count * sizeof *engine->answers);
    USP_TRY(usp_pass_status(pass));
    for (size_t i = 0; i < question->analysis_count; i++) {
        usp_answer *answer = &engine->answers[engine->answer_count++];
        answer->analysis = question->analyses[i];
        if (pass->chosen && answer->analysis->has_no_threads && !engine->draws)
            return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "%s has nothing by thread, so --tid, --pid and --comm do not apply",
                            answer->analysis->info.name);
        USP_TRY(prepare_tables(engine, answer, question->row_limit));
    }
    pass->wants_intervals = engine->sink;

    /* These come first, so that every other hook finds the tracker up to date. */
    usp_require(pass, &usp_lifecycle_part);
    engine->scheduling = usp_require(pass, &usp_scheduling_part);
    if (pass->chosen || usp_needs_kernel_for_threads(pass->trace))
        usp_follow_scheduling(pass, USP_FOLLOW_CPUS, NULL);
    if (engine->draws)
        usp_require(pass, &usp_gap_drawing_part);
    for (size_t i = 0; i < engine->answer_count && usp_pass_status(pass) == UNSPOOL_OK; i++)
        engine->answers[i].started = usp_start_part(pass, &engine->answers[i].analysis->part);
    return usp_pass_status(pass);
}

unspool_status usp_engine_open(unspool_trace *trace, const usp_question *question,
                               usp_engine **opened, unspool_error *error)
{
    usp_engine *engine = *opened = calloc(1, sizeof *engine);
    if (!engine)
        return usp_fail_memory(error);
    usp_pass_init(&engine->pass, trace, error);
    engine->sink = question->sink;
    engine->draws = question->sink;
    engine->without_tables = question->without_tables;
    engine->without_checkpoints = question->without_checkpoints;
    engine->pass.monitors = question->monitors;
    engine->wait_ms = -1;
    return start(engine, question);
}

void usp_engine_close(usp_engine *engine)
{
    if (!engine)
        return;
    usp_pass_stop(&engine->pass);
    usp_close_checkpoints(engine->checkpoints);
    for (usp_worst_table *worst = engine->worst_tables; worst; worst = worst->next)
        usp_worst_free(&worst->cases);
    for (size_t i = 0; i < engine->answer_count; i++) {
        unspool_results_free(engine->answers[i].results);
        free(engine->answers[i].classes.items);
        free(engine->answers[i].sources.items);
    }
    usp_pass_free(&engine->pass);
    free(engine);
}

unspool_status usp_engine_step(usp_engine *engine)
{
    if (!engine->read) {
        engine->outcome = usp_read_batch(engine);
        engine->read = engine->outcome != UNSPOOL_AGAIN;
        return UNSPOOL_AGAIN;
    }
    if (engine->outcome >= 0 && usp_pass_status(&engine->pass) < 0)
        engine->outcome = engine->pass.failure;
    if (engine->finished || engine->pass.failure < 0 ||
        !usp_gives_results(engine->pass.trace, engine->outcome))
        return engine->outcome;
    unspool_status status = usp_finish_some(engine);
    if (status < 0)
        usp_pass_fail(&engine->pass, engine->outcome = status);
    engine->finished = status == UNSPOOL_OK;
    return engine->finished ? engine->outcome : status;
}

void usp_engine_end_at(usp_engine *engine, int64_t time)
{
    engine->pass.end = time;
    engine->read = true;
    engine->outcome = UNSPOOL_OK;
}

unspool_status usp_engine_run(usp_engine *engine)
{
    unspool_status status;
    do
        status = usp_engine_step(engine);
    while (status == UNSPOOL_AGAIN);
    return status;
}

unspool_results *usp_engine_take_results(usp_engine *engine, size_t index)
{
    unspool_results *results = engine->answers[index].results;
    engine->answers[index].results = NULL;
    return results;
}
