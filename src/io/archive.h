/* Unpacking tar and zip files. */
#ifndef USP_IO_ARCHIVE_H
#define USP_IO_ARCHIVE_H

#include "base/error.h"

#define USP_MAX_UNPACKED_GIB 16
#define USP_MAX_MEMBERS 250000
#define USP_MAX_MEMBER_DEPTH 64

/* Whether a file starts as an archive or a compressed file does. */
bool usp_is_archive(const char *path);

/* Fills the empty `folder`, which is a real path, and writes nowhere else. No link in it leads out
 * of it. Damage goes to the listener, and what can be read is kept. */
unspool_status usp_archive_unpack(const char *path, const char *folder,
                                  const usp_listener *listener, unspool_error *error);

#endif
