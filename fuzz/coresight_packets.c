/* Each protocol's packet parser and flow. The input is a byte that picks the protocol and the mode,
 * five registers, and bytes that serve both as the trace and, at address 0, as the code. */
#include "base/bytes.h"
#include "drain.h"

#define REGISTERS 5
#define HEAD_BYTES (1 + 4 * REGISTERS)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[2][REGISTERS] = {
        {"ETMCR", "ETMIDR", "ETMCCER", "STMTCSR", "ITMTCR"},
        {"TRCCONFIGR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8"},
    };
    if (size < HEAD_BYTES)
        return 0;
    unspool_coresight_protocol protocol = {UNSPOOL_EVERY_ID, 1 + (data[0] & 7) % 6};
    unspool_coresight_register registers[REGISTERS];
    for (size_t i = 0; i < REGISTERS; i++)
        registers[i] = (unspool_coresight_register){
            UNSPOOL_EVERY_ID, names[protocol.protocol >= UNSPOOL_PROTOCOL_ETM4][i],
            usp_load_le32(data + 1 + 4 * i)};
    memory_file file = make_file(data + HEAD_BYTES, size - HEAD_BYTES);
    unspool_coresight_image image = {.path = file.path, .has_address = true};
    unspool_coresight_options options = {
        .size = sizeof options,
        .packets = data[0] & 8,
        .profile = data[0] & 16 ? UNSPOOL_PROFILE_M : UNSPOOL_PROFILE_A,
        .framing = data[0] & 32 ? UNSPOOL_FRAMING_ALIGNED + (data[0] >> 6) : UNSPOOL_FRAMING_NONE,
        .protocols = &protocol,
        .protocol_count = 1,
        .registers = registers,
        .register_count = REGISTERS,
        .images = &image,
        .image_count = 1};
    drain(file.path, &options);
    close(file.descriptor);
    return 0;
}
