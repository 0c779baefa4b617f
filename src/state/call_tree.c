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
