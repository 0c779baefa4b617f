#include <stdlib.h>

#include "formats/ctf/metadata/builder.h"
#include "formats/ctf/metadata/load.h"

static unspool_status parse_text(ctf_schema *schema, bool packetized, const char *path,
                                 const usp_listener *listener, unspool_error *error)
{
    char first = schema->text[strspn(schema->text, " \t\r\n")];
    if (!first)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_AT_LINE(path, 1, 1),
                        schema->text_size ? "the metadata holds no text" : "the metadata is empty");
    if (first == '{' || first == '[')
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_AT_LINE(path, 1, 1),
                        "this is plain JSON, but in CTF 2 the byte 0x1E starts each fragment; "
                        "only its early drafts had one JSON array");
    schema->version = first == CTF_RECORD_SEPARATOR ? 2 : 1;
    schema->max_align = 8;
    ctf_builder builder = {.schema = schema, .path = path, .listener = listener, .error = error};
    unspool_status status =
        schema->version == 1 ? ctf_parse_tsdl(&builder, packetized) : ctf_parse_json(&builder);
    if (status == UNSPOOL_OK)
        status = ctf_finish(&builder);
    ctf_builder_free(&builder);
    return status;
}

unspool_status ctf_schema_parse(const void *bytes, size_t size, const char *path,
                                const usp_listener *listener, ctf_schema **schema,
                                unspool_error *error)
{
    *schema = NULL;
    usp_buffer text = {0};
    unspool_status status = ctf_metadata_unpack(bytes, size, path, listener, &text, error);
    if (status < 0) {
        usp_buffer_free(&text);
        return status;
    }
    usp_buffer_string(&text);
    ctf_schema *made = text.failed ? NULL : calloc(1, sizeof *made);
    if (!made) {
        usp_buffer_free(&text);
        return usp_fail_memory(error);
    }
    made->text = text.data;
    made->text_size = text.size;
    status = parse_text(made, ctf_metadata_is_packetized(bytes, size), path, listener, error);
    if (status < 0)
        ctf_schema_free(made);
    else
        *schema = made;
    return status;
}

void ctf_schema_free(ctf_schema *schema)
{
    if (!schema)
        return;
    usp_arena_free(&schema->arena);
    free((char *)schema->text);
    free(schema);
}
