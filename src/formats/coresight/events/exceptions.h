/* The architecture's numbers and names of exceptions, which each protocol encodes in its own way.
 */
#ifndef CS_EVENTS_EXCEPTIONS_H
#define CS_EVENTS_EXCEPTIONS_H

#include "formats/coresight/packets/config.h"
#include "formats/coresight/packets/packet.h"

/* Sets the `exception` and the bits of `has` that go with it, from the protocol's number. Only the
 * M profile numbers its exceptions, and a reserved one has no name. */
void cs_identify_exception(const cs_config *config, uint32_t number, cs_packet *event);
/* Writes the name of an `exception` that has one, and gives the place after its NUL. */
char *cs_put_exception_name(char *out, uint32_t exception);

#endif
