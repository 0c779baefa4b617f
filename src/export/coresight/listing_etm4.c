#include <inttypes.h>

#include "export/coresight/listing.h"

#define FLUSH_LINE "Conditional flush\n"

static void list_commit(usp_packet_listing *listing, uint32_t count)
{
    listing->uncommitted -= USP_MIN(listing->uncommitted, count);
    if (count == 1)
        usp_append_string(listing->text, "Commit - 1\n");
    else
        usp_append_format(listing->text, "Commit - %" PRIu32 "\n", count);
}

/* When the speculation depth is exceeded, a new element commits the oldest one. */
static void add_element(usp_packet_listing *listing)
{
    if (++listing->uncommitted > listing->config->max_speculation)
        list_commit(listing, 1);
}

static void list_atoms(usp_packet_listing *listing, uint32_t atoms)
{
    for (; atoms > 1; atoms >>= 1) {
        usp_append_string(listing->text, atoms & 1 ? "ATOM - E\n" : "ATOM - N\n");
        add_element(listing);
    }
}

static void list_trace_info(usp_packet_listing *listing, const cs_packet *packet)
{
    usp_append_format(listing->text,
                      "TraceInfo - Cycle count %s,\n"
                      "            Tracing of conditional non-branch instruction %s,\n"
                      "            %s tracing of load instructions,\n"
                      "            %s tracing of store instructions,\n"
                      "            p0_key = 0x%" PRIX32 ",\n"
                      "            curr_spec_depth = %" PRIu32 ",\n"
                      "            cc_threshold = 0x%" PRIX32 "\n",
                      packet->value & 0x01 ? "enabled" : "disabled",
                      packet->value & 0x0E ? "enabled" : "disabled",
                      packet->value & 0x10 ? "Explicit" : "No explicit",
                      packet->value & 0x20 ? "Explicit" : "No explicit", packet->number,
                      packet->count, packet->cycles);
    listing->uncommitted = packet->count;
    listing->context = (cs_packet){0};
}

static void list_context(usp_packet_listing *listing, const cs_packet *packet)
{
    cs_packet *context = &listing->context;
    if (packet->has & CS_HAS_CONTEXT) {
        context->el = packet->el;
        context->security = packet->security;
        context->bits = packet->bits;
    }
    if (packet->has & CS_HAS_VMID)
        context->vmid = packet->vmid;
    if (packet->has & CS_HAS_CONTEXT_ID)
        context->context_id = packet->context_id;
    if (context->bits)
        usp_append_format(listing->text,
                          "Context - Context ID = 0x%" PRIX32 ",\n"
                          "          VMID = 0x%" PRIX32 ",\n"
                          "          Exception level = EL%u,\n"
                          "          Security = %s,\n"
                          "          %u-bit instruction\n",
                          context->context_id, context->vmid, context->el,
                          context->security & CS_NONSECURE ? "NS" : "S", context->bits);
}

/* `return_address` is NULL if the trace ended before it. */
static void list_exception(usp_packet_listing *listing, const uint64_t *return_address)
{
    static const char *const names[] = {
        [0] = "PE reset",     [1] = "Debug halt",  [2] = "Call",       [3] = "Trap",
        [4] = "System error", [6] = "Inst debug",  [7] = "Data debug", [10] = "Alignment",
        [11] = "Inst fault",  [12] = "Data fault", [14] = "IRQ",       [15] = "FIQ",
    };
    if (!listing->awaits_address)
        return;
    listing->awaits_address = false;
    const char *name = listing->exception < USP_COUNT(names) ? names[listing->exception] : NULL;
    usp_append_format(listing->text, "Exception - exception type %s, address ",
                      name ? name : "Reserved");
    if (return_address)
        usp_append_format(listing->text, "0x%016" PRIx64 "\n" FLUSH_LINE, *return_address);
    else
        usp_append_string(listing->text, "unknown\n" FLUSH_LINE);
    add_element(listing);
}

static void list_address(usp_packet_listing *listing, const cs_packet *packet)
{
    const char *set = "unknown";
    if (listing->context.bits == 64 || (!listing->context.bits && packet->address > UINT32_MAX))
        set = "Aarch64";
    else if (packet->isa == CS_T32)
        set = "Aarch32 (Thumb)";
    else if (listing->context.bits)
        set = "Aarch32 (ARM)";
    usp_append_format(listing->text,
                      "Address - Instruction address 0x%016" PRIx64 ", Instruction set %s\n",
                      packet->address, set);
}

