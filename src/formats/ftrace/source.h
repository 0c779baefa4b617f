/* What the readers of trace.dat and of ftrace's text share: a stream for each CPU of each instance,
 * and the records that stand around events. */
#ifndef USP_FORMATS_FTRACE_SOURCE_H
#define USP_FORMATS_FTRACE_SOURCE_H

#include "formats/tracepoints/chunks.h"
#include "formats/tracepoints/layout.h"
#include "model/feed.h"

#define FT_MAX_ENV 8
#define FT_MAX_INSTANCE_BYTES 255

typedef struct ft_source {
    unspool_source source;
    usp_arena arena;
    int descriptor;
    unspool_type *packet; /* the packet context of every class */
    bool has_instances;
    unspool_env_entry env[FT_MAX_ENV];
} ft_source;

typedef struct ft_stream {
    unspool_stream stream;
    const uint8_t *head; /* its packet context */
} ft_stream;

/* Adds the source to the trace, which closes it and the descriptor from then on. */
unspool_status ft_source_add(ft_source *source, const usp_opening *opening, const char *path,
                             const char *format, int descriptor, const usp_source_ops *ops);
void ft_source_release(ft_source *source);
/* `text` must last, and may be NULL. */
void ft_source_set_env(ft_source *source, const char *name, const char *text);
/* Settles the packet context. It comes before any stream or class. */
unspool_status ft_source_set_instances(ft_source *source, bool has_instances, unspool_error *error);
/* The top instance has an empty name. `clock` may be NULL. */
unspool_status ft_stream_add(ft_source *source, ft_stream *stream, const char *instance,
                             uint32_t cpu, const usp_clock *clock, unspool_error *error);

/* A clock that counts nanoseconds, or NULL when out of memory. `name` is the kernel's. */
usp_clock *ft_clock_create(ft_source *source, const usp_opening *opening, const char *name);

/* Begins a run of a stream's events with no gap in it. Gives NULL when out of memory. */
usp_packet *ft_begin_piece(usp_chunk *chunk, const ft_stream *stream, int64_t time);

typedef struct ft_loss {
    const ft_stream *stream;
    uint64_t offset;    /* in the file */
    uint64_t count;     /* 0 if it is unknown */
    int64_t begin, end; /* the times of the stream's events on either side */
} ft_loss;

/* Adds the notice and the gap, at the time `now`. */
void ft_report_loss(usp_chunk *chunk, const ft_loss *loss, int64_t now);
void ft_mark_gap(usp_chunk *chunk, const ft_stream *stream, int64_t time);

#endif
