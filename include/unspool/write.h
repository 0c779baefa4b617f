/* Writing files and traces. Whatever is written here appears whole or not at all, and never in
 * place of an input or of a folder that holds something. */
#ifndef UNSPOOL_WRITE_H
#define UNSPOOL_WRITE_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum unspool_ctf_version {
    UNSPOOL_CTF_1_8,
    UNSPOOL_CTF_2
} unspool_ctf_version;

/* ---- Traces from traces ---- */

typedef struct unspool_convert_options {
    size_t size;
    unspool_ctf_version version;
    bool keep_state; /* also the earlier state dump, mapping, fork and exec events */
} unspool_convert_options;

/* Writes the selected events of CTF, ftrace or perf as CTF, with indexes, to a new or empty folder;
 * several sources go to a subfolder each. UNSPOOL_CANCELLED leaves a valid trace of the events so
 * far if the input is live, and else nothing. */
UNSPOOL_API unspool_status unspool_convert(unspool_trace *trace, const unspool_selection *selection,
                                           const unspool_convert_options *options,
                                           const char *folder, unspool_error *error);

typedef struct unspool_index_options {
    size_t size;
    unspool_notice_fn *on_notice;
    unspool_progress_fn *on_progress;
    /* Told of each stream file whose index is sound, and whether it was just written. */
    void (*on_index)(void *context, const char *stream_file, bool written);
    void *context;
} unspool_index_options;

/* Writes index/NAME.idx beside each CTF stream file that lacks a sound one. */
UNSPOOL_API unspool_status unspool_index(unspool_trace *trace, const unspool_index_options *options,
                                         unspool_error *error);

/* Builds the files that a .mctf file describes in a new or empty folder. */
UNSPOOL_API unspool_status unspool_assemble(const char *path, const char *folder,
                                            unspool_error *error);

/* ---- Traces from a program ----
 *
 * Create a writer, add classes and streams at any time, write events, and commit. A writer serves
 * one thread at a time, and copies all that it is given. A call that fails with
 * UNSPOOL_ERROR_USAGE or UNSPOOL_ERROR_UNSUPPORTED has changed nothing; after any other failure,
 * the writer can only be closed. */

typedef struct unspool_writer unspool_writer;

typedef struct unspool_label_spec {
    const char *name;
    int64_t low, high; /* inclusive; taken as unsigned for an unsigned field */
} unspool_label_spec;

/* Any kind but a variant, an optional and bits. CTF 1.8 has no booleans and no BLOBs. */
typedef struct unspool_field_spec {
    const char *name; /* an array's element has none */
    unspool_kind kind;
    unsigned bits; /* an integer's 1 to 64, or a float's 32 or 64; 0 is 64 */
    unsigned base; /* in which an integer is shown: 2, 8, 10 or 16; 0 is 10 */
    /* Of an array or a BLOB. With 0, it is the value of the unsigned member just before. */
    size_t length;
    const unspool_label_spec *labels; /* these make an integer an enumeration */
    size_t label_count;
    const struct unspool_field_spec *children; /* a structure's members, or an array's element */
    size_t child_count;
    uint64_t reserved[4]; /* must be zero: room for later members, since specs stand in arrays */
} unspool_field_spec;

/* The value of one number, string or BLOB. */
typedef union unspool_datum {
    uint64_t u; /* unsigned or boolean */
    int64_t i;
    double f;
    const char *text; /* terminated UTF-8 */
    const void *bytes;
} unspool_datum;

typedef struct unspool_writer_options {
    size_t size;
    unspool_ctf_version version;
    const unspool_env_entry *env;
    size_t env_count;
    const unspool_field_spec *packet_fields; /* what a stream's events share, such as cpu_id */
    size_t packet_field_count;
    const unspool_field_spec *context_fields; /* what every event starts with, such as vtid */
    size_t context_field_count;
    uint64_t clock_frequency; /* in Hz; 0 counts nanoseconds */
    int64_t clock_offset_ns;  /* from the Unix epoch to the clock's zero, rounded down to a cycle */
    size_t packet_bytes;      /* a packet ends once it holds this much; 0 is 256 KiB */
} unspool_writer_options;

typedef struct unspool_class_spec {
    size_t size;
    const char *name;
    const unspool_field_spec *fields;
    size_t field_count;
    bool has_log_level;
    int log_level; /* 0 (emergency) to 14 (debug) */
} unspool_class_spec;

/* `folder` is new or empty. */
UNSPOOL_API unspool_status unspool_writer_create(const char *folder,
                                                 const unspool_writer_options *options,
                                                 unspool_writer **writer, unspool_error *error);
/* Classes and streams are numbered from 0 as they are added; the pointer for that may be NULL. */
UNSPOOL_API unspool_status unspool_writer_add_class(unspool_writer *writer,
                                                    const unspool_class_spec *spec,
                                                    size_t *event_class, unspool_error *error);
/* `name` is that of its file. `data` are the values of the packet fields. */
UNSPOOL_API unspool_status unspool_writer_add_stream(unspool_writer *writer, const char *name,
                                                     const unspool_datum *data, size_t count,
                                                     size_t *stream, unspool_error *error);
/* `data` are the values of the context fields and then of the class's, depth first; a structure
 * and an array have none of their own. Within a stream, `cycles` never falls, and it stays
 * before the year 2262. */
UNSPOOL_API unspool_status unspool_writer_event(unspool_writer *writer, size_t stream,
                                                size_t event_class, uint64_t cycles,
                                                const unspool_datum *data, size_t count,
                                                unspool_error *error);
/* Records that `count` events were lost after the stream's last one. */
UNSPOOL_API unspool_status unspool_writer_lose(unspool_writer *writer, size_t stream,
                                               uint64_t count, unspool_error *error);
/* Puts the trace in its place. After this the writer can only be closed. */
UNSPOOL_API unspool_status unspool_writer_commit(unspool_writer *writer, unspool_error *error);
/* Leaves nothing behind unless the trace was committed. */
UNSPOOL_API void unspool_writer_close(unspool_writer *writer);

/* ---- One file, for any function that takes an unspool_write_fn ---- */

typedef struct unspool_file unspool_file;

typedef struct unspool_file_options {
    size_t size;
    const unspool_trace *trace; /* its files, ELF files and CTF folders are refused as the output */
    const char *const *inputs;  /* and so are these files */
    size_t input_count;
} unspool_file_options;

/* Any other file at `path` is replaced by the commit. A device or a pipe is written to directly. */
UNSPOOL_API unspool_status unspool_file_create(const char *path,
                                               const unspool_file_options *options,
                                               unspool_file **file, unspool_error *error);
/* An unspool_write_fn whose context is the unspool_file. */
UNSPOOL_API int unspool_file_write(void *file, const void *bytes, size_t size);
/* Puts the file in its place, or gives the error of the first write that failed. */
UNSPOOL_API unspool_status unspool_file_commit(unspool_file *file, unspool_error *error);
/* Leaves nothing behind unless the file was committed. */
UNSPOOL_API void unspool_file_close(unspool_file *file);

#ifdef __cplusplus
}
#endif

#endif
