/* calls: where the threads of a program spent their time, by function. */
#include <inttypes.h>

#include "analyses/calls/crash.h"
#include "analyses/calls/profile.h"
#include "engine/analysis.h"
#include "state/call_bundles.h"
#include "state/flow/delay.h"
#include "state/flow/flow.h"
#include "state/flow/snapshots.h"
#include "state/graph_calls.h"
#include "state/stacks.h"
#include "table/roles.h"

#define CALLS_PER_FILL 4096

#define CALL_COLUMNS                                                                               \
    USP_TEXT_COLUMN("function", USP_NAME(2)), USP_COUNT_COLUMN("calls", 0),                        \
        USP_NS_COLUMN("total_ns", 0), USP_NS_COLUMN("self_ns", 0)
#define SAMPLE_COLUMNS USP_COUNT_COLUMN("samples", 0), USP_COUNT_COLUMN("self_samples", 0)
#define FLOW_COLUMNS                                                                               \
    USP_COUNT_COLUMN("instructions", 0), USP_COUNT_COLUMN("self_instructions", 0),                 \
        USP_COUNT_COLUMN("cycles", 0), USP_COUNT_COLUMN("self_cycles", 0)
#define BINARY_COLUMN USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_IF_VARIED)

static const unspool_column function_columns[] = {
    CALL_COLUMNS,
    USP_PERCENT_COLUMN("self_percent", UNSPOOL_SHOW_BAR),
    USP_NS_COLUMN("max_ns", USP_LARGEST),
    USP_COUNT_COLUMN("untimed_calls", UNSPOOL_SHOW_IF_VARIED),
    BINARY_COLUMN,
    USP_ADDRESS_COLUMN("address", UNSPOOL_SHOW_ON_REQUEST),
    SAMPLE_COLUMNS,
    FLOW_COLUMNS,
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    CALL_COLUMNS,
    USP_NS_COLUMN("max_ns", UNSPOOL_SHOW_ON_REQUEST | USP_LARGEST),
    USP_COUNT_COLUMN("untimed_calls", UNSPOOL_SHOW_IF_VARIED),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_IF_VARIED),
    USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
    SAMPLE_COLUMNS,
    FLOW_COLUMNS,
    USP_ID_COLUMN("source", UNSPOOL_SHOW_IF_VARIED),
};

static const unspool_column tree_columns[] = {
    USP_ID_COLUMN("depth", 0),
    USP_TEXT_COLUMN("function", UNSPOOL_SHOW_INDENTED),
    USP_COUNT_COLUMN("calls", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_NS_COLUMN("self_ns", 0),
    USP_PERCENT_COLUMN("total_percent", UNSPOOL_SHOW_BAR),
    BINARY_COLUMN,
    SAMPLE_COLUMNS,
    FLOW_COLUMNS,
};

static const unspool_column stack_columns[] = {
    USP_TEXT_COLUMN("stack", USP_NAME(1)),
    USP_NS_COLUMN("self_ns", 0),
    USP_COUNT_COLUMN("calls", 0),
    USP_COUNT_COLUMN("self_samples", 0),
    USP_COUNT_COLUMN("self_instructions", 0),
    USP_COUNT_COLUMN("self_cycles", 0),
};

static const unspool_column at_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_ID_COLUMN("depth", 0),
    USP_TEXT_COLUMN("function", UNSPOOL_SHOW_INDENTED),
    USP_TIME_COLUMN("begin", 0),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_IF_VARIED),
    BINARY_COLUMN,
    USP_HOST_COLUMN,
    USP_ID_COLUMN("source", 0),
};

static const unspool_column interval_columns[] = {
    USP_INTERVAL_COLUMNS,
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("function", 0),
    USP_ID_COLUMN("depth", 0),
    USP_NS_COLUMN("self_ns", 0),
    USP_TEXT_COLUMN("comm", 0),
    USP_ID_COLUMN("pid", 0),
    USP_ID_COLUMN("source", 0),
    USP_COUNT_COLUMN("instructions", 0),
    USP_COUNT_COLUMN("cycles", 0),
    USP_HOST_COLUMN,
};

enum {
    FUNCTIONS,
    THREADS,
    TREE,
    STACKS,
    AT,
    GAPS,
    INTERVALS,
    CRASH_TABLES
};

