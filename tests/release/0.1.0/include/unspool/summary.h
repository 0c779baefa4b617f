/* Saying whether a trace is sound, and what it holds. */
#ifndef UNSPOOL_SUMMARY_H
#define UNSPOOL_SUMMARY_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum unspool_summary_format {
    UNSPOOL_SUMMARY_TEXT,
    UNSPOOL_SUMMARY_JSON /* one object; docs/commands.md lists its keys */
} unspool_summary_format;

typedef struct unspool_summary_options {
    size_t size;
    unspool_summary_format format;
    size_t top;           /* rows of each list in a text; 0 is 20 */
    uint64_t open_faults; /* how many faults unspool_open() reported, to be counted too */
    bool clock_gmt;
    bool field_names; /* in a text, list each event's fields */
} unspool_summary_options;

/* Validates every selected event, and writes their number, the losses, the faults and the streams.
 * Gives UNSPOOL_OK also for a damaged trace, or UNSPOOL_CANCELLED after the figures so far. A
 * live session that breaks off gives its error after them. */
UNSPOOL_API unspool_status unspool_check(unspool_trace *trace, const unspool_selection *selection,
                                         const unspool_summary_options *options,
                                         unspool_write_fn *write, void *context,
                                         unspool_error *error);

/* The same, and also the tracers, the time range, the CPUs, the events by name and the analyses
 * that apply. */
UNSPOOL_API unspool_status unspool_info(unspool_trace *trace, const unspool_selection *selection,
                                        const unspool_summary_options *options,
                                        unspool_write_fn *write, void *context,
                                        unspool_error *error);

/* Writes the text in a CTF `metadata` file, unpacked from its packets but not parsed, so that it
 * can be read when unspool_open() refuses it. `write` is called once. Of the options only the
 * notices' callback counts. */
UNSPOOL_API unspool_status unspool_unpack_metadata(const char *file,
                                                   const unspool_open_options *options,
                                                   unspool_write_fn *write, void *context,
                                                   unspool_error *error);

/* Writes text from a trace, such as its metadata, so that it cannot steer a terminal: invalid
 * UTF-8, and control characters but tabs and line ends, become \xNN. */
UNSPOOL_API unspool_status unspool_write_printable(const char *text, size_t size,
                                                   unspool_write_fn *write, void *context,
                                                   unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
