/* Names the addresses in a recording's samples, from the mappings in its history. */
#ifndef USP_ANALYSES_CALLS_SAMPLED_CODE_H
#define USP_ANALYSES_CALLS_SAMPLED_CODE_H

#include "formats/perf/history.h"
#include "state/mappings.h"

typedef struct usp_sampled_code {
    usp_pass *pass;
    usp_binaries *binaries;
    const perf_history *history;
    size_t next_change;
    usp_map spaces; /* by process ID */
    usp_space kernel_space;
    const perf_change *kernel; /* the mapping of the kernel's own code, or NULL */
    usp_map kernel_functions;  /* by address */
    usp_buffer symbol_text;
    tp_names kernel_names;
    uint64_t kernel_shift; /* from the recorded boot's addresses to those of the symbols */
    bool has_sought_kernel_names;
} usp_sampled_code;

/* That of one source, which `by_source` holds from the first call on. NULL when out of memory. */
usp_sampled_code *usp_sampled_code_of(usp_map *by_source, usp_pass *pass, usp_binaries *binaries,
                                      const unspool_source *source);
void usp_free_sampled_code(usp_map *by_source);

/* Applies the changes up to a sample's cycles. */
void usp_sampled_code_advance(usp_sampled_code *code, uint64_t cycles);
/* Code without a name counts as its file, in brackets. These give NULL when out of memory. */
const usp_symbol *usp_sampled_function(usp_sampled_code *code, uint32_t process, uint64_t address);
const usp_symbol *usp_sampled_kernel_function(usp_sampled_code *code, uint64_t address);
/* As usp_variable_of() names it, or NULL. */
const char *usp_sampled_variable(usp_sampled_code *code, uint32_t process, uint64_t address);
/* Whether samples lay in a kernel whose symbols were not found. */
bool usp_lacks_kernel_names(const usp_map *by_source);

#endif
