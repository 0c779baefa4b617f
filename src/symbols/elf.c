/* Opening an ELF file, and its segments. */
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"
#include "symbols/elf.h"
#include "symbols/internal.h"

static int compare_segments(const void *a, const void *b)
{
    const usp_segment *x = a, *y = b;
    return x->address != y->address ? USP_COMPARE(x->address, y->address)
                                    : USP_COMPARE(x->offset, y->offset);
}

static unspool_status fail_damaged(const usp_elf *elf, unspool_error *error)
{
    return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(elf->info.path),
                    "the ELF headers are damaged: %s", elf_errmsg(-1));
}

static unspool_status read_segments(usp_elf *elf, uint64_t file_size, unspool_error *error)
{
    usp_elf_info *info = &elf->info;
    size_t count;
    if (elf_getphdrnum(elf->file, &count) != 0)
        return fail_damaged(elf, error);
    usp_segment *segments = USP_NEW_ARRAY(&elf->arena, usp_segment, count + 1);
    if (elf->arena.failed)
        return usp_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf->file, (int)i, &header))
            return fail_damaged(elf, error);
        if (header.p_type != PT_LOAD)
            continue;
        uint64_t held = file_size - USP_MIN(header.p_offset, file_size);
        segments[info->segment_count++] = (usp_segment){
            .address = header.p_vaddr,
            .offset = header.p_offset,
            .size = USP_MIN(header.p_filesz, held),
            .executable = header.p_flags & PF_X,
        };
        info->high = USP_MAX(info->high, usp_add_saturating(header.p_vaddr, header.p_memsz));
    }
    usp_sort(segments, info->segment_count, sizeof *segments, compare_segments);
    info->segments = segments;
    info->low = segments[0].address;
    return UNSPOOL_OK;
}

static unspool_status read_headers(usp_elf *elf, unspool_error *error)
{
    usp_elf_info *info = &elf->info;
    USP_TRY(usp_file_open(info->path, &elf->descriptor, error));
    struct stat about;
    GElf_Ehdr header;
    elf_version(EV_CURRENT);
    if (fstat(elf->descriptor, &about) == 0 && S_ISREG(about.st_mode))
        elf->file = elf_begin(elf->descriptor, ELF_C_READ, NULL);
    if (!elf->file || !gelf_getehdr(elf->file, &header))
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(info->path), "not an ELF file");
    info->machine = header.e_machine;
    info->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    info->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    info->position_independent = header.e_type == ET_DYN;
    info->entry = header.e_entry;

    const void *build_id;
    ssize_t size = dwelf_elf_gnu_build_id(elf->file, &build_id);
    if (size > 0) {
        info->build_id.size = USP_MIN((size_t)size, USP_MAX_BUILD_ID);
        memcpy(info->build_id.bytes, build_id, info->build_id.size);
    }
    return read_segments(elf, (uint64_t)about.st_size, error);
}

unspool_status usp_elf_open(const char *path, const usp_debug_search *search, usp_elf **opened,
                            unspool_error *error)
{
    *opened = NULL;
    if (search && search->on_open)
        search->on_open(search->context, path);
    usp_elf *elf = calloc(1, sizeof *elf);
    if (!elf)
        return usp_fail_memory(error);
    elf->descriptor = -1;
    pthread_mutex_init(&elf->lock, NULL);
    elf->info.path = usp_arena_string(&elf->arena, path);
    if (search)
        elf->search = *search;
    if (search && search->sysroot)
        elf->search.sysroot = usp_arena_string(&elf->arena, search->sysroot);
    if (search && search->debug_folder)
        elf->search.debug_folder = usp_arena_string(&elf->arena, search->debug_folder);
    unspool_status status = elf->arena.failed ? usp_fail_memory(error) : read_headers(elf, error);
    if (status < 0)
        usp_elf_close(elf);
    else
        *opened = elf;
    return status;
}

void usp_elf_close(usp_elf *elf)
{
    if (!elf)
        return;
    dwarf_end(elf->dwarf);
    dwarf_end(elf->shared_dwarf);
    usp_elf_close(elf->shared_file);
    usp_elf_close(elf->debug_file);
    elf_end(elf->file);
    if (elf->descriptor >= 0)
        close(elf->descriptor);
    free(elf->functions.items);
    free(elf->variables.items);
    free(elf->code_spans.items);
    free(elf->ranges.items);
    free(elf->inlined.items);
    usp_map_free(&elf->declarations);
    usp_name_map_free(&elf->source_paths);
    usp_arena_free(&elf->arena);
    pthread_mutex_destroy(&elf->lock);
    free(elf);
}

const usp_elf_info *usp_elf_describe(const usp_elf *elf)
{
    return &elf->info;
}

unspool_status usp_elf_status(const usp_elf *elf, unspool_error *error)
{
    return elf->out_of_memory ? usp_fail_memory(error) : UNSPOOL_OK;
}

bool usp_elf_address_of_offset(const usp_elf *elf, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < elf->info.segment_count; i++) {
        const usp_segment *segment = &elf->info.segments[i];
        if (offset - segment->offset < segment->size) {
            *address = segment->address + (offset - segment->offset);
            return true;
        }
    }
    return false;
}

bool usp_build_ids_equal(const usp_build_id *a, const usp_build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

char *usp_build_id_text(const usp_build_id *build_id, char text[2 * USP_MAX_BUILD_ID + 1])
{
    text[0] = '\0';
    for (size_t i = 0; i < build_id->size; i++)
        snprintf(text + 2 * i, 3, "%02x", build_id->bytes[i]);
    return text;
}
