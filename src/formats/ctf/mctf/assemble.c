#include <unspool/write.h>

#include "formats/ctf/mctf/mctf.h"
#include "io/staging.h"

static unspool_status write_parts(const mctf_document *document, usp_staging *staging,
                                  unspool_error *error)
{
    for (size_t i = 0; i < document->parts.count; i++) {
        const mctf_part *part = &document->parts.items[i];
        USP_TRY(
            usp_staging_append(staging, part->name, part->content.data, part->content.size, error));
    }
    return usp_staging_commit(staging, error);
}

unspool_status unspool_assemble(const char *path, const char *folder, unspool_error *error)
{
    mctf_document document = {0};
    usp_staging *staging = NULL;
    unspool_status status = mctf_load(path, &document, error);
    if (status == UNSPOOL_OK)
        status = usp_stage_folder(folder, &staging, error);
    if (status == UNSPOOL_OK)
        status = write_parts(&document, staging, error);
    usp_staging_close(staging);
    mctf_free(&document);
    return status;
}
