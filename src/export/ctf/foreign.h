/* Writes a foreign source, one that is not CTF, as CTF. Its classes become a schema with one stream
 * class in the standard framing, and its events are cut into new packets. */
#ifndef USP_EXPORT_CTF_FOREIGN_H
#define USP_EXPORT_CTF_FOREIGN_H

#include "export/ctf/copier.h"

static inline bool usp_is_foreign(const unspool_source *source)
{
    return !usp_source_has(source, USP_HAS_CTF_PACKETS);
}

/* Fails for a kind of source that cannot be written. */
unspool_status usp_foreign_check(const usp_target *target);
/* Makes the target's schema from the classes and streams that its source has so far. */
unspool_status usp_foreign_describe(usp_target *target);
unspool_status usp_foreign_framing(usp_target *target, const usp_framing **framing);

/* Takes any record of the copier's stream. */
unspool_status usp_foreign_take(usp_copier *copier, const unspool_event *record);
/* Does nothing if no packet is open. */
unspool_status usp_foreign_end_packet(usp_copier *copier);

#endif
