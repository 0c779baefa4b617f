/* Puts an archive's members into a folder, whatever their names and links say. Symbolic links are
 * made last, so that nothing is ever written through one. */
#ifndef USP_IO_MEMBERS_H
#define USP_IO_MEMBERS_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

typedef struct usp_member_link {
    const char *path, *target;
} usp_member_link;

/* Zero it, and set the first four. */
typedef struct usp_members {
    const char *archive, *folder;
    const usp_listener *listener;
    unspool_error *error;
    size_t count;    /* of members, and of the folders that they imply */
    usp_buffer path; /* of the current member */
    usp_arena arena;
    USP_VECTOR(usp_member_link) links;
} usp_members;

/* Counts one member against the limit. */
unspool_status usp_members_count(usp_members *members);
/* Makes `name` the current member, and makes its parents. A folder is then complete.
 * Gives UNSPOOL_END if it is left out. */
unspool_status usp_members_begin(usp_members *members, const char *name, bool is_folder);

/* These make the current member. UNSPOOL_END says that it is left out, and reported as damage. */
unspool_status usp_members_add_file(usp_members *members, int *descriptor);
unspool_status usp_members_add_hard_link(usp_members *members, const char *target);
unspool_status usp_members_add_link(usp_members *members, const char *target);

/* Makes the symbolic links unless `status` is a failure, and frees the members. */
unspool_status usp_members_finish(usp_members *members, unspool_status status);

#endif
