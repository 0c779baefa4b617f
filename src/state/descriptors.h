/* The part that knows what each file descriptor names. It follows the state dump, fork, exec and
 * exit itself, and is told of the system calls. A descriptor is an int32_t. */
#ifndef USP_STATE_DESCRIPTORS_H
#define USP_STATE_DESCRIPTORS_H

#include "state/fields.h"

#define USP_O_CLOEXEC 02000000 /* in the traced kernel; SOCK_CLOEXEC is the same */

typedef struct usp_descriptors usp_descriptors;

/* Its state is a usp_descriptors. */
extern const usp_part usp_descriptors_part;

/* An empty path leaves the descriptor with no name. */
void usp_open_descriptor(usp_descriptors *all, usp_thread *thread, int32_t fd, usp_text path,
                         bool closes_on_exec);
void usp_copy_descriptor(usp_descriptors *all, usp_thread *thread, int32_t from, int32_t to,
                         bool closes_on_exec);
void usp_close_descriptors(usp_descriptors *all, usp_thread *thread, uint32_t first, uint32_t last);
void usp_set_close_on_exec(usp_descriptors *all, usp_thread *thread, uint32_t first, uint32_t last,
                           bool closes);

/* NULL if it has no name; valid until the descriptors change. */
const char *usp_descriptor_path(usp_descriptors *all, usp_thread *thread, int32_t fd);
/* The interned path, or "fd:N"; NULL when out of memory. */
const char *usp_descriptor_label(usp_descriptors *all, usp_thread *thread, int32_t fd);

#endif
