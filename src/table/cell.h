/* One cell in each format. */
#ifndef USP_TABLE_CELL_H
#define USP_TABLE_CELL_H

#include <unspool/analysis.h>

#include "base/json.h"

/* As text shows it: "1.25 ms", "8.00 MiB", "12,000". Safe on a terminal. */
void usp_append_cell(usp_buffer *buffer, const unspool_cell *cell, unspool_unit unit);
/* The same, with the digits that it takes to show a difference of `detail`, unless that is 0. */
void usp_append_detailed_cell(usp_buffer *buffer, const unspool_cell *cell, unspool_unit unit,
                              uint64_t detail);
/* Safe on a terminal and in a spreadsheet. */
void usp_append_csv_cell(usp_buffer *buffer, const unspool_cell *cell);
void usp_json_cell(usp_json *json, const char *key, const unspool_cell *cell);

#endif
