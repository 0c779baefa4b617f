#include "reader/segment.h"

enum {
    FIN = 0x01,
    SYN = 0x02,
    PSH = 0x08,
    ACK = 0x10,
    CWR = 0x80,
    ALL_FLAGS = 0x1FF
};

#define WORD_BYTES 4
/* A packet too large for IP's length field has 0 there. */
#define OVERSIZED_LENGTH 65536

enum header_field {
    SEQUENCE,
    ACKNOWLEDGED,
    FLAGS,
    WINDOW,
    OLD_WINDOW,
    ID,
    IPV4_LENGTH,
    IPV4_HEADER_WORDS,
    IPV6_LENGTH,
    TCP_HEADER_WORDS,
    SOCKET,
    SOURCE_PORT,
    DESTINATION_PORT,
    SOURCE_ADDRESS,
    DESTINATION_ADDRESS,
    FIELD_COUNT
};

static const char *const NAMES[FIELD_COUNT] = {
    "seq",         "ack_seq",     "flags", "window_size", "window",    "id",    "tot_len", "ihl",
    "payload_len", "data_offset", "sk",    "source_port", "dest_port", "saddr", "daddr"};

typedef struct headers {
    /* The last takes the fields that are of no use. An address is a hash of its elements. */
    uint64_t values[FIELD_COUNT + 1];
    enum header_field latest;
    bool is_tcp;
} headers;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return usp_hash_number(usp_hash_number(hash + 1) ^ value);
}

static void take_value(void *context, const char *name, const unspool_value *value)
{
    headers *found = context;
    if (!name) {
        found->values[found->latest] = mix(found->values[found->latest], value->as.u);
        return;
    }
    enum header_field field = SEQUENCE;
    while (field < FIELD_COUNT && (*name != *NAMES[field] || strcmp(name, NAMES[field]) != 0))
        field++;
    found->latest = field;
    found->values[field] = value->as.u;
    found->is_tcp |= field == ACKNOWLEDGED;
}

bool usp_segment_bind(const unspool_class *event_class, usp_segment_class *bound)
{
    const char *name = event_class->info.name;
    bool is_socket_out = strcmp(name, "inet_sock_local_out") == 0;
    *bound = (usp_segment_class){.is_sent = is_socket_out || strcmp(name, "net_dev_queue") == 0};
    if (is_socket_out || strcmp(name, "inet_sock_local_in") == 0)
        return unspool_class_field(event_class, "fields.ack_seq") != NULL;
    if (!bound->is_sent && strcmp(name, "net_if_receive_skb") != 0 &&
        strcmp(name, "netif_receive_skb") != 0)
        return false;
    bound->headers = unspool_class_field(event_class, "fields.network_header");
    bound->device = unspool_class_field(event_class, "fields.name");
    return bound->headers != NULL;
}

static uint32_t data_length(const uint64_t *values)
{
    uint64_t total = values[IPV4_LENGTH] + values[IPV6_LENGTH];
    uint64_t head = (values[IPV4_HEADER_WORDS] + values[TCP_HEADER_WORDS]) * WORD_BYTES;
    if (!total)
        total = OVERSIZED_LENGTH;
    return total > head ? (uint32_t)(total - head) : 0;
}

bool usp_segment_read(const unspool_event *event, const usp_segment_class *bound,
                      usp_tcp_segment *segment)
{
    headers found = {.latest = FIELD_COUNT};
    unspool_visitor visitor = {.size = sizeof visitor, .value = take_value, .context = &found};
    if (bound->headers)
        unspool_visit_field(event, bound->headers, &visitor);
    else
        unspool_visit_scope(event, UNSPOOL_SCOPE_PAYLOAD, &visitor);
    if (!found.is_tcp)
        return false;
    const uint64_t *values = found.values;
    uint64_t flags = values[FLAGS] & ALL_FLAGS;
    *segment = (usp_tcp_segment){.sequence = (uint32_t)values[SEQUENCE],
                                 .length = bound->headers ? data_length(values) : 0,
                                 .opens = flags & SYN};
    for (size_t i = SOCKET; i < FIELD_COUNT; i++)
        segment->flow = mix(segment->flow, values[i]);
    /* Offload leaves these flags on one piece only. PSH then stands for "has data". */
    if (segment->length)
        flags = (flags & ~(uint64_t)(FIN | CWR)) | PSH;
    uint64_t numbers = values[SEQUENCE] << 32 | (uint32_t)values[ACKNOWLEDGED];
    uint64_t window = values[WINDOW] | values[OLD_WINDOW];
    segment->identity = mix(numbers, flags << 32 | window << 16 | values[ID]);
    /* With only one of the two numbers, the segments of different connections could be equal. */
    if (bound->headers && (!(flags & ACK) || !segment->sequence))
        segment->identity = mix(segment->identity, segment->flow);
    return true;
}
