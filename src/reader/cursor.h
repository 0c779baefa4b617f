/* What the library's own consumers get from a cursor, beyond the public interface. */
#ifndef USP_READER_CURSOR_H
#define USP_READER_CURSOR_H

#include "base/pool.h"
#include "model/chunk.h"
#include "reader/attribution.h"
#include "reader/extras.h"
#include "reader/intersection.h"

/* unspool_cursor_open(), with `extras`, which may be NULL. Classes are bound, and the callbacks
 * above called, in index order and before any batch that holds an event of theirs. */
unspool_status usp_cursor_open(unspool_trace *trace, const unspool_selection *selection,
                               const usp_cursor_extras *extras, unspool_cursor **cursor,
                               unspool_error *error);

/* Whether a delivered event is selected in its own right, and not only as state. */
bool usp_cursor_selects(const unspool_cursor *cursor, const unspool_event *event);

/* All time, unless the selection asks for the intersection of each source's streams. */
usp_time_range usp_cursor_intersection(const unspool_cursor *cursor, const unspool_source *source);

/* Whether it follows the threads itself, for which it must start at the trace's beginning. */
bool usp_cursor_finds_threads(const unspool_cursor *cursor);

/* Whether no bundle has changed its latest batch, or what came before that. */
bool usp_cursor_is_plain(const unspool_cursor *cursor);

/* The cursor's copy of the selection: never NULL, and of this version's size. */
const unspool_selection *usp_cursor_selection(const unspool_cursor *cursor);

#endif
