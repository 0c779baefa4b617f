#include "formats/coresight/code/image.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"

bool cs_image_init(cs_image *image, const char *sysroot)
{
    pthread_mutex_init(&image->lock, NULL);
    image->sysroot = sysroot ? usp_arena_string(&image->arena, sysroot) : NULL;
    return !image->arena.failed;
}

void cs_image_free(cs_image *image)
{
    for (size_t i = 0; i < image->files.count; i++)
        usp_elf_close(image->files.items[i]->elf);
    free(image->files.items);
    free(image->regions.items);
    free(image->threads.items);
    free(image->processes.items);
    usp_name_map_free(&image->by_name);
    usp_arena_free(&image->arena);
    pthread_mutex_destroy(&image->lock);
}

cs_file *cs_image_file(cs_image *image, const char *name, bool recorded)
{
    /* The key of a recorded name includes its NUL, so it differs from the same name given by the
     * user. */
    size_t key_size = strlen(name) + recorded;
    cs_file *file = usp_name_map_get(&image->by_name, name, key_size);
    if (file)
        return file;
    file = USP_NEW(&image->arena, cs_file);
    if (!file)
        return NULL;
    file->name = usp_arena_string(&image->arena, name);
    file->recorded = recorded;
    bool kept = file->name && USP_PUSH(&image->files, file) &&
                usp_name_map_put(&image->by_name, name, key_size, file);
    return kept ? file : NULL;
}

unspool_status cs_image_add(cs_image *image, uint32_t *chain, cs_region region,
                            unspool_error *error)
{
    if (!region.file)
        return usp_fail_memory(error);
    if (!region.size)
        return UNSPOOL_OK;
    if (image->regions.count + 1 >= 1u << CS_REGION_BITS)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(region.file->name),
                        "the capture maps more than the limit of %u pieces of code",
                        (1u << CS_REGION_BITS) - 1);
    region.size = USP_MIN(region.size - 1, UINT64_MAX - region.address) + 1;
    region.behind = *chain;
    if (!USP_PUSH(&image->regions, region))
        return usp_fail_memory(error);
    image->by_level |= region.levels != CS_ALL_LEVELS;
    *chain = (uint32_t)image->regions.count;
    return UNSPOOL_OK;
}

static unspool_status add_segments(cs_image *image, cs_file *file, const uint64_t *address,
                                   unspool_error *error)
{
    if (!file->elf) {
        usp_debug_search search = {.sysroot = image->sysroot};
        USP_TRY(usp_elf_open(file->name, &search, &file->elf, error));
        file->path = file->name;
        atomic_store(&file->resolved, true);
    }
    const usp_elf_info *info = usp_elf_describe(file->elf);
    if (info->machine != EM_ARM && info->machine != EM_AARCH64)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(file->name),
                        "this ELF file is not for an Arm processor (its machine is %u)",
                        info->machine);
    size_t regions = image->regions.count;
    uint64_t bias = address ? *address - info->low : 0;
    for (size_t i = 0; i < info->segment_count; i++) {
        const usp_segment *segment = &info->segments[i];
        cs_region region = {
            segment->address + bias, segment->size, segment->offset, file, 0, CS_ALL_LEVELS};
        USP_TRY(cs_image_add(image, &image->given, region, error));
    }
    if (image->regions.count == regions)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(file->name),
                        "this ELF file has no loadable code; give the linked program");
    return UNSPOOL_OK;
}

unspool_status cs_image_add_given(cs_image *image, const char *path, bool is_elf,
                                  const uint64_t *address, unspool_error *error)
{
    cs_file *file = cs_image_file(image, path, false);
    if (!file)
        return usp_fail_memory(error);
    if (is_elf)
        return add_segments(image, file, address, error);
    struct stat about;
    if (stat(path, &about) != 0 || access(path, R_OK) != 0)
        return usp_fail_system(error, errno, path, "open");
    if (!S_ISREG(about.st_mode))
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(path), "an image must be a file");
    cs_region region = {address ? *address : 0, (uint64_t)about.st_size, 0, file, 0, CS_ALL_LEVELS};
    return cs_image_add(image, &image->given, region, error);
}

/* A key's value at some time. Times before its first step get the value of that step. */
static uint32_t value_at(const cs_history *history, uint32_t key, uint64_t time, uint32_t fallback)
{
    const cs_step *steps = history->items;
    size_t low = 0, high = history->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (steps[middle].key < key || (steps[middle].key == key && steps[middle].time <= time))
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0 && steps[low - 1].key == key)
        return steps[low - 1].value;
    return low < history->count && steps[low].key == key ? steps[low].value : fallback;
}

uint32_t cs_image_thread_chain(const cs_image *image, uint32_t thread, uint64_t time,
                               uint32_t fallback)
{
    uint32_t process = value_at(&image->threads, thread, time, thread);
    return value_at(&image->processes, process, time, fallback);
}

