/* The framing is what surrounds events: the packet header, the packet context and the event header.
 * This file makes the standard framing, which is laid out like LTTng's and can hold any selection
 * of events in either version of CTF. It also writes event headers, in the standard form or in a
 * trace's own. */
#ifndef USP_FORMATS_CTF_WRITE_FRAMING_H
#define USP_FORMATS_CTF_WRITE_FRAMING_H

#include "formats/ctf/metadata/schema.h"
#include "formats/ctf/write/output.h"

#define CTF_MAX_FORMS 8
#define CTF_MAX_FORM_STEPS 12

/* One of the layouts that an event header can take. */
typedef struct ctf_form {
    const unspool_type *steps[CTF_MAX_FORM_STEPS]; /* integers, and structures to align for */
    size_t step_count;
    const unspool_type *id, *clock; /* the last field with each role, or NULL */
    size_t option;                  /* of the variant */
} ctf_form;

typedef struct ctf_header_forms {
    const unspool_type *header; /* may be NULL */
    const unspool_type *variant, *selector;
    ctf_form forms[CTF_MAX_FORMS];
    size_t form_count;
    size_t first_key; /* the header's members from here on repeat keys of a replaced one */
} ctf_header_forms;

/* A byte-aligned integer, or NULL when out of memory. */
unspool_type *ctf_new_integer(usp_arena *arena, unsigned bits, bool big_endian, unsigned roles);

/* These give NULL when out of memory. Lengths and selectors in a `replaced` header, which may be
 * NULL, are carried over; so is all that a replaced context shows. */
unspool_type *ctf_standard_packet_header(usp_arena *arena, const ctf_schema *schema,
                                         const unspool_type *replaced);
unspool_type *ctf_standard_packet_context(usp_arena *arena, bool big_endian, bool timed,
                                          const unspool_type *replaced);
/* Gives false when out of memory. */
bool ctf_standard_event_header(usp_arena *arena, bool big_endian, bool timed, uint64_t highest_id,
                               const unspool_type *replaced, ctf_header_forms *forms);

/* Whether a trace's own header holds nothing but an ID and a time, and can hold any time. */
bool ctf_find_header_forms(const unspool_type *header, bool timed, ctf_header_forms *forms);

/* Writes the members of a standard packet header or context that serve the format, from the
 * output's roles, and gives them slots. `keys` are the replaced packet's. */
void ctf_put_standard(ctf_output *out, const unspool_type *type, const ctf_schema *schema,
                      const uint64_t *keys);
/* Writes the header in the first form that can hold both the ID and the time. Returns false if none
 * can. `keys` may be NULL. */
bool ctf_put_event_header(ctf_output *out, const ctf_header_forms *forms, uint64_t id,
                          uint64_t cycles, const uint64_t *keys);

#endif
