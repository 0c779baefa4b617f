/* libunspool: CTF, ftrace, perf and CoreSight traces as one stream of events.
 *
 * Open a trace, open a cursor over a selection of it, pull batches of events, and read their
 * fields through handles. The library has no global state, never prints and never exits.
 *
 * - Times are nanoseconds from the clock's origin, or UNSPOOL_NO_TIME.
 * - An option struct starts with its own size: `unspool_selection s = {.size = sizeof s};`. Zero
 *   is the default of every member, and NULL stands for a struct of defaults.
 * - Later versions may add values to enumerations, and members at the end of option structs, of
 *   unspool_batch and of the structs named *_info. No other struct ever changes.
 * - Functions that close or free something take NULL.
 * - A trace and all that it owns (sources, streams, classes, types, fields) may be used from many
 *   threads at once, and lives until unspool_close(). A cursor serves one thread at a time.
 * - Callbacks run on the thread that made the call. `error` may be NULL.
 */
#ifndef UNSPOOL_UNSPOOL_H
#define UNSPOOL_UNSPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define UNSPOOL_API __attribute__((visibility("default")))
#define UNSPOOL_NO_TIME INT64_MIN

typedef struct unspool_trace unspool_trace;   /* all the inputs of one unspool_open() */
typedef struct unspool_source unspool_source; /* one CTF trace, capture or live session */
typedef struct unspool_stream unspool_stream; /* one sequence of events, such as a CPU's */
typedef struct unspool_class unspool_class;   /* the name and layout of one kind of event */
typedef struct unspool_type unspool_type;     /* the layout of one field */
typedef struct unspool_field unspool_field;   /* the way to one field in a class's events */
typedef struct unspool_cursor unspool_cursor;
typedef struct unspool_event unspool_event;

UNSPOOL_API const char *unspool_version(void);

/* ---- Errors and notices ---- */

/* Negative values are failures, and fill the unspool_error. */
typedef enum unspool_status {
    UNSPOOL_OK = 0,
    UNSPOOL_END = 1,       /* the cursor has no more events */
    UNSPOOL_AGAIN = 2,     /* a live source or a pipe has nothing yet */
    UNSPOOL_CANCELLED = 3, /* stopped on request; the results so far were delivered */
    UNSPOOL_ERROR_USAGE = -1,
    UNSPOOL_ERROR_IO = -2,
    UNSPOOL_ERROR_FORMAT = -3,
    UNSPOOL_ERROR_UNSUPPORTED = -4,
    UNSPOOL_ERROR_LIMIT = -5,
    UNSPOOL_ERROR_MEMORY = -6,
    UNSPOOL_ERROR_DAMAGE = -7 /* the first fault of a strict selection */
} unspool_status;

typedef struct unspool_error {
    unspool_status code;
    int system_error;      /* errno, or 0 */
    uint32_t line, column; /* from 1; 0 if the place is not in a text */
    int64_t offset;        /* in bytes; -1 if unknown */
    char file[1024];       /* may be empty */
    char message[1024];
} unspool_error;

typedef enum unspool_notice_kind {
    UNSPOOL_NOTICE_WARNING,
    UNSPOOL_NOTICE_FAULT,       /* damaged input; reading goes on after it */
    UNSPOOL_NOTICE_LOST_EVENTS, /* with a count of 0, an overflow: the trace cannot tell how many */
    UNSPOOL_NOTICE_LOST_PACKETS
} unspool_notice_kind;

/* Something that does not stop the work. Valid during the callback. */
typedef struct unspool_notice {
    unspool_notice_kind kind;
    const char *message;
    const char *file;             /* or NULL */
    int64_t offset;               /* in bytes; -1 if unknown */
    const unspool_stream *stream; /* or NULL */
    uint64_t count;               /* how many events or packets the tracer discarded */
    int64_t begin, end;           /* between which times */
} unspool_notice;

typedef void unspool_notice_fn(void *context, const unspool_notice *notice);
/* Counts input bytes; `total` is 0 if unknown. Returning false cancels the work. */
typedef bool unspool_progress_fn(void *context, uint64_t done, uint64_t total);
/* Takes all the bytes and returns 0, or returns an errno value, which fails the work. */
typedef int unspool_write_fn(void *context, const void *bytes, size_t size);

