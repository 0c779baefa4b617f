/* The parts of trace.dat around the pages: tracing data, options, and where each CPU's data lies.
 */
#include <stdlib.h>

#include "formats/ftrace/dat/dat.h"
#include "io/file.h"

/* The IDs of options, and of the sections that they point to. */
enum {
    OPTION_DONE = 0,
    OPTION_DATE = 1,
    OPTION_CPU_STATISTICS = 2,
    OPTION_BUFFER = 3,
    OPTION_TRACE_CLOCK = 4,
    OPTION_UNAME = 5,
    OPTION_OFFSET = 7,
    OPTION_TIME_SHIFT = 12,
    OPTION_TSC2NSEC = 14,
    OPTION_HEADERS = 16,
    OPTION_SYMBOLS = 19,
    OPTION_COMMANDS = 21,
    OPTION_BUFFER_TEXT = 22
};

#define SECTION_HEAD_BYTES 16
#define SECTION_IS_COMPRESSED 1
#define MOST_OPTION_SECTIONS 4096
#define TAG_BYTES 10 /* "options  ", "latency  " or "flyrecord" */
#define CLOCK_LIST_BYTES 1024

typedef struct container {
    ft_dat *dat;
    const usp_opening *opening;
    const char *path;
    bool has_sections;  /* version 7 */
    uint32_t cpu_count; /* of version 6 */
    uint64_t sections[OPTION_COMMANDS - OPTION_HEADERS + 1];
    uint64_t next_options;
    bool has_buffer;
    uint64_t unmarked_losses; /* events, of all CPUs */
} container;

/* Reads as much as there is of `size` bytes. */
static unspool_status load(const container *c, uint64_t offset, uint64_t size, usp_buffer *buffer,
                           tp_reader *reader)
{
    offset = USP_MIN(offset, c->dat->size);
    size = USP_MIN(size, c->dat->size - offset);
    buffer->size = 0;
    *reader = (tp_reader){.big_endian = c->dat->data.big_endian};
    if (!usp_buffer_reserve(buffer, size))
        return usp_fail_memory(c->opening->error);
    reader->bytes = (const uint8_t *)buffer->data;
    return usp_file_read(c->dat->base.descriptor, c->path, offset, buffer->data, size,
                         &reader->size, c->opening->error);
}

static unspool_status damaged(const container *c, uint64_t offset, const char *what)
{
    if (c->dat->data.arena.failed || c->dat->base.arena.failed)
        return usp_fail_memory(c->opening->error);
    if (offset >= c->dat->size)
        return usp_fail(c->opening->error, UNSPOOL_ERROR_FORMAT,
                        USP_AT_OFFSET(c->path, c->dat->size), "the file ends before its %s", what);
    return usp_fail(c->opening->error, UNSPOOL_ERROR_FORMAT, USP_AT_OFFSET(c->path, offset),
                    "cannot read the %s, which is damaged or cut short", what);
}

/* Reports damage that the events can do without. */
static unspool_status forgive(const container *c, unspool_status status)
{
    const unspool_error *error = c->opening->error;
    if (status != UNSPOOL_ERROR_FORMAT)
        return status;
    usp_notify(&c->opening->listener, UNSPOOL_NOTICE_FAULT, USP_AT_OFFSET(c->path, error->offset),
               "%s", error->message);
    return UNSPOOL_OK;
}

static unspool_status refuse_latency(const container *c)
{
    return usp_fail(c->opening->error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(c->path),
                    "it holds a latency tracer's text in place of events; read what `trace-cmd "
                    "report` prints of it");
}

static unspool_status add_cpu(container *c, ft_cpu cpu)
{
    if (!cpu.size)
        return UNSPOOL_OK;
    if (c->dat->cpus.count == USP_MAX_STREAMS)
        return usp_fail(c->opening->error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(c->path),
                        "there are more streams than the limit of %d", USP_MAX_STREAMS);
    cpu.dat = c->dat;
    ft_cpu *kept = usp_arena_copy(&c->dat->base.arena, &cpu, sizeof cpu);
    bool added = !c->dat->base.arena.failed && USP_PUSH(&c->dat->cpus, kept);
    return added ? UNSPOOL_OK : usp_fail_memory(c->opening->error);
}