/* Takes the file at `path` if it is the right one. */
static void try_path(cs_image *image, cs_file *file, const char *path)
{
    if (!path || !usp_is_file(path))
        return;
    if (access(path, R_OK) != 0) {
        file->problem = "cannot be read";
        return;
    }
    usp_debug_search search = {.sysroot = image->sysroot};
    usp_elf *elf = NULL;
    unspool_status status = usp_elf_open(path, &search, &elf, NULL);
    image->arena.failed |= status == UNSPOOL_ERROR_MEMORY;
    if (status < 0)
        elf = NULL;
    if (elf && file->build_id.size) {
        /* A recorder pads a short ID with zeros. */
        const usp_build_id *actual = &usp_elf_describe(elf)->build_id;
        size_t size = USP_MIN(actual->size, file->build_id.size);
        if (memcmp(actual->bytes, file->build_id.bytes, size) != 0) {
            file->problem = "has another build ID than the one that was traced";
            usp_elf_close(elf);
            return;
        }
    }
    file->path = path;
    file->elf = elf;
}

static void find_file(cs_image *image, cs_file *file)
{
    file->problem = "was not found";
    if (!file->recorded) {
        try_path(image, file, file->stored_path ? file->stored_path : file->name);
        return;
    }
    const char *root = image->sysroot ? image->sysroot : "";
    if (file->name[0] == '/')
        try_path(image, file, usp_arena_format(&image->arena, "%s%s", root, file->name));
    if (file->path || !image->sysroot || !file->build_id.size)
        return;
    char id[2 * USP_MAX_BUILD_ID + 1];
    usp_build_id_text(&file->build_id, id);
    /* Linux perf's cache has a folder for each build ID, and names the vDSO apart from files. */
    const char *name = strncmp(file->name, "[vdso", strlen("[vdso")) == 0 ? "vdso" : "elf";
    try_path(image, file,
             usp_arena_format(&image->arena, "%s/.build-id/%.2s/%s/%s", root, id, id + 2, name));
}

static void resolve(cs_image *image, cs_file *file)
{
    if (atomic_load_explicit(&file->resolved, memory_order_acquire))
        return;
    pthread_mutex_lock(&image->lock);
    if (!atomic_load(&file->resolved))
        find_file(image, file);
    atomic_store(&file->resolved, true);
    pthread_mutex_unlock(&image->lock);
}

/* Narrows `extent` to the region of the chain that holds the address, or to the gap. */
static cs_extent search_chain(cs_image *image, uint32_t chain, uint16_t levels, uint64_t address,
                              cs_extent extent)
{
    extent.region = NULL;
    while (chain && !extent.region) {
        const cs_region *region = &image->regions.items[chain - 1];
        uint64_t last = region->address + (region->size - 1);
        chain = region->behind;
        if (!(region->levels & levels))
            continue;
        if (last < address) {
            extent.first = USP_MAX(extent.first, last + 1);
        } else if (region->address > address) {
            extent.last = USP_MIN(extent.last, region->address - 1);
        } else {
            resolve(image, region->file);
            extent = (cs_extent){region, USP_MAX(extent.first, region->address),
                                 USP_MIN(extent.last, last)};
        }
    }
    return extent;
}

cs_extent cs_image_extent(cs_image *image, cs_space space, uint64_t address)
{
    cs_extent all = {NULL, 0, UINT64_MAX};
    cs_extent own = search_chain(image, space.chain, space.levels, address, all);
    if (own.region && own.region->file->path)
        return own;
    cs_extent given = search_chain(image, image->given, space.levels, address, own);
    if (!given.region)
        given.region = own.region;
    return given;
}

usp_elf *cs_image_symbols(cs_image *image, cs_space space, uint64_t address, uint64_t *linked)
{
    const uint32_t chains[] = {image->given, space.chain};
    for (size_t i = 0; i < USP_COUNT(chains); i++) {
        const cs_region *region =
            search_chain(image, chains[i], space.levels, address, (cs_extent){0}).region;
        usp_elf *elf = region ? region->file->elf : NULL;
        if (elf &&
            usp_elf_address_of_offset(elf, region->offset + (address - region->address), linked))
            return elf;
    }
    return NULL;
}

cs_place cs_image_place(cs_image *image, cs_space space, uint64_t address)
{
    cs_place place = {0};
    uint64_t linked;
    usp_elf *elf = cs_image_symbols(image, space, address, &linked);
    const usp_function *function = elf ? usp_elf_function_at(elf, linked) : NULL;
    if (!function)
        return place;
    place.function = usp_elf_function_name(elf, function);
    place.function_size = (uint16_t)strnlen(place.function, CS_MAX_PLACE_TEXT);
    const usp_code_line *line = usp_elf_line_at(elf, linked);
    if (line) {
        place.file = line->file;
        place.file_size = (uint16_t)strnlen(line->file, CS_MAX_PLACE_TEXT);
        place.line = line->line;
    }
    return place;
}

unspool_status cs_image_status(cs_image *image, unspool_error *error)
{
    pthread_mutex_lock(&image->lock);
    unspool_status status = image->arena.failed ? usp_fail_memory(error) : UNSPOOL_OK;
    for (size_t i = 0; i < image->files.count && status == UNSPOOL_OK; i++)
        if (image->files.items[i]->elf)
            status = usp_elf_status(image->files.items[i]->elf, error);
    pthread_mutex_unlock(&image->lock);
    return status;
}
