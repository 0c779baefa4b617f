/* calls: where the threads of a program spent their time, by function. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyses/calls/samples.h"
#include "engine/analysis.h"
#include "state/graph_calls.h"
#include "state/stacks.h"
#include "table/cell.h"

#define CALL_COLUMNS                                                                               \
    USP_TEXT_COLUMN("function", 0), USP_COUNT_COLUMN("calls", 0), USP_NS_COLUMN("total_ns", 0),    \
        USP_NS_COLUMN("self_ns", 0)
#define SAMPLE_COLUMNS USP_COUNT_COLUMN("samples", 0), USP_COUNT_COLUMN("self_samples", 0)
#define BINARY_COLUMN USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_IF_VARIED)

static const unspool_column function_columns[] = {
    CALL_COLUMNS,
    USP_PERCENT_COLUMN("self_percent", UNSPOOL_SHOW_BAR),
    USP_NS_COLUMN("max_ns", 0),
    USP_COUNT_COLUMN("untimed_calls", UNSPOOL_SHOW_IF_VARIED),
    BINARY_COLUMN,
    USP_ADDRESS_COLUMN("address", UNSPOOL_SHOW_ON_REQUEST),
    SAMPLE_COLUMNS,
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),
    CALL_COLUMNS,
    USP_NS_COLUMN("max_ns", UNSPOOL_SHOW_ON_REQUEST),
    USP_COUNT_COLUMN("untimed_calls", UNSPOOL_SHOW_IF_VARIED),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_IF_VARIED),
    USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_ON_REQUEST),
    USP_HOST_COLUMN,
    SAMPLE_COLUMNS,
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
};

static const unspool_column stack_columns[] = {
    USP_TEXT_COLUMN("stack", 0),
    USP_NS_COLUMN("self_ns", 0),
    USP_COUNT_COLUMN("calls", 0),
    USP_COUNT_COLUMN("self_samples", 0),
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
};

static const unspool_column interval_columns[] = {
    USP_INTERVAL_COLUMNS,           USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("function", 0), USP_ID_COLUMN("depth", 0),
    USP_NS_COLUMN("self_ns", 0),    USP_TEXT_COLUMN("comm", 0),
    USP_ID_COLUMN("pid", 0),        USP_HOST_COLUMN,
};

enum {
    FUNCTIONS,
    THREADS,
    TREE,
    STACKS,
    AT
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
    &own_tables[AT],        &usp_gaps_table,      &interval_table,
};

static const unspool_column call_values[] = {USP_NS_COLUMN("self_ns", UNSPOOL_SHOW_ON_REQUEST)};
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
                                     .is_main = true};
static const usp_track *const tracks[] = {&call_track};

static const unspool_parameter_info *const parameters[] = {
    &(const unspool_parameter_info){"at", UNSPOOL_PARAMETER_TIME, "TIME",
                                    .help = "show each thread's stack at TIME"},
    &usp_elf_parameter,
};

typedef struct calls {
    usp_pass *pass;
    usp_stacks *stacks;
    usp_samples *samples;
} calls;

/* Empty in a trace with no samples. */
static unspool_cell samples_cell(const calls *self, uint64_t count)
{
    return usp_amount_cell_if(usp_sample_count(self->samples), count);
}

/* Samples tell neither calls nor times. */
static bool was_traced(const usp_callee *callee)
{
    return callee->calls || callee->max_ns || callee->dropped;
}

/* Text may not say whose some calls are. */
static unspool_cell known_tid_cell(const usp_thread *thread)
{
    return usp_tid_cell(thread->tid < 0 ? NULL : thread);
}

/* ---- Functions ---- */

static bool add_to_function(usp_pass *pass, usp_map *functions, const usp_callee *callee)
{
    usp_callee *sum = usp_map_get(functions, callee->function->index);
    if (!sum) {
        sum = usp_pass_alloc(pass, sizeof *sum);
        if (!sum || !usp_map_put(functions, callee->function->index, sum))
            return false;
        sum->function = callee->function;
    }
    sum->calls += callee->calls;
    sum->total_ns = usp_add_saturating(sum->total_ns, callee->total_ns);
    sum->self_ns = usp_add_saturating(sum->self_ns, callee->self_ns);
    sum->max_ns = USP_MAX(sum->max_ns, callee->max_ns);
    sum->dropped += callee->dropped;
    sum->samples += callee->samples;
    sum->self_samples += callee->self_samples;
    return true;
}

