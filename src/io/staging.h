/* Output that appears whole or not at all. It is built under a hidden name beside its target, and
 * renamed at the end. What a killed process left there is cleared by the next one. */
#ifndef USP_IO_STAGING_H
#define USP_IO_STAGING_H

#include "base/error.h"

typedef struct usp_staging usp_staging;

/* `path` must be absent or an empty folder, so it is never an input. Missing parents are made. */
unspool_status usp_stage_folder(const char *path, usp_staging **staging, unspool_error *error);
/* Replaces a file at `path`: the caller makes sure that it is no input, as unspool_file_create()
 * does. A device or a pipe is written to directly. */
unspool_status usp_stage_file(const char *path, usp_staging **staging, unspool_error *error);

/* Appends to the file `name` of a staged folder, or with a NULL name to the staged file. The file
 * and its folders are made as needed, also for no bytes. A name that usp_name_is_inside() rejects
 * is refused. Nothing is buffered, and one file at a time stays open, so pass large pieces. */
unspool_status usp_staging_append(usp_staging *staging, const char *name, const void *bytes,
                                  size_t size, unspool_error *error);
/* The same, at an offset. A gap reads as zeros. */
unspool_status usp_staging_write_at(usp_staging *staging, const char *name, uint64_t offset,
                                    const void *bytes, size_t size, unspool_error *error);

/* Puts the output in its place. Fails if any write did. A folder that was absent can still be
 * written to afterwards. */
unspool_status usp_staging_commit(usp_staging *staging, unspool_error *error);
/* Removes the output unless it was committed. Takes NULL. */
void usp_staging_close(usp_staging *staging);

/* Whether a relative path has only real names between its slashes: none empty, "." or "..". */
bool usp_name_is_inside(const char *name);

#endif
