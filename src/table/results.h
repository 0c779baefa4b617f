/* Writing the results of an analysis, and what its own formats are written against. */
#ifndef USP_TABLE_RESULTS_H
#define USP_TABLE_RESULTS_H

#include "base/error.h"
#include "table/table.h"

typedef struct usp_output {
    unspool_table_options options;
    unspool_write_fn *write;
    void *context;
    unspool_error *error;
    const unspool_table *main_table;
    usp_buffer text; /* not yet written */
} usp_output;

/* An analysis lists the `info` of each among its formats. */
typedef struct usp_format {
    unspool_format_info info;
    /* Appends to out->text, and flushes it now and then if it can grow large. */
    unspool_status (*write)(usp_output *out, const unspool_results *results);
} usp_format;

unspool_status usp_output_flush(usp_output *out);
/* How many of the table's first rows the options ask for. */
size_t usp_rows_to_write(const usp_output *out, const unspool_table *table);

#endif
