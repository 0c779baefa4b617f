/* Writing files and traces. Whatever is written here appears whole or not at all, and never in
 * place of an input or of a folder that holds something. */
#ifndef UNSPOOL_WRITE_H
#define UNSPOOL_WRITE_H

#include <unspool/unspool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- One file, for any function that takes an unspool_write_fn ---- */

typedef struct unspool_file unspool_file;

typedef struct unspool_file_options {
    size_t size;
    const unspool_trace *trace; /* its files are refused as the output, as is a CTF folder */
    const char *const *inputs;  /* and so are these files */
    size_t input_count;
} unspool_file_options;

/* Any other file at `path` is replaced by the commit. A device or a pipe is written to directly. */
UNSPOOL_API unspool_status unspool_file_create(const char *path,
                                               const unspool_file_options *options,
                                               unspool_file **file, unspool_error *error);
/* An unspool_write_fn whose context is the unspool_file. */
UNSPOOL_API int unspool_file_write(void *file, const void *bytes, size_t size);
/* Puts the file in its place, or gives the error of the first write that failed. */
UNSPOOL_API unspool_status unspool_file_commit(unspool_file *file, unspool_error *error);
/* Leaves nothing behind unless the file was committed. Takes NULL. */
UNSPOOL_API void unspool_file_close(unspool_file *file);

#ifdef __cplusplus
}
#endif

#endif
