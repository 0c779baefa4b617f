/* Lines of the source files that DWARF names. */
#ifndef USP_EXPORT_TEXT_SOURCE_TEXT_H
#define USP_EXPORT_TEXT_SOURCE_TEXT_H

#include "base/buffer.h"
#include "base/map.h"
#include "model/field.h"

/* A zeroed one is ready. It forgets its files when they take much memory. */
typedef struct usp_source_texts {
    const char *sysroot; /* or NULL */
    usp_name_map files;
    usp_buffer name; /* scratch */
    bool failed;     /* out of memory */
    size_t bytes;
} usp_source_texts;

/* A line without the space around it, which lasts until the next call; empty if there is none. A
 * relative path starts in the folder of `binary`, or else in the current one. */
usp_text usp_source_line(usp_source_texts *texts, const char *binary, const char *path,
                         uint32_t line);
void usp_source_texts_free(usp_source_texts *texts);

#endif