#define TRACED_CELL(callee, member) usp_amount_cell_if(was_traced(callee), (callee)->member)
#define CALL_CELLS(callee)                                                                         \
    usp_text_cell((callee)->function->name), TRACED_CELL(callee, calls),                           \
        TRACED_CELL(callee, total_ns), TRACED_CELL(callee, self_ns)
#define SAMPLE_CELLS(callee)                                                                       \
    samples_cell(self, (callee)->samples), samples_cell(self, (callee)->self_samples)

static void fill_functions(const calls *self, unspool_table *tables)
{
    usp_map functions = {0};
    uint64_t all_ns = 0;
    for (size_t i = 0; i < self->stacks->threads.count; i++) {
        const usp_stack *stack = self->stacks->threads.items[i];
        const usp_thread *thread = stack->thread;
        for (size_t at = 0; at < stack->by_symbol.capacity; at++) {
            const usp_callee *callee = stack->by_symbol.entries[at].value;
            if (!callee || !(was_traced(callee) || callee->samples))
                continue;
            USP_ADD_ROW(&tables[THREADS], known_tid_cell(thread), usp_comm_cell(thread),
                        CALL_CELLS(callee), TRACED_CELL(callee, max_ns),
                        TRACED_CELL(callee, dropped), usp_pid_cell(thread),
                        usp_binary_cell(callee->function), usp_host_cell(thread->host),
                        SAMPLE_CELLS(callee));
            all_ns = usp_add_saturating(all_ns, callee->self_ns);
            self->pass->out_of_memory |= !add_to_function(self->pass, &functions, callee);
        }
    }
    for (size_t at = 0; at < functions.capacity; at++) {
        const usp_callee *sum = functions.entries[at].value;
        if (sum)
            USP_ADD_ROW(
                &tables[FUNCTIONS], CALL_CELLS(sum),
                all_ns ? usp_percent_cell(sum->self_ns, was_traced(sum) ? all_ns : 0)
                       : usp_percent_cell(sum->self_samples, usp_sample_count(self->samples)),
                TRACED_CELL(sum, max_ns), TRACED_CELL(sum, dropped), usp_binary_cell(sum->function),
                sum->function->address || sum->function->size
                    ? usp_address_cell(sum->function->address)
                    : usp_null_cell(),
                SAMPLE_CELLS(sum));
    }
    usp_map_free(&functions);
}

/* ---- The tree ---- */

/* A node with the sums over all that lies below it. */
typedef struct branch {
    const usp_call_node *node;
    uint64_t total_ns, calls, samples;
} branch;

/* Brings the children of each node together, the costliest first. */
static int compare_branches(const void *a, const void *b)
{
    const branch *x = a, *y = b;
    if (x->node->parent != y->node->parent)
        return USP_COMPARE(x->node->parent->index, y->node->parent->index);
    return x->total_ns != y->total_ns ? USP_COMPARE(y->total_ns, x->total_ns)
           : x->samples != y->samples ? USP_COMPARE(y->samples, x->samples)
                                      : USP_COMPARE(x->node->index, y->node->index);
}

typedef struct outline {
    const calls *self;
    unspool_table *table;
    branch *branches;      /* the root's first */
    uint32_t *first_child; /* by node index: a place in `branches`, or 0 */
    size_t count;
} outline;

static void add_children(const outline *tree, const usp_call_node *parent)
{
    for (size_t at = tree->first_child[parent->index];
         at && at < tree->count && tree->branches[at].node->parent == parent; at++) {
        const branch *child = &tree->branches[at];
        const usp_call_node *node = child->node;
        const branch *root = tree->branches;
        bool traced = child->calls || child->total_ns;
        if (!traced && !child->samples)
            continue;
        USP_ADD_ROW(
            tree->table, usp_integer_cell(parent->depth), usp_text_cell(usp_call_node_name(node)),
            usp_amount_cell_if(traced, node->calls), usp_amount_cell_if(traced, child->total_ns),
            usp_amount_cell_if(traced, node->self_ns),
            root->total_ns ? usp_percent_cell(child->total_ns, traced ? root->total_ns : 0)
                           : usp_percent_cell(child->samples, root->samples),
            usp_binary_cell(node->function), samples_cell(tree->self, child->samples),
            samples_cell(tree->self, node->self_samples));
        add_children(tree, node);
    }
}

