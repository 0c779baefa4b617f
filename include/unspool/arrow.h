/* Events and analysis tables as columns, through the Arrow C stream interface. */
#ifndef UNSPOOL_ARROW_H
#define UNSPOOL_ARROW_H

#include <unspool/analysis.h>
#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The structures that Apache Arrow's specification fixes, under the guards that it prescribes. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

typedef struct unspool_arrow_options {
    size_t size;
    /* The columns to decode, in this order; none gives the usual ones. docs/sql.md names them. */
    const char *const *columns;
    size_t column_count;
    /* A batch ends soon after this many rows, or after 16 MiB; 0 is 65,536. */
    size_t batch_rows;
} unspool_arrow_options;

/* Exports the selected events of all classes named `name`, or with a NULL name the table of all
 * events. Nothing is decoded before get_next(), which also makes the selection's callbacks, and
 * fails with ECANCELED when cancelled. Release the stream before closing the trace; the schemas and
 * arrays that it gave stay valid. A live trace is refused. */
UNSPOOL_API unspool_status unspool_arrow_events(unspool_trace *trace, const char *name,
                                                const unspool_selection *selection,
                                                const unspool_arrow_options *options,
                                                struct ArrowArrayStream *stream,
                                                unspool_error *error);

/* Exports an analysis table, which must outlive the stream. */
UNSPOOL_API unspool_status unspool_arrow_table(const unspool_table *table,
                                               const unspool_arrow_options *options,
                                               struct ArrowArrayStream *stream,
                                               unspool_error *error);

/* Exports the rows that are left, as they come. The stream takes `rows` over and closes them, also
 * if this fails. */
UNSPOOL_API unspool_status unspool_arrow_rows(unspool_rows *rows,
                                              const unspool_arrow_options *options,
                                              struct ArrowArrayStream *stream,
                                              unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
