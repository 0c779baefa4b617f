/* Rows as CSV that is safe on a terminal and in a spreadsheet. */
#ifndef USP_TABLE_CSV_H
#define USP_TABLE_CSV_H

#include <unspool/analysis.h>

#include "base/buffer.h"

/* Each cell is followed by a comma, and the last by `end`. */
void usp_append_csv_cells(usp_buffer *buffer, const unspool_cell *cells, size_t count, char end);

#endif
