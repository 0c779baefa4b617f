/* Rows, as they come, to text, CSV or JSON. */
#ifndef USP_TABLE_WRITER_H
#define USP_TABLE_WRITER_H

#include <unspool/analysis.h>

#include "table/cell.h"
#include "table/sink.h"

typedef struct usp_row_writer usp_row_writer;

/* `format` is text, CSV or JSON. The columns outlive the writer; only their names, units, roles and
 * UNSPOOL_SHOW_BAR matter, so a cell may be of any kind. Text takes its widths from the first
 * thousand rows. */
unspool_status usp_row_writer_open(unspool_table_format format, const unspool_column *columns,
                                   size_t column_count, unspool_write_fn *write, void *context,
                                   usp_row_writer **opened, unspool_error *error);
/* Lets up to `jobs` threads format a long table. `write` is still called on the caller's alone.
 * Texts that lie in `lasting` are not copied, so it must keep them in their places. */
void usp_row_writer_share(usp_row_writer *writer, size_t jobs, const usp_buffer *lasting);
/* Takes one cell for each column. Texts may hold any bytes, and are not needed afterwards. */
unspool_status usp_row_writer_add(usp_row_writer *writer, const unspool_cell *cells,
                                  unspool_error *error);
/* Writes the rows so far, for a reader who waits for them. Text then keeps their widths. */
unspool_status usp_row_writer_flush(usp_row_writer *writer, unspool_error *error);
/* Writes what is held back, and the table's end. */
unspool_status usp_row_writer_finish(usp_row_writer *writer, unspool_error *error);
/* Takes NULL. */
void usp_row_writer_close(usp_row_writer *writer);

#endif
