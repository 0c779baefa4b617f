/* The store keeps the parts of a live session's schemas that must outlive them. Each process and
 * each metadata update brings a whole schema, nearly all of it already known. So equal types and
 * texts are stored once, and can be compared as pointers. A zeroed store is empty. When out of
 * memory, these functions set arena.failed. */
#ifndef USP_FORMATS_CTF_LIVE_STORE_H
#define USP_FORMATS_CTF_LIVE_STORE_H

#include "formats/ctf/metadata/schema.h"

typedef struct ctf_store {
    usp_arena arena;
    usp_name_map by_content;
    usp_map by_origin; /* the types of the schema that is being kept */
} ctf_store;

/* These give NULL for NULL. */
const char *ctf_store_text(ctf_store *store, const char *text);
unspool_type *ctf_store_type(ctf_store *store, const unspool_type *type);

usp_identity ctf_store_identity(ctf_store *store, usp_identity identity);
unspool_env_entry *ctf_store_env(ctf_store *store, const unspool_env_entry *env, size_t count);
/* Always a new one. */
usp_clock *ctf_store_clock(ctf_store *store, const usp_clock *clock);

/* Call this before freeing a schema whose types were stored. */
void ctf_store_forget_origins(ctf_store *store);
void ctf_store_free(ctf_store *store);

#endif
