#include "state/senders.h"

#include <stdlib.h>

#include "reader/segment.h"
#include "state/wakers.h"

/* A packet is forgotten after between one and two times as many more have been sent. */
#define PACKETS_KEPT ((size_t)1 << 16)

typedef struct generation {
    usp_map by_identity;
    usp_sending *sendings;
} generation;

struct usp_senders {
    usp_pass *pass;
    usp_sending_listener *listener;
    const usp_interrupts *interrupts;
    usp_slot slot; /* of reception */
    generation newer, older;
};

/* The packets that a CPU has received in a row. A driver may announce several before it delivers
 * any, so what follows can be owed to each of them. */
typedef struct reception {
    int64_t interrupt_begin;
    usp_sending sending;
    bool is_open;    /* nothing has followed from them yet */
    bool has_data;   /* one is more than an acknowledgement */
    bool is_unclear; /* they have different senders */
} reception;

typedef struct packet_fields {
    usp_thread_fields thread;
    const unspool_field *buffer, *device;
    usp_segment_class segments;
    bool has_segments;
} packet_fields;

typedef struct packet {
    uint64_t identity;
    bool is_known, is_local, has_data;
} packet;

/* Over the loopback device a packet keeps its buffer, whose address names it in any protocol. */
static packet read_packet(const usp_pass *pass, const packet_fields *fields,
                          const unspool_event *event)
{
    usp_text device = usp_optional_text(event, fields->device);
    if (fields->buffer && device.size == 2 && memcmp(device.bytes, "lo", 2) == 0)
        return (packet){usp_hash_number(usp_read_integer(event, fields->buffer)) +
                            pass->lane->origin->host->index,
                        .is_known = true, .is_local = true, .has_data = true};
    usp_tcp_segment segment;
    if (!fields->has_segments || !usp_segment_read(event, &fields->segments, &segment))
        return (packet){.has_data = true};
    return (packet){segment.identity, .is_known = true,
                    .has_data = segment.length || !fields->segments.headers};
}

static usp_sending *find_sending(const usp_senders *senders, uint64_t identity)
{
    usp_sending *found = usp_map_get(&senders->newer.by_identity, identity);
    return found ? found : usp_map_get(&senders->older.by_identity, identity);
}

static bool keep_sending(usp_senders *senders, uint64_t identity, usp_sending sending)
{
    generation *newer = &senders->newer;
    usp_sending *kept = usp_map_get(&newer->by_identity, identity);
    if (kept) {
        *kept = sending;
        return true;
    }
    if (newer->by_identity.count == PACKETS_KEPT) {
        usp_sending *spare = senders->older.sendings;
        usp_map_free(&senders->older.by_identity);
        senders->older = *newer;
        *newer = (generation){.sendings = spare};
    }
    if (!newer->sendings && !(newer->sendings = malloc(PACKETS_KEPT * sizeof *newer->sendings)))
        return false;
    kept = &newer->sendings[newer->by_identity.count];
    *kept = sending;
    return usp_map_put(&newer->by_identity, identity, kept);
}

/* The interrupt in which the CPU is receiving packets, or NULL. */
static const usp_served *receiving(const usp_senders *senders, const usp_cpu *cpu)
{
    const usp_served *served = usp_current_serving(senders->interrupts, cpu);
    return served && usp_receives_packets(served->interrupt) ? served : NULL;
}

usp_sending usp_take_sending(usp_senders *senders, const usp_cpu *cpu)
{
    const usp_served *served = receiving(senders, cpu);
    reception *last = cpu->slots[senders->slot.index];
    if (!served || !last || last->interrupt_begin != served->begin)
        return (usp_sending){0};
    last->is_open = false;
    return last->is_unclear ? (usp_sending){0} : last->sending;
}

static void on_sent(void *state, void *binding, const unspool_event *event)
{
    usp_senders *senders = state;
    const packet_fields *fields = binding;
    usp_pass *pass = senders->pass;
    const usp_cpu *cpu = usp_event_cpu(pass, event);
    packet sent = read_packet(pass, fields, event);
    if (!cpu || !sent.is_known)
        return;
    usp_sending sending = usp_take_sending(senders, cpu);
    usp_thread *thread = usp_current_serving(senders->interrupts, cpu)
                             ? NULL
                             : usp_event_thread(pass, &fields->thread, event);
    if (thread && !thread->idle)
        sending = (usp_sending){thread, event->time,
                                senders->listener->note(senders->listener, thread, event->time)};
    /* A segment that the kernel sends again, or passes on, keeps its first sender. */
    if (sending.thread || sent.is_local)
        pass->out_of_memory |= !keep_sending(senders, sent.identity, sending);
}

static void on_received(void *state, void *binding, const unspool_event *event)
{
    usp_senders *senders = state;
    usp_pass *pass = senders->pass;
    usp_cpu *cpu = usp_event_cpu(pass, event);
    const usp_served *served = cpu ? receiving(senders, cpu) : NULL;
    reception *last = served ? usp_slot_in(pass, cpu->slots, senders->slot) : NULL;
    if (!last)
        return;
    packet received = read_packet(pass, binding, event);
    usp_sending *found = received.is_known ? find_sending(senders, received.identity) : NULL;
    usp_sending sending = found ? *found : (usp_sending){0};
    if (found && received.is_local)
        found->thread = NULL;
    if (!last->is_open || last->interrupt_begin != served->begin || received.is_local ||
        received.has_data > last->has_data) {
        *last = (reception){served->begin, sending, .is_open = true, received.has_data};
    } else if (received.has_data == last->has_data) {
        last->is_unclear |= sending.thread != last->sending.thread;
        last->sending = sending;
    }
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_senders *senders = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    bool is_sent = meaning.kind == USP_MEANS_PACKET_SENT;
    if (!is_sent && meaning.kind != USP_MEANS_PACKET_RECEIVED)
        return;
    packet_fields *fields =
        usp_hook_ahead(senders->pass, is_sent ? on_sent : on_received, senders, sizeof *fields);
    if (!fields)
        return;
    fields->thread = usp_bind_thread(event_class);
    fields->buffer = usp_role_field(&meaning, USP_AS_PACKET_BUFFER);
    fields->device = usp_role_field(&meaning, USP_AS_INTERFACE);
    fields->has_segments = usp_segment_bind(event_class, &fields->segments);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_senders *senders = state;
    senders->pass = pass;
    senders->interrupts = usp_follow_interrupts_ahead(pass);
    senders->slot = usp_add_slot(pass, USP_OF_CPU, (usp_slot_kind){.size = sizeof(reception)});
    return UNSPOOL_OK;
}

static void free_generation(generation *packets)
{
    usp_map_free(&packets->by_identity);
    free(packets->sendings);
}

static void destroy(void *state)
{
    usp_senders *senders = state;
    free_generation(&senders->newer);
    free_generation(&senders->older);
}

static const usp_part part = {
    .state_size = sizeof(usp_senders),
    .start = start,
    .bind = bind_class,
    .destroy = destroy,
};

usp_senders *usp_follow_senders(usp_pass *pass, usp_sending_listener *listener)
{
    usp_senders *senders = usp_require(pass, &part);
    if (senders)
        senders->listener = listener;
    return senders;
}
