/* One trace of a live session as a source, whose metadata grows. */
#ifndef USP_FORMATS_CTF_LIVE_SOURCE_H
#define USP_FORMATS_CTF_LIVE_SOURCE_H

#include "formats/ctf/live/store.h"
#include "formats/ctf/stream/source.h"

/* An edition is the metadata as it was at one time. It lasts while it is the newest, or while a
 * packet is decoded with it. Its types, classes, clocks and texts belong to the store. */
typedef struct ctf_edition {
    ctf_schema schema;
    ctf_decoder *decoder;
    size_t users;
} ctf_edition;

/* What all the sources of a session share. */
typedef struct ctf_live_home {
    unspool_trace *trace;
    const char *url;
    int64_t shift_ns;
    ctf_store store;
} ctf_live_home;

typedef struct ctf_live_source {
    ctf_source ctf;
    ctf_edition *edition;
} ctf_live_source;

/* Adds a source to the trace. `folder` is its place below the session. The schema stays the
 * caller's, here and in an update. */
unspool_status ctf_live_source_add(ctf_live_home *home, const char *folder,
                                   const ctf_schema *parsed, ctf_live_source **source,
                                   unspool_error *error);
/* Takes in a longer text of the same metadata. `path` is for messages. */
unspool_status ctf_live_source_update(ctf_live_home *home, ctf_live_source *source,
                                      const ctf_schema *parsed, const char *path,
                                      unspool_error *error);

/* Takes NULL. */
void ctf_edition_release(ctf_edition *edition);

#endif
