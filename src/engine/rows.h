/* The rows of one table as they come, beyond the public interface. */
#ifndef USP_ENGINE_ROWS_H
#define USP_ENGINE_ROWS_H

#include <unspool/analysis.h>

/* Lets the rows end once every interval that begins at or before `time` has been given, if the
 * analysis can tell when that is. */
void usp_rows_stop_after(unspool_rows *rows, int64_t time);
/* The selection's threads are a query's condition, so it is no mistake if there is no such one. */
void usp_rows_allow_no_thread(unspool_rows *rows);

#endif
