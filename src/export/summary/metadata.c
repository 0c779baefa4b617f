#include <unspool/summary.h>

#include "base/text.h"
#include "formats/ctf/metadata/schema.h"
#include "io/file.h"
#include "table/writer.h"

unspool_status unspool_unpack_metadata(const char *file, const unspool_open_options *options,
                                       unspool_write_fn *write, void *context, unspool_error *error)
{
    unspool_open_options own;
    USP_TRY(usp_copy_options(&own, sizeof own, options, error));
    usp_listener listener = {own.on_notice, own.context};
    usp_buffer packed = {0}, text = {0};
    unspool_status status = usp_file_load(file, CTF_MAX_METADATA_BYTES, &packed, error);
    if (status == UNSPOOL_OK)
        status = ctf_metadata_unpack(packed.data, packed.size, file, &listener, &text, error);
    if (status == UNSPOOL_OK)
        status = usp_write_buffer(&text, write, context, error);
    usp_buffer_free(&packed);
    usp_buffer_free(&text);
    return status;
}

unspool_status unspool_write_printable(const char *text, size_t size, unspool_write_fn *write,
                                       void *context, unspool_error *error)
{
    usp_buffer shown = {0};
    usp_append_printable_lines(&shown, text, size);
    unspool_status status = usp_write_buffer(&shown, write, context, error);
    usp_buffer_free(&shown);
    return status;
}
