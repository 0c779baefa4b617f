/* Cuts each CPU's data into spans, and reads a span's pages. */
#include <zlib.h>

#include "formats/ftrace/dat/dat.h"
#include "io/file.h"

/* A span's events fit one chunk, unless the file is so large that the table would not be small. */
#define SPAN_BYTES ((uint64_t)128 << 10)
#define MOST_SPANS 100000
/* Before a compressed block stand its size and its full size. */
#define SIZES_BYTES 8
#define PROBE_BYTES (SIZES_BYTES + 4)

bool ft_decompress(const ft_dat *dat, const void *from, size_t size, void *to, size_t full_size)
{
    if (dat->compression == FT_ZSTD)
        return dat->zstd.ZSTD_decompress(to, full_size, from, size) == full_size;
    uLongf made = full_size;
    return dat->compression == FT_ZLIB && uncompress(to, &made, from, size) == Z_OK &&
           made == full_size;
}

static unspool_status read_at(const ft_dat *dat, uint64_t offset, void *bytes, size_t size,
                              size_t *got, unspool_error *error)
{
    return usp_file_read(dat->base.descriptor, dat->base.source.info.path, offset, bytes, size, got,
                         error);
}

typedef struct block_sizes {
    uint64_t packed, full;
} block_sizes;

/* Gives false if no block can start with these PROBE_BYTES. */
static bool probe(const ft_cpu *cpu, const uint8_t *bytes, block_sizes *sizes)
{
    bool big_endian = cpu->dat->data.big_endian;
    *sizes = (block_sizes){tp_load(bytes, 4, big_endian), tp_load(bytes + 4, 4, big_endian)};
    const uint8_t *start = bytes + SIZES_BYTES;
    bool has_magic = cpu->dat->compression == FT_ZSTD
                         ? usp_load_le32(start) == ZSTD_MAGICNUMBER
                         : start[0] % 16 == Z_DEFLATED && usp_load_be16(start) % 31 == 0;
    return has_magic && sizes->full && sizes->full <= FT_MAX_BLOCK_BYTES &&
           sizes->full % cpu->page_size == 0 && sizes->packed >= 4 &&
           sizes->packed <= 2 * sizes->full;
}

/* Moves `*at` to the next place where a block may start, or else to `end`. */
static unspool_status find_block(const ft_cpu *cpu, uint64_t *at, uint64_t end, block_sizes *sizes,
                                 unspool_error *error)
{
    uint8_t bytes[4096];
    for (size_t wish = PROBE_BYTES, got; *at + PROBE_BYTES <= end; wish = sizeof bytes) {
        USP_TRY(read_at(cpu->dat, *at, bytes, USP_MIN(wish, end - *at), &got, error));
        if (got < PROBE_BYTES)
            break;
        for (size_t i = 0; i + PROBE_BYTES <= got; i++, ++*at)
            if (probe(cpu, bytes + i, sizes) && *at + SIZES_BYTES + sizes->packed <= end)
                return UNSPOOL_OK;
    }
    *at = end;
    return UNSPOOL_END;
}

static unspool_status add_span(ft_dat *dat, ft_cpu *cpu, uint64_t offset, uint64_t end,
                               const char *fault, unspool_error *error)
{
    ft_span span = {.cpu = cpu,
                    .offset = offset,
                    .size = end - offset,
                    .fault = fault,
                    .high = TP_TIME_LIMIT - 1};
    if (!span.size && !fault)
        return UNSPOOL_OK;
    cpu->span_count++;
    return USP_PUSH(&dat->spans, span) ? UNSPOOL_OK : usp_fail_memory(error);
}

static unspool_status cut_compressed(ft_dat *dat, ft_cpu *cpu, uint64_t end, uint64_t span_bytes,
                                     unspool_error *error)
{
    uint64_t start = USP_MIN(cpu->offset + 4, end), at = start, full = 0;
    while (at < end) {
        uint64_t found = at;
        block_sizes sizes = {0};
        unspool_status status = find_block(cpu, &found, end, &sizes, error);
        USP_TRY(status);
        /* Whether a CPU's size takes in the count before its blocks depends on the writer. */
        bool is_damaged = found > at + (status == UNSPOOL_END ? 4 : 0);
        if (is_damaged || status == UNSPOOL_END || full >= span_bytes) {
            USP_TRY(add_span(dat, cpu, start, at, NULL, error));
            start = found;
            full = 0;
        }
        if (is_damaged && (found < dat->size || end - cpu->offset >= cpu->size))
            USP_TRY(
                add_span(dat, cpu, at, found, "the head of a compressed block is damaged", error));
        at = status == UNSPOOL_END ? end : found + SIZES_BYTES + sizes.packed;
        full += sizes.full;
    }
    return add_span(dat, cpu, start, end, NULL, error);
}

