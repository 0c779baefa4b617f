#include "io/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/file.h"

#define PAGE_BYTES ((size_t)16 << 10)

/* The page with the number N can only be held at pages[N % page_count]. */
struct usp_spool_page {
    char *bytes; /* NULL until it is first used */
    uint64_t number;
    bool is_changed; /* since it was last in the file */
};

static unspool_status save(usp_spool *spool, const struct usp_spool_page *page,
                           unspool_error *error)
{
    if (!spool->folder) {
        USP_TRY(usp_temporary_open(&spool->file, error));
        spool->folder = usp_temporary_folder();
    }
    if (lseek(spool->file, (off_t)(page->number * PAGE_BYTES), SEEK_SET) < 0)
        return usp_fail_system(error, errno, spool->folder, "write a temporary file");
    return usp_temporary_write(spool->file, page->bytes, PAGE_BYTES, error);
}

static unspool_status load(usp_spool *spool, struct usp_spool_page *page, uint64_t number,
                           unspool_error *error)
{
    if (!page->bytes && !(page->bytes = calloc(1, PAGE_BYTES)))
        return usp_fail_memory(error);
    if (page->is_changed && page->number * PAGE_BYTES < spool->size)
        USP_TRY(save(spool, page, error));
    page->is_changed = false;
    page->number = UINT64_MAX;
    size_t got = PAGE_BYTES;
    if (number * PAGE_BYTES < spool->size)
        USP_TRY(usp_file_read(spool->file, spool->folder, number * PAGE_BYTES, page->bytes,
                              PAGE_BYTES, &got, error));
    if (got < PAGE_BYTES)
        return usp_fail_system(error, EIO, spool->folder, "read a temporary file");
    page->number = number;
    return UNSPOOL_OK;
}

USP_INLINE unspool_status page_at(usp_spool *spool, uint64_t offset, struct usp_spool_page **found,
                                  unspool_error *error)
{
    uint64_t number = offset / PAGE_BYTES;
    struct usp_spool_page *page = *found = &spool->pages[number & (spool->page_count - 1)];
    return page->bytes && page->number == number ? UNSPOOL_OK : load(spool, page, number, error);
}

static bool make_pages(usp_spool *spool)
{
    size_t count = 1;
    while (2 * count * PAGE_BYTES <= spool->memory)
        count *= 2;
    spool->pages = calloc(count, sizeof *spool->pages);
    spool->page_count = spool->pages ? count : 0;
    return spool->pages;
}

unspool_status usp_spool_add(usp_spool *spool, const void *bytes, size_t size, unspool_error *error)
{
    if (!spool->pages && !make_pages(spool))
        return usp_fail_memory(error);
    for (size_t done = 0; done < size;) {
        struct usp_spool_page *page;
        USP_TRY(page_at(spool, spool->size, &page, error));
        size_t at = spool->size % PAGE_BYTES, part = USP_MIN(size - done, PAGE_BYTES - at);
        memcpy(page->bytes + at, (const char *)bytes + done, part);
        page->is_changed = true;
        spool->size += part;
        done += part;
    }
    return UNSPOOL_OK;
}

unspool_status usp_spool_read(usp_spool *spool, uint64_t offset, void *bytes, size_t size,
                              unspool_error *error)
{
    for (size_t done = 0; done < size;) {
        struct usp_spool_page *page;
        USP_TRY(page_at(spool, offset + done, &page, error));
        size_t at = (offset + done) % PAGE_BYTES, part = USP_MIN(size - done, PAGE_BYTES - at);
        memcpy((char *)bytes + done, page->bytes + at, part);
        done += part;
    }
    return UNSPOOL_OK;
}

void usp_spool_clear(usp_spool *spool)
{
    spool->size = 0;
}

void usp_spool_free(usp_spool *spool)
{
    for (size_t i = 0; i < spool->page_count; i++)
        free(spool->pages[i].bytes);
    free(spool->pages);
    if (spool->folder)
        close(spool->file);
    *spool = (usp_spool){.memory = spool->memory};
}