static void arrange(outline *tree, const usp_call_tree *nodes)
{
    for (size_t i = tree->count; i-- > 1;) {
        branch *child = &tree->branches[i];
        child->node = nodes->nodes.items[i - 1];
        child->total_ns = usp_add_saturating(child->total_ns, child->node->self_ns);
        child->calls += child->node->calls;
        child->samples += child->node->self_samples;
        branch *parent = &tree->branches[child->node->parent->index];
        parent->total_ns = usp_add_saturating(parent->total_ns, child->total_ns);
        parent->calls += child->calls;
        parent->samples += child->samples;
    }
    usp_sort(tree->branches + 1, tree->count - 1, sizeof(branch), compare_branches);
    for (size_t i = tree->count; i-- > 1;)
        tree->first_child[tree->branches[i].node->parent->index] = (uint32_t)i;
}

static void fill_tree(const calls *self, unspool_table *table)
{
    const usp_call_tree *nodes = &self->stacks->tree;
    size_t count = nodes->nodes.count + 1;
    outline tree = {self, table, calloc(count, sizeof(branch)), calloc(count, sizeof(uint32_t)),
                    count};
    if (tree.branches && tree.first_child) {
        arrange(&tree, nodes);
        add_children(&tree, &nodes->root);
    } else {
        self->pass->out_of_memory = true;
    }
    free(tree.branches);
    free(tree.first_child);
}

static void fill_stacks(const calls *self, unspool_table *table)
{
    const usp_call_tree *tree = &self->stacks->tree;
    usp_buffer path = {0};
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const usp_call_node *node = tree->nodes.items[i];
        bool traced = node->calls || node->self_ns;
        if (!traced && !node->self_samples)
            continue;
        path.size = 0;
        usp_append_call_path(&path, node);
        USP_ADD_ROW(table, usp_text_cell(usp_buffer_string(&path)),
                    usp_amount_cell_if(traced, node->self_ns),
                    usp_amount_cell_if(traced, node->calls),
                    samples_cell(self, node->self_samples));
    }
    self->pass->out_of_memory |= path.failed;
    usp_buffer_free(&path);
}

static unspool_status write_folded(usp_output *out, const unspool_results *results)
{
    const unspool_table *table = &results->tables[STACKS];
    size_t stack = usp_column_index(table->info, "stack");
    size_t time = usp_column_index(table->info, "self_ns");
    /* One file has one unit. Stacks with times sort first. */
    const unspool_cell *first = unspool_table_row(table, 0);
    size_t weight = first && first[time].kind == UNSPOOL_CELL_NULL
                        ? usp_column_index(table->info, "self_samples")
                        : time;
    for (size_t i = 0; i < usp_rows_to_write(out, table); i++) {
        if (unspool_table_row(table, i)[weight].kind == UNSPOOL_CELL_NULL)
            break;
        usp_append_cell(&out->text, &unspool_table_row(table, i)[stack], UNSPOOL_UNIT_NONE);
        usp_append_char(&out->text, ' ');
        usp_append_cell(&out->text, &unspool_table_row(table, i)[weight], UNSPOOL_UNIT_NONE);
        usp_append_char(&out->text, '\n');
        if (out->text.size > UINT16_MAX)
            USP_TRY(usp_output_flush(out));
    }
    return UNSPOOL_OK;
}

static const usp_format folded_format = {{"folded", "for flame graph tools", .table = "stacks"},
                                         write_folded};
static const unspool_format_info *const formats[] = {&folded_format.info};

/* ---- One moment ---- */

