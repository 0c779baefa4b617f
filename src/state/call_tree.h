/* Every distinct call stack of a trace, as a tree. */
#ifndef USP_STATE_CALL_TREE_H
#define USP_STATE_CALL_TREE_H

#include "state/binaries.h"

/* Calls past either limit are gathered in a node with no function, which has no children. */
#define USP_MAX_TREE_DEPTH 1024
#define USP_MAX_TREE_NODES 250000

typedef struct usp_call_node {
    const usp_symbol *function; /* NULL at the root, and past the limits */
    struct usp_call_node *parent;
    uint64_t calls, self_ns, self_samples, self_instructions, self_cycles;
    uint32_t index; /* 0 is the root, and a parent's is below its children's */
    uint32_t depth; /* 1 for an outermost function */
} usp_call_node;

/* A zeroed one is empty. */
typedef struct usp_call_tree {
    usp_call_node root;
    usp_map children;
    USP_VECTOR(usp_call_node *) nodes; /* all but the root, by index - 1 */
    usp_arena arena;
    bool cut; /* a limit was reached */
} usp_call_tree;

USP_INLINE uint64_t usp_call_key(const usp_call_node *parent, const usp_symbol *function)
{
    return (uint64_t)parent->index << 32 | (function ? function->index : UINT32_MAX);
}

/* The slow part of usp_call_child(). */
usp_call_node *usp_add_call_child(usp_call_tree *tree, usp_call_node *parent,
                                  const usp_symbol *function);

/* NULL when out of memory. */
USP_INLINE usp_call_node *usp_call_child(usp_call_tree *tree, usp_call_node *parent,
                                         const usp_symbol *function)
{
    usp_call_node *child = usp_map_get(&tree->children, usp_call_key(parent, function));
    return USP_LIKELY(child) ? child : usp_add_call_child(tree, parent, function);
}

const char *usp_call_node_name(const usp_call_node *node);
/* Appends the functions from the outermost to this one, with semicolons between. */
void usp_append_call_path(usp_buffer *buffer, const usp_call_node *node);
/* The symbols must have their numbers. This numbers the nodes. */
usp_keep_fn usp_keep_call_tree;
void usp_call_tree_free(usp_call_tree *tree);

#endif
