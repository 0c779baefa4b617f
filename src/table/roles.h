/* What a column is for when two runs are compared. A role goes into the column's `show`, in bits
 * that the public flags leave free.
 *
 * A count, a duration or a size with no role adds up over the rows of one name. Any other column
 * with no role, such as an ID, a time or a share, is ignored. A table in which no column is part of
 * the name cannot be compared. */
#ifndef USP_TABLE_ROLES_H
#define USP_TABLE_ROLES_H

#include <unspool/analysis.h>

#define USP_PUBLIC_FLAGS 0x1FFFu

/* The row's name is its parts in the order of their places, from 1 to USP_NAME_PLACES. Of two
 * columns with one place, the first text that is not NULL counts, and else the number. */
#define USP_NAME_PLACES 7
#define USP_NAME(place) ((unsigned)(place) << 15)
/* A part that is a file's path. The inode of "pipe:[7]" and the process of "/proc/7/stat" are IDs,
 * and are left out. */
#define USP_PATH (1u << 14)
/* A part that is the path of a file that each run may have in a folder of its own. */
#define USP_BASE_NAME (1u << 13)

/* How the rows of one name are combined. From USP_MEAN on, the cell must be a usp_values_cell(). */
#define USP_ADDS_UP (0u << 18)
#define USP_NO_MEASURE (1u << 18)
#define USP_LEAST (2u << 18)
#define USP_LARGEST (3u << 18)
#define USP_MEAN (4u << 18)
#define USP_DEVIATION (5u << 18)
#define USP_RANKED (6u << 18)
#define USP_PERMILLE(permille) (USP_RANKED | (unsigned)(permille) << 22)
#define USP_PERCENTILE(percent) USP_PERMILLE(10 * (percent))

static inline unsigned usp_name_place(const unspool_column *column)
{
    return column->show >> 15 & USP_NAME_PLACES;
}

static inline unsigned usp_combining_rule(const unspool_column *column)
{
    return column->show & 15u << 18;
}

static inline unsigned usp_column_permille(const unspool_column *column)
{
    return column->show >> 22;
}

static inline bool usp_is_measure(const unspool_column *column)
{
    bool is_amount = column->unit == UNSPOOL_UNIT_COUNT || column->unit == UNSPOOL_UNIT_DURATION ||
                     column->unit == UNSPOOL_UNIT_BYTES;
    return is_amount && column->kind == UNSPOOL_CELL_INTEGER && !usp_name_place(column) &&
           usp_combining_rule(column) != USP_NO_MEASURE;
}

#endif
