/* A shape is the Arrow type of a column. It is the narrowest type that holds the field exactly in
 * every class, and in every option of a variant. */
#ifndef USP_EXPORT_ARROW_SHAPE_H
#define USP_EXPORT_ARROW_SHAPE_H

#include <unspool/arrow.h>

#include "export/arrow/layout.h"

typedef enum usp_shape_kind {
    USP_SHAPE_NONE, /* no field yet */
    USP_SHAPE_UNSIGNED,
    USP_SHAPE_SIGNED, /* with a width of 16 bytes, it is a decimal */
    USP_SHAPE_FLOAT,
    USP_SHAPE_BOOLEAN,
    USP_SHAPE_TEXT,
    USP_SHAPE_BINARY,
    USP_SHAPE_LIST,
    USP_SHAPE_STRUCT,
    USP_SHAPE_MIXED /* any other values, as text: a string as it is, and the rest as JSON */
} usp_shape_kind;

typedef struct usp_shape {
    const char *name;
    usp_shape_kind kind;
    unsigned width; /* of a number or a boolean, in bytes; else 0 */
    bool nullable;
    size_t child_count;
    struct usp_shape *children;
} usp_shape;

/* Gives false when out of memory. */
bool usp_shape_of_column(usp_shape *shape, const usp_table_layout *layout,
                         const usp_event_column *column, usp_arena *arena);

/* Returns the index of the child named `name`, or `child_count` if there is none. `index` is tried
 * first. */
size_t usp_shape_child(const usp_shape *shape, const char *name, size_t index);

USP_INLINE bool usp_shape_has_offsets(const usp_shape *shape)
{
    return !shape->width && shape->kind != USP_SHAPE_STRUCT;
}

/* The schema owns all its parts. Gives false when out of memory. */
bool usp_shape_export(const usp_shape *shape, struct ArrowSchema *schema);

#endif
