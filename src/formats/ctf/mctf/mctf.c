#include "formats/ctf/mctf/mctf.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>

#include "formats/ctf/mctf/normand.h"
#include "formats/ctf/metadata/names.h"
#include "io/file.h"
#include "io/staging.h"

/* Drops a byte order mark, and ends every line with a line feed alone. */
static void normalise(const char *text, size_t size, usp_buffer *clean)
{
    size_t at = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (; at < size; at++) {
        if (text[at] != '\r')
            usp_append_char(clean, text[at]);
        else if (at + 1 == size || text[at + 1] != '\n')
            usp_append_char(clean, '\n');
    }
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

static bool is_header(const char *line)
{
    return strncmp(line, "---", 3) == 0 && (!line[3] || isspace((unsigned char)line[3]));
}

/* CTF 2 metadata may be written as a JSON array, so that the file needs no control characters. This
 * turns it into a sequence of fragments. */
static unspool_status unfold_array(normand *file, const char *begin, const char *end,
                                   usp_buffer *out)
{
    size_t depth = 0;
    bool quoted = false;
    usp_append_char(out, CTF_RECORD_SEPARATOR);
    for (const char *at = begin; at < end; at++) {
        bool escape = quoted && *at == '\\' && at + 1 < end;
        quoted ^= *at == '"';
        if (!quoted && (*at == '[' || *at == '{') && depth++ == 0)
            continue;
        if (!quoted && (*at == ']' || *at == '}') && --depth == 0) {
            const char *rest = at + 1 + strspn(at + 1, " \t\n");
            usp_append_char(out, '\n');
            return rest < end ? normand_fail(file, rest, "text follows the metadata's array")
                              : UNSPOOL_OK;
        }
        if (!quoted && depth == 1 && *at == ',')
            usp_append(out, (char[]){'\n', CTF_RECORD_SEPARATOR}, 2);
        else
            usp_append(out, at, 1 + escape);
        at += escape;
    }
    return normand_fail(file, begin + strspn(begin, " \t\n"), "the metadata's array is not closed");
}

uint32_t mctf_file_line(const mctf_part *metadata, uint32_t line)
{
    uint32_t file_line = metadata->first_line;
    const char *text = metadata->content.data;
    for (size_t i = 0; i < metadata->content.size && line > 1; i++) {
        if (text[i] != '\n')
            continue;
        line--;
        file_line += !(metadata->from_array && i + 1 < metadata->content.size &&
                       text[i + 1] == CTF_RECORD_SEPARATOR);
    }
    return file_line;
}

static unspool_status fill_part(normand *file, const char *begin, const char *end, mctf_part *part)
{
    if (strcmp(usp_file_name(part->name), "metadata") != 0) {
        normand_block root = {0};
        file->part++;
        USP_TRY(normand_parse(file, begin, end, &root));
        return normand_generate(file, &root, &part->content);
    }
    const char *first = begin + strspn(begin, " \t\n");
    part->from_array = first < end && *first == '[';
    if (part->from_array)
        return unfold_array(file, begin, end, &part->content);
    usp_append(&part->content, begin, (size_t)(end - begin));
    return UNSPOOL_OK;
}

/* Whether one path is the other, or a folder on the way to it. */
static bool collide(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return (!*a && (!*b || *b == '/')) || (!*b && *a == '/');
}

static unspool_status name_part(normand *file, const char *header, mctf_document *document,
                                const char **name)
{
    const char *begin = header + 3 + strspn(header + 3, " \t"), *end = strchrnul(begin, '\n');
    while (end > begin && isspace((unsigned char)end[-1]))
        end--;
    if (begin == end)
        return normand_fail(file, header, "the part has no file name after `---`");
    while (strncmp(begin, "./", 2) == 0)
        begin += 2;
    if (!(*name = usp_arena_text(&document->arena, begin, (size_t)(end - begin))))
        return usp_fail_memory(file->error);
    if (!usp_name_is_inside(*name))
        return normand_fail(file, begin, "`%s` is not the name of a file inside the trace's folder",
                            *name);
    for (size_t i = 0; i < document->parts.count; i++)
        if (collide(*name, document->parts.items[i].name))
            return normand_fail(file, begin, "`%s` clashes with the earlier part `%s`", *name,
                                document->parts.items[i].name);
    if (document->parts.count == MCTF_MAX_PARTS)
        return usp_fail(file->error, UNSPOOL_ERROR_LIMIT, normand_place(file, header),
                        "the file is past the limit of %d parts", MCTF_MAX_PARTS);
    return UNSPOOL_OK;
}

static unspool_status assemble_parts(normand *file, mctf_document *document)
{
    const char *at = file->text;
    uint32_t line = 1;
    for (; *at && strchr("#\n", at[strspn(at, " \t")]); line++)
        at = next_line(at);
    if (!is_header(at))
        return normand_expected(&(normand_parser){.file = file, .at = at, .end = strchr(at, '\0')},
                                "a part's first line, such as `--- metadata`");
    while (*at) {
        mctf_part part = {.first_line = ++line};
        USP_TRY(name_part(file, at, document, &part.name));
        const char *begin = next_line(at);
        for (at = begin; *at && !is_header(at); line++)
            at = next_line(at);
        if (!USP_PUSH(&document->parts, part))
            return usp_fail_memory(file->error);
        mctf_part *added = &document->parts.items[document->parts.count - 1];
        USP_TRY(fill_part(file, begin, at, added));
        if (added->content.failed)
            return usp_fail_memory(file->error);
    }
    return UNSPOOL_OK;
}

/* Numbers and letter case must not depend on the caller's locale. */
static unspool_status assemble_in_locale(normand *file, mctf_document *document)
{
    locale_t locale = newlocale(LC_ALL_MASK, "C.UTF-8", (locale_t)0);
    if (!locale)
        return usp_fail_system(file->error, errno, file->path, "load the locale C.UTF-8");
    locale_t callers = uselocale(locale);
    unspool_status status = assemble_parts(file, document);
    uselocale(callers);
    freelocale(locale);
    return status;
}

unspool_status mctf_assemble(const char *text, size_t size, const char *path, mctf_limits limits,
                             mctf_document *document, unspool_error *error)
{
    usp_buffer clean = {0};
    normalise(text, size, &clean);
    normand file = {
        .path = path, .text = usp_buffer_string(&clean), .limits = limits, .error = error};
    unspool_status status;
    if (clean.failed)
        status = usp_fail_memory(error);
    else if (strlen(file.text) < clean.size)
        status = normand_fail(&file, strchr(file.text, '\0'),
                              "a NUL byte: the file must be UTF-8 text, not UTF-16 or binary");
    else
        status = assemble_in_locale(&file, document);
    for (size_t i = 0; i < NORMAND_ENCODINGS; i++)
        if (file.encoders[i])
            iconv_close(file.encoders[i]);
    usp_name_map_free(&file.names);
    usp_buffer_free(&file.constants);
    usp_arena_free(&file.arena);
    usp_buffer_free(&clean);
    return status;
}

unspool_status mctf_load(const char *path, mctf_document *document, unspool_error *error)
{
    usp_buffer text = {0};
    unspool_status status = usp_file_load(path, MCTF_MAX_TEXT_BYTES, &text, error);
    if (status == UNSPOOL_OK)
        status = mctf_assemble(text.data, text.size, path, MCTF_LIMITS, document, error);
    usp_buffer_free(&text);
    return status;
}

void mctf_free(mctf_document *document)
{
    for (size_t i = 0; i < document->parts.count; i++)
        usp_buffer_free(&document->parts.items[i].content);
    free(document->parts.items);
    usp_arena_free(&document->arena);
    *document = (mctf_document){0};
}
