#include "base/build_id.h"

#include <link.h>

#include "base/bytes.h"

static bool holds_this_code(const struct dl_phdr_info *object)
{
    uintptr_t address = (uintptr_t)&holds_this_code - object->dlpi_addr;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int append_id(struct dl_phdr_info *object, size_t size, void *buffer)
{
    (void)size;
    for (size_t i = holds_this_code(object) ? object->dlpi_phnum : 0; i--;) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
        const char *notes = (const char *)(object->dlpi_addr + segment->p_vaddr);
        uint64_t align = USP_MAX(segment->p_align, 4);
        ElfW(Nhdr) note;
        for (uint64_t at = 0; segment->p_type == PT_NOTE && at + sizeof note <= segment->p_memsz;) {
            memcpy(&note, notes + at, sizeof note);
            uint64_t content = usp_align_up(at + sizeof note + note.n_namesz, align);
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
                memcmp(notes + at + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
                usp_append(buffer, notes + content, note.n_descsz);
                return 1;
            }
            at = usp_align_up(content + note.n_descsz, align);
        }
    }
    return 0;
}

bool usp_append_build_id(usp_buffer *buffer)
{
    return dl_iterate_phdr(append_id, buffer);
}
