/* The open descriptors of one process. Copies share all that neither has changed, so a fork or an
 * exec costs the same however many there are. A zeroed table is empty. */
#ifndef USP_STATE_DESCRIPTOR_TABLE_H
#define USP_STATE_DESCRIPTOR_TABLE_H

#include "state/keeper.h"

typedef struct usp_open_file {
    size_t references;
    const char *label; /* interned only once bytes move, so that mere opens cost nothing lasting */
    char path[];
} usp_open_file;

typedef struct usp_descriptor_table {
    void *trees[2];  /* by whether the descriptors close on exec */
    unsigned height; /* of both */
} usp_descriptor_table;

/* The caller holds its one reference. NULL when out of memory. */
usp_open_file *usp_new_open_file(usp_text path);
/* Or NULL. */
usp_open_file *usp_descriptor_table_get(const usp_descriptor_table *table, uint32_t fd);

/* These give false when out of memory. The first takes over one reference to the file. */
bool usp_descriptor_table_put(usp_descriptor_table *table, uint32_t fd, usp_open_file *file,
                              bool closes_on_exec);
bool usp_descriptor_table_close(usp_descriptor_table *table, uint32_t first, uint32_t last);
bool usp_descriptor_table_mark(usp_descriptor_table *table, uint32_t first, uint32_t last,
                               bool closes_on_exec);

/* Replaces what `table` held. */
void usp_descriptor_table_copy(usp_descriptor_table *table, const usp_descriptor_table *from);
void usp_descriptor_table_exec(usp_descriptor_table *table);
/* Takes NULL, and leaves the table empty. */
void usp_descriptor_table_free(usp_descriptor_table *table);

usp_keep_fn usp_keep_descriptor_table;

#endif
