/* Turns rows into text on other threads, and writes the text in order on the caller's. */
#ifndef USP_TABLE_RELAY_H
#define USP_TABLE_RELAY_H

#include <unspool/analysis.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct usp_relay usp_relay;

typedef struct usp_relay_options {
    size_t jobs, column_count;
    const usp_buffer *lasting; /* texts that lie here need no copy */
    /* On any thread. The rows' cells lie one after the other. */
    void (*format)(const void *formatter, const unspool_cell *cells, size_t rows, usp_buffer *out);
    const void *formatter;
    unspool_write_fn *write;
    void *context;
} usp_relay_options;

/* NULL when out of memory. */
usp_relay *usp_relay_open(const usp_relay_options *options);
/* Copies a row, with its texts. */
unspool_status usp_relay_add(usp_relay *relay, const unspool_cell *cells, unspool_error *error);
/* Writes all the rows so far. */
unspool_status usp_relay_flush(usp_relay *relay, unspool_error *error);
/* Drops the rows that are not written yet. Takes NULL. */
void usp_relay_close(usp_relay *relay);

#endif
