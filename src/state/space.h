/* Which binary lies where in a process, as LTTng-UST's state dump and loader events tell. */
#ifndef USP_STATE_SPACE_H
#define USP_STATE_SPACE_H

#include "state/binaries.h"
#include "state/dialects/dialect.h"

typedef struct usp_mapping {
    uint64_t base, end;
    uint64_t file_offset; /* of `base`, where the tracer maps parts of files */
    usp_binary *binary;
    uint32_t opens;       /* dlopen() calls not yet closed */
    uint32_t dump;        /* the space's `dumps` when it was last listed or opened */
    bool listed;          /* by the state dump or a load event, so dlclose() does not remove it */
    bool fixed;           /* not position-independent */
    bool dumped_build_id; /* the build ID came from the state dump */
} usp_mapping;

typedef struct usp_mapping_tree usp_mapping_tree;

/* A zeroed one is empty. Free it with usp_space_clear(). */
typedef struct usp_space {
    usp_mapping_tree *tree;
    size_t count;        /* of mappings */
    uint32_t dumps;      /* how many state dumps have begun */
    uint64_t generation; /* grows whenever an address may have changed its meaning */
} usp_space;

/* What the events of one class do to an address space. */
typedef struct usp_space_event {
    usp_space_change change;
    bool in_dump;
    bool old_layout; /* its sizes are only rough */
    const unspool_field *base, *size, *path, *is_pic, *build_id;
} usp_space_event;

usp_space_event usp_bind_space_event(const unspool_class *event_class);
/* Sets binaries->arena.failed when out of memory. */
void usp_space_apply(usp_space *space, usp_binaries *binaries, const usp_space_event *binding,
                     const unspool_event *event);

/* Replaces a mapping with the same base. Gives false when out of memory. */
bool usp_space_insert(usp_space *space, const usp_mapping *mapping);
/* The same, but it takes the place of just the addresses that it covers, as mmap() does. */
bool usp_space_cover(usp_space *space, const usp_mapping *mapping);
/* Gives an empty space the mappings of another, in constant time. Later changes affect only one. */
void usp_space_share(usp_space *space, const usp_space *from);
void usp_space_clear(usp_space *space);

/* The binaries must have their numbers. */
usp_keep_fn usp_keep_space;

/* Or NULL. Valid until the space changes. */
const usp_mapping *usp_space_find(const usp_space *space, uint64_t address);
/* The one with the highest base up to the address, which need not hold it; or NULL. */
const usp_mapping *usp_space_nearest(const usp_space *space, uint64_t address);
/* The address as the file has it; the offset from the base if the file cannot be used. */
uint64_t usp_address_in_file(usp_binaries *binaries, const usp_mapping *mapping, uint64_t address);

#endif
