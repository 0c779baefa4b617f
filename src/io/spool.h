/* Bytes that are added at the end and read at any place, in bounded memory. What does not fit goes
 * to a temporary file. */
#ifndef USP_IO_SPOOL_H
#define USP_IO_SPOOL_H

#include "base/error.h"

/* Set `memory`, and zero the rest. */
typedef struct usp_spool {
    size_t memory; /* about how many bytes it may hold there */
    uint64_t size;

    struct usp_spool_page *pages;
    size_t page_count;
    const char *folder; /* of `file`; NULL until that is open */
    int file;
} usp_spool;

unspool_status usp_spool_add(usp_spool *spool, const void *bytes, size_t size,
                             unspool_error *error);
/* The bytes must have been added. */
unspool_status usp_spool_read(usp_spool *spool, uint64_t offset, void *bytes, size_t size,
                              unspool_error *error);
/* Empties it, and keeps its memory and its file for what is added next. */
void usp_spool_clear(usp_spool *spool);
void usp_spool_free(usp_spool *spool);

#endif
