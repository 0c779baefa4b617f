/* Where the traced programs' code is: which file holds which addresses, in which address space.
 * An image is built while a capture is opened, and after that any thread may read it. */
#ifndef CS_CODE_IMAGE_H
#define CS_CODE_IMAGE_H

#include <pthread.h>

#include "base/map.h"
#include "symbols/elf.h"

#define CS_REGION_BITS 22
#define CS_ALL_LEVELS 0xFFFF
/* The bit of an exception level in a security state. */
#define CS_LEVEL(security, el) (1u << (4 * (security) + (el)))

/* A file of code. It is looked for, and opened as ELF, when its code is first needed. */
typedef struct cs_file {
    const char *name;        /* as the capture or the user gave it */
    const char *stored_path; /* of an archive's member; else NULL */
    bool recorded;           /* the name is a path on the traced machine */
    usp_build_id build_id;   /* that it must have */

    atomic_bool resolved;
    const char *path;    /* NULL if it cannot be used */
    const char *problem; /* then why, as the end of a sentence about it */
    usp_elf *elf;        /* or NULL */
} cs_file;

/* Regions form chains, in which each hides what it overlaps of those behind it. A chain goes by the
 * number of its first region, from 1; 0 is the empty chain. */
typedef struct cs_region {
    uint64_t address, size;
    uint64_t offset; /* in the file */
    cs_file *file;
    uint32_t behind;
    uint16_t levels; /* that see it */
} cs_region;

/* An address space: a chain of regions, and the exception levels that select among them. */
typedef struct cs_space {
    uint32_t chain;
    uint16_t levels;
} cs_space;

/* Equal only for equal spaces, and of CS_REGION_BITS + 16 bits. */
USP_INLINE uint64_t cs_space_number(cs_space space)
{
    return (uint64_t)space.chain << 16 | space.levels;
}

/* From `time` on, `key` has this value. */
typedef struct cs_step {
    uint64_t time;
    uint32_t key, value;
} cs_step;

/* Sorted by key, then by time. */
typedef USP_VECTOR(cs_step) cs_history;

typedef struct cs_image {
    USP_VECTOR(cs_region) regions;
    cs_history threads;   /* to their process */
    cs_history processes; /* to their chain */
    uint32_t given;       /* the chain of the user's files, which is searched last */
    bool by_level;        /* some region is not for all levels */
    const char *sysroot;  /* or NULL */

    USP_VECTOR(cs_file *) files;
    usp_name_map by_name;
    pthread_mutex_t lock; /* guards resolving, and the arena */
    usp_arena arena;
} cs_image;

/* On a zeroed image. Gives false when out of memory. */
bool cs_image_init(cs_image *image, const char *sysroot);
void cs_image_free(cs_image *image);

/* Finds or adds the file with this name. Gives NULL when out of memory. */
cs_file *cs_image_file(cs_image *image, const char *name, bool recorded);
/* Puts a region in front of `*chain`. */
unspool_status cs_image_add(cs_image *image, uint32_t *chain, cs_region region,
                            unspool_error *error);
/* Adds one of the user's files: raw bytes, or an ELF file's segments. `address` may be NULL for the
 * latter. */
unspool_status cs_image_add_given(cs_image *image, const char *path, bool is_elf,
                                  const uint64_t *address, unspool_error *error);

/* The chain that a thread ran in at some time, or `fallback` for an unknown thread. */
uint32_t cs_image_thread_chain(const cs_image *image, uint32_t thread, uint64_t time,
                               uint32_t fallback);

/* Addresses `first` to `last` are those of one region, whose file has been resolved. */
typedef struct cs_extent {
    const cs_region *region; /* NULL if there is none */
    uint64_t first, last;
} cs_extent;

/* Finds the region that holds an address. A region whose file is missing is given only if none of
 * the user's files holds the address either. */
cs_extent cs_image_extent(cs_image *image, cs_space space, uint64_t address);

/* The ELF file that describes an address, or NULL; `*linked` is the address in its terms. */
usp_elf *cs_image_symbols(cs_image *image, cs_space space, uint64_t address, uint64_t *linked);

/* Where an instruction comes from. The texts live as long as the image. */
typedef struct cs_place {
    const char *function; /* or NULL */
    const char *file;     /* NULL if there is no line, or no function */
    uint32_t line;
    uint16_t function_size, file_size; /* longer texts are cut */
} cs_place;

#define CS_MAX_PLACE_TEXT 1024

cs_place cs_image_place(cs_image *image, cs_space space, uint64_t address);

/* Fails if some lookup gave nothing only for lack of memory. */
unspool_status cs_image_status(cs_image *image, unspool_error *error);

#endif
