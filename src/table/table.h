/* Declaring and filling the tables of an analysis. */
#ifndef USP_TABLE_TABLE_H
#define USP_TABLE_TABLE_H

#include <unspool/analysis.h>

#include "base/buffer.h"
#include "base/map.h"
#include "table/cell.h"
#include "table/roles.h"

/* clang-format off */
#define USP_ID_COLUMN(name, show) {name, UNSPOOL_CELL_INTEGER, UNSPOOL_UNIT_NONE, show}
#define USP_TEXT_COLUMN(name, show) {name, UNSPOOL_CELL_TEXT, UNSPOOL_UNIT_NONE, show}
#define USP_COUNT_COLUMN(name, show) {name, UNSPOOL_CELL_INTEGER, UNSPOOL_UNIT_COUNT, show}
#define USP_NS_COLUMN(name, show) {name, UNSPOOL_CELL_INTEGER, UNSPOOL_UNIT_DURATION, show}
#define USP_TIME_COLUMN(name, show) {name, UNSPOOL_CELL_INTEGER, UNSPOOL_UNIT_TIME, show}
#define USP_BYTES_COLUMN(name, show) {name, UNSPOOL_CELL_INTEGER, UNSPOOL_UNIT_BYTES, show}
#define USP_PERCENT_COLUMN(name, show) {name, UNSPOOL_CELL_FLOAT, UNSPOOL_UNIT_PERCENT, show}
#define USP_ADDRESS_COLUMN(name, show) {name, UNSPOOL_CELL_UNSIGNED, UNSPOOL_UNIT_ADDRESS, show}
/* Ends every table whose rows belong to one machine. */
#define USP_HOST_COLUMN USP_TEXT_COLUMN("host", UNSPOOL_SHOW_IF_VARIED)
/* Members of the unspool_table_info by name follow the columns. */
#define USP_TABLE(name, title, columns, ...) {name, title, columns, USP_COUNT(columns), __VA_ARGS__}
/* clang-format on */

/* Sees each row as the analysis gave it, which is with the values behind its statistics. */
typedef struct usp_row_tap {
    void (*take)(struct usp_row_tap *tap, const unspool_cell *cells);
} usp_row_tap;

struct unspool_table {
    const unspool_table_info *info;
    unspool_results *results;
    USP_VECTOR(unspool_cell) cells; /* row by row */
    uint64_t rows_added;            /* whether or not they were kept */
    bool wanted;                    /* else it keeps no rows, so costly ones need not be made */
    const char *then_by; /* a column whose larger cell breaks a tie in its order; or NULL */
    size_t row_limit;    /* it keeps only so many of the first in its order; 0 is all */
    /* Holds the texts of a table that is emptied again and again; NULL puts them in the results. */
    usp_arena *passing_texts;
    usp_row_tap *tap; /* or NULL */
};

struct usp_output;

struct unspool_results {
    const unspool_analysis_info *info;
    unspool_table *tables; /* in the order of info->tables */
    usp_name_map texts;    /* the one copy of each, in its arena */
    /* Writes the text for people in place of the usual tables; or NULL. */
    unspool_status (*write_text)(struct usp_output *out, const unspool_results *results);
    bool failed; /* out of memory; checked once, after the analysis has finished */
};

/* All its tables but the streamed ones are wanted. NULL when out of memory. */
unspool_results *usp_results_create(const unspool_analysis_info *info);

/* Rounded to two decimals; NULL if `whole` is 0. */
unspool_cell usp_percent_cell(uint64_t part, uint64_t whole);

/* Takes one cell for each column, and copies the texts as valid UTF-8. */
#define USP_ADD_ROW(table, ...)                                                                    \
    usp_table_add((table), (const unspool_cell[]){__VA_ARGS__},                                    \
                  USP_COUNT(((const unspool_cell[]){__VA_ARGS__})))
void usp_table_add(unspool_table *table, const unspool_cell *cells, size_t count);

/* Puts the rows in the table's declared order, if it has one, and applies its row limit. NULL cells
 * come last. The other columns break ties from left to right, so the order of adding never shows.
 */
void usp_table_sort(unspool_table *table);
/* For two cells of one column. `direction` is 1 or -1, and NULL comes last in both. */
int usp_compare_cells(const unspool_cell *a, const unspool_cell *b, int direction);
/* Drops the rows, and their passing texts. */
void usp_table_clear(unspool_table *table);

/* Whether its rows are the weighed branches of a tree, depth first. */
bool usp_is_tree(const unspool_table_info *info);
/* The index of a column, or column_count. */
size_t usp_column_index(const unspool_table_info *info, const char *name);

#endif
