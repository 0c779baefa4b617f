/* The rows of both runs, combined by name as the roles of their columns say. */
#ifndef USP_COMPARE_NAMED_ROWS_H
#define USP_COMPARE_NAMED_ROWS_H

#include "compare/comparison.h"
#include "table/distribution.h"

typedef enum usp_side {
    USP_BEFORE,
    USP_AFTER
} usp_side;

extern const char *const usp_side_names[2];

/* One measure of one name in one run. */
typedef struct usp_figure {
    unspool_cell cell;
    usp_distribution *values; /* of a statistic; or NULL */
} usp_figure;

typedef struct usp_named_row {
    const char *name;
    usp_figure *figures[2]; /* by side, one for each measure; NULL if that run lacks the name */
} usp_named_row;

typedef struct usp_named_rows {
    usp_row_tap tap; /* takes the rows of `side` */
    const usp_comparison *comparison;
    usp_side side;
    USP_VECTOR(usp_named_row *) rows;
    usp_name_map by_name;
    usp_buffer name;
    bool failed; /* out of memory */
} usp_named_rows;

void usp_named_rows_init(usp_named_rows *rows, const usp_comparison *comparison);
/* After a run's last row: works out its statistics, and frees the values behind them. */
void usp_named_rows_settle(usp_named_rows *rows);
void usp_named_rows_free(usp_named_rows *rows);

#endif
