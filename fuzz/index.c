/* The input is the index file of a sound stream. No index may add events to it. */
#include "ctf_check.h"

enum {
    PACKETS = 4,
    PACKET_BYTES = 64,
    HEAD_BYTES = 27,
    EVENTS = 5,
    EVENT_BYTES = 6
};

static void make_packet(uint8_t *packet, uint8_t number)
{
    uint32_t begin = 100u * (number + 1u);
    usp_store_le32(packet, CTF_MAGIC);
    usp_store_le64(packet + 4, begin);
    usp_store_le64(packet + 12, begin + 99);
    usp_store_le16(packet + 20, (HEAD_BYTES + EVENTS * EVENT_BYTES) * 8);
    usp_store_le16(packet + 22, PACKET_BYTES * 8);
    packet[24] = number;
    for (size_t i = 0; i < EVENTS; i++)
        usp_store_le32(packet + HEAD_BYTES + i * EVENT_BYTES, (uint32_t)(begin + i) << 5);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char schema[] =
        TSDL_TYPES TSDL_PACKETS "event { name = e; id = 0; fields := struct { u16 a; }; };";
    uint8_t stream[PACKETS][PACKET_BYTES] = {0};
    for (int i = 0; i < PACKETS; i++)
        make_packet(stream[i], (uint8_t)i);
    ctf_memory_file parts[] = {{"metadata", schema, strlen(schema)},
                               {"chan", stream, sizeof stream},
                               {"index/chan.idx", data, size}};
    unspool_trace *trace = open_parts(parts, USP_COUNT(parts));
    unspool_selection range = {
        .size = sizeof range, .begin = 202, .end = 301, .has_begin = true, .has_end = true};
    if (read_every_way(trace, NULL) > (uint64_t)PACKETS * EVENTS ||
        read_every_way(trace, &range) > EVENTS)
        abort();
    unspool_close(trace);
    return 0;
}