static const unspool_table_info own_tables[] = {
    [FUNCTIONS] = USP_TABLE("functions", "Functions", function_columns, .order = "-self_ns"),
    [THREADS] = USP_TABLE("threads", "Functions by thread", thread_columns, .order = "-self_ns"),
    [TREE] = USP_TABLE("tree", "Call tree", tree_columns, .show = UNSPOOL_SHOW_ON_REQUEST),
    [STACKS] = USP_TABLE("stacks", "Call stacks", stack_columns, .show = UNSPOOL_SHOW_ON_REQUEST,
                         .order = "-self_ns"),
    [AT] = USP_TABLE("at", "Stacks at the given time, outermost first", at_columns,
                     .show = UNSPOOL_SHOW_ON_REQUEST | UNSPOOL_SHOW_ALL_ROWS, .parameter = "at"),
};

static const unspool_table_info interval_table = USP_INTERVAL_TABLE("Each call", interval_columns);

static const unspool_table_info *const table_list[] = {
    &own_tables[FUNCTIONS], &own_tables[THREADS], &own_tables[TREE], &own_tables[STACKS],
    &own_tables[AT],        &usp_gaps_table,      &interval_table,   &usp_last_table,
    &usp_faults_table,      &usp_history_table,
};

static const unspool_column call_values[] = {
    USP_NS_COLUMN("self_ns", UNSPOOL_SHOW_ON_REQUEST),
    USP_ID_COLUMN("source", UNSPOOL_SHOW_ON_REQUEST),
    USP_COUNT_COLUMN("instructions", UNSPOOL_SHOW_ON_REQUEST),
    USP_COUNT_COLUMN("cycles", UNSPOOL_SHOW_ON_REQUEST),
    USP_COUNT_COLUMN("self_instructions", UNSPOOL_SHOW_ON_REQUEST),
};
static const usp_listing call_listing = {
    "Functions", "function", "calls", 3, .time = "self_ns", .work = "self_instructions"};
static const usp_track call_track = {"calls",
                                     "calls",
                                     USP_BY_THREAD,
                                     USP_NESTED,
                                     USP_VALUES(call_values),
                                     .table = &interval_table,
                                     .label_column = "function",
                                     .noun = "call",
                                     .heading = "Call stacks",
                                     .order = 40,
                                     .is_main = true,
                                     .listing = &call_listing};
static const usp_track *const tracks[] = {&call_track};

static const unspool_parameter_info *const parameters[] = {
    &(const unspool_parameter_info){"at", UNSPOOL_PARAMETER_TIME, "TIME",
                                    .help = "show each thread's stack at TIME"},
    &usp_elf_parameter,
    &usp_history_parameter,
};

static const usp_format folded_format = {{"folded", "for flame graph tools", .table = "stacks"},
                                         usp_write_folded};
static const unspool_format_info *const formats[] = {&folded_format.info};

/* ---- One moment ---- */

static void add_flow_stack(unspool_table *table, const usp_snapshot *stack)
{
    const usp_thread *thread = stack->runner->thread;
    const usp_core *core = stack->runner->core;
    for (size_t depth = 0; depth < usp_snapshot_depth(stack); depth++) {
        const usp_stack_line *line = usp_snapshot_line(stack, depth);
        USP_ADD_ROW(table, usp_tid_cell(thread), usp_comm_cell(thread), usp_amount_cell(depth),
                    usp_text_cell(line->function->symbol.name), usp_time_cell(line->begin),
                    usp_pid_cell(thread), usp_binary_cell(&line->function->symbol),
                    usp_host_cell(core->host), usp_source_id_cell(core));
    }
}

static void fill_at(const usp_calls *self, unspool_table *table)
{
    usp_pass *pass = self->pass;
    for (size_t i = 0; i < self->stacks->frames_at.count; i++) {
        const usp_frame_at *frame = &self->stacks->frames_at.items[i];
        const usp_thread *thread = frame->thread;
        USP_ADD_ROW(table, usp_known_tid_cell(thread), usp_comm_cell(thread),
                    usp_amount_cell(frame->depth), usp_text_cell(frame->function->name),
                    usp_time_cell(frame->begin), usp_pid_cell(thread),
                    usp_binary_cell(frame->function), usp_host_cell(thread->host), usp_null_cell());
    }
    for (const usp_snapshot *stack = self->flow->at_time.first; stack; stack = stack->next)
        add_flow_stack(table, stack);
    const usp_argument *at = usp_find_argument(&pass->arguments, "at", 0);
    if (!at || !(self->stacks->threads.count || self->flow->has_run))
        return;
    if (self->flow->has_run && !self->flow->has_time)
        usp_warn(pass, "the instruction flow has no time, so --at shows no stack of it; give "
                       "--cpu-hz or --timestamp-hz");
    else if (usp_sample_count(self->samples) && !self->stacks->frames_at.count)
        usp_warn(pass, "samples do not tell the stacks between them, so --at shows none; give "
                       "--begin and --end with --table stacks");
    else if (at->number > pass->last_time)
        usp_warn(pass,
                 "the time asked for is after the last event; the stacks are as it left them");
    else if (at->number < pass->first_time && !self->stacks->frames_at.count)
        usp_warn(pass, "the time asked for is before the first event; write +SECONDS for a time "
                       "from the start of the trace");
}

