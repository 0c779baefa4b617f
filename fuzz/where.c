/* Parses the input as a --where expression, and filters a trace with a field of every kind by it.
 * An expression and its negation must divide the events between them. */
#include <stdlib.h>
#include <unspool/unspool.h>

#include "base/buffer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Gives -1 if the expression is refused. */
static long count_events(unspool_trace *trace, const char *where)
{
    unspool_selection selection = {.size = sizeof selection, .where = where, .jobs = 1};
    unspool_cursor *cursor;
    const unspool_batch *batch;
    if (unspool_cursor_open(trace, &selection, &cursor, NULL) != UNSPOOL_OK)
        return -1;
    long count = 0;
    while (unspool_cursor_next(cursor, -1, &batch, NULL) == UNSPOOL_OK)
        count += (long)batch->count;
    unspool_cursor_close(cursor);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static unspool_trace *trace;
    static long total;
    const char *path = "tests/where/kinds.mctf";
    if (!trace && (unspool_open(&path, 1, NULL, &trace, NULL) != UNSPOOL_OK ||
                   (total = count_events(trace, NULL)) <= 0))
        abort();

    usp_buffer plain = {0}, negated = {0};
    usp_append(&plain, data, size);
    usp_append_format(&negated, "!(%s)", usp_buffer_string(&plain));
    long taken = *usp_buffer_string(&plain) ? count_events(trace, plain.data) : -1;
    long left = taken < 0 ? -1 : count_events(trace, usp_buffer_string(&negated));
    if (left >= 0 && taken + left != total)
        abort();
    usp_buffer_free(&plain);
    usp_buffer_free(&negated);
    return 0;
}
