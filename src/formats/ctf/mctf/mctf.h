/* A .mctf file: the files of a trace, each after a `--- NAME` line. The metadata is text, and the
 * others are bytes in the Normand notation. */
#ifndef USP_FORMATS_CTF_MCTF_MCTF_H
#define USP_FORMATS_CTF_MCTF_MCTF_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "formats/ctf/mctf/bounds.h"

typedef struct mctf_part {
    const char *name; /* a relative path that stays inside its folder */
    usp_buffer content;
    uint32_t first_line; /* of its content, in the file */
    bool from_array;     /* metadata that was a JSON array: each fragment has gained a line */
} mctf_part;

typedef struct mctf_document {
    usp_arena arena;
    USP_VECTOR(mctf_part) parts;
} mctf_document;

/* `path` is for messages. The document starts zeroed; free it whatever the result. */
unspool_status mctf_assemble(const char *text, size_t size, const char *path, mctf_limits limits,
                             mctf_document *document, unspool_error *error);
unspool_status mctf_load(const char *path, mctf_document *document, unspool_error *error);
void mctf_free(mctf_document *document);

/* The line of the file that line `line` of a metadata part came from. */
uint32_t mctf_file_line(const mctf_part *metadata, uint32_t line);

#endif