/* ---- The analysis ---- */

static void warn_of_repairs(const usp_calls *self)
{
    const usp_stacks *stacks = self->stacks;
    if (stacks->skipped_frames)
        usp_warn(self->pass,
                 "calls that were left with no exit event, by longjmp() or a loss: %" PRIu64
                 "; each ends at the next event of a function around it",
                 stacks->skipped_frames);
    if (stacks->unmatched_exits)
        usp_warn(self->pass,
                 "exits from calls whose entry is not in the trace: %" PRIu64
                 "; those calls are not counted",
                 stacks->unmatched_exits);
}

static void emit_frame(usp_pass *pass, const usp_stack *stack, const usp_call_frame *frame,
                       int64_t end, uint64_t self_ns, bool is_open)
{
    const unspool_cell values[USP_COUNT(call_values)] = {usp_amount_cell(self_ns)};
    usp_emit(pass, &(usp_interval){&call_track, frame->begin, end,
                                   (uint32_t)(stack->frames.count - stack->doubtful),
                                   frame->callee->function->name, stack->thread, .values = values,
                                   .is_open = is_open});
}

/* What it left open does not run on. */
static bool has_ended(const usp_thread *thread)
{
    return thread->state == USP_STATE_DEAD || thread->replaced;
}

static void emit_call(usp_stacks *stacks, const usp_stack *stack, const usp_call_frame *frame,
                      int64_t end, uint64_t self_ns)
{
    if (stacks->pass->monitors ? !has_ended(stack->thread) : frame->begin != UNSPOOL_NO_TIME)
        emit_frame(stacks->pass, stack, frame, end, self_ns, false);
}

static void emit_flow_frame(usp_flow *flow, const usp_flow_call *call, bool is_open)
{
    const usp_core *core = call->runner->core;
    const unspool_cell values[] = {
        usp_amount_cell_if(call->begin != UNSPOOL_NO_TIME, call->self_ns), usp_source_id_cell(core),
        usp_amount_cell(call->instructions), usp_amount_cell_if(core->has_cycles, call->cycles),
        usp_amount_cell(call->self_instructions)};
    usp_emit(flow->pass, &(usp_interval){&call_track, call->begin, call->end, (uint32_t)call->depth,
                                         call->function->symbol.name, call->runner->thread,
                                         .stream = core->stream, .host = core->host,
                                         .values = values, .is_open = is_open});
}

static void emit_flow_call(usp_flow *flow, const usp_flow_call *call)
{
    emit_flow_frame(flow, call, false);
}

static void emit_open_frames(usp_pass *pass, const usp_stack *stack, int64_t now)
{
    if (has_ended(stack->thread) || usp_lane_lost_since(stack->lane, stack->time))
        return;
    for (size_t at = stack->doubtful; at < stack->frames.count; at++) {
        const usp_call_frame *frame = &stack->frames.items[at];
        uint64_t time =
            usp_clip(pass, frame->begin, at + 1 < stack->frames.count ? frame[1].begin : now);
        if (frame->timed && frame->begin != UNSPOOL_NO_TIME)
            emit_frame(pass, stack, frame, now, time - USP_MIN(time, frame->inner_ns), true);
    }
}

static void emit_open_flow_frames(usp_flow *flow, const usp_core *core)
{
    for (size_t at = 0; at < core->frames.count; at++) {
        const usp_flow_frame *frame = &core->frames.items[at];
        usp_cost left = at + 1 < core->frames.count ? frame[1].entered : core->spent;
        usp_cost self = usp_cost_less(usp_cost_less(left, frame->entered), frame->inner);
        emit_flow_frame(flow,
                        &(usp_flow_call){frame->is.function, core->runner, frame->begin,
                                         core->charged_time, .self_ns = self.ns,
                                         .self_instructions = self.instructions},
                        true);
    }
}