static unspool_status cut_cpu(ft_dat *dat, ft_cpu *cpu, uint64_t span_bytes, unspool_error *error)
{
    cpu->offset = USP_MIN(cpu->offset, dat->size);
    uint64_t stated_end = usp_add_saturating(cpu->offset, cpu->size);
    uint64_t end = USP_MIN(stated_end, dat->size);
    if (cpu->compressed) {
        USP_TRY(cut_compressed(dat, cpu, USP_MIN(end + 4, dat->size), span_bytes, error));
    } else {
        uint64_t step = USP_MAX(span_bytes / cpu->page_size, 1) * cpu->page_size;
        for (uint64_t at = cpu->offset; at < end; at += step)
            USP_TRY(add_span(dat, cpu, at, USP_MIN(at + step, end), NULL, error));
    }
    if (end == stated_end)
        return UNSPOOL_OK;
    const char *fault =
        usp_arena_format(&dat->base.arena, "the file ends %ju bytes too soon for %s",
                         (uintmax_t)(stated_end - end), cpu->stream.stream.info.name);
    return fault ? add_span(dat, cpu, end, end, fault, error) : usp_fail_memory(error);
}

unspool_status ft_cut_spans(ft_dat *dat, unspool_error *error)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < dat->cpus.count; i++) {
        const ft_cpu *cpu = dat->cpus.items[i];
        bytes += USP_MIN(cpu->size, dat->size - USP_MIN(cpu->offset, dat->size));
    }
    /* One damaged size can make a CPU reach over all the others, but no more. */
    if (bytes / 4 > dat->size)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(dat->base.source.info.path),
                        "the table of CPUs is damaged: their data overlap");
    uint64_t most_spans = dat->compression ? MOST_SPANS / 10 : MOST_SPANS;
    for (size_t i = 0; i < dat->cpus.count; i++)
        USP_TRY(cut_cpu(dat, dat->cpus.items[i], USP_MAX(SPAN_BYTES, bytes / most_spans), error));
    for (size_t i = 0, first = 0; dat->spans.count && i < dat->cpus.count; i++) {
        dat->cpus.items[i]->spans = dat->spans.items + first;
        first += dat->cpus.items[i]->span_count;
    }
    return UNSPOOL_OK;
}

static unspool_status load(const ft_dat *dat, uint64_t offset, size_t size, usp_buffer *buffer,
                           unspool_error *error)
{
    buffer->size = 0;
    if (!usp_buffer_reserve(buffer, size + USP_SLACK))
        return usp_fail_memory(error);
    return read_at(dat, offset, buffer->data, size, &buffer->size, error);
}

static unspool_status unpack_block(ft_blocks *blocks, unspool_error *error)
{
    const ft_cpu *cpu = blocks->span->cpu;
    block_sizes sizes;
    USP_TRY(load(cpu->dat, blocks->offset, PROBE_BYTES, &blocks->packed, error));
    if (blocks->packed.size < PROBE_BYTES || !probe(cpu, (uint8_t *)blocks->packed.data, &sizes)) {
        blocks->done = blocks->span->size;
        blocks->fault = "the file has changed since it was opened";
        return UNSPOOL_OK;
    }
    blocks->done += SIZES_BYTES + sizes.packed;
    USP_TRY(load(cpu->dat, blocks->offset + SIZES_BYTES, sizes.packed, &blocks->packed, error));
    if (!usp_buffer_reserve(&blocks->pages, sizes.full + USP_SLACK))
        return usp_fail_memory(error);
    if (ft_decompress(cpu->dat, blocks->packed.data, blocks->packed.size, blocks->pages.data,
                      sizes.full))
        blocks->pages.size = sizes.full;
    else
        blocks->fault = "a compressed block is damaged, and its pages are lost";
    return UNSPOOL_OK;
}

unspool_status ft_next_block(ft_blocks *blocks, size_t wish, unspool_error *error)
{
    const ft_span *span = blocks->span;
    const ft_cpu *cpu = span->cpu;
    bool was_faulty = blocks->fault;
    blocks->offset = span->offset + blocks->done;
    blocks->pages.size = 0;
    blocks->fault = span->fault;
    if (span->fault)
        return was_faulty ? UNSPOOL_END : UNSPOOL_OK;
    if (blocks->done >= span->size)
        return UNSPOOL_END;
    if (cpu->compressed)
        return unpack_block(blocks, error);
    size_t size = USP_MAX(wish / cpu->page_size, 1) * cpu->page_size;
    size = USP_MIN(size, span->size - blocks->done);
    USP_TRY(load(cpu->dat, blocks->offset, size, &blocks->pages, error));
    blocks->done += size;
    if (blocks->pages.size < size) {
        blocks->pages.size = 0;
        blocks->done = span->size;
        blocks->fault = "the file has shrunk since it was opened";
    }
    return UNSPOOL_OK;
}

void ft_blocks_free(ft_blocks *blocks)
{
    usp_buffer_free(&blocks->pages);
    usp_buffer_free(&blocks->packed);
}
