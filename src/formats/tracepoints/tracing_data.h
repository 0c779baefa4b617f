/* The kernel's "tracing data": what trace.dat and perf.data both carry to describe tracepoints.
 *
 *     tp_data data = {0};
 *     tp_read_tracing_data(&data, &reader, place, error);
 *     tp_lower(&data, id, place, &format, error);           once for each ID that was recorded
 *     tp_add_class(source, format->name, id, packet, context, format->payload, &index, error);
 *     out = tp_pack(format, record, size, out);             for each event, on any thread
 *     tp_data_free(&data);
 */
#ifndef USP_FORMATS_TRACEPOINTS_TRACING_DATA_H
#define USP_FORMATS_TRACEPOINTS_TRACING_DATA_H

#include "base/error.h"
#include "formats/tracepoints/names.h"
#include "formats/tracepoints/reader.h"
#include "io/signatures.h"

#define TP_ID_COUNT 65536

/* One event's `format` file, not yet parsed. */
typedef struct tp_description {
    const char *system, *text;
    const struct tp_format *lowered; /* or NULL */
} tp_description;

/* Starts zeroed. It keeps copies of what it reads. */
typedef struct tp_data {
    usp_arena arena;
    const char *version; /* "6" or "7" in trace.dat; "0.5" or "0.6" in perf.data */
    bool big_endian;
    unsigned long_size; /* the kernel's, once the headers are read */
    uint32_t page_size;
    unsigned page_header_size; /* where the events of a ring buffer's page start */
    usp_map descriptions;      /* by ID */
    tp_names names;
    bool needs_symbols; /* some format that was lowered does */
} tp_data;

void tp_data_free(tp_data *data);

/* Reads all of it, from the magic number through the saved command lines, as perf.data and
 * version 6 of trace.dat hold it. Sets reader->failed if the cause of a failure is too few bytes.
 */
unspool_status tp_read_tracing_data(tp_data *data, tp_reader *reader, usp_place place,
                                    unspool_error *error);

/* The parts, which version 7 of trace.dat keeps in sections. The first also sets the reader's byte
 * order. They give false if the bytes are wrong or too few, or if memory ran out. */
bool tp_read_preamble(tp_data *data, tp_reader *reader);
bool tp_read_headers(tp_data *data, tp_reader *reader);
bool tp_read_ftrace_formats(tp_data *data, tp_reader *reader);
bool tp_read_event_formats(tp_data *data, tp_reader *reader);
bool tp_read_symbols(tp_data *data, tp_reader *reader);
bool tp_read_strings(tp_data *data, tp_reader *reader);
bool tp_read_commands(tp_data *data, tp_reader *reader);

#endif
