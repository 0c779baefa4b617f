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

static bool load_from(usp_source_texts *texts, usp_text folder, const char *path,
                      usp_buffer *content)
{
    usp_buffer whole = {0};
    usp_append(&whole, folder.bytes, folder.size);
    usp_append_string(&whole, path);
    const char *name = usp_buffer_string(&whole);
    unspool_error error;
    content->size = 0;
    bool loaded =
        usp_is_file(name) && usp_file_load(name, MAX_FILE_BYTES, content, &error) == UNSPOOL_OK;
    texts->failed |= whole.failed || content->failed;
    usp_buffer_free(&whole);
    return loaded;
}

/* One that is not found is empty. NULL when out of memory. */
static const source_file *load(usp_source_texts *texts, const char *binary, const char *path)
{
    if (texts->bytes > MAX_KEPT_BYTES)
        usp_source_texts_free(texts);
    usp_text first = {binary, (size_t)(usp_file_name(binary) - binary)};
    if (*path == '/')
        first = (usp_text){texts->sysroot, texts->sysroot ? strlen(texts->sysroot) : 0};
    usp_buffer content = {0};
    if (!load_from(texts, first, path, &content) &&
        !load_from(texts, (usp_text){0}, path, &content))
        content.size = 0;
    usp_arena *arena = &texts->files.arena;
    source_file *file = USP_NEW(arena, source_file);
    const char *text = content.size ? usp_arena_copy(arena, content.data, content.size) : "";
    if (file && text)
        *file = (source_file){text, content.size};
    texts->bytes += content.size;
    usp_buffer_free(&content);
    return file && text && usp_name_map_put(&texts->files, path, strlen(path), file) ? file : NULL;
}

usp_text usp_source_line(usp_source_texts *texts, const char *binary, const char *path,
                         uint32_t line)
{
    const source_file *file = usp_name_map_get(&texts->files, path, strlen(path));
    if (!file && !(file = load(texts, binary, path))) {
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
    texts->bytes = 0;
}
