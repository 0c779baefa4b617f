/* What an ELF file is described with. */
#ifndef USP_SYMBOLS_TYPES_H
#define USP_SYMBOLS_TYPES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define USP_MAX_BUILD_ID 64

typedef struct usp_elf usp_elf;

typedef struct usp_build_id {
    size_t size; /* 0 if there is none */
    uint8_t bytes[USP_MAX_BUILD_ID];
} usp_build_id;

/* Where separate debug files are, besides next to the binary. Each may be NULL. */
typedef struct usp_debug_search {
    const char *sysroot;
    const char *debug_folder; /* in place of /usr/lib/debug, under the sysroot and here */
    /* Told of each file before it is opened. May be NULL. */
    void (*on_open)(void *context, const char *path);
    void *context;
} usp_debug_search;

typedef struct usp_segment {
    uint64_t address;
    uint64_t offset, size; /* in the file; cut to what the file holds */
    bool executable;
} usp_segment;

typedef struct usp_elf_info {
    const char *path;
    unsigned machine; /* EM_ARM, EM_AARCH64 and so on */
    bool is_64_bit, big_endian;
    bool position_independent;
    uint64_t entry;
    usp_build_id build_id;
    const usp_segment *segments; /* the loadable ones, by address */
    size_t segment_count;
    uint64_t low, high; /* the addresses that they span; `high` is past the end */
} usp_elf_info;

typedef struct usp_function {
    uint64_t address, size; /* without the Thumb bit */
    const char *symbol;     /* as in the file */
    bool thumb;
    _Atomic(const char *) name; /* see usp_elf_function_name() */
} usp_function;

typedef struct usp_variable {
    uint64_t address, size;
    const char *symbol; /* as in the file */
    bool writable;
} usp_variable;

typedef enum usp_number_kind {
    USP_UNKNOWN_NUMBER,
    USP_UNSIGNED_NUMBER,
    USP_SIGNED_NUMBER,
    USP_FLOAT_NUMBER
} usp_number_kind;

/* The innermost part of a variable that holds some byte. */
typedef struct usp_scalar {
    usp_number_kind kind;
    uint64_t size;   /* or 0 */
    uint64_t offset; /* of that byte in it */
} usp_scalar;

typedef enum usp_code_kind {
    USP_A32_CODE,
    USP_T32_CODE,
    USP_A64_CODE,
    USP_NO_CODE
} usp_code_kind;

/* Instructions of one set, with no data between them. */
typedef struct usp_code_span {
    uint64_t address, end;
    usp_code_kind kind;
} usp_code_span;

/* The code from `address` up to `end` comes from this line, which is 1 or more. */
typedef struct usp_code_line {
    uint64_t address, end;
    const char *file; /* joined to the compiler's folder; one pointer for each path */
    uint32_t line;
} usp_code_line;

typedef struct usp_declaration {
    const char *file; /* as in usp_code_line; NULL if unknown */
    uint32_t line;
} usp_declaration;

/* One range of one inlined copy of a function. */
typedef struct usp_inlined_code {
    uint64_t address, end;
    const char *name, *symbol;
    usp_declaration declared;
    bool starts_copy; /* the copy's other ranges follow this one in the list */
} usp_inlined_code;

#endif
