#include "state/flow/subtree.h"

#define KEPT_CAPACITY 1024 /* nodes, from one stretch to the next */

static uint64_t key_of(uint32_t parent, const usp_symbol *function)
{
    return (uint64_t)parent << 32 | (function ? function->index : UINT32_MAX);
}

static bool add_node(usp_core *core, usp_subtree_node node)
{
    bool added = USP_PUSH(&core->subtree.nodes, node);
    core->flow->subtree_nodes += added;
    core->flow->pass->out_of_memory |= !added;
    return added;
}

/* The map holds numbers from 1 in place of pointers. */
static void link_node(usp_core *core, uint32_t number)
{
    const usp_subtree_node *node = &core->subtree.nodes.items[number];
    void *value = (void *)((uintptr_t)number + 1); /* NOLINT(performance-no-int-to-ptr) */
    core->flow->pass->out_of_memory |=
        !usp_map_put(&core->subtree.children, key_of(node->parent, node->function), value);
}

bool usp_subtree_start(usp_core *core)
{
    core->subtree.root = 0;
    return add_node(core, (usp_subtree_node){0});
}

uint32_t usp_subtree_child(usp_core *core, uint32_t parent, const usp_symbol *function)
{
    usp_subtree *subtree = &core->subtree;
    uintptr_t known = (uintptr_t)usp_map_get(&subtree->children, key_of(parent, function));
    if (known)
        return (uint32_t)known - 1;
    if (parent != subtree->root && !subtree->nodes.items[parent].function)
        return parent;
    if (function && core->flow->subtree_nodes >= USP_MAX_TREE_NODES) {
        core->flow->tree->cut = true;
        return usp_subtree_child(core, parent, NULL);
    }
    uint32_t number = (uint32_t)subtree->nodes.count;
    if (!add_node(core, (usp_subtree_node){.function = function, .parent = parent}))
        return 0;
    link_node(core, number);
    return number;
}

uint32_t usp_subtree_lift(usp_core *core, const usp_symbol *function)
{
    usp_subtree *subtree = &core->subtree;
    uint32_t lifted = subtree->root, root = (uint32_t)subtree->nodes.count;
    if (!add_node(core, (usp_subtree_node){0}))
        return 0;
    subtree->nodes.items[lifted].function = function;
    subtree->nodes.items[lifted].parent = subtree->root = root;
    link_node(core, lifted);
    return lifted;
}

/* The recursion is no deeper than a stack and the frames found beneath it. */
static usp_call_node *merged_node(usp_call_tree *tree, usp_subtree_node *nodes, uint32_t number)
{
    usp_subtree_node *node = &nodes[number];
    if (!node->merged) {
        usp_call_node *parent = merged_node(tree, nodes, node->parent);
        node->merged = parent ? usp_call_child(tree, parent, node->function) : NULL;
    }
    return node->merged;
}

void usp_subtree_merge(usp_core *core)
{
    usp_flow *flow = core->flow;
    usp_subtree *subtree = &core->subtree;
    usp_subtree_node *nodes = subtree->nodes.items;
    nodes[subtree->root].merged = &flow->tree->root;
    for (uint32_t i = 0; i < subtree->nodes.count && !flow->pass->out_of_memory; i++) {
        usp_call_node *node = merged_node(flow->tree, nodes, i);
        if (!node) {
            flow->pass->out_of_memory = true;
            break;
        }
        node->calls += nodes[i].calls;
        node->self_instructions += nodes[i].self.instructions;
        node->self_cycles += nodes[i].self.cycles;
        node->self_ns = usp_add_saturating(node->self_ns, nodes[i].self.ns);
    }
    flow->subtree_nodes -= subtree->nodes.count;
    subtree->nodes.count = 0;
    usp_map_free(&subtree->children);
    subtree->children = (usp_map){0};
    if (subtree->nodes.capacity > KEPT_CAPACITY)
        usp_subtree_free(subtree);
}

void usp_subtree_free(usp_subtree *subtree)
{
    free(subtree->nodes.items);
    usp_map_free(&subtree->children);
    *subtree = (usp_subtree){0};
}
