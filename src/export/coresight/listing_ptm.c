#include <inttypes.h>

#include "export/coresight/listing.h"

static const char *exception_name(uint32_t number)
{
    static const char *const names[] = {
        [1] = "Entered Debug state when Halting debug-mode is enabled",
        [2] = "Secure Monitor Call",
        [3] = "entry to Hyp mode",
        [4] = "Asynchronous Data Abort",
        [5] = "ThumbEE check fail",
        [8] = "Processor Reset",
        [9] = "Undefined Instruction",
        [10] = "Supervisor Call",
        [11] = "Prefetch Abort or software breakpoint",
        [12] = "Synchronous Data Abort or software watchpoint",
        [13] = "Generic exception",
        [14] = "IRQ",
        [15] = "FIQ",
    };
    return number < USP_COUNT(names) && names[number] ? names[number] : "reserved";
}

static const char *state_name(const cs_packet *packet)
{
    if (packet->isa == CS_T32)
        return packet->alternative_isa ? "ThumbEE" : "Thumb";
    return packet->isa == CS_JAZELLE ? "Jazelle" : "ARM";
}

static void end_line(usp_buffer *text, const cs_packet *packet)
{
    if (packet->has & CS_HAS_CYCLES)
        usp_append_format(text, "cycle count 0x%08" PRIx32 ", ", packet->cycles);
    if (packet->has & CS_HAS_CONTEXT_ID)
        usp_append_format(text, "context ID 0x%" PRIx32 ", ", packet->context_id);
    usp_append_char(text, '\n');
}

static void list_address(usp_buffer *text, const cs_packet *packet)
{
    usp_append_format(text, "instruction addr at 0x%" PRIx64 ", ", packet->address);
    if (packet->kind != CS_PACKET_WAYPOINT)
        usp_append_format(text, "%s state, ", state_name(packet));
    else if (packet->alternative_isa)
        usp_append_string(text, "AltS = 1, ");
    if (packet->has & CS_HAS_EXCEPTION && packet->number)
        usp_append_format(text, "exception (%s), ", exception_name(packet->number));
    if (packet->has & CS_HAS_CONTEXT)
        usp_append_string(text,
                          packet->security == CS_SECURE ? "secure state, " : "non-secure state, ");
    if (packet->has & CS_HAS_EXCEPTION && packet->hyp)
        usp_append_string(text, "into Hyp mode, ");
    end_line(text, packet);
}

static void list_atoms(usp_buffer *text, const cs_packet *packet)
{
    if (packet->atoms > 1) {
        usp_append_string(text, "atom ");
        for (uint32_t atoms = packet->atoms; atoms > 1; atoms >>= 1)
            usp_append_char(text, atoms & 1 ? 'E' : 'N');
        usp_append_string(text, ", ");
    }
    if (packet->atoms > 1 || packet->has & CS_HAS_CYCLES)
        end_line(text, packet);
}

void usp_list_ptm(usp_packet_listing *listing, const cs_packet *packet)
{
    usp_buffer *text = listing->text;
    switch (packet->kind) {
    case CS_PACKET_I_SYNC:
    case CS_PACKET_BRANCH:
    case CS_PACKET_WAYPOINT:
        if (packet->has & CS_HAS_ADDRESS)
            list_address(text, packet);
        break;
    case CS_PACKET_ATOMS:
    case CS_PACKET_CYCLES:
        list_atoms(text, packet);
        break;
    case CS_PACKET_CONTEXT:
        if (packet->has & CS_HAS_VMID)
            usp_append_format(text, "VMID sets to 0x%" PRIx32 "\n", packet->vmid);
        else
            usp_append_format(text, "context ID sets to 0x%" PRIx32 "\n", packet->context_id);
        break;
    case CS_PACKET_TIMESTAMP:
        usp_append_format(text, "timestamp 0x%" PRIx64 ", ", packet->timestamp);
        end_line(text, packet);
        break;
    case CS_PACKET_EXCEPTION_RETURN:
        usp_append_string(text, "exception return\n");
        break;
    default:
        break;
    }
}