static void list_cancel(usp_packet_listing *listing, const cs_packet *packet)
{
    if (packet->has & CS_HAS_ATOMS)
        list_atoms(listing, packet->atoms);
    if (packet->cancel)
        usp_append_format(listing->text, "Cancel - %" PRIu32 "\n", packet->cancel);
    listing->uncommitted -= USP_MIN(listing->uncommitted, packet->cancel);
    if (packet->mispredict)
        usp_append_string(listing->text, "Mispredict\n");
    if (packet->cancel)
        usp_append_string(listing->text, FLUSH_LINE);
}

static void list_cycles(usp_packet_listing *listing, const cs_packet *packet)
{
    if (packet->has & CS_HAS_COMMIT && packet->commit)
        list_commit(listing, packet->commit);
    if (packet->has & CS_HAS_CYCLES)
        usp_append_format(listing->text, "Cycle count - %" PRIu32 "\n", packet->cycles);
    else
        usp_append_string(listing->text, "Cycle count - unknown\n");
}

static void list_timestamp(usp_buffer *text, const cs_packet *packet)
{
    usp_append_format(text, "Timestamp - %" PRIu64 "\n", packet->timestamp);
    if (packet->has & CS_HAS_CYCLES)
        usp_append_format(text,
                          "            (number of cycles between the most recent Cycle Count "
                          "element %" PRIu32 ")\n",
                          packet->cycles);
}

static void list_q(usp_packet_listing *listing, const cs_packet *packet)
{
    if (packet->has & CS_HAS_COUNT)
        usp_append_format(listing->text, "Q - %" PRIu32 " of instructions\n", packet->count);
    else
        usp_append_string(listing->text, "Q - UNKNOWN of instructions\n");
    add_element(listing);
    if (packet->has & CS_HAS_ADDRESS)
        list_address(listing, packet);
}

static const char *conditional_line(uint8_t header)
{
    if (header == 0x43)
        return FLUSH_LINE;
    return header < 0x43 || header == 0x6C || header == 0x6D ? "Conditional instruction\n"
                                                             : "Conditional result\n";
}

void usp_list_etm4(usp_packet_listing *listing, const cs_packet *packet)
{
    usp_buffer *text = listing->text;
    if (packet->kind != CS_PACKET_CONTEXT)
        list_exception(listing, packet->kind == CS_PACKET_ADDRESS ? &packet->address : NULL);
    switch (packet->kind) {
    case CS_PACKET_ATOMS:
        list_atoms(listing, packet->atoms);
        break;
    case CS_PACKET_ADDRESS:
        if (packet->has & CS_HAS_CONTEXT)
            list_context(listing, packet);
        list_address(listing, packet);
        break;
    case CS_PACKET_CONTEXT:
        list_context(listing, packet);
        break;
    case CS_PACKET_TRACE_INFO:
        list_trace_info(listing, packet);
        break;
    case CS_PACKET_TRACE_ON:
        usp_append_string(text, "TraceOn - A discontinuity in the trace stream\n");
        break;
    case CS_PACKET_OVERFLOW:
    case CS_PACKET_DISCARD:
        usp_append_string(text, packet->kind == CS_PACKET_DISCARD ? "Discard\n" FLUSH_LINE
                                                                  : "Overflow\n" FLUSH_LINE);
        listing->uncommitted = 0;
        break;
    case CS_PACKET_EXCEPTION:
        listing->awaits_address = true;
        listing->exception = packet->number;
        break;
    case CS_PACKET_EXCEPTION_RETURN:
        usp_append_string(text, "Exception return\n");
        break;
    case CS_PACKET_TIMESTAMP:
        list_timestamp(text, packet);
        break;
    case CS_PACKET_CYCLES:
        list_cycles(listing, packet);
        break;
    case CS_PACKET_COMMIT:
        list_commit(listing, packet->commit);
        break;
    case CS_PACKET_CANCEL:
        list_cancel(listing, packet);
        break;
    case CS_PACKET_Q:
        list_q(listing, packet);
        break;
    case CS_PACKET_CONDITIONAL:
        usp_append_string(text, conditional_line(packet->header));
        break;
    default:
        break;
    }
}

void usp_end_listing(usp_packet_listing *listing)
{
    list_exception(listing, NULL);
    *listing = (usp_packet_listing){.text = listing->text, .config = listing->config};
}
