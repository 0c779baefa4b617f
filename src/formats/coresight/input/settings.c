#include "formats/coresight/input/settings.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "io/file.h"

#define BLANKS " \t"

typedef struct reading {
    usp_arena *arena;
    const char *path;
    char *rest;         /* of the file */
    char *start, *text; /* of the present line, and of what follows its indentation */
    uint32_t line, section_line;
    cs_ini_section **next_section, *section;
    cs_ini_entry **next_entry;
} reading;

/* inih would take an indented line as more of the value above, and knows fewer comments. */
static char *next_line(char *line, int room, void *stream)
{
    reading *from = stream;
    if (!*from->rest)
        return NULL;
    from->start = from->rest;
    from->text = from->start + strspn(from->start, BLANKS);
    char *end = from->text + strcspn(from->text, "\r\n");
    from->rest = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
    *end = 0;
    from->text[strcspn(from->text, ";#")] = 0;
    from->line++;
    if (from->text[0] == '[') {
        from->section = NULL;
        from->section_line = from->line;
    }
    snprintf(line, (size_t)room - 2, "%s", from->text);
    return line;
}

static char *trimmed(usp_arena *arena, const char *text, size_t size)
{
    while (size && strchr(BLANKS, text[size - 1]))
        size--;
    bool quoted = size >= 2 && (text[0] == '"' || text[0] == '\'') && text[size - 1] == text[0];
    return usp_arena_text(arena, text + quoted, quoted ? size - 2 : size);
}

/* The key and the value come from the whole line: inih cuts long ones, and splits a register's
 * name, such as "PC(size:64)", at its colon. */
static int take_entry(void *user, const char *section, const char *name, const char *value)
{
    (void)name;
    (void)value;
    reading *from = user;
    const char *equals = strchr(from->text, '=');
    if (!equals)
        return 0;
    if (!from->section) {
        from->section = USP_NEW(from->arena, cs_ini_section);
        if (!from->section)
            return 0;
        section += strspn(section, BLANKS);
        *from->section = (cs_ini_section){.name = trimmed(from->arena, section, strlen(section)),
                                          .path = from->path,
                                          .line = from->section_line};
        *from->next_section = from->section;
        from->next_section = &from->section->next;
        from->next_entry = &from->section->entries;
    }
    const char *text = equals + 1 + strspn(equals + 1, BLANKS);
    cs_ini_entry *entry = USP_NEW(from->arena, cs_ini_entry);
    if (!entry)
        return 0;
    *entry = (cs_ini_entry){.key = trimmed(from->arena, from->text, (size_t)(equals - from->text)),
                            .value = trimmed(from->arena, text, strlen(text)),
                            .line = from->line,
                            .column = (uint32_t)(text - from->start) + 1};
    *from->next_entry = entry;
    from->next_entry = &entry->next;
    return 1;
}

static unspool_status parse(usp_arena *arena, usp_buffer *content, cs_ini *ini,
                            unspool_error *error)
{
    size_t length = strlen(usp_buffer_string(content));
    if (content->failed)
        return usp_fail_memory(error);
    if (length < content->size)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_AT_OFFSET(ini->path, length),
                        "a zero byte: the file is UTF-16, or no text at all; save it as UTF-8");
    if (!length)
        return UNSPOOL_OK;
    reading from = {
        .arena = arena, .path = ini->path, .rest = content->data, .next_section = &ini->sections};
    if (strncmp(from.rest, "\xEF\xBB\xBF", 3) == 0)
        from.rest += 3;
    int bad_line = ini_parse_stream(next_line, &from, take_entry, &from);
    if (arena->failed || bad_line < 0)
        return usp_fail_memory(error);
    if (bad_line)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_AT_LINE(ini->path, (uint32_t)bad_line, 1),
                        "expected '[section]' or 'key=value'");
    return UNSPOOL_OK;
}

unspool_status cs_ini_read(usp_arena *arena, const char *path, cs_ini *ini, unspool_error *error)
{
    *ini = (cs_ini){.path = path};
    if (!path)
        return usp_fail_memory(error);
    usp_buffer content = {0};
    unspool_status status = usp_file_load(path, CS_MAX_INI_BYTES, &content, error);
    if (status == UNSPOOL_OK)
        status = parse(arena, &content, ini, error);
    usp_buffer_free(&content);
    return status;
}

const cs_ini_section *cs_ini_section_named(const cs_ini *ini, const char *name)
{
    const cs_ini_section *section = ini->sections;
    while (section && strcasecmp(section->name, name) != 0)
        section = section->next;
    return section;
}

const cs_ini_entry *cs_ini_entry_named(const cs_ini_section *section, const char *key)
{
    const cs_ini_entry *entry = section ? section->entries : NULL;
    while (entry && strcasecmp(entry->key, key) != 0)
        entry = entry->next;
    return entry;
}

unspool_status cs_ini_require(const cs_ini_section *section, const char *key,
                              const cs_ini_entry **entry, unspool_error *error)
{
    *entry = cs_ini_entry_named(section, key);
    if (*entry && (*entry)->value[0])
        return UNSPOOL_OK;
    usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_AT_LINE(section->path, section->line, 1),
             "section [%s] has no '%s'", section->name, key);
    return UNSPOOL_ERROR_FORMAT;
}

unspool_status cs_ini_number(const cs_ini_section *section, const cs_ini_entry *entry,
                             uint64_t *number, unspool_error *error)
{
    char *end;
    errno = 0;
    *number = strtoull(entry->value, &end, strncasecmp(entry->value, "0x", 2) == 0 ? 16 : 10);
    if (isdigit((unsigned char)entry->value[0]) && !*end && !errno)
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_FORMAT, cs_ini_place(section, entry),
                    "%s is '%s', and must be a decimal or 0x number of up to 64 bits", entry->key,
                    entry->value);
}
