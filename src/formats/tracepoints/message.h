/* trace_printk() records the address of its format and its arguments in binary. */
#ifndef USP_FORMATS_TRACEPOINTS_MESSAGE_H
#define USP_FORMATS_TRACEPOINTS_MESSAGE_H

#include "formats/tracepoints/names.h"
#include "formats/tracepoints/reader.h"

/* Writes the terminated text, cut to TP_MAX_NAME_BYTES, and gives its end. The reader starts at the
 * address, which is a long. A conversion without its argument stays as it is written. */
uint8_t *tp_put_message(const tp_names *names, tp_reader arguments, size_t long_size, uint8_t *out);

#endif
