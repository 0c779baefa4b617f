/* The private temporary folder into which a trace's archives are unpacked. A file in it has a
 * stored path, by which it is read, and a shown path, ARCHIVE/MEMBER, which is all that users see.
 */
#ifndef USP_IO_UNPACKED_H
#define USP_IO_UNPACKED_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* A zeroed one has no folder yet. */
typedef struct usp_unpacked {
    usp_arena arena;
    const char *folder;
    int owner;                         /* the process that made it; its forks leave it alone */
    USP_VECTOR(const char *) archives; /* real paths; archive N is unpacked in FOLDER/N */
} usp_unpacked;

/* Makes `folder`, and tells the options' on_unpack. `action` is for the error. */
unspool_status usp_unpacked_make_folder(usp_unpacked *unpacked, const unspool_open_options *options,
                                        const char *action, unspool_error *error);
/* Makes an empty folder for one more archive. */
unspool_status usp_unpacked_add(usp_unpacked *unpacked, const char *archive,
                                const unspool_open_options *options, const char **folder,
                                unspool_error *error);
/* Removes the files too. */
void usp_unpacked_free(usp_unpacked *unpacked);

/* Gives `text` itself if it holds no stored path, and else a copy with the shown ones. */
const char *usp_unpacked_show(const usp_unpacked *unpacked, usp_arena *arena, const char *text);
/* Changes `*path` to the shown one. Gives the stored one, or NULL if that is the same. */
const char *usp_unpacked_rename(const usp_unpacked *unpacked, usp_arena *arena, const char **path);
void usp_unpacked_show_error(const usp_unpacked *unpacked, unspool_error *error);

/* As a callback and its context, these pass notices on with the shown paths. */
typedef struct usp_unpacked_relay {
    const usp_unpacked *unpacked;
    usp_listener listener;
} usp_unpacked_relay;
unspool_notice_fn usp_unpacked_relay_notice;

#endif