static bool is_page_size(uint64_t size)
{
    return size >= FT_LEAST_PAGE_BYTES && size <= FT_MAX_PAGE_BYTES;
}

/* The one in brackets of a list of clocks, or NULL. */
static const char *chosen_clock(const container *c, tp_reader list)
{
    const char *text = (const char *)list.bytes;
    const char *open = text ? memchr(text, '[', list.size) : NULL;
    const char *close = open ? memchr(open, ']', list.size - (size_t)(open - text)) : NULL;
    return close ? usp_arena_text(&c->dat->base.arena, open + 1, (size_t)(close - open - 1)) : NULL;
}

/* Version 6's table of one instance's CPUs, which its clock may follow. */
static unspool_status read_flyrecord(container *c, uint64_t offset, const char *instance)
{
    usp_buffer buffer = {0};
    tp_reader reader;
    uint64_t table_size = (uint64_t)c->cpu_count * 16;
    unspool_status status =
        load(c, offset, TAG_BYTES + table_size + CLOCK_LIST_BYTES, &buffer, &reader);
    const uint8_t *tag = tp_take(&reader, TAG_BYTES);
    tp_reader table = reader;
    if (status >= 0 && tag && memcmp(tag, "latency", 7) == 0)
        status = refuse_latency(c);
    else if (status >= 0 && (!tp_take(&reader, table_size) || memcmp(tag, "flyrecord", 9) != 0))
        status = damaged(c, offset, "table of CPUs");
    ft_cpu cpu = {.instance = instance,
                  .clock_name = chosen_clock(c, tp_take_block(&reader, 8)),
                  .page_size = c->dat->data.page_size};
    for (; status >= 0 && cpu.id < c->cpu_count; cpu.id++) {
        cpu.offset = tp_take_number(&table, 8);
        cpu.size = tp_take_number(&table, 8);
        status = add_cpu(c, cpu);
    }
    usp_buffer_free(&buffer);
    return status;
}

/* Gives UNSPOOL_END if no section with this ID is there. */
static unspool_status read_section_head(const container *c, uint64_t offset, unsigned id,
                                        bool *compressed, uint64_t *size)
{
    usp_buffer buffer = {0};
    tp_reader head;
    unspool_status status = load(c, offset, SECTION_HEAD_BYTES, &buffer, &head);
    bool matches = tp_take_number(&head, 2) == id;
    *compressed = tp_take_number(&head, 2) & SECTION_IS_COMPRESSED;
    tp_take(&head, 4); /* its description */
    *size = tp_take_number(&head, 8);
    usp_buffer_free(&buffer);
    return status < 0 ? status : matches && !head.failed ? UNSPOOL_OK : UNSPOOL_END;
}

static unspool_status read_buffer_option(container *c, tp_reader *option, uint64_t place)
{
    usp_arena *arena = &c->dat->base.arena;
    uint64_t offset = tp_take_number(option, 8), size;
    ft_cpu cpu = {.instance = usp_arena_string(arena, tp_take_string(option))};
    if (!cpu.instance || option->failed)
        return damaged(c, place, "description of an instance");
    if (!c->has_sections)
        return forgive(c, read_flyrecord(c, offset, cpu.instance));
    cpu.clock_name = usp_arena_string(arena, tp_take_string(option));
    cpu.page_size = (uint32_t)tp_take_number(option, 4);
    uint64_t count = tp_take_number(option, 4);
    if (!is_page_size(cpu.page_size) || count > (option->size - option->at) / 20)
        return damaged(c, place, "table of CPUs");
    unspool_status status = read_section_head(c, offset, OPTION_BUFFER, &cpu.compressed, &size);
    if (status == UNSPOOL_END) {
        cpu.compressed = c->dat->compression != FT_UNCOMPRESSED;
        status = forgive(c, damaged(c, offset, "head of an instance's section"));
    }
    c->has_buffer = true;
    for (; status >= 0 && count; count--) {
        cpu.id = (uint32_t)tp_take_number(option, 4);
        cpu.offset = tp_take_number(option, 8);
        cpu.size = tp_take_number(option, 8);
        status = add_cpu(c, cpu);
    }
    return status;
}

