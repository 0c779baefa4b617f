/* Reading files. They are read, never mapped, so that one that shrinks cannot raise SIGBUS. */
#ifndef USP_IO_FILE_H
#define USP_IO_FILE_H

#include "base/buffer.h"
#include "base/error.h"

unspool_status usp_file_open(const char *path, int *descriptor, unspool_error *error);
/* Reads `size` bytes at `offset`, or fewer at the end of the file. */
unspool_status usp_file_read(int descriptor, const char *path, uint64_t offset, void *bytes,
                             size_t size, size_t *got, unspool_error *error);
/* Appends a whole file to `content`, and refuses one of more than `limit` bytes. */
unspool_status usp_file_load(const char *path, size_t limit, usp_buffer *content,
                             unspool_error *error);

bool usp_is_folder(const char *path);
bool usp_is_file(const char *path);
/* Whether `path` is `folder` or lies below it, through any links and into archives. Names of
 * nothing, such as URLs, must be equal. */
bool usp_is_within(const char *path, const char *folder);
/* The folder that TMPDIR names, or /tmp. */
const char *usp_temporary_folder(void);
/* Makes a file there that has no name, and so goes when it is closed. */
unspool_status usp_temporary_open(int *descriptor, unspool_error *error);
unspool_status usp_temporary_write(int descriptor, const void *bytes, size_t size,
                                   unspool_error *error);
/* The part after the last slash. */
const char *usp_file_name(const char *path);

#endif
