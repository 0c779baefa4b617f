/* The text of tracefs and of `trace-cmd report`.
 *
 * The text declares nothing, so classes and streams are learnt from its lines. A file is surveyed
 * for them when it is opened, and its spans are then decoded in parallel. A pipe is learnt and
 * decoded at once, on the cursor's thread. */
#ifndef USP_FORMATS_FTRACE_TEXT_TEXT_H
#define USP_FORMATS_FTRACE_TEXT_TEXT_H

#include "formats/ftrace/source.h"
#include "formats/ftrace/text/line.h"
#include "formats/tracepoints/names.h"

#define FT_MAX_LINE_BYTES ((size_t)64 << 10)
#define FT_BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define FT_MAX_SHAPES 16384
/* The first event, or the heading, lies within this. */
#define FT_HEAD_BYTES 16384

typedef struct ft_text_stream {
    ft_stream base;
    /* While the text is learnt. */
    bool has_events, is_losing;
    uint64_t last_cycles;
    uint64_t last_end;     /* the offset after its last event's line */
    ft_loss loss;          /* if is_losing */
    bool loss_is_told;     /* by the heading, so that only the gap remains */
    uint64_t caller, call; /* the thread and the number of its open system call */
} ft_text_stream;

/* A file's loss is reported where its gap begins, which is before the line that tells of it. */
typedef struct ft_text_loss {
    ft_loss loss;   /* its times are cycles while it waits in the list */
    uint64_t after; /* the offset */
    bool is_told;
} ft_text_loss;

/* What one line leaves for the next. */
typedef struct ft_place {
    uint64_t offset, line_number;
    uint64_t cycles;     /* of the last event */
    bool shows_tid;      /* the last event did */
    bool is_inside_line; /* of one past the limit */
} ft_place;

typedef struct ft_text_span {
    ft_place start;
    size_t size;
    uint64_t least, greatest; /* the cycles of its events */
    bool begins_gap;
} ft_text_span;

typedef struct ft_text {
    ft_source base;
    usp_feed feed;
    const usp_clock *clock;
    tp_names names;
    bool has_events, is_timed, counts_ticks; /* the first event settles the other two */
    uint64_t first_cycles, first_offset;
    bool knows_numbering, has_vectors, has_wide_arguments;
    usp_name_map streams, shapes, event_names;
    size_t shape_count;
    USP_VECTOR(ft_text_stream *) stream_list;

    /* A file. */
    uint64_t size;
    USP_VECTOR(ft_text_span) spans;
    USP_VECTOR(ft_text_loss) losses; /* by `after` */

    /* A pipe. */
    usp_buffer pending;
    ft_place place;
    bool has_ended, is_recognized;
} ft_text;

/* Gives UNSPOOL_END if a file that starts so is something else. */
unspool_status ft_text_recognize(const char *head, size_t size, const char *path,
                                 unspool_error *error);
/* These take over the descriptor. */
unspool_status ft_text_open_file(const usp_opening *opening, const char *path, int descriptor,
                                 uint64_t size);
unspool_status ft_text_open_pipe(const usp_opening *opening, const char *path, int descriptor);

/* ---- For the two kinds of source ---- */

unspool_status ft_text_create(const usp_opening *opening, const char *path, int descriptor,
                              const usp_source_ops *ops, ft_text **text);
void ft_text_close(unspool_source *source);

/* How many of these bytes can be decoded without those that follow: whole lines, or else, if there
 * are more than the limit, the start of one. An event stays with the lines of its stack trace if
 * that is possible. */
size_t ft_whole_events(const char *bytes, size_t size);

typedef struct ft_decoding {
    ft_text *text;
    bool learns;              /* may add streams, classes and names; one thread at a time */
    usp_chunk *chunk;         /* NULL in a survey */
    ft_place place;           /* moves on */
    bool is_last;             /* nothing follows these bytes */
    uint64_t least, greatest; /* results: the cycles of the events */
    unspool_error *error;
} ft_decoding;

unspool_status ft_decode(ft_decoding *decoding, const char *bytes, size_t size);

/* The class for a line's name and fields, which is added if `may_add` and the limit allow.
 * Gives UNSPOOL_END if there is none. */
unspool_status ft_find_shape(ft_text *text, const ft_line *line, bool may_add,
                             uint32_t *class_index, unspool_error *error);
void ft_pack_line(const ft_line *line, usp_buffer *packed);
/* Gives false when out of memory. */
bool ft_learn_facts(ft_text *text, ft_text_stream *stream, const ft_line *line);

#endif