/* These write "FILE:LINE:COLUMN: cause" or "FILE: offset N: cause" with control characters
 * escaped, cut to `size`, and return `text`. */
UNSPOOL_API char *unspool_error_text(const unspool_error *error, char *text, size_t size);
UNSPOOL_API char *unspool_notice_text(const unspool_notice *notice, char *text, size_t size);

/* ---- Opening ---- */

typedef struct unspool_clock_shift {
    const char *path; /* applies to the traces in or below this folder */
    int64_t ns;
} unspool_clock_shift;

typedef enum unspool_alignment {
    UNSPOOL_ALIGN_NONE,
    /* Puts each host's times on the reference's clock, by the TCP segments that the hosts sent each
     * other. Opening then reads the trace once. A host that cannot be aligned keeps its times, with
     * a warning. */
    UNSPOOL_ALIGN_NETWORK
} unspool_alignment;

typedef struct unspool_open_options {
    size_t size;
    unspool_notice_fn *on_notice;
    void *context;
    size_t jobs;             /* threads; 0 is one for each processor */
    int64_t clock_offset_ns; /* added to every time */
    const unspool_clock_shift *shifts;
    size_t shift_count;
    const char *sysroot; /* the folder that holds the traced machine's binaries */
    const struct unspool_coresight_options *coresight; /* see <unspool/coresight.h> */
    bool force_correlate;                              /* take every clock's origin as the epoch */
    bool wait_for_session; /* wait for a live session that does not exist yet */
    /* Optional. Told, with signals blocked, of the temporary folder that is made for archives.
     * unspool_close() removes that folder, and so does a failure to open. */
    void (*on_unpack)(void *context, const char *folder);
    /* For `align` and the analysis `clocks`. NULL is the host whose name sorts first. */
    const char *reference_host;
    unspool_alignment align;
    /* A file of CTF metadata. The paths are then its streams: files, "-", named pipes, devices or
     * tcp://HOST:PORT. */
    const char *metadata;
} unspool_open_options;

/* A path is a folder that is searched for traces, a `metadata` file, a CoreSight snapshot or
 * buffer, ftrace's trace.dat or text ("-" is standard input), a perf.data file, a .mctf file, a tar
 * or zip file or a net:// URL. */
UNSPOOL_API unspool_status unspool_open(const char *const *paths, size_t path_count,
                                        const unspool_open_options *options, unspool_trace **trace,
                                        unspool_error *error);
/* Close its cursors first. */
UNSPOOL_API void unspool_close(unspool_trace *trace);
/* Removes the folder that `on_unpack` was told of, for a process that ends without closing its
 * trace. Safe in a signal handler. */
UNSPOOL_API void unspool_remove_unpacked(const char *folder);
/* Gives the serial devices that the trace reads their settings back, for a process that ends
 * without closing it. Safe in a signal handler. */
UNSPOOL_API void unspool_restore_devices(const unspool_trace *trace);
/* Makes all present and later reading of the trace end with UNSPOOL_CANCELLED. Safe in a signal
 * handler. */
UNSPOOL_API void unspool_cancel(unspool_trace *trace);
/* A live session or a pipe: it can be read once, and adds streams and classes meanwhile. */
UNSPOOL_API bool unspool_is_live(const unspool_trace *trace);

/* These lists are only ever appended to. An index past the end gives NULL. */
UNSPOOL_API size_t unspool_source_count(const unspool_trace *trace);
UNSPOOL_API size_t unspool_stream_count(const unspool_trace *trace);
UNSPOOL_API size_t unspool_class_count(const unspool_trace *trace);
UNSPOOL_API const unspool_source *unspool_source_at(const unspool_trace *trace, size_t index);
UNSPOOL_API const unspool_stream *unspool_stream_at(const unspool_trace *trace, size_t index);
UNSPOOL_API const unspool_class *unspool_class_at(const unspool_trace *trace, size_t index);

typedef struct unspool_env_entry {
    const char *name;
    const char *text; /* NULL if the value is a number */
    int64_t number;
} unspool_env_entry;

