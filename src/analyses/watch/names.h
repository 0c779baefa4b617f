/* Which variable a comparator's access is of. */
#ifndef USP_ANALYSES_WATCH_NAMES_H
#define USP_ANALYSES_WATCH_NAMES_H

#include "formats/coresight/events/code.h"
#include "state/pass.h"

/* Some low bits of an address; all of them from 32 on. */
typedef struct usp_address_bits {
    uint64_t value;
    unsigned count;
} usp_address_bits;

typedef enum usp_named_by {
    USP_NAMED_BY_NOTHING,
    USP_NAMED_BY_ADDRESS,
    USP_NAMED_BY_LOW_BITS,
    USP_NAMED_BY_OPTION
} usp_named_by;

typedef struct usp_watched {
    const char *name; /* lasts as long as the pass; NULL when out of memory */
    usp_named_by named_by;
    bool has_address;
    bool is_only_label; /* the user's name is in none of the ELF files, though there are some */
    uint64_t address;
    usp_scalar scalar;
} usp_watched;

/* `given` is the user's name or address for the comparator, or NULL. */
usp_watched usp_name_watched(usp_pass *pass, cs_code code, unsigned comparator, const char *given,
                             usp_address_bits told);

#endif
