/* An event's payload as JSON, by the compiled templates that JSON Lines uses. */
#ifndef USP_EXPORT_ARROW_PAYLOAD_H
#define USP_EXPORT_ARROW_PAYLOAD_H

#include "base/buffer.h"
#include "model/chunk.h"

/* Compiles each class when its first event comes. Several threads may use one at once. */
typedef struct usp_payload_writer usp_payload_writer;

/* Gives NULL when out of memory. */
usp_payload_writer *usp_payload_writer_open(size_t class_count);
/* Takes NULL. */
void usp_payload_writer_close(usp_payload_writer *writer);

/* Running out of memory fails the buffer. */
void usp_append_payload(usp_buffer *buffer, usp_payload_writer *writer, const unspool_event *event);

#endif
