#include "formats/tracepoints/tracing_data.h"

#include <stdlib.h>

void tp_data_free(tp_data *data)
{
    tp_names_free(&data->names);
    usp_map_free(&data->descriptions);
    usp_arena_free(&data->arena);
    *data = (tp_data){0};
}

bool tp_read_preamble(tp_data *data, tp_reader *reader)
{
    const uint8_t *magic = tp_take(reader, USP_TRACING_SIGNATURE_BYTES);
    data->version = usp_arena_string(&data->arena, tp_take_string(reader));
    uint64_t order = tp_take_number(reader, 1);
    reader->big_endian = data->big_endian = order == 1;
    data->long_size = (unsigned)tp_take_number(reader, 1);
    data->page_size = (uint32_t)tp_take_number(reader, 4);
    return magic && !reader->failed &&
           usp_has_tracing_signature(magic, USP_TRACING_SIGNATURE_BYTES) && data->version &&
           order <= 1 && (data->long_size == 4 || data->long_size == 8);
}

static const char *copy_block(tp_data *data, tp_reader block)
{
    return block.failed ? NULL
                        : usp_arena_text(&data->arena, (const char *)block.bytes, block.size);
}

/* The number after `key` on the line of header_page that declares `field`, or 0. */
static unsigned long page_property(const char *text, const char *field, const char *key)
{
    const char *line = strstr(text, field);
    const char *value = line ? strstr(line, key) : NULL;
    return value ? strtoul(value + strlen(key), NULL, 10) : 0;
}

bool tp_read_headers(tp_data *data, tp_reader *reader)
{
    if (strcmp(tp_take_string(reader), "header_page") != 0)
        return false;
    const char *page = copy_block(data, tp_take_block(reader, 8));
    if (!page || strcmp(tp_take_string(reader), "header_event") != 0)
        return false;
    tp_take_block(reader, 8);
    /* The preamble has the recorder's long, which may be narrower than the kernel's. */
    unsigned long commit_size = page_property(page, " commit;", "size:");
    if (commit_size == 4 || commit_size == 8)
        data->long_size = (unsigned)commit_size;
    bool is_padded = page_property(page, " data;", "offset:") == 16;
    data->page_header_size = is_padded ? 16 : 8 + data->long_size;
    return !reader->failed;
}

/* A kernel has thousands of formats and a recording uses few, so only the ID is looked at here. */
static bool read_system(tp_data *data, tp_reader *reader, const char *system)
{
    for (uint64_t left = tp_take_number(reader, 4); left && !reader->failed; left--) {
        tp_reader block = tp_take_block(reader, 8);
        if (block.failed)
            return false;
        const uint8_t *end = memmem(block.bytes, block.size, "\nprint fmt:", 11);
        block.size = end ? (size_t)(end - block.bytes) : block.size;
        tp_description made = {.system = system, .text = copy_block(data, block)};
        tp_description *kept = usp_arena_copy(&data->arena, &made, sizeof made);
        if (!kept || !made.text)
            return false;
        const char *id = strstr(made.text, "\nID:");
        if (id && !usp_map_put(&data->descriptions, strtoul(id + 4, NULL, 10), kept)) {
            data->arena.failed = true;
            return false;
        }
    }
    return !reader->failed;
}

bool tp_read_ftrace_formats(tp_data *data, tp_reader *reader)
{
    return read_system(data, reader, "ftrace");
}

bool tp_read_event_formats(tp_data *data, tp_reader *reader)
{
    for (uint64_t left = tp_take_number(reader, 4); left; left--) {
        const char *system = usp_arena_string(&data->arena, tp_take_string(reader));
        if (!system || !read_system(data, reader, system))
            return false;
    }
    return !reader->failed;
}

bool tp_read_symbols(tp_data *data, tp_reader *reader)
{
    data->names.symbol_text = copy_block(data, tp_take_block(reader, 4));
    return data->names.symbol_text != NULL;
}

bool tp_read_strings(tp_data *data, tp_reader *reader)
{
    char *text = (char *)copy_block(data, tp_take_block(reader, 4));
    data->arena.failed |= text && !tp_names_parse_strings(&data->names, text);
    return text && !data->arena.failed;
}

bool tp_read_commands(tp_data *data, tp_reader *reader)
{
    char *text = (char *)copy_block(data, tp_take_block(reader, 8));
    data->arena.failed |= text && !tp_names_parse_commands(&data->names, text);
    return text && !data->arena.failed;
}

unspool_status tp_read_tracing_data(tp_data *data, tp_reader *reader, usp_place place,
                                    unspool_error *error)
{
    static const struct {
        bool (*read)(tp_data *, tp_reader *);
        const char *name;
    } parts[] = {{tp_read_preamble, "header"},
                 {tp_read_headers, "page layout"},
                 {tp_read_ftrace_formats, "ftrace formats"},
                 {tp_read_event_formats, "event formats"},
                 {tp_read_symbols, "kernel symbols"},
                 {tp_read_strings, "printk formats"},
                 {tp_read_commands, "saved command lines"}};
    int64_t start = place.offset;
    for (size_t i = 0; i < USP_COUNT(parts); i++) {
        if (parts[i].read == tp_read_commands && strcmp(data->version, "0.5") == 0)
            break;
        place.offset = start < 0 ? start : start + (int64_t)reader->at;
        if (parts[i].read(data, reader))
            continue;
        if (data->arena.failed)
            return usp_fail_memory(error);
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, place, "the tracing data %s in its %s",
                        reader->failed ? "ends" : "is damaged", parts[i].name);
    }
    return UNSPOOL_OK;
}
