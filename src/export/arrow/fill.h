/* Decoding one column of a batch of events. */
#ifndef USP_EXPORT_ARROW_FILL_H
#define USP_EXPORT_ARROW_FILL_H

#include "export/arrow/array.h"

/* The array has the column's shape, and the events belong to the layout. Safe on any thread. */
void usp_fill_column(usp_array *array, const usp_table_layout *layout,
                     const usp_event_column *column, const unspool_batch *batch);

#endif
