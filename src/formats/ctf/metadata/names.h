/* The words of CTF's metadata, which its parsers and its writers must spell alike. */
#ifndef USP_FORMATS_CTF_METADATA_NAMES_H
#define USP_FORMATS_CTF_METADATA_NAMES_H

#include "model/type.h"

#define CTF_RECORD_SEPARATOR '\x1E' /* starts each fragment of CTF 2 */
#define CTF_MAX_LOG_LEVEL 14
#define CTF_UUID_TEXT_ROOM 37

/* In decoding order. */
typedef enum ctf_scope {
    CTF_PACKET_HEADER,
    CTF_PACKET_CONTEXT,
    CTF_EVENT_HEADER,
    CTF_COMMON_CONTEXT,
    CTF_SPECIFIC_CONTEXT,
    CTF_PAYLOAD,
    CTF_SCOPE_COUNT
} ctf_scope;

/* As messages name it. */
const char *ctf_scope_name(ctf_scope scope);
void ctf_format_uuid(char text[CTF_UUID_TEXT_ROOM], const uint8_t uuid[16]);

/* ---- CTF 2 ---- */

extern const char *const ctf2_scope_origins[CTF_SCOPE_COUNT];    /* in a field location */
extern const char *const ctf2_scope_properties[CTF_SCOPE_COUNT]; /* in a fragment */
extern const char *const ctf2_role_names[USP_ROLE_COUNT];
extern const char *const ctf2_encodings[USP_UTF32BE + 1];
extern const char *const ctf2_log_levels[CTF_MAX_LOG_LEVEL + 1];

/* ---- TSDL ---- */

extern const char *const tsdl_scope_paths[CTF_SCOPE_COUNT];

/* A name that gives a member a role: in the event header at any depth, and elsewhere only at the
 * top of its scope. */
typedef struct tsdl_special_name {
    const char *name;
    ctf_scope scope;
    usp_role role;
} tsdl_special_name;

/* Ends with a NULL name. */
extern const tsdl_special_name tsdl_special_names[];

#endif
