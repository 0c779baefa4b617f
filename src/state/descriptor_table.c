/* Each tree is a radix tree with counted references, whose nodes are copied before a change. A tree
 * of height 0 is one usp_open_file, and an empty one is NULL. */
#include "state/descriptor_table.h"

#include <stdlib.h>

#define LEVEL_BITS 4
#define FANOUT (1u << LEVEL_BITS)

typedef struct node {
    size_t references;
    void *children[FANOUT];
} node;

static uint64_t capacity(unsigned height)
{
    return (uint64_t)1 << height * LEVEL_BITS;
}

static size_t child_index(uint64_t fd, unsigned height)
{
    return (fd >> (height - 1) * LEVEL_BITS) % FANOUT;
}

/* Both nodes and files begin with their count. */
static void *retain(void *tree)
{
    if (tree)
        ++*(size_t *)tree;
    return tree;
}

static void release(void *tree, unsigned height)
{
    if (!tree || --*(size_t *)tree)
        return;
    for (size_t i = 0; height && i < FANOUT; i++)
        release(((node *)tree)->children[i], height - 1);
    free(tree);
}

/* Makes the node at `place` one that no other table sees. NULL when out of memory. */
static node *own(void **place)
{
    node *shared = *place;
    if (shared && shared->references == 1)
        return shared;
    node *copy = calloc(1, sizeof *copy);
    if (!copy)
        return NULL;
    copy->references = 1;
    for (size_t i = 0; shared && i < FANOUT; i++)
        copy->children[i] = retain(shared->children[i]);
    if (shared)
        shared->references--;
    return *place = copy;
}

static void free_if_empty(void **place)
{
    node *owned = *place;
    for (size_t i = 0; i < FANOUT; i++)
        if (owned->children[i])
            return;
    free(owned);
    *place = NULL;
}

/* Moves a range of descriptors, counted from the tree's first, to another tree that has none of
 * them; or closes them if `to` is NULL. */
static bool move_range(void **from, void **to, unsigned height, uint64_t first, uint64_t last)
{
    if (!*from || first > last || first >= capacity(height))
        return true;
    last = USP_MIN(last, capacity(height) - 1);
    if (!height || (!first && last == capacity(height) - 1 && (!to || !*to))) {
        release(to ? *to : *from, height);
        if (to)
            *to = *from;
        *from = NULL;
        return true;
    }
    node *source = own(from), *target = to ? own(to) : NULL;
    if (!source || (to && !target))
        return false;
    for (size_t i = child_index(first, height); i <= child_index(last, height); i++) {
        uint64_t base = i * capacity(height - 1);
        if (!move_range(&source->children[i], target ? &target->children[i] : NULL, height - 1,
                        USP_MAX(first, base) - base, last - base))
            return false;
    }
    free_if_empty(from);
    if (to)
        free_if_empty(to);
    return true;
}

static bool grow(usp_descriptor_table *table)
{
    void *roots[2] = {NULL, NULL};
    for (size_t i = 0; i < 2; i++) {
        if (table->trees[i] && !own(&roots[i])) {
            free(roots[0]);
            return false;
        }
    }
    for (size_t i = 0; i < 2; i++) {
        if (roots[i])
            ((node *)roots[i])->children[0] = table->trees[i];
        table->trees[i] = roots[i];
    }
    table->height++;
    return true;
}

usp_open_file *usp_new_open_file(usp_text path)
{
    usp_open_file *file = malloc(sizeof *file + path.size + 1);
    if (!file)
        return NULL;
    *file = (usp_open_file){.references = 1};
    memcpy(file->path, path.bytes, path.size);
    file->path[path.size] = '\0';
    return file;
}

usp_open_file *usp_descriptor_table_get(const usp_descriptor_table *table, uint32_t fd)
{
    void *tree = NULL;
    for (size_t i = 0; !tree && i < 2 && fd < capacity(table->height); i++) {
        tree = table->trees[i];
        for (unsigned height = table->height; tree && height; height--)
            tree = ((node *)tree)->children[child_index(fd, height)];
    }
    return tree;
}

bool usp_descriptor_table_put(usp_descriptor_table *table, uint32_t fd, usp_open_file *file,
                              bool closes_on_exec)
{
    bool ok = !usp_descriptor_table_get(table, fd) || usp_descriptor_table_close(table, fd, fd);
    while (ok && fd >= capacity(table->height))
        ok = grow(table);
    void **place = &table->trees[closes_on_exec];
    for (unsigned height = table->height; ok && height; height--) {
        node *owned = own(place);
        ok = owned;
        if (ok)
            place = &owned->children[child_index(fd, height)];
    }
    if (ok)
        *place = file;
    else
        release(file, 0);
    return ok;
}

bool usp_descriptor_table_close(usp_descriptor_table *table, uint32_t first, uint32_t last)
{
    return move_range(&table->trees[false], NULL, table->height, first, last) &&
           move_range(&table->trees[true], NULL, table->height, first, last);
}

bool usp_descriptor_table_mark(usp_descriptor_table *table, uint32_t first, uint32_t last,
                               bool closes_on_exec)
{
    return move_range(&table->trees[!closes_on_exec], &table->trees[closes_on_exec], table->height,
                      first, last);
}

void usp_descriptor_table_copy(usp_descriptor_table *table, const usp_descriptor_table *from)
{
    usp_descriptor_table copy = {{retain(from->trees[0]), retain(from->trees[1])}, from->height};
    usp_descriptor_table_free(table);
    *table = copy;
}

void usp_descriptor_table_exec(usp_descriptor_table *table)
{
    release(table->trees[true], table->height);
    table->trees[true] = NULL;
}

void usp_descriptor_table_free(usp_descriptor_table *table)
{
    if (!table)
        return;
    release(table->trees[0], table->height);
    release(table->trees[1], table->height);
    *table = (usp_descriptor_table){0};
}

/* ---- Checkpoints ---- */

/* A file's label is interned again when it is next needed, and references are counted afresh. */
static void keep_file(usp_keeper *keeper, void **place)
{
    const usp_open_file *file = *place;
    const char *path = file ? file->path : "";
    usp_text text = usp_keep_text(keeper, (usp_text){path, strlen(path)});
    if (keeper->restoring && usp_keeper_made(keeper, *place = usp_new_open_file(text)))
        *(usp_open_file *)*place = (usp_open_file){0};
}

static void keep_tree(usp_keeper *keeper, void **place, unsigned height)
{
    if (usp_keep_if_known(keeper, place)) {
        retain(keeper->restoring ? *place : NULL);
        return;
    }
    if (!height)
        keep_file(keeper, place);
    else if (keeper->restoring)
        usp_keeper_made(keeper, *place = calloc(1, sizeof(node)));
    if (!*place)
        return;
    retain(keeper->restoring ? *place : NULL);
    usp_number_object(keeper, *place);
    for (size_t i = 0; height && i < FANOUT; i++)
        keep_tree(keeper, &((node *)*place)->children[i], height - 1);
}

static void keep_trees(usp_keeper *keeper, usp_descriptor_table *table)
{
    USP_KEEP(keeper, table->height);
    keep_tree(keeper, &table->trees[0], table->height);
    keep_tree(keeper, &table->trees[1], table->height);
}

USP_KEEPER(usp_keep_descriptor_table, usp_descriptor_table, USP_ARRAY_KEPT_BY(trees, keep_trees),
           USP_SETUP(height));