static void read_uname(const container *c, tp_reader *option)
{
    static const char *const names[] = {"sysname", "hostname", "kernel_release", "machine"};
    char *text = usp_arena_string(&c->dat->base.arena, tp_take_string(option));
    for (size_t i = 0; text && *text && i < USP_COUNT(names); i++)
        ft_source_set_env(&c->dat->base, names[i], strsep(&text, " "));
}

/* Pages tell of the events that were overwritten, but not of those that found no room. */
static void read_statistics(container *c, tp_reader *option)
{
    static const char *const labels[] = {"\ndropped events: ", "\ncommit overrun: "};
    tp_reader text = *option; /* the recording can do without it */
    const char *all = tp_take_string(&text);
    for (size_t i = 0; i < USP_COUNT(labels); i++)
        for (const char *at = all; (at = strstr(at, labels[i])); at++)
            c->unmarked_losses =
                usp_add_saturating(c->unmarked_losses, strtoull(at + strlen(labels[i]), NULL, 10));
}

static unspool_status read_option(container *c, uint64_t id, tp_reader option, uint64_t place)
{
    ft_time_options *times = &c->dat->times;
    if (id == OPTION_DATE || id == OPTION_OFFSET) {
        uint64_t amount = strtoull(tp_take_string(&option), NULL, 0);
        amount *= id == OPTION_DATE ? 1000 : 1;
        times->offset_ns = (int64_t)((uint64_t)times->offset_ns + amount);
        times->has_date |= id == OPTION_DATE;
    } else if (id == OPTION_CPU_STATISTICS) {
        read_statistics(c, &option);
    } else if (id == OPTION_BUFFER) {
        return read_buffer_option(c, &option, place);
    } else if (id == OPTION_BUFFER_TEXT) {
        return refuse_latency(c);
    } else if (id == OPTION_TRACE_CLOCK) {
        c->dat->clock_name = chosen_clock(c, option);
    } else if (id == OPTION_UNAME) {
        read_uname(c, &option);
    } else if (id == OPTION_TIME_SHIFT) {
        option.failed |= !ft_read_time_shift(times, &option, &c->dat->base.arena);
    } else if (id == OPTION_TSC2NSEC) {
        times->tsc_multiplier = (uint32_t)tp_take_number(&option, 4);
        times->tsc_shift = (uint32_t)tp_take_number(&option, 4);
    } else if (id >= OPTION_HEADERS && id <= OPTION_COMMANDS) {
        c->sections[id - OPTION_HEADERS] = tp_take_number(&option, 8);
    }
    return option.failed ? forgive(c, damaged(c, place, "list of options")) : UNSPOOL_OK;
}

static unspool_status read_options(container *c, tp_reader *reader, uint64_t place)
{
    for (;;) {
        uint64_t id = tp_take_number(reader, 2);
        if (id == OPTION_DONE && !c->has_sections && !reader->failed)
            return UNSPOOL_OK;
        tp_reader option = tp_take_block(reader, 4);
        if (reader->failed)
            return damaged(c, place, "list of options");
        if (id == OPTION_DONE) {
            c->next_options = tp_take_number(&option, 8);
            return UNSPOOL_OK;
        }
        USP_TRY(read_option(c, id, option, place));
    }
}

/* ---- Version 6 ---- */

/* Gives where the options start, or 0, and moves the reader past them. */
static size_t pass_options(container *c, tp_reader *reader)
{
    c->cpu_count = (uint32_t)tp_take_number(reader, 4);
    tp_reader ahead = *reader;
    const uint8_t *tag = tp_take(&ahead, TAG_BYTES);
    if (tag && memcmp(tag, "options", 7) != 0)
        return 0;
    *reader = ahead;
    while (tp_take_number(reader, 2) != OPTION_DONE)
        tp_take_block(reader, 4);
    return ahead.at;
}

