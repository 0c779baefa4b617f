/* Files in the user's cache folder that spare a later command some work; see docs/cache.md.
 *
 * An entry is a file of blocks. Its root block says, in its writer's own way, where the others are.
 * It appears whole or not at all, serves only the build that wrote it, and may vanish at any time.
 * Nothing here reports a failure: the caller does the work as if there were no cache. */
#ifndef USP_IO_CACHE_H
#define USP_IO_CACHE_H

#include "base/buffer.h"
#include "base/error.h"

/* reader/fingerprint.h makes one for a trace. */
typedef struct usp_cache_key {
    char *folder;
    const char *kind;   /* a static word in lower case, with which the file's name ends */
    uint64_t limit;     /* in bytes, of all entries together */
    usp_buffer subject; /* append all that the entry depends on; each subject has one entry */
    usp_buffer stamp;   /* an entry with another stamp is stale, and is replaced */
} usp_cache_key;

typedef struct usp_cache_block {
    uint64_t offset, size, checksum;
} usp_cache_block;

typedef struct usp_cache_entry usp_cache_entry;
typedef struct usp_cache_draft usp_cache_draft;

/* Gives false if the cache is off. Free the key whatever the result. */
bool usp_cache_key_init(usp_cache_key *key, const char *kind, const usp_listener *listener);
void usp_cache_key_free(usp_cache_key *key);
/* For a subject or a stamp. A text may be NULL. */
void usp_key_add_number(usp_buffer *part, uint64_t number);
void usp_key_add_text(usp_buffer *part, const char *text);

/* Gives the entry and its root, or NULL. An open entry stays readable if it is replaced. */
usp_cache_entry *usp_cache_open(const usp_cache_key *key, usp_buffer *root);
/* Replaces what `bytes` held. Gives false, and removes the entry, if the block is damaged. Several
 * threads may call it at once. */
bool usp_cache_read(const usp_cache_entry *entry, usp_cache_block block, usp_buffer *bytes);
/* Takes NULL. */
void usp_cache_close(usp_cache_entry *entry);

/* Gives NULL if the entry cannot be written, as when another pass is writing it. The key must last
 * as long as the draft. */
usp_cache_draft *usp_cache_begin(const usp_cache_key *key);
/* Gives false if the disk or the cache has no room. A block that only the cache's limit refuses
 * leaves the draft sound. */
bool usp_cache_add(usp_cache_draft *draft, const void *bytes, size_t size, usp_cache_block *block);
/* Each frees the draft, and takes NULL. The first also removes the entries that were used longest
 * ago, until the cache is within its limit. */
void usp_cache_commit(usp_cache_draft *draft, const void *root, size_t size);
void usp_cache_abandon(usp_cache_draft *draft);

/* The value of an environment variable that holds a number, with K, M or G for a power of 1024.
 * Gives false if it is set to anything else. `*number` stays unless there is one. */
bool usp_cache_setting(const char *name, uint64_t *number);

#endif
