/* One of a snapshot's .ini files, read whole. Names of sections and keys ignore case. */
#ifndef CS_INPUT_SETTINGS_H
#define CS_INPUT_SETTINGS_H

#include "base/arena.h"
#include "base/error.h"

#define CS_MAX_INI_BYTES (1u << 20)

typedef struct cs_ini_entry {
    const char *key, *value;
    uint32_t line, column; /* of the value */
    struct cs_ini_entry *next;
} cs_ini_entry;

/* Sections with the same name are not merged. A section without entries is left out. */
typedef struct cs_ini_section {
    const char *name, *path;
    uint32_t line;
    cs_ini_entry *entries;
    struct cs_ini_section *next;
} cs_ini_section;

typedef struct cs_ini {
    const char *path;
    cs_ini_section *sections;
} cs_ini;

/* `path` must live as long as the arena; NULL stands for lack of memory. */
unspool_status cs_ini_read(usp_arena *arena, const char *path, cs_ini *ini, unspool_error *error);

/* These give the first of the name, or NULL; `section` may be NULL too. */
const cs_ini_section *cs_ini_section_named(const cs_ini *ini, const char *name);
const cs_ini_entry *cs_ini_entry_named(const cs_ini_section *section, const char *key);

/* Fails unless the section has the key, with a value. */
unspool_status cs_ini_require(const cs_ini_section *section, const char *key,
                              const cs_ini_entry **entry, unspool_error *error);
/* Decimal, or hexadecimal after 0x. */
unspool_status cs_ini_number(const cs_ini_section *section, const cs_ini_entry *entry,
                             uint64_t *number, unspool_error *error);

static inline usp_place cs_ini_place(const cs_ini_section *section, const cs_ini_entry *entry)
{
    return USP_AT_LINE(section->path, entry->line, entry->column);
}

#endif
