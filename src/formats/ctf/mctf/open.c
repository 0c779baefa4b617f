#include "formats/ctf/mctf/open.h"

#include <strings.h>

#include "formats/ctf/mctf/mctf.h"
#include "formats/ctf/stream/source.h"
#include "io/file.h"

/* Translates the place of a metadata error to its line in the .mctf file, which is what the user
 * edits. */
static void relocate(unspool_error *error, const mctf_document *document, const char *path)
{
    for (size_t i = 0; error && error->line && i < document->parts.count; i++) {
        const mctf_part *part = &document->parts.items[i];
        if (strcmp(part->name, "metadata") == 0)
            usp_fail(error, error->code,
                     USP_AT_LINE(path, mctf_file_line(part, error->line), error->column), "%s",
                     error->message);
    }
}

static unspool_status open_document(const usp_opening *opening, const char *path,
                                    mctf_document *document)
{
    USP_TRY(mctf_load(path, document, opening->error));
    ctf_memory_file *parts =
        USP_NEW_ARRAY(&document->arena, ctf_memory_file, document->parts.count);
    if (!parts)
        return usp_fail_memory(opening->error);
    for (size_t i = 0; i < document->parts.count; i++) {
        mctf_part *part = &document->parts.items[i];
        parts[i] =
            (ctf_memory_file){part->name, usp_buffer_string(&part->content), part->content.size};
        if (part->content.failed)
            return usp_fail_memory(opening->error);
    }
    unspool_status status = ctf_open_memory(opening, path, parts, document->parts.count);
    if (status < 0)
        relocate(opening->error, document, path);
    return status;
}

unspool_status ctf_mctf_open(const usp_opening *opening, const char *path)
{
    const char *extension = strrchr(path, '.');
    if (!extension || strcasecmp(extension, ".mctf") != 0 || !usp_is_file(path))
        return UNSPOOL_END;
    mctf_document document = {0};
    unspool_status status = open_document(opening, path, &document);
    mctf_free(&document);
    return status;
}
