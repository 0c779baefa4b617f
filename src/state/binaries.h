/* The binaries that traced processes had loaded, and names for the code in them. */
#ifndef USP_STATE_BINARIES_H
#define USP_STATE_BINARIES_H

#include "state/keeper.h"
#include "symbols/elf.h"

typedef enum usp_binary_state {
    USP_BINARY_UNTRIED,
    USP_BINARY_OPEN,
    USP_BINARY_MISSING,
    USP_BINARY_WRONG /* the file is another build, or is not ELF */
} usp_binary_state;

/* One path with one build ID, shared by all the processes that loaded it. */
typedef struct usp_binary {
    const char *path; /* on the traced machine */
    const char *file; /* here */
    const char *copy; /* that a recorder kept, for when `file` is another build; or NULL */
    usp_build_id build_id;
    usp_binary_state state;
    usp_elf *elf;    /* if it is open */
    usp_map symbols; /* by address in the file */
    struct usp_binary *other_build;
    size_t index;
} usp_binary;

/* A function; or, where there is no name for the code, one address. */
typedef struct usp_symbol {
    const char *name;
    usp_binary *binary; /* NULL if nothing is mapped there */
    uint64_t address;   /* in the file, or else in the process */
    uint64_t size;      /* 0 if it is only an address */
    size_t index;
} usp_symbol;

/* Set `search` and `listener`, which outlive it, and zero the rest. Functions give NULL, and set
 * arena.failed, when out of memory. */
typedef struct usp_binaries {
    usp_debug_search search;
    const usp_listener *listener;
    usp_arena arena;
    usp_name_map by_path;
    USP_VECTOR(usp_binary *) all;
    USP_VECTOR(usp_binary *) stand_ins;
    usp_map unmapped;   /* symbols by address */
    usp_name_map named; /* symbols that a trace names itself, by binary and name */
    size_t symbol_count;
} usp_binaries;

/* This numbers the binaries and the symbols. */
usp_keep_fn usp_keep_binaries;

void usp_binaries_free(usp_binaries *binaries);
unspool_status usp_binaries_status(const usp_binaries *binaries, unspool_error *error);

/* Touches no file. `build_id` may be NULL. */
usp_binary *usp_binary_of(usp_binaries *binaries, usp_text path, const usp_build_id *build_id);
/* Opens a file that the user named. From now on it stands in for the binaries with its build ID,
 * and for those with its name and no known build ID. */
unspool_status usp_binaries_add_file(usp_binaries *binaries, const char *file, usp_binary **added,
                                     unspool_error *error);
/* Opens it the first time, and warns if the file is not the one that was traced. May give NULL. */
usp_elf *usp_binary_elf(usp_binaries *binaries, usp_binary *binary);
/* Warns of the binaries that were needed and not found. `option` is how to say where they are. */
void usp_warn_of_missing_binaries(const usp_binaries *binaries, const char *option);

/* Names the code at `address` by the function that holds `inside`, or else as "file+offset". With
 * no binary it is "0x...". */
const usp_symbol *usp_symbol_of(usp_binaries *binaries, usp_binary *binary, uint64_t address,
                                uint64_t inside);
/* The variable at an address of the file, as "name" or "name+0x18"; NULL also if there is none. */
const char *usp_variable_of(usp_binaries *binaries, usp_elf *elf, uint64_t address);
/* The symbol of a name that comes from no file. `binary` may be NULL, and `address` 0. */
const usp_symbol *usp_symbol_named(usp_binaries *binaries, usp_binary *binary, usp_text name,
                                   uint64_t address);
/* Stands for the kernel's own code, and has no file. */
usp_binary *usp_kernel_binary(usp_binaries *binaries);

#endif
