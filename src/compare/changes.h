/* The table `changes`: its rows, their order and their verdicts. */
#ifndef USP_COMPARE_CHANGES_H
#define USP_COMPARE_CHANGES_H

#include "compare/named_rows.h"

extern const unspool_table_info usp_changes_table;

/* NULL when out of memory. */
unspool_results *usp_list_changes(const usp_named_rows *rows);

/* What the column `unit` holds for each kind of measure. */
typedef struct usp_measure_unit {
    unspool_unit unit;
    const char *name, *title;
} usp_measure_unit;

extern const usp_measure_unit usp_measure_units[3];

#endif
