#include "export/text/instructions.h"

#include <capstone.h>
#include <stdlib.h>

#include "base/library.h"

#if CS_API_MAJOR >= 6
#define CS_ARCH_ARM64 CS_ARCH_AARCH64
#endif
#define QUOTED(number) #number
#define SONAME(major) "libcapstone.so." QUOTED(major)

#define FUNCTIONS(X) X(cs_open) X(cs_close) X(cs_disasm) X(cs_free) X(cs_errno) X(cs_strerror)

/* Armv8 added instructions to A32 and T32, and took others away, so each set has two modes. */
#define MODE_COUNT 2

struct usp_disassembler {
    struct {
        FUNCTIONS(USP_LIBRARY_MEMBER)
    } library;
    csh handles[USP_SET_COUNT][MODE_COUNT];
};

static unspool_status open_handles(usp_disassembler *self, unspool_error *error)
{
    static const int modes[USP_SET_COUNT] = {
        [USP_SET_T32] = CS_MODE_THUMB, [USP_SET_M_PROFILE] = CS_MODE_THUMB | CS_MODE_MCLASS};
    for (size_t set = 0; set < USP_SET_COUNT; set++) {
        for (size_t i = 0; i < (set == USP_SET_A64 ? 1 : MODE_COUNT); i++) {
            cs_err trouble = self->library.cs_open(set == USP_SET_A64 ? CS_ARCH_ARM64 : CS_ARCH_ARM,
                                                   (cs_mode)(modes[set] | (i ? CS_MODE_V8 : 0)),
                                                   &self->handles[set][i]);
            if (trouble == CS_ERR_MEM)
                return usp_fail_memory(error);
            if (trouble)
                return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                                "Capstone cannot read Arm code: %s",
                                self->library.cs_strerror(trouble));
        }
    }
    return UNSPOOL_OK;
}

unspool_status usp_disassembler_open(usp_disassembler **opened, unspool_error *error)
{
    static const char *const names[] = {FUNCTIONS(USP_LIBRARY_NAME) NULL};
    usp_disassembler *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return usp_fail_memory(error);
    unspool_status status =
        usp_library_load(SONAME(CS_API_MAJOR), "to disassemble", names, &self->library, error);
    if (status == UNSPOOL_OK)
        status = open_handles(self, error);
    if (status != UNSPOOL_OK) {
        usp_disassembler_close(self);
        *opened = NULL;
    }
    return status;
}

void usp_disassembler_close(usp_disassembler *self)
{
    for (size_t set = 0; self && set < USP_SET_COUNT; set++)
        for (size_t i = 0; i < MODE_COUNT; i++)
            if (self->handles[set][i])
                self->library.cs_close(&self->handles[set][i]);
    free(self);
}

bool usp_append_instruction(usp_disassembler *self, usp_instruction_set set, const uint8_t *bytes,
                            size_t size, uint64_t address, usp_buffer *text)
{
    bool is_known = false;
    for (size_t i = 0; !is_known && i < MODE_COUNT && self->handles[set][i]; i++) {
        cs_insn *all;
        size_t count =
            self->library.cs_disasm(self->handles[set][i], bytes, size, address, 0, &all);
        text->failed |= self->library.cs_errno(self->handles[set][i]) == CS_ERR_MEM;
        if (!count)
            continue;
        const cs_insn *last = &all[count - 1];
        is_known = last->address + last->size == address + size;
        if (is_known)
            usp_append_format(text, "%s%s%s", last->mnemonic, *last->op_str ? " " : "",
                              last->op_str);
        self->library.cs_free(all, count);
    }
    return is_known;
}
