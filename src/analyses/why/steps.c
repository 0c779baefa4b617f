#include "analyses/why/steps.h"

#include "analyses/why/sentences.h"
#include "state/recent_runs.h"

#define STACK_MEMORY ((size_t)8 << 20)
#define PATH_ROWS 20

#define STEP_COLUMNS                                                                               \
    USP_INTERVAL_COLUMNS, USP_ID_COLUMN("tid", 0), USP_TEXT_COLUMN("comm", 0),                     \
        USP_TEXT_COLUMN("state", 0)

static const unspool_column path_columns[] = {
    STEP_COLUMNS,
    USP_TEXT_COLUMN("detail", 0),
    USP_TEXT_COLUMN("awaited_by", 0),
    USP_HOST_COLUMN,
};

#define STEP_VALUES(show)                                                                          \
    USP_ID_COLUMN("span", 0), USP_TEXT_COLUMN("key", 0), USP_TEXT_COLUMN("syscall", 0),            \
        USP_TEXT_COLUMN("file", 0), USP_TEXT_COLUMN("function", 0),                                \
        USP_TEXT_COLUMN("interrupt", 0), USP_ID_COLUMN("holder_tid", show),                        \
        USP_TEXT_COLUMN("holder", 0), USP_ID_COLUMN("waiter_tid", show),                           \
        USP_TEXT_COLUMN("waiter", 0), USP_TEXT_COLUMN("waiter_syscall", show),                     \
        USP_TEXT_COLUMN("waiter_file", show), USP_TEXT_COLUMN("waiter_function", show)

static const unspool_column step_values[] = {STEP_VALUES(UNSPOOL_SHOW_ON_REQUEST)};
static const unspool_column step_columns[] = {
    STEP_COLUMNS, STEP_VALUES(0), USP_ID_COLUMN("cpu", 0), USP_ID_COLUMN("pid", 0), USP_HOST_COLUMN,
};

const unspool_table_info usp_path_table =
    USP_TABLE("path", "The longest path in time order, by its 20 longest steps", path_columns,
              .order = "begin", .show = UNSPOOL_SHOW_ALL_ROWS);
const unspool_table_info usp_step_table =
    USP_INTERVAL_TABLE("Each step of each path", step_columns);

static const usp_category categories[USP_CAUSE_COUNT] = {
    [USP_CAUSE_UNKNOWN] = {"unknown", "unknown", "unmatched"},
    [USP_CAUSE_RUNNING] = {"running", "running", "running"},
    [USP_CAUSE_RUNNABLE] = {"runnable", "waiting for a CPU", "runnable"},
    [USP_CAUSE_TIMER] = {"timer", "sleeping on a timer", "soft-irq"},
    [USP_CAUSE_DISK] = {"disk", "waiting for the disk", "block"},
    [USP_CAUSE_NETWORK] = {"network", "waiting for the network", "memory"},
    [USP_CAUSE_INTERRUPT] = {"interrupt", "waiting for an interrupt", "hard-irq"},
};

/* The paths of spans that overlap may lead through one thread at once. */
const usp_track usp_path_track = {"path",
                                  "critical path",
                                  USP_BY_THREAD,
                                  USP_OVERLAPPING,
                                  USP_VALUES(step_values),
                                  .counts_whole = true,
                                  .reaches_back = true,
                                  .table = &usp_step_table,
                                  .label_column = "state",
                                  .noun = "step",
                                  .group = "path",
                                  .heading = "Critical path",
                                  .order = 25,
                                  USP_CATEGORIES(categories)};
const usp_track usp_handover_track = {
    "handovers",         "hand-overs",    USP_BY_THREAD, USP_ARROWS,
    .noun = "hand-over", .group = "path", .order = 26,   .colour = USP_COLOUR_PLAIN};

/* ---- Intervals ---- */

unspool_status usp_push_step(usp_step_stack *stack, const usp_critical_step *step,
                             unspool_error *error)
{
    if (!stack->left) {
        usp_spool_clear(&stack->spool);
        stack->spool.memory = STACK_MEMORY;
        stack->previous = NULL;
    }
    USP_TRY(usp_spool_add(&stack->spool, step, sizeof *step, error));
    stack->left++;
    return UNSPOOL_OK;
}