/* Nothing says how long the part before the pages is, so more is read until it is all there. */
static unspool_status read_version_6(container *c, usp_buffer *buffer)
{
    tp_data *data = &c->dat->data;
    unspool_error *error = c->opening->error;
    tp_reader reader;
    size_t options = 0;
    for (uint64_t size = (uint64_t)8 << 20;; size *= 2) {
        tp_data_free(data);
        USP_TRY(load(c, 0, size, buffer, &reader));
        unspool_status status =
            tp_read_tracing_data(data, &reader, USP_AT_OFFSET(c->path, 0), error);
        size_t end = reader.at;
        if (status >= 0)
            options = pass_options(c, &reader);
        if (status >= 0 && (reader.failed || c->cpu_count > USP_MAX_STREAMS))
            status = damaged(c, end, "list of options");
        if (status >= 0)
            break;
        if (!reader.failed || size >= USP_MIN(c->dat->size, FT_MAX_SECTION_BYTES))
            return status;
    }
    if (!is_page_size(data->page_size))
        return damaged(c, 0, "header");
    USP_TRY(read_flyrecord(c, reader.at, ""));
    reader.at = options;
    return options ? read_options(c, &reader, options) : UNSPOOL_OK;
}

/* ---- Version 7 ---- */

static unspool_status load_section(const container *c, uint64_t offset, unsigned id,
                                   const char *name, usp_buffer *buffer, tp_reader *reader)
{
    bool compressed;
    uint64_t size;
    unspool_status status = read_section_head(c, offset, id, &compressed, &size);
    if (status != UNSPOOL_OK || size > FT_MAX_SECTION_BYTES)
        return status < 0 ? status : damaged(c, offset, name);
    if (!compressed)
        return load(c, offset + SECTION_HEAD_BYTES, size, buffer, reader);
    usp_buffer packed = {0};
    status = load(c, offset + SECTION_HEAD_BYTES, size, &packed, reader);
    uint64_t packed_size = tp_take_number(reader, 4), full_size = tp_take_number(reader, 4);
    const uint8_t *bytes = tp_take(reader, packed_size);
    bool sound = bytes && full_size <= FT_MAX_SECTION_BYTES;
    if (status >= 0 && sound && !usp_buffer_reserve(buffer, full_size))
        status = usp_fail_memory(c->opening->error);
    if (status >= 0 &&
        !(sound && ft_decompress(c->dat, bytes, packed_size, buffer->data, full_size)))
        status = damaged(c, offset, name);
    *reader = (tp_reader){(const uint8_t *)buffer->data, full_size, 0, reader->big_endian, false};
    usp_buffer_free(&packed);
    return status;
}

/* Notes where the symbols lie, if they are whole and not compressed. Else gives UNSPOOL_END. */
static unspool_status locate_symbols(const container *c, uint64_t offset, usp_buffer *buffer)
{
    bool compressed;
    uint64_t size;
    unspool_status status = read_section_head(c, offset, OPTION_SYMBOLS, &compressed, &size);
    if (status != UNSPOOL_OK || compressed || size > FT_MAX_SECTION_BYTES)
        return status < 0 ? status : UNSPOOL_END;
    tp_reader length;
    USP_TRY(load(c, offset + SECTION_HEAD_BYTES, 4, buffer, &length));
    uint64_t start = offset + SECTION_HEAD_BYTES + 4, text_size = tp_take_number(&length, 4);
    if (length.failed || 4 + text_size > size || start + text_size > c->dat->size)
        return UNSPOOL_END;
    c->dat->symbols_offset = start;
    c->dat->symbols_size = text_size;
    return UNSPOOL_OK;
}

unspool_status ft_read_needed_symbols(ft_dat *dat, unspool_error *error)
{
    if (!dat->data.needs_symbols || !dat->symbols_size)
        return UNSPOOL_OK;
    char *text = usp_arena_alloc(&dat->data.arena, dat->symbols_size + 1, 1);
    size_t got;
    dat->data.names.symbol_text = text;
    return text ? usp_file_read(dat->base.descriptor, dat->base.source.info.path,
                                dat->symbols_offset, text, dat->symbols_size, &got, error)
                : usp_fail_memory(error);
}

