/* The call tree of a core's stretch, which joins the pass's tree once its root is final. */
#ifndef USP_STATE_FLOW_SUBTREE_H
#define USP_STATE_FLOW_SUBTREE_H

#include "state/flow/core.h"

typedef struct usp_subtree_node {
    const usp_symbol *function; /* NULL at the root, and past the limit */
    usp_call_node *merged;
    uint64_t calls;
    usp_cost self;
    uint32_t parent;
} usp_subtree_node;

/* These give node 0 when out of memory. Only the first may then be lacking, and it says so. */
bool usp_subtree_start(usp_core *core);
uint32_t usp_subtree_child(usp_core *core, uint32_t parent, const usp_symbol *function);
/* Gives the root a function, and puts a new root above it. */
uint32_t usp_subtree_lift(usp_core *core, const usp_symbol *function);
/* Empties it. */
void usp_subtree_merge(usp_core *core);
void usp_subtree_free(usp_subtree *subtree);

#endif