static void emit_open(void *state, int64_t now)
{
    const usp_calls *self = state;
    for (size_t i = 0; i < self->stacks->threads.count; i++)
        emit_open_frames(self->pass, self->stacks->threads.items[i], now);
    usp_publish_calls(self->flow, SIZE_MAX);
    for (size_t i = 0; i < self->flow->cores.count; i++)
        if (self->flow->cores.items[i])
            emit_open_flow_frames(self->flow, self->flow->cores.items[i]);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_calls *self = state;
    self->pass = pass;
    self->stacks = usp_require(pass, &usp_stacks_part);
    usp_require(pass, &usp_graph_calls_part);
    self->samples = usp_require(pass, &usp_samples_part);
    self->flow = usp_require(pass, &usp_flow_part);
    if (!self->stacks || !self->flow)
        return UNSPOOL_OK;
    self->stacks->at = self->flow->at = usp_number_argument(pass, "at", INT64_MAX);
    self->stacks->on_return = pass->wants_intervals ? emit_call : NULL;
    self->flow->on_call = pass->wants_intervals ? emit_flow_call : NULL;
    usp_require(pass, &usp_call_bundles_part);
    if (usp_wants_table(pass, &own_tables[TREE]) || usp_wants_table(pass, &own_tables[STACKS]))
        self->flow->tree = &self->stacks->tree;
    return usp_prepare_crash_tables(self->flow);
}

static void bind(void *state, const unspool_class *event_class)
{
    const usp_calls *self = state;
    if (usp_is_function_entry(event_class) || usp_is_function_exit(event_class) ||
        usp_times_calls(event_class))
        usp_mark_drawn(self->pass);
}

static unspool_status fill(void *state, unspool_table *tables)
{
    const usp_calls *self = state;
    bool tree = tables[TREE].wanted, stacks = tables[STACKS].wanted;
    if (usp_publish_calls(self->flow, CALLS_PER_FILL))
        return UNSPOOL_AGAIN;
    tables[FUNCTIONS].then_by = tables[THREADS].then_by = tables[STACKS].then_by =
        self->flow->has_run ? "self_instructions" : "self_samples";
    usp_fill_functions(self, &tables[FUNCTIONS], &tables[THREADS]);
    if (tree)
        usp_fill_tree(self, &tables[TREE]);
    if (stacks)
        usp_fill_stacks(self, &tables[STACKS]);
    fill_at(self, &tables[AT]);
    warn_of_repairs(self);
    usp_advise_on_samples(self->samples);
    usp_advise_on_flow(self->flow);
    if ((tree || stacks) && self->stacks->tree.cut)
        usp_warn(self->pass,
                 "the call tree reached its limit of %d levels or %d nodes; the calls past it are "
                 "gathered under \"...\"",
                 USP_MAX_TREE_DEPTH, USP_MAX_TREE_NODES);
    return usp_fill_crash_tables(self->flow, &tables[CRASH_TABLES]);
}

static bool uses(const unspool_class *event_class)
{
    return usp_is_function_entry(event_class) || usp_is_sample(event_class) ||
           usp_is_instruction_flow(event_class);
}

static USP_KEEPER(keep, usp_calls, USP_SETUP(pass), USP_SETUP(stacks), USP_SETUP(samples),
                  USP_SETUP(flow));

const usp_analysis usp_calls_analysis = {
    .info =
        {.name = "calls",
         .summary = "time in each function of a program",
         .purpose = "profile the function calls",
         .description =
             "Gives calls, total time and self time by function and by thread, and the call "
             "tree, from a program that was traced with liblttng-ust-cyg-profile or from "
             "ftrace's function_graph. From perf's samples it gives their counts. From "
             "CoreSight's instruction flow it also gives instructions and cycles, and the stack "
             "at each fault. Text shows the tables 'tree', 'stacks', 'last' and 'history' only "
             "with --table.",
         USP_TABLES(table_list),
         USP_PARAMETERS(parameters),
         USP_FORMATS(formats)},
    USP_TRACKS(tracks),
    .needs = "function entries and exits that name their thread, samples, or CoreSight instruction "
             "trace",
    .advice = USP_RECORD_FUNCTIONS,
    .loss_effect = "calls in the gaps are not counted, and calls that span one lack some or all of "
                   "their time (see untimed_calls)",
    .narrows = true,
    .uses = uses,
    .part = {.state_size = sizeof(usp_calls),
             .lets_threads_go = true,
             .start = start,
             .keep = keep,
             .bind = bind},
    .emit_open = emit_open,
    .fill = fill,
};