static void fill_at(const calls *self, unspool_table *table)
{
    usp_pass *pass = self->pass;
    for (size_t i = 0; i < self->stacks->frames_at.count; i++) {
        const usp_frame_at *frame = &self->stacks->frames_at.items[i];
        const usp_thread *thread = frame->thread;
        USP_ADD_ROW(table, known_tid_cell(thread), usp_comm_cell(thread),
                    usp_amount_cell(frame->depth), usp_text_cell(frame->function->name),
                    usp_time_cell(frame->begin), usp_pid_cell(thread),
                    usp_binary_cell(frame->function), usp_host_cell(thread->host));
    }
    const usp_argument *at = usp_argument_at(pass, "at", 0);
    if (!at || !self->stacks->threads.count)
        return;
    if (usp_sample_count(self->samples) && !self->stacks->frames_at.count)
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

static void warn_of_repairs(const calls *self)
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

static void emit_call(usp_stacks *stacks, const usp_stack *stack, const usp_call_frame *frame,
                      int64_t end, uint64_t self_ns)
{
    if (frame->begin == UNSPOOL_NO_TIME)
        return;
    usp_emit(stacks->pass, &(usp_interval){&call_track, frame->begin, end,
                                           (uint32_t)(stack->frames.count - stack->doubtful),
                                           frame->callee->function->name, stack->thread,
                                           .values = (unspool_cell[]){usp_amount_cell(self_ns)}});
}

static unspool_status start(void *state, usp_pass *pass)
{
    calls *self = state;
    self->pass = pass;
    self->stacks = usp_require(pass, &usp_stacks_part);
    usp_require(pass, &usp_graph_calls_part);
    self->samples = usp_require(pass, &usp_samples_part);
    if (self->stacks) {
        self->stacks->at = usp_number_argument(pass, "at", INT64_MAX);
        self->stacks->on_return = pass->wants_intervals ? emit_call : NULL;
    }
    return UNSPOOL_OK;
}

static void bind(void *state, const unspool_class *event_class)
{
    const calls *self = state;
    if (usp_is_function_entry(event_class) || usp_is_function_exit(event_class))
        usp_mark_drawn(self->pass);
}

static unspool_status fill(void *state, unspool_table *tables)
{
    const calls *self = state;
    bool tree = tables[TREE].wanted, stacks = tables[STACKS].wanted;
    tables[FUNCTIONS].then_by = tables[THREADS].then_by = tables[STACKS].then_by = "self_samples";
    fill_functions(self, tables);
    if (tree)
        fill_tree(self, &tables[TREE]);
    if (stacks)
        fill_stacks(self, &tables[STACKS]);
    fill_at(self, &tables[AT]);
    warn_of_repairs(self);
    usp_advise_on_samples(self->samples);
    if ((tree || stacks) && self->stacks->tree.cut)
        usp_warn(self->pass,
                 "the call tree reached its limit of %d levels or %d nodes; the calls past it are "
                 "gathered under \"...\"",
                 USP_MAX_TREE_DEPTH, USP_MAX_TREE_NODES);
    return UNSPOOL_OK;
}

static bool uses(const unspool_class *event_class)
{
    return usp_is_function_entry(event_class) || usp_is_sample(event_class);
}

const usp_analysis usp_calls_analysis = {
    .info = {.name = "calls",
             .summary = "time in each function of a program",
             .purpose = "profile the function calls",
             .description =
                 "Gives calls, total time and self time by function and by thread, and the call "
                 "tree, from a program that was traced with liblttng-ust-cyg-profile or from "
                 "ftrace's function_graph. From perf's samples it gives their counts. Text shows "
                 "the tables 'tree' and 'stacks' only with --table.",
             USP_TABLES(table_list),
             USP_PARAMETERS(parameters),
             USP_FORMATS(formats)},
    USP_TRACKS(tracks),
    .needs = "function entries and exits that name their thread, or samples",
    .advice = USP_RECORD_FUNCTIONS,
    .loss_effect = "calls in the gaps are not counted, and calls that span one have no time "
                   "(see untimed_calls)",
    .narrows = true,
    .uses = uses,
    .part = {.state_size = sizeof(calls), .lets_threads_go = true, .start = start, .bind = bind},
    .fill = fill,
};
