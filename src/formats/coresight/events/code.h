/* From a CoreSight event to the code that it speaks of. With the image and the space, cs_fetch()
 * gives instructions and their sizes, and cs_image_symbols() the ELF file of an address. */
#ifndef CS_EVENTS_CODE_H
#define CS_EVENTS_CODE_H

#include "formats/coresight/events/output.h"

/* The event's source has USP_HAS_INSTRUCTIONS. The image lives as long as the trace. */
USP_INLINE cs_code cs_event_code(const unspool_event *event)
{
    return *(const cs_code *)event->packet->detail;
}

#endif
