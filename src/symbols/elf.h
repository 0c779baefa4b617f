/* An ELF file of any architecture: its segments, functions and source lines.
 *
 * Addresses are the file's own, as linked. Opening reads only the headers; the rest is read when
 * first asked for, from local files alone. Any thread may call any function but usp_elf_close(),
 * and what they hand out lives until then. Damaged symbols or DWARF read as absent. */
#ifndef USP_SYMBOLS_ELF_H
#define USP_SYMBOLS_ELF_H

#include "base/buffer.h"
#include "base/error.h"
#include "symbols/types.h"

/* `search` may be NULL, and is copied. */
unspool_status usp_elf_open(const char *path, const usp_debug_search *search, usp_elf **opened,
                            unspool_error *error);
/* Opens the separate debug file that has this build ID, or gives NULL. It holds no code.
 * Sets `*out_of_memory` if that is why. */
usp_elf *usp_elf_open_by_build_id(const usp_build_id *build_id, const usp_debug_search *search,
                                  atomic_bool *out_of_memory);
/* Takes NULL. */
void usp_elf_close(usp_elf *elf);
const usp_elf_info *usp_elf_describe(const usp_elf *elf);
/* Fails if some lookup so far gave nothing only for lack of memory. */
unspool_status usp_elf_status(const usp_elf *elf, unspool_error *error);

/* The address at which a byte of the file is linked. False if no segment loads it. */
bool usp_elf_address_of_offset(const usp_elf *elf, uint64_t offset, uint64_t *address);

bool usp_build_ids_equal(const usp_build_id *a, const usp_build_id *b);
/* Writes it in hexadecimal, and returns `text`. */
char *usp_build_id_text(const usp_build_id *build_id, char text[2 * USP_MAX_BUILD_ID + 1]);

/* Sorted by address, with one name for each address, and none overlapping. */
const usp_function *usp_elf_functions(usp_elf *elf, size_t *count);
/* The one of those that holds the address, or NULL. */
const usp_function *usp_elf_function_at(usp_elf *elf, uint64_t address);
/* Demangled if it is C++. Never NULL. */
const char *usp_elf_function_name(usp_elf *elf, const usp_function *function);

/* By Arm's mapping symbols, and sorted by address. None is USP_NO_CODE. */
const usp_code_span *usp_elf_code_spans(usp_elf *elf, size_t *count);

/* Those of the symbol table, sorted by address. */
const usp_variable *usp_elf_variables(usp_elf *elf, size_t *count);
/* Appends the way from the variable to that part, as in ".queue[3]". Searches all the DWARF. */
usp_scalar usp_elf_scalar_in(usp_elf *elf, const usp_variable *variable, uint64_t offset,
                             usp_buffer *path);
/* The variable that holds the address, by the symbol table; or NULL. */
const usp_variable *usp_elf_variable_at(usp_elf *elf, uint64_t address);
/* Demangled if it is C++, anew at each call. Never NULL. */
const char *usp_elf_variable_name(usp_elf *elf, const usp_variable *variable);

/* The whole line table, sorted by address. */
const usp_code_line *usp_elf_lines(usp_elf *elf, size_t *count);
/* Or NULL. Reads only the compilation unit that holds the address. */
const usp_code_line *usp_elf_line_at(usp_elf *elf, uint64_t address);

/* Where the function is declared. Without such a record, as in assembly, its first line of code. */
usp_declaration usp_elf_declaration(usp_elf *elf, const usp_function *function);

const usp_inlined_code *usp_elf_inlined_code(usp_elf *elf, size_t *count);

/* An address in the terms of the source that the programmer wrote: inlined code counts as the
 * place that called it. */
typedef struct usp_written_at {
    const char *function; /* without scope or parameters; a symbol if there is no DWARF; or NULL */
    uint64_t function_address;
    const char *file; /* as the compiler gave it; or NULL */
    uint32_t line;
} usp_written_at;

usp_written_at usp_elf_written_at(usp_elf *elf, uint64_t address);

#endif
