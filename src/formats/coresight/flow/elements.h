/* What a committed ETMv4 or ETE element does. */
#ifndef CS_FLOW_ELEMENTS_H
#define CS_FLOW_ELEMENTS_H

#include "formats/coresight/flow/protocols.h"

/* For atoms, the first `count` of them. */
void cs_apply_element(cs_decoder *decoder, const cs_element *element, unsigned count);

#endif
