/* A program's field specs as types, and its data as the bits of those types. */
#ifndef USP_FORMATS_CTF_WRITE_SPECS_H
#define USP_FORMATS_CTF_WRITE_SPECS_H

#include <unspool/write.h>

#include "formats/ctf/write/framing.h"

/* Makes a sealed structure. Its lengths get the keys after `*last_key`, which is moved on. */
unspool_status ctf_type_from_specs(usp_arena *arena, const unspool_field_spec *specs, size_t count,
                                   usp_key *last_key, unspool_type **type, unspool_error *error);

typedef struct ctf_data {
    const unspool_datum *next;
    size_t left;
    uint64_t values;
    unspool_error *error;
} ctf_data;

/* Writes such a structure, which may be NULL, and takes its values from `data`. */
unspool_status ctf_put_data(ctf_output *out, const unspool_type *structure, ctf_data *data);

#endif
