/* Unpacking tar and zip files. */
#ifndef USP_IO_ARCHIVE_H
#define USP_IO_ARCHIVE_H

#include "base/error.h"
#include "io/archive_limits.h"

/* Whether a file starts as an archive or a compressed file does. */
bool usp_is_archive(const char *path);

/* Fills the empty `folder`, which is a real path, and writes nowhere else. No link in it leads out
 * of it. Damage goes to the listener, and what can be read is kept. */
unspool_status usp_archive_unpack(const char *path, const char *folder,
                                  const usp_listener *listener, unspool_error *error);

#endif
