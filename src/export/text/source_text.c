#include "export/text/source_text.h"

#include <ctype.h>

#include "io/file.h"

#define MAX_FILE_BYTES ((size_t)16 << 20)
#define MAX_KEPT_BYTES ((size_t)32 << 20)
#define MAX_LINE_BYTES 200

typedef struct source_file {
    const char *text;
    size_t size;
} source_file;

static bool read_file(const char *path, usp_buffer *content)
{
    unspool_error error;
    content->size = 0;
    return usp_is_file(path) && usp_file_load(path, MAX_FILE_BYTES, content, &error) == UNSPOOL_OK;
}

/* One that is not found is empty. NULL when out of memory. */
static const source_file *load(usp_source_texts *texts, const char *whole, const char *path)
{
    if (texts->bytes > MAX_KEPT_BYTES) {
        usp_name_map_free(&texts->files);
        texts->bytes = 0;
    }
    usp_buffer content = {0};
    if (!read_file(whole, &content) && !read_file(path, &content))
        content.size = 0;
    texts->failed |= content.failed;
    usp_arena *arena = &texts->files.arena;
    source_file *file = USP_NEW(arena, source_file);
    const char *text = content.size ? usp_arena_copy(arena, content.data, content.size) : "";
    if (file && text)
        *file = (source_file){text, content.size};
    texts->bytes += content.size;
    usp_buffer_free(&content);
    return file && text && usp_name_map_put(&texts->files, whole, strlen(whole), file) ? file
                                                                                       : NULL;
}

/* Files are known by their whole paths, since binaries may share a relative one. */
static const source_file *find(usp_source_texts *texts, const char *binary, const char *path)
{
    usp_buffer *name = &texts->name;
    name->size = 0;
    if (*path != '/')
        usp_append(name, binary, (size_t)(usp_file_name(binary) - binary));
    else if (texts->sysroot)
        usp_append_string(name, texts->sysroot);
    usp_append_string(name, path);
    const char *whole = usp_buffer_string(name);
    if (name->failed)
        return NULL;
    const source_file *file = usp_name_map_get(&texts->files, whole, name->size);
    return file ? file : load(texts, whole, path);
}

usp_text usp_source_line(usp_source_texts *texts, const char *binary, const char *path,
                         uint32_t line)
{
    const source_file *file = find(texts, binary, path);
    if (!file) {
        texts->failed = true;
        return (usp_text){"", 0};
    }
    const char *start = file->text, *limit = start + file->size, *end;
    for (;; start = end + 1) {
        end = memchr(start, '\n', (size_t)(limit - start));
        if (!--line)
            break;
        if (!end)
            return (usp_text){"", 0};
    }
    end = end ? end : limit;
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return (usp_text){start, USP_MIN((size_t)(end - start), MAX_LINE_BYTES)};
}

void usp_source_texts_free(usp_source_texts *texts)
{
    usp_name_map_free(&texts->files);
    usp_buffer_free(&texts->name);
}
