#include "analyses/watch/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#define WHOLE_ADDRESS 32

/* Either `symbol`, or an address of which the bits of `mask` are known. */
typedef struct wanted {
    const char *symbol;
    uint64_t address, mask;
} wanted;

typedef struct finding {
    size_t files, count; /* the ELF files that were searched, and the variables that fit */
    usp_elf *elf;
    const usp_variable *variable;
    uint64_t start, offset; /* where it was loaded, and of the address in it */
} finding;

static void search_file(usp_elf *elf, uint64_t bias, wanted what, finding *found)
{
    size_t count;
    const usp_variable *all = usp_elf_variables(elf, &count);
    for (const usp_variable *each = all; count--; each++) {
        uint64_t start = each->address + bias, offset = (what.address - start) & what.mask;
        bool fits = what.symbol
                        ? strcmp(each->symbol, what.symbol) == 0
                        : offset < each->size && (each->writable || what.mask == UINT64_MAX);
        /* Another name for the same bytes is no rival. */
        if (fits && !(found->count && found->start + found->offset == start + offset))
            *found = (finding){found->files, found->count + 1, elf, each, start, offset};
    }
}

static finding search(cs_code code, wanted what)
{
    finding found = {0};
    const usp_elf *last = NULL;
    const uint32_t chains[] = {code.image->given, code.space.chain};
    for (size_t i = 0; i < USP_COUNT(chains); i++) {
        for (uint32_t chain = chains[i]; chain;
             chain = code.image->regions.items[chain - 1].behind) {
            uint64_t linked, address = code.image->regions.items[chain - 1].address;
            cs_image_extent(code.image, code.space, address); /* opens the file */
            usp_elf *elf = cs_image_symbols(code.image, code.space, address, &linked);
            if (!elf || elf == last)
                continue;
            last = elf;
            found.files++;
            search_file(elf, address - linked, what, &found);
        }
    }
    return found;
}

static uint64_t mask_of(usp_address_bits told)
{
    return told.count >= WHOLE_ADDRESS ? UINT64_MAX : ((uint64_t)1 << told.count) - 1;
}

/* The address that the user's text gives. A name that several variables have gives none. */
static void place_given(cs_code code, const char *given, usp_watched *watched)
{
    char *end;
    watched->address = strtoull(given, &end, 0);
    watched->has_address = isdigit((unsigned char)*given) && !*end;
    if (watched->has_address)
        return;
    finding found = search(code, (wanted){.symbol = given});
    watched->has_address = found.count == 1;
    watched->is_only_label = found.files && found.count != 1;
    watched->address = found.start;
}

usp_watched usp_name_watched(usp_pass *pass, cs_code code, unsigned comparator, const char *given,
                             usp_address_bits told)
{
    usp_watched watched = {.named_by = given ? USP_NAMED_BY_OPTION : USP_NAMED_BY_NOTHING};
    uint64_t mask = mask_of(told);
    if (given)
        place_given(code, given, &watched);
    if (watched.has_address || mask == UINT64_MAX) {
        watched.address = (watched.address & ~mask) | told.value;
        watched.has_address = true;
    }
    finding found = {0};
    if (watched.has_address)
        found = search(code, (wanted){NULL, watched.address, UINT64_MAX});
    else if (told.count && !given)
        found = search(code, (wanted){NULL, told.value, mask});

    usp_buffer name = {0};
    if (found.count == 1) {
        if (!given)
            watched.named_by = watched.has_address ? USP_NAMED_BY_ADDRESS : USP_NAMED_BY_LOW_BITS;
        watched.has_address = true;
        watched.address = found.start + found.offset;
        usp_append_string(&name, usp_elf_variable_name(found.elf, found.variable));
        watched.scalar = usp_elf_scalar_in(found.elf, found.variable, found.offset, &name);
        if (watched.scalar.offset)
            usp_append_format(&name, "+%" PRIu64, watched.scalar.offset);
    } else if (watched.has_address && !(given && !isdigit((unsigned char)*given))) {
        usp_append_format(&name, "0x%" PRIx64, watched.address);
    } else {
        if (given)
            usp_append_string(&name, given);
        else
            usp_append_format(&name, "comparator %u", comparator);
        if (told.count)
            usp_append_format(&name, " at 0x%s%0*" PRIx64, watched.has_address ? "" : "*",
                              (int)told.count / 4, told.value);
    }
    const char *text = usp_buffer_string(&name);
    watched.name = usp_intern(pass, (usp_text){text, strlen(text)});
    pass->out_of_memory |= name.failed || cs_image_status(code.image, NULL) < 0;
    usp_buffer_free(&name);
    return watched;
}
