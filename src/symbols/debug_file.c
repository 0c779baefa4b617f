/* Finding separate debug files, in the places where GDB looks. */
#include <elfutils/libdwelf.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <zlib.h>

#include "io/file.h"
#include "symbols/elf.h"
#include "symbols/internal.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* How the right debug file is recognized: by build ID if both files have one, else by checksum. */
typedef struct wanted {
    const usp_build_id *build_id;
    const GElf_Word *checksum;  /* or NULL */
    atomic_bool *out_of_memory; /* set if a file was passed over for that reason */
} wanted;

static bool has_checksum(const usp_elf *elf, GElf_Word expected)
{
    uint8_t block[1 << 14];
    uLong checksum = 0;
    size_t got = sizeof block;
    for (uint64_t offset = 0; got == sizeof block; offset += got) {
        if (usp_file_read(elf->descriptor, NULL, offset, block, sizeof block, &got, NULL) < 0)
            return false;
        checksum = crc32(checksum, block, (uInt)got);
    }
    return checksum == expected;
}

static bool is_wanted(const usp_elf *elf, wanted want)
{
    if (want.build_id->size && elf->info.build_id.size)
        return usp_build_ids_equal(want.build_id, &elf->info.build_id);
    return want.checksum && has_checksum(elf, *want.checksum);
}

static USP_PRINTF(3, 4) usp_elf *try_path(const usp_debug_search *search, wanted want,
                                          const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    usp_elf *elf;
    if ((size_t)length >= sizeof path)
        return NULL;
    unspool_status status = usp_elf_open(path, search, &elf, NULL);
    if (status == UNSPOOL_ERROR_MEMORY)
        *want.out_of_memory = true;
    if (status < 0)
        return NULL;
    if (is_wanted(elf, want))
        return elf;
    usp_elf_close(elf);
    return NULL;
}

static usp_elf *try_debug_folders(const usp_debug_search *search, wanted want, const char *folder,
                                  const char *name)
{
    if (search->debug_folder)
        return try_path(search, want, "%s/%s/%s", search->debug_folder, folder, name);
    usp_elf *elf = NULL;
    if (search->sysroot)
        elf = try_path(search, want, "%s" SYSTEM_DEBUG_FOLDER "/%s/%s", search->sysroot, folder,
                       name);
    return elf ? elf : try_path(search, want, SYSTEM_DEBUG_FOLDER "/%s/%s", folder, name);
}

usp_elf *usp_elf_open_by_build_id(const usp_build_id *build_id, const usp_debug_search *search,
                                  atomic_bool *out_of_memory)
{
    static const usp_debug_search defaults = {0};
    if (build_id->size < 2)
        return NULL;
    char text[2 * USP_MAX_BUILD_ID + 1], name[sizeof text + sizeof "/.debug"];
    usp_build_id_text(build_id, text);
    snprintf(name, sizeof name, "%.2s/%s.debug", text, text + 2);
    return try_debug_folders(search ? search : &defaults, (wanted){build_id, NULL, out_of_memory},
                             ".build-id", name);
}

/* The folder of the file, with its final slash; "" for the current one. */
static const char *folder_of(usp_elf *owner, const char *path)
{
    const char *folder = usp_arena_text(&owner->arena, path, (size_t)(usp_file_name(path) - path));
    if (!folder)
        owner->out_of_memory = true;
    return folder ? folder : "";
}

static usp_elf *open_by_debug_link(usp_elf *elf)
{
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(elf->file, &checksum);
    if (!name)
        return NULL;
    const usp_debug_search *search = &elf->search;
    wanted want = {&elf->info.build_id, &checksum, &elf->out_of_memory};
    const char *folder = folder_of(elf, elf->info.path);
    usp_elf *found = NULL;
    /* If the link has the binary's own name, the debug file must be in another folder. */
    if (strcmp(name, usp_file_name(elf->info.path)) != 0)
        found = try_path(search, want, "%s%s", folder, name);
    if (!found)
        found = try_path(search, want, "%s.debug/%s", folder, name);
    if (!found && search->sysroot && !strncmp(folder, search->sysroot, strlen(search->sysroot)))
        found = try_debug_folders(search, want, folder + strlen(search->sysroot), name);
    return found ? found : try_debug_folders(search, want, folder, name);
}

usp_elf *usp_elf_debug_file(usp_elf *elf)
{
    if (!elf->sought_debug_file) {
        elf->sought_debug_file = true;
        elf->debug_file =
            usp_elf_open_by_build_id(&elf->info.build_id, &elf->search, &elf->out_of_memory);
        if (!elf->debug_file)
            elf->debug_file = open_by_debug_link(elf);
    }
    return elf->debug_file;
}

/* libdw 0.188 reads past the end of a string section whose last string is not terminated. */
static bool has_sound_strings(Elf *file)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(file, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(file, names, header.sh_name) : NULL;
        if (!name || fnmatch(".*debug*_str", name, 0) != 0)
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

/* `holder` may be NULL. Opening also unpacks compressed sections. */
static Dwarf *open_dwarf_in(const usp_elf *holder)
{
    Dwarf *dwarf = holder ? dwarf_begin_elf(holder->file, DWARF_C_READ, NULL) : NULL;
    if (!dwarf || has_sound_strings(holder->file))
        return dwarf;
    dwarf_end(dwarf);
    return NULL;
}

/* libdw would look for the shared file too, but knows nothing of a sysroot. */
static void attach_shared_dwarf(usp_elf *elf, Dwarf *dwarf, const usp_elf *holder)
{
    const char *name;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes);
    if (size <= 0 || size > USP_MAX_BUILD_ID)
        return;
    usp_build_id build_id = {.size = (size_t)size};
    memcpy(build_id.bytes, bytes, build_id.size);
    const char *base = name[0] == '/' ? elf->search.sysroot : folder_of(elf, holder->info.path);
    elf->shared_file = try_path(NULL, (wanted){&build_id, NULL, &elf->out_of_memory}, "%s%s",
                                base ? base : "", name);
    if (!elf->shared_file)
        elf->shared_file = usp_elf_open_by_build_id(&build_id, &elf->search, &elf->out_of_memory);
    elf->shared_dwarf = open_dwarf_in(elf->shared_file);
    if (elf->shared_dwarf)
        dwarf_setalt(dwarf, elf->shared_dwarf);
}

static Dwarf *open_if_it_has_units(usp_elf *elf, const usp_elf *holder)
{
    Dwarf *dwarf = open_dwarf_in(holder);
    Dwarf_CU *first;
    if (dwarf && dwarf_get_units(dwarf, NULL, &first, NULL, NULL, NULL, NULL) == 0) {
        attach_shared_dwarf(elf, dwarf, holder);
        return dwarf;
    }
    dwarf_end(dwarf);
    return NULL;
}

Dwarf *usp_elf_open_dwarf(usp_elf *elf)
{
    Dwarf *dwarf = open_if_it_has_units(elf, elf);
    return dwarf ? dwarf : open_if_it_has_units(elf, usp_elf_debug_file(elf));
}
