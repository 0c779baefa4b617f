/* The text of one Arm instruction, from Capstone. Its names clash with CoreSight's here, so only
 * instructions.c sees them. */
#ifndef USP_EXPORT_TEXT_INSTRUCTIONS_H
#define USP_EXPORT_TEXT_INSTRUCTIONS_H

#include "base/buffer.h"
#include "base/error.h"

typedef enum usp_instruction_set {
    USP_SET_A64,
    USP_SET_A32,
    USP_SET_T32,
    USP_SET_M_PROFILE,
    USP_SET_COUNT
} usp_instruction_set;

/* It serves one thread at a time. */
typedef struct usp_disassembler usp_disassembler;

unspool_status usp_disassembler_open(usp_disassembler **opened, unspool_error *error);
/* Takes NULL. */
void usp_disassembler_close(usp_disassembler *self);

/* Appends the text of the last instruction in `bytes`, which lie at `address`. Those before it only
 * give it its condition. False if Capstone does not know it. */
bool usp_append_instruction(usp_disassembler *self, usp_instruction_set set, const uint8_t *bytes,
                            size_t size, uint64_t address, usp_buffer *text);

#endif
