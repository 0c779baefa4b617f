/* The tables by stack, and folded stacks. */
#include <stdlib.h>

#include "analyses/calls/profile.h"
#include "table/cell.h"

#define MOST_PATH_BYTES ((size_t)32 << 20) /* in the table of stacks */

static unspool_cell instructions_cell(const usp_calls *self, uint64_t count)
{
    return usp_amount_cell_if(self->flow->has_run, count);
}

static unspool_cell cycles_cell(const usp_calls *self, uint64_t count)
{
    return usp_amount_cell_if(self->flow->has_cycles, count);
}

/* A node with the sums over all that lies below it. */
typedef struct branch {
    const usp_call_node *node;
    uint64_t total_ns, calls, samples, instructions, cycles;
} branch;

/* Brings the children of each node together, the costliest first. */
static int compare_branches(const void *a, const void *b)
{
    const branch *x = a, *y = b;
    if (x->node->parent != y->node->parent)
        return USP_COMPARE(x->node->parent->index, y->node->parent->index);
    return x->total_ns != y->total_ns           ? USP_COMPARE(y->total_ns, x->total_ns)
           : x->instructions != y->instructions ? USP_COMPARE(y->instructions, x->instructions)
           : x->samples != y->samples           ? USP_COMPARE(y->samples, x->samples)
                                                : USP_COMPARE(x->node->index, y->node->index);
}

typedef struct outline {
    const usp_calls *self;
    unspool_table *table;
    branch *branches;      /* the root's first */
    uint32_t *first_child; /* by node index: a place in `branches`, or 0 */
    size_t count;
} outline;

static unspool_cell time_cell(const usp_calls *self, bool traced, uint64_t ns)
{
    return usp_amount_cell_if(traced && (self->stacks->threads.count || self->flow->has_time), ns);
}

static void add_children(const outline *tree, const usp_call_node *parent)
{
    for (size_t at = tree->first_child[parent->index];
         at && at < tree->count && tree->branches[at].node->parent == parent; at++) {
        const branch *child = &tree->branches[at];
        const usp_call_node *node = child->node;
        const branch *root = tree->branches;
        const usp_calls *self = tree->self;
        bool traced = child->calls || child->total_ns || child->instructions || child->cycles;
        if (!traced && !child->samples)
            continue;
        USP_ADD_ROW(
            tree->table, usp_integer_cell(parent->depth), usp_text_cell(usp_call_node_name(node)),
            usp_amount_cell_if(traced, node->calls), time_cell(self, traced, child->total_ns),
            time_cell(self, traced, node->self_ns),
            root->total_ns ? usp_percent_cell(child->total_ns, traced ? root->total_ns : 0)
            : root->instructions
                ? usp_percent_cell(child->instructions, traced ? root->instructions : 0)
                : usp_percent_cell(child->samples, root->samples),
            usp_binary_cell(node->function), usp_samples_cell(self, child->samples),
            usp_samples_cell(self, node->self_samples),
            instructions_cell(self, child->instructions),
            instructions_cell(self, node->self_instructions), cycles_cell(self, child->cycles),
            cycles_cell(self, node->self_cycles));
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
        child->instructions += child->node->self_instructions;
        child->cycles += child->node->self_cycles;
        branch *parent = &tree->branches[child->node->parent->index];
        parent->total_ns = usp_add_saturating(parent->total_ns, child->total_ns);
        parent->calls += child->calls;
        parent->samples += child->samples;
        parent->instructions += child->instructions;
        parent->cycles += child->cycles;
    }
    usp_sort(tree->branches + 1, tree->count - 1, sizeof(branch), compare_branches);
    for (size_t i = tree->count; i-- > 1;)
        tree->first_child[tree->branches[i].node->parent->index] = (uint32_t)i;
}

void usp_fill_tree(const usp_calls *self, unspool_table *table)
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

/* The greatest depth up to which the paths of all nodes fit MOST_PATH_BYTES. `sizes` has room for
 * each node's. */
