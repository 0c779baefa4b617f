/* Makes a schema from a metadata stream. */
#ifndef USP_FORMATS_CTF_METADATA_LOAD_H
#define USP_FORMATS_CTF_METADATA_LOAD_H

#include "formats/ctf/metadata/schema.h"

/* Parses a metadata stream of either version, plain or packetized. Warnings go to `listener`.
 * So does a fault, if packetized TSDL or any CTF 2 breaks off after one event class or more: the
 * schema then has all that is whole. */
unspool_status ctf_schema_parse(const void *bytes, size_t size, const char *path,
                                const usp_listener *listener, ctf_schema **schema,
                                unspool_error *error);
void ctf_schema_free(ctf_schema *schema);

#endif