typedef struct unspool_source_info {
    const char *name;     /* as printed: the host name and the path below the argument */
    const char *path;     /* of its folder or file, or its URL */
    const char *format;   /* such as "CTF 1.8", "CTF 2", "CoreSight" or "trace.dat" */
    const char *uid;      /* or NULL */
    const char *metadata; /* as text, unpacked from its packets; or NULL */
    const unspool_env_entry *env;
    size_t env_count;
} unspool_source_info;

typedef struct unspool_stream_info {
    const unspool_source *source;
    size_t index;
    const char *name; /* the path of its first file, or a CoreSight source's ID */
    uint64_t class_id, id;
    uint64_t bytes, packets; /* as far as known without reading the events */
    int64_t begin, end;      /* likewise */
    uint64_t parts;          /* how many pieces unspool_selection can cut it into; may be 0 */
    const char *description; /* such as a CoreSight source's protocol and buffer; or NULL */
} unspool_stream_info;

typedef struct unspool_class_info {
    const unspool_source *source;
    size_t index;     /* in the trace: a key for the caller's own tables */
    const char *name; /* "<unknown>" if it has none */
    uint64_t id, stream_class_id;
    int log_level;       /* 0 (emergency) to 14 (debug), or -1 */
    const char *emf_uri; /* or NULL */
} unspool_class_info;

UNSPOOL_API const unspool_source_info *unspool_source_describe(const unspool_source *source);
UNSPOOL_API const unspool_stream_info *unspool_stream_describe(const unspool_stream *stream);
UNSPOOL_API const unspool_class_info *unspool_class_describe(const unspool_class *event_class);
UNSPOOL_API const unspool_env_entry *unspool_source_env(const unspool_source *source,
                                                        const char *name);

/* ---- Selecting and pulling events ---- */

typedef struct unspool_selection {
    size_t size;
    unspool_notice_fn *on_notice; /* called in order: after the events before, before those after */
    unspool_progress_fn *on_progress;
    void *context;
    int64_t begin, end;        /* inclusive; see has_begin and has_end */
    const char *const *events; /* globs for class names; none selects all */
    size_t event_count;
    const char *where;               /* an expression over fields, as for --where */
    const char *const *state_events; /* globs for classes that come from the start of the trace */
    size_t state_event_count;        /* up to `end`, whatever else is selected */
    uint64_t limit;                  /* 0 is none */
    size_t jobs;                     /* 0 is as the trace was opened */
    /* With a part_count, only these parts of one stream are read. The numbers mean the same in
     * every process that opens the same files. */
    uint64_t part_stream, first_part, part_count;
    bool has_begin, has_end;
    bool stream_intersection; /* only the time in which all streams of a source are active */
    bool unordered;           /* stream by stream, which saves the merge */
    bool strict;              /* fail at the first fault */
    /* Only what belongs to these threads. An event's thread is the one in its context, or else the
     * one running on its CPU. Each list that is not empty must hold a match. */
    const int64_t *tids, *pids;
    const char *const *comms; /* globs for the thread's name */
    size_t tid_count, pid_count, comm_count;
} unspool_selection;

typedef struct unspool_batch {
    size_t count;
    const unspool_event *const *events;
} unspool_batch;

UNSPOOL_API unspool_status unspool_cursor_open(unspool_trace *trace,
                                               const unspool_selection *selection,
                                               unspool_cursor **cursor, unspool_error *error);
UNSPOOL_API void unspool_cursor_close(unspool_cursor *cursor);
/* Gives UNSPOOL_OK with one event or more, valid until the next call on the cursor. A live source
 * is waited for `timeout_ms`, or for ever if that is negative. */
UNSPOOL_API unspool_status unspool_cursor_next(unspool_cursor *cursor, int timeout_ms,
                                               const unspool_batch **batch, unspool_error *error);
/* Starts again, and counts the limit again, at the first selected event at or after `time`. */
UNSPOOL_API unspool_status unspool_cursor_seek(unspool_cursor *cursor, int64_t time,
                                               unspool_error *error);

UNSPOOL_API int64_t unspool_event_time(const unspool_event *event);
UNSPOOL_API uint64_t unspool_event_cycles(const unspool_event *event);
UNSPOOL_API const unspool_class *unspool_event_class(const unspool_event *event);
UNSPOOL_API const unspool_stream *unspool_event_stream(const unspool_event *event);

/* ---- Types and fields ---- */

