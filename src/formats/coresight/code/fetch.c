#include "formats/coresight/code/fetch.h"

#include <stdlib.h>
#include <unistd.h>

#include "io/file.h"

#define PAGE_BYTES 4096
#define PAGE_COUNT 128

struct cs_page {
    const cs_file *file; /* NULL while it is unused */
    uint64_t offset;
    size_t size;
    uint8_t *bytes;
};

void cs_fetcher_init(cs_fetcher *fetcher, cs_image *image)
{
    *fetcher = (cs_fetcher){.image = image, .extent.first = 1};
}

void cs_fetcher_free(cs_fetcher *fetcher)
{
    if (fetcher->open_file)
        close(fetcher->descriptor);
    for (size_t i = 0; fetcher->pages && i < PAGE_COUNT; i++)
        free(fetcher->pages[i].bytes);
    free(fetcher->pages);
}

static unspool_status read_page(cs_fetcher *fetcher, const cs_file *file, uint64_t offset,
                                struct cs_page *page)
{
    page->file = NULL;
    if (!page->bytes)
        page->bytes = malloc(PAGE_BYTES);
    if (!page->bytes)
        return usp_fail_memory(&fetcher->error);
    if (fetcher->open_file != file) {
        if (fetcher->open_file)
            close(fetcher->descriptor);
        fetcher->open_file = NULL;
        USP_TRY(usp_file_open(file->path, &fetcher->descriptor, &fetcher->error));
        fetcher->open_file = file;
    }
    USP_TRY(usp_file_read(fetcher->descriptor, file->path, offset, page->bytes, PAGE_BYTES,
                          &page->size, &fetcher->error));
    page->file = file;
    page->offset = offset;
    return UNSPOOL_OK;
}

static const struct cs_page *find_page(cs_fetcher *fetcher, const cs_file *file, uint64_t offset)
{
    if (!fetcher->pages)
        fetcher->pages = calloc(PAGE_COUNT, sizeof *fetcher->pages);
    if (!fetcher->pages) {
        usp_fail_memory(&fetcher->error);
        return NULL;
    }
    size_t slot = (usp_hash_number((uintptr_t)file) + offset / PAGE_BYTES) % PAGE_COUNT;
    struct cs_page *page = &fetcher->pages[slot];
    if (page->file == file && page->offset == offset)
        return page;
    return read_page(fetcher, file, offset, page) == UNSPOOL_OK ? page : NULL;
}

/* Points the fetcher at the cached bytes that hold the address. */
static bool move_to(cs_fetcher *fetcher, cs_space space, uint64_t address)
{
    cs_extent *extent = &fetcher->extent;
    if (space.chain != fetcher->space.chain || space.levels != fetcher->space.levels ||
        address < extent->first || address > extent->last)
        *extent = cs_image_extent(fetcher->image, space, address);
    fetcher->space = space;
    fetcher->size = 0;
    const cs_region *region = extent->region;
    if (!region || !region->file->path)
        return false;
    uint64_t offset = usp_add_saturating(region->offset, address - region->address);
    size_t inside = offset % PAGE_BYTES;
    const struct cs_page *page =
        offset < (uint64_t)1 << 62 ? find_page(fetcher, region->file, offset - inside) : NULL;
    if (!page || inside >= page->size)
        return false;
    size_t before = USP_MIN(inside, address - extent->first);
    fetcher->start = address - before;
    fetcher->bytes = page->bytes + inside - before;
    fetcher->size = before + USP_MIN(page->size - inside - 1, extent->last - address) + 1;
    return true;
}

bool cs_fetch_bytes(cs_fetcher *fetcher, cs_space space, uint64_t address, uint8_t *bytes,
                    size_t size)
{
    while (size) {
        if (!move_to(fetcher, space, address))
            return false;
        size_t distance = address - fetcher->start;
        size_t piece = USP_MIN(size, fetcher->size - distance);
        memcpy(bytes, fetcher->bytes + distance, piece);
        bytes += piece;
        address += piece;
        size -= piece;
    }
    return true;
}