static unspool_status read_tracing_sections(container *c, usp_buffer *buffer)
{
    static const struct {
        bool (*read)(tp_data *, tp_reader *);
        const char *name;
    } parts[] = {{tp_read_headers, "page layout"},
                 {tp_read_ftrace_formats, "section of ftrace formats"},
                 {tp_read_event_formats, "section of event formats"},
                 {tp_read_symbols, "section of kernel symbols"},
                 {tp_read_strings, "section of printk formats"},
                 {tp_read_commands, "section of saved command lines"}};
    for (unsigned i = 0; i < USP_COUNT(parts); i++) {
        bool is_needed = parts[i].read == tp_read_headers;
        if (!c->sections[i] && !is_needed)
            continue;
        unspool_status status = OPTION_HEADERS + i == OPTION_SYMBOLS
                                    ? locate_symbols(c, c->sections[i], buffer)
                                    : UNSPOOL_END;
        USP_TRY(status);
        if (status == UNSPOOL_OK)
            continue;
        tp_reader reader;
        status =
            load_section(c, c->sections[i], OPTION_HEADERS + i, parts[i].name, buffer, &reader);
        if (status >= 0 && !parts[i].read(&c->dat->data, &reader))
            status = damaged(c, c->sections[i], parts[i].name);
        USP_TRY(is_needed ? status : forgive(c, status));
    }
    return UNSPOOL_OK;
}

static unspool_status choose_compression(const container *c, const char *name)
{
    static const char *const names[] = {FT_ZSTD_FUNCTIONS(USP_LIBRARY_NAME) NULL};
    if (strcmp(name, "zstd") == 0) {
        c->dat->compression = FT_ZSTD;
        return usp_library_load("libzstd.so.1", "to read a compressed trace.dat", names,
                                &c->dat->zstd, c->opening->error);
    }
    c->dat->compression = strcmp(name, "zlib") == 0 ? FT_ZLIB : FT_UNCOMPRESSED;
    if (c->dat->compression || strcmp(name, "none") == 0)
        return UNSPOOL_OK;
    return usp_fail(c->opening->error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(c->path),
                    "it is compressed with `%s`; only zstd and zlib can be read", name);
}

static unspool_status read_version_7(container *c, tp_reader reader, usp_buffer *buffer)
{
    const char *compression = tp_take_string(&reader);
    tp_take_string(&reader); /* its version */
    uint64_t offset = tp_take_number(&reader, 8), seen[MOST_OPTION_SECTIONS];
    if (reader.failed)
        return damaged(c, 0, "header");
    USP_TRY(choose_compression(c, compression));
    c->has_sections = true;
    for (size_t count = 0; offset; offset = c->next_options) {
        const char *name = count ? "table of CPUs" : "list of options";
        bool repeats = count == MOST_OPTION_SECTIONS;
        for (size_t i = 0; i < count; i++)
            repeats |= seen[i] == offset;
        c->next_options = 0;
        unspool_status status = repeats
                                    ? damaged(c, offset, name)
                                    : load_section(c, offset, OPTION_DONE, name, buffer, &reader);
        if (status >= 0) {
            seen[count++] = offset;
            status = read_options(c, &reader, offset);
        }
        USP_TRY(c->has_buffer ? forgive(c, status) : status);
    }
    if (!c->has_buffer)
        return damaged(c, c->dat->size, "table of CPUs");
    return read_tracing_sections(c, buffer);
}

unspool_status ft_read_container(ft_dat *dat, const usp_opening *opening)
{
    container c = {.dat = dat, .opening = opening, .path = dat->base.source.info.path};
    usp_buffer buffer = {0};
    tp_reader reader;
    unspool_status status = load(&c, 0, 4096, &buffer, &reader);
    if (status >= 0 && !tp_read_preamble(&dat->data, &reader))
        status = damaged(&c, 0, "header");
    else if (status >= 0 && strcmp(dat->data.version, "6") == 0)
        status = read_version_6(&c, &buffer);
    else if (status >= 0 && strcmp(dat->data.version, "7") == 0)
        status = read_version_7(&c, reader, &buffer);
    else if (status >= 0)
        status = usp_fail(opening->error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(c.path),
                          "it is a trace.dat of version %s; only 6 and 7 can be read",
                          dat->data.version);
    if (status >= 0 && c.unmarked_losses)
        usp_notify(&opening->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(c.path),
                   "events that found a buffer full, at times that the recording does not tell: "
                   "%ju; any result may lack some, so record with a larger `trace-cmd record -b`",
                   (uintmax_t)c.unmarked_losses);
    usp_buffer_free(&buffer);
    return status;
}