typedef enum unspool_kind {
    UNSPOOL_UNSIGNED,
    UNSPOOL_SIGNED,
    UNSPOOL_BOOLEAN,
    UNSPOOL_BITS, /* a bit array, or with labels a bit map */
    UNSPOOL_FLOAT,
    UNSPOOL_STRING,
    UNSPOOL_BLOB,
    UNSPOOL_STRUCT,
    UNSPOOL_ARRAY,
    UNSPOOL_VARIANT,
    UNSPOOL_OPTIONAL
} unspool_kind;

typedef enum unspool_scope {
    UNSPOOL_SCOPE_PACKET,
    UNSPOOL_SCOPE_COMMON_CONTEXT,
    UNSPOOL_SCOPE_SPECIFIC_CONTEXT,
    UNSPOOL_SCOPE_PAYLOAD
} unspool_scope;

/* A structure, or NULL. Fields that only serve the format, such as packet sizes, are left out. */
UNSPOOL_API const unspool_type *unspool_class_scope(const unspool_class *event_class,
                                                    unspool_scope scope);
UNSPOOL_API unspool_kind unspool_type_kind(const unspool_type *type);
UNSPOOL_API unsigned unspool_type_bits(const unspool_type *type); /* of a number */
UNSPOOL_API unsigned unspool_type_base(const unspool_type *type); /* 2, 8, 10 or 16 */
/* A structure's members, a variant's options, or the one content of an array or an optional.
 * Gives NULL past the last. `name` may be NULL, and so may `*name`. */
UNSPOOL_API const unspool_type *unspool_type_child(const unspool_type *type, size_t index,
                                                   const char **name);
/* The labels of an enumeration or a bit map, as declared. Gives NULL past the last. */
UNSPOOL_API const char *unspool_type_label(const unspool_type *type, size_t index);

typedef struct unspool_value {
    const unspool_type *type;
    unspool_kind kind;
    union {
        uint64_t u; /* unsigned, boolean, bits; an array's length */
        int64_t i;
        double f;
        const void *bytes; /* a string (not terminated, in its own encoding) or a BLOB */
    } as;
    size_t size; /* of `bytes` */
} unspool_value;

/* Looks a field up as --where does: "size", "a.b[0]", "context.vtid", "packet.cpu_id";
 * "fields.NAME" reaches the payload alone. Gives NULL if the class has no such field. */
UNSPOOL_API const unspool_field *unspool_class_field(const unspool_class *event_class,
                                                     const char *path);
/* The same for child `index` of a scope, whatever characters its name has. */
UNSPOOL_API const unspool_field *unspool_class_member(const unspool_class *event_class,
                                                      unspool_scope scope, size_t index);
/* NULL if the path leads through a variant, so that the type depends on the event. */
UNSPOOL_API const unspool_type *unspool_field_type(const unspool_field *field);
/* Variants and optionals stand for their content. Gives false if `field` is NULL, belongs to
 * another class, or is absent from this event. */
UNSPOOL_API bool unspool_read(const unspool_event *event, const unspool_field *field,
                              unspool_value *value);
/* Gives the `index`th label that applies to the value, or NULL past the last. */
UNSPOOL_API const char *unspool_value_label(const unspool_value *value, size_t index);
/* Writes a string value as terminated UTF-8 and, like snprintf(), returns its full length. */
UNSPOOL_API size_t unspool_value_text(const unspool_value *value, char *text, size_t size);

/* `value` is called for every field, depth first; `leave` after the children of a structure,
 * array, variant or optional. `name` is NULL but for members and options. For a variant `as.u` is
 * the option's index, and for an optional whether it is present. */
typedef struct unspool_visitor {
    size_t size;
    void (*value)(void *context, const char *name, const unspool_value *value);
    void (*leave)(void *context, const unspool_type *type);
    void *context;
} unspool_visitor;

/* Both give false, having called nothing, if the event has no such scope or field. */
UNSPOOL_API bool unspool_visit_scope(const unspool_event *event, unspool_scope scope,
                                     const unspool_visitor *visitor);
UNSPOOL_API bool unspool_visit_field(const unspool_event *event, const unspool_field *field,
                                     const unspool_visitor *visitor);

#ifdef __cplusplus
}
#endif

#endif
