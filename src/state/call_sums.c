#include "state/call_sums.h"

#define MOST_DEPTH 128
#define MOST_SUMS 512
#define SLOT_BITS 10
/* A bundle is worth its cost only with this many events, and so many for each sum. */
#define LEAST_EVENTS 16
#define EVENTS_FOR_SUM 4

typedef struct summer {
    usp_chunk *chunk;
    usp_bundle **link; /* where the next bundle goes */
    /* Of the present run: neighbouring entries and exits of one thread, in order of time. */
    usp_call_class entry, exit;
    uint32_t entry_index, exit_index;
    uint64_t thread;

    size_t count;
    uint16_t slots[1 << SLOT_BITS]; /* a hash table of the sums' indexes, empty between bundles */
    uint16_t slot_of[MOST_SUMS];
    usp_call_sum sums[MOST_SUMS];
} summer;

USP_INLINE uint64_t read_at(const uint8_t *fields, usp_quick_field field)
{
    return usp_load_le64(fields + field.byte) & field.mask;
}

/* Gives 0 if there are too many. */
static USP_NOINLINE size_t add_sum(summer *s, size_t slot, size_t parent, uint64_t address,
                                   uint64_t call_site)
{
    if (s->count == MOST_SUMS)
        return 0;
    size_t index = s->count++;
    s->sums[index] = (usp_call_sum){address, call_site, .parent = (uint16_t)parent,
                                    .next_sibling = s->sums[parent].first_child};
    s->sums[parent].first_child = s->slots[slot] = (uint16_t)index;
    s->slot_of[index] = (uint16_t)slot;
    return index;
}

USP_INLINE size_t find_sum(summer *s, size_t parent, uint64_t address, uint64_t call_site)
{
    size_t slot =
        (address + (call_site << 20) + (parent << 44)) * 0x9E3779B97F4A7C15u >> (64 - SLOT_BITS);
    for (size_t index; USP_LIKELY(index = s->slots[slot]);
         slot = (slot + 1) % USP_COUNT(s->slots)) {
        const usp_call_sum *sum = &s->sums[index];
        if (USP_LIKELY(sum->address == address && sum->call_site == call_site &&
                       sum->parent == parent))
            return index;
    }
    return add_sum(s, slot, parent, address, call_site);
}

/* The events are as many entries as exits. Gives false unless each exit is its entry's. */
USP_HOT static bool add_up(summer *s, const unspool_event *event, const unspool_event *end)
{
    const usp_call_class entry = s->entry, exit = s->exit;
    const uint8_t *data = event->packet->data;
    const uint32_t entry_index = s->entry_index;
    int64_t begins[MOST_DEPTH], *begin = begins;
    for (size_t current = 0; event < end; event++) {
        const uint8_t *fields = data + event->offset / 8;
        if (event->class_index == entry_index) {
            current = find_sum(s, current, read_at(fields, entry.address),
                               read_at(fields, entry.call_site));
            if (USP_UNLIKELY(!current))
                return false;
            *begin++ = event->time;
            continue;
        }
        usp_call_sum *sum = &s->sums[current];
        if (USP_UNLIKELY(read_at(fields, exit.address) != sum->address && exit.address.mask))
            return false;
        uint64_t call_site = read_at(fields, exit.call_site);
        if (USP_UNLIKELY(call_site != sum->call_site))
            sum->is_split |= call_site != 0;
        uint64_t elapsed = (uint64_t)event->time - (uint64_t) * --begin;
        sum->calls++;
        sum->total_ns += elapsed;
        sum->max_ns = USP_MAX(sum->max_ns, elapsed);
        current = sum->parent;
    }
    return true;
}

static void keep_bundle(summer *s, const unspool_event *first, const unspool_event *end)
{
    size_t size = s->count * sizeof *s->sums;
    usp_call_bundle *made = usp_arena_alloc(&s->chunk->arena, 1, sizeof *made + size);
    if (!made)
        return;
    made->bundle = usp_make_bundle(first, end, s->thread);
    made->count = s->count;
    memcpy(made->sums, s->sums, size);
    *s->link = &made->bundle;
    s->link = &made->bundle.next;
}

static USP_NOINLINE void try_bundle(summer *s, const unspool_event *first, const unspool_event *end)
{
    if (end - first < LEAST_EVENTS)
        return;
    s->sums[0] = (usp_call_sum){0};
    s->count = 1;
    if (add_up(s, first, end) && (s->count - 1) * EVENTS_FOR_SUM <= (size_t)(end - first))
        keep_bundle(s, first, end);
    for (size_t i = 1; i < s->count; i++)
        s->slots[s->slot_of[i]] = 0;
}

/* Bundles what lies between the run's exits that have no entry in it, and its entries that have no
 * exit. The first event is left out, since it may tell of a new thread. Gives the run's end. */
USP_HOT static const unspool_event *take_run(summer *s, const unspool_event *event,
                                             const unspool_event *end)
{
    const usp_packet *packet = event->packet;
    const uint8_t *threads = packet->data + s->entry.thread.byte;
    const uint64_t mask = s->entry.thread.mask, thread = s->thread;
    const uint32_t entry_index = s->entry_index, exit_index = s->exit_index;
    const unspool_event *open[MOST_DEPTH], *first = event + 1;
    size_t depth = 0;
    for (int64_t time = event++->time; event < end; time = event++->time) {
        bool enters = event->class_index == entry_index;
        if (USP_UNLIKELY(event->class_index != (enters ? entry_index : exit_index) ||
                         event->packet != packet || event->time < time ||
                         (usp_load_le64(threads + event->offset / 8) & mask) != thread))
            break;
        open[depth] = event;
        depth += 2 * (size_t)enters - 1;
        if (USP_LIKELY(depth < MOST_DEPTH))
            continue;
        if (enters) {
            depth--;
            break;
        }
        try_bundle(s, first, event);
        first = event + 1;
        depth = 0;
    }
    for (size_t i = 0; i < depth; first = open[i++] + 1)
        try_bundle(s, first, open[i]);
    try_bundle(s, first, event);
    return event;
}

/* Finds the two classes of the run that starts at `event`, if it is long enough to matter. Else
 * gives the next event at which one may start. */
static const unspool_event *begin_run(summer *s, const usp_list *classes,
                                      const unspool_event *event, const unspool_event *end)
{
    const usp_call_class *own = usp_list_get(classes, event->class_index);
    if (!own)
        return event + 1;
    const unspool_event *next = event + 1;
    while (next < end && next - event < MOST_DEPTH && next->class_index == event->class_index)
        next++;
    const usp_call_class *other = next < end ? usp_list_get(classes, next->class_index) : NULL;
    if (!other || other->enters == own->enters || other->thread.byte != own->thread.byte ||
        other->thread.mask != own->thread.mask)
        return next;
    s->entry = own->enters ? *own : *other;
    s->exit = own->enters ? *other : *own;
    s->entry_index = (own->enters ? event : next)->class_index;
    s->exit_index = (own->enters ? next : event)->class_index;
    s->thread = usp_read_quickly(event, own->thread);
    return event;
}

usp_bundle *usp_sum_calls(const usp_list *classes, usp_chunk *chunk)
{
    usp_bundle *bundles = NULL;
    summer s;
    s.chunk = chunk;
    s.link = &bundles;
    memset(s.slots, 0, sizeof s.slots);
    const unspool_event *event = chunk->records, *end = event + chunk->count;
    while (end - event > LEAST_EVENTS) {
        const unspool_event *next = begin_run(&s, classes, event, end);
        event = next == event ? take_run(&s, event, end) : next;
    }
    return bundles;
}
