#include "state/call_tree.h"

#include <stdlib.h>

usp_call_node *usp_add_call_child(usp_call_tree *tree, usp_call_node *parent,
                                  const usp_symbol *function)
{
    if (parent->depth && !parent->function)
        return parent;
    if (function &&
        (parent->depth == USP_MAX_TREE_DEPTH || tree->nodes.count >= USP_MAX_TREE_NODES)) {
        tree->cut = true;
        return usp_call_child(tree, parent, NULL);
    }
    usp_call_node *child = USP_NEW(&tree->arena, usp_call_node);
    if (!child || !USP_PUSH(&tree->nodes, child))
        return NULL;
    *child = (usp_call_node){
        .function = function,
        .parent = parent,
        .index = (uint32_t)tree->nodes.count,
        .depth = parent->depth + 1,
    };
    return usp_map_put(&tree->children, usp_call_key(parent, function), child) ? child : NULL;
}

const char *usp_call_node_name(const usp_call_node *node)
{
    return node->function ? node->function->name : "...";
}

void usp_append_call_path(usp_buffer *buffer, const usp_call_node *node)
{
    if (node->depth > 1) {
        usp_append_call_path(buffer, node->parent);
        usp_append_char(buffer, ';');
    }
    size_t start = buffer->size;
    usp_append_string(buffer, usp_call_node_name(node));
    for (size_t at = start; at < buffer->size; at++)
        if (buffer->data[at] == ';')
            buffer->data[at] = ':';
}

void usp_call_tree_free(usp_call_tree *tree)
{
    free(tree->nodes.items);
    usp_map_free(&tree->children);
    usp_arena_free(&tree->arena);
}

static USP_KEEPER(keep_node, usp_call_node, USP_KEPT(function), USP_KEPT(parent), USP_FIGURE(calls),
                  USP_FIGURE(self_ns), USP_FIGURE(self_samples), USP_FIGURE(self_instructions),
                  USP_FIGURE(self_cycles), USP_KEPT(index), USP_KEPT(depth));

static void keep_nodes(usp_keeper *keeper, usp_call_tree *tree)
{
    usp_number_object(keeper, &tree->root);
    USP_KEEP_OBJECTS(keeper, &tree->nodes, keep_node);
    for (size_t i = 0; keeper->restoring && i < tree->nodes.count && !keeper->failed; i++) {
        usp_call_node *node = tree->nodes.items[i];
        usp_keeper_check(
            keeper, usp_map_put(&tree->children, usp_call_key(node->parent, node->function), node));
    }
}

USP_KEEPER(usp_keep_call_tree, usp_call_tree, USP_SETUP(root), USP_SETUP(children),
           USP_KEPT_BY(nodes, keep_nodes), USP_SETUP(arena), USP_KEPT(cut));