static void emit_handover(usp_pass *pass, usp_thread *from, const usp_critical_step *step)
{
    if (!from || !step->thread || from == step->thread)
        return;
    /* A packet is under way for all of its step. */
    int64_t arrival = step->cause == USP_CAUSE_NETWORK ? step->end : step->begin;
    usp_emit(pass, &(usp_interval){&usp_handover_track, step->begin, arrival, .thread = from,
                                   .to_thread = step->thread});
}

unspool_status usp_emit_step(usp_step_stack *stack, usp_pass *pass, const usp_stretch *stretch)
{
    usp_critical_step step;
    USP_TRY(usp_spool_read(&stack->spool, --stack->left * sizeof step, &step, sizeof step,
                           pass->error));
    unspool_cell values[] = {
        usp_amount_cell(stretch->number),
        usp_text_cell(stretch->key),
        usp_text_cell(step.site.syscall),
        usp_text_cell(step.site.file),
        usp_text_cell(step.site.function),
        usp_text_cell(step.interrupt),
        usp_runner_tid_cell(step.holder),
        usp_runner_cell(step.holder),
        usp_tid_cell(step.waiter),
        usp_comm_cell(step.waiter),
        usp_text_cell(step.waiter_site.syscall),
        usp_text_cell(step.waiter_site.file),
        usp_text_cell(step.waiter_site.function),
    };
    usp_emit(pass, &(usp_interval){&usp_path_track, step.begin, step.end,
                                   .label = usp_cause_name(step.cause), .thread = step.thread,
                                   .cpu = step.cpu, .values = values, .category = step.cause});
    emit_handover(pass, stack->previous, &step);
    stack->previous = step.thread;
    return UNSPOOL_OK;
}

/* ---- The longest steps ---- */

static unspool_status offer_step(void *longest, const usp_critical_step *step)
{
    usp_critical_step *kept = usp_worst_offer(longest, usp_elapsed(step->begin, step->end));
    if (kept)
        *kept = *step;
    return UNSPOOL_OK;
}

static unspool_cell cell_of(usp_buffer *text)
{
    return usp_text_cell(text->size ? usp_buffer_string(text) : NULL);
}

static void append_detail(usp_buffer *text, const usp_critical_step *step)
{
    if (step->cause == USP_CAUSE_RUNNABLE) {
        if (step->holder && !step->holder->idle) {
            usp_append_string(text, "behind ");
            usp_append_thread(text, step->holder);
        }
        return;
    }
    usp_append_site(text, &step->site);
    if (step->cause == USP_CAUSE_INTERRUPT && step->interrupt)
        usp_append_format(text, "%suntil %s", text->size ? ", " : "", step->interrupt);
}

static void append_waiter(usp_buffer *text, const usp_critical_step *step)
{
    if (!step->waiter)
        return;
    usp_append_thread(text, step->waiter);
    if (step->waiter_site.syscall || step->waiter_site.function)
        usp_append_char(text, ' ');
    usp_append_site(text, &step->waiter_site);
}

unspool_status usp_add_longest_steps(unspool_table *table, usp_path_walker *walker,
                                     const usp_stretch *stretch)
{
    usp_worst longest = {.limit = PATH_ROWS, .item_size = sizeof(usp_critical_step)};
    unspool_status status =
        usp_walk_path(walker, stretch->past, stretch->begin, stretch->end, offer_step, &longest);
    usp_buffer detail = {0}, waiter = {0};
    for (size_t i = 0; i < longest.cases.count; i++) {
        const usp_critical_step *step = longest.cases.items[i].item;
        detail.size = waiter.size = 0;
        append_detail(&detail, step);
        append_waiter(&waiter, step);
        USP_ADD_ROW(table, usp_time_cell(step->begin),
                    usp_amount_cell(usp_elapsed(step->begin, step->end)),
                    usp_tid_cell(step->thread), usp_comm_cell(step->thread),
                    usp_text_cell(usp_cause_name(step->cause)), cell_of(&detail), cell_of(&waiter),
                    usp_host_cell(step->thread ? step->thread->host : NULL));
    }
    walker->pass->out_of_memory |= longest.failed || detail.failed || waiter.failed;
    usp_buffer_free(&detail);
    usp_buffer_free(&waiter);
    usp_worst_free(&longest);
    return status;
}