static uint32_t affordable_depth(const usp_call_tree *tree, size_t *sizes)
{
    size_t by_depth[USP_MAX_TREE_DEPTH + 2] = {0};
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const usp_call_node *node = tree->nodes.items[i];
        sizes[node->index] = sizes[node->parent->index] + strlen(usp_call_node_name(node)) + 1;
        by_depth[node->depth] += sizes[node->index];
    }
    uint32_t depth = 1;
    for (size_t sum = by_depth[1]; depth + 1 < USP_COUNT(by_depth); depth++) {
        sum += by_depth[depth + 1];
        if (sum > MOST_PATH_BYTES)
            break;
    }
    return depth;
}

static void add_stack(const usp_calls *self, unspool_table *table, usp_buffer *path,
                      const usp_call_node *node)
{
    bool traced = node->calls || node->self_ns || node->self_instructions || node->self_cycles;
    if (!traced && !node->self_samples)
        return;
    path->size = 0;
    usp_append_call_path(path, node);
    USP_ADD_ROW(
        table, usp_text_cell(usp_buffer_string(path)), time_cell(self, traced, node->self_ns),
        usp_amount_cell_if(traced, node->calls), usp_samples_cell(self, node->self_samples),
        instructions_cell(self, node->self_instructions), cycles_cell(self, node->self_cycles));
}

/* Adds a node's figures to the "..." that stands for all below one of its ancestors. */
static void gather(usp_pass *pass, usp_map *rests, const usp_call_node *node, size_t ancestor,
                   const usp_call_tree *tree)
{
    usp_call_node *rest = usp_entry(pass, rests, ancestor, sizeof *rest);
    if (!rest)
        return;
    rest->parent = tree->nodes.items[ancestor - 1];
    rest->depth = rest->parent->depth + 1;
    rest->calls += node->calls;
    rest->self_ns = usp_add_saturating(rest->self_ns, node->self_ns);
    rest->self_samples += node->self_samples;
    rest->self_instructions += node->self_instructions;
    rest->self_cycles += node->self_cycles;
}

void usp_fill_stacks(const usp_calls *self, unspool_table *table)
{
    const usp_call_tree *tree = &self->stacks->tree;
    size_t *by_node = calloc(tree->nodes.count + 1, sizeof *by_node);
    if (!by_node) {
        self->pass->out_of_memory = true;
        return;
    }
    uint32_t depth = affordable_depth(tree, by_node);
    usp_buffer path = {0};
    usp_map rests = {0};
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const usp_call_node *node = tree->nodes.items[i];
        /* From here on it holds the last ancestor that is listed. */
        by_node[node->index] = node->depth <= depth ? node->index : by_node[node->parent->index];
        if (node->depth <= depth)
            add_stack(self, table, &path, node);
        else
            gather(self->pass, &rests, node, by_node[node->index], tree);
    }
    for (size_t at = 0; at < rests.capacity; at++)
        if (rests.entries[at].value)
            add_stack(self, table, &path, rests.entries[at].value);
    if (rests.count)
        usp_advise(self->pass,
                   "the stacks are too many to list whole, so their frames past the first %u are "
                   "gathered under \"...\"; --table tree has them",
                   depth);
    self->pass->out_of_memory |= path.failed;
    usp_buffer_free(&path);
    usp_map_free(&rests);
    free(by_node);
}

unspool_status usp_write_folded(usp_output *out, const unspool_results *results)
{
    const unspool_table *table = unspool_results_table(results, "stacks");
    size_t stack = usp_column_index(table->info, "stack");
    /* One file has one unit. Stacks with times sort first. */
    static const char *const units[] = {"self_ns", "self_instructions", "self_samples"};
    const unspool_cell *first = unspool_table_row(table, 0);
    size_t weight = 0;
    for (size_t i = 0; first && i < USP_COUNT(units); i++) {
        weight = usp_column_index(table->info, units[i]);
        if (first[weight].kind != UNSPOOL_CELL_NULL)
            break;
    }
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
