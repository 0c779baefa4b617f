/* print --disassemble: each range's instructions, under their source lines. */
#ifndef USP_EXPORT_TEXT_DISASSEMBLY_H
#define USP_EXPORT_TEXT_DISASSEMBLY_H

#include "base/buffer.h"
#include "model/trace.h"

typedef struct usp_disassembly usp_disassembly;

/* Fails if the trace has no instruction flow. */
unspool_status usp_disassembly_open(const unspool_trace *trace, bool json, usp_disassembly **opened,
                                    unspool_error *error);
/* Takes NULL. Gives `status`, or if that is no error its own first failure. */
unspool_status usp_disassembly_close(usp_disassembly *self, unspool_status status,
                                     unspool_error *error);

/* `text` ends with the event's line. Any thread may call it. */
void usp_append_disassembly(usp_disassembly *self, const unspool_event *event, usp_buffer *text);

#endif
