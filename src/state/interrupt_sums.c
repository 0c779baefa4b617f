#include "state/interrupt_sums.h"

#define MOST_INTERRUPTS 32 /* different ones in a bundle */
#define MOST_DURATIONS 2048
#define LEAST_EVENTS 12 /* a shorter bundle is not worth its cost */

typedef struct usp_bundled_interrupt bundled;

/* An interrupt that has ended, and has a listener. */
typedef struct ended {
    uint64_t duration, own_ns;
    int64_t entry, raised_at;
    size_t index;
} ended;

typedef struct summer {
    usp_chunk *chunk;
    const usp_list *classes;
    usp_bundle **link; /* where the next bundle goes */

    /* Of the present row of events. */
    usp_raisings raisings;
    size_t depth, interrupt_count, ended_count;
    struct open {
        size_t index;
        int64_t entry, raised_at;
        uint64_t inside;
    } stack[USP_MOST_INTERRUPT_DEPTH];
    struct name {
        usp_interrupt_kind kind;
        int64_t number;
    } names[MOST_INTERRUPTS];
    ended ended[MOST_DURATIONS];
} summer;

/* How the row stood when the CPU last served nothing. */
typedef struct rest {
    const unspool_event *end;
    size_t interrupt_count, ended_count;
    usp_raisings raisings;
} rest;

/* Gives false for an entry that does more than open an interrupt, and where there is no room. */
USP_INLINE bool enter(summer *s, usp_interrupt_kind kind, int64_t number, int64_t time)
{
    size_t index = 0;
    while (index < s->interrupt_count &&
           (s->names[index].number != number || s->names[index].kind != kind))
        index++;
    if (index == MOST_INTERRUPTS || s->depth == USP_MOST_INTERRUPT_DEPTH ||
        (kind == USP_IRQ_SOFT && s->depth))
        return false;
    for (size_t i = 0; i < s->depth; i++)
        if (s->stack[i].index == index)
            return false;
    if (index == s->interrupt_count)
        s->names[s->interrupt_count++] = (struct name){kind, number};
    s->stack[s->depth++] = (struct open){
        index, time,
        kind == USP_IRQ_SOFT ? usp_take_raising(&s->raisings, (uint64_t)number) : UNSPOOL_NO_TIME};
    return true;
}

/* Likewise for an exit that is not the innermost interrupt's. */
USP_INLINE bool leave(summer *s, usp_interrupt_kind kind, int64_t number, int64_t time)
{
    if (!s->depth || s->ended_count == MOST_DURATIONS)
        return false;
    const struct open *open = &s->stack[--s->depth];
    if (s->names[open->index].kind != kind || s->names[open->index].number != number)
        return false;
    uint64_t duration = usp_elapsed(open->entry, time);
    if (s->depth)
        s->stack[s->depth - 1].inside += kind == USP_IRQ_TIMER ? open->inside : duration;
    if (kind != USP_IRQ_TIMER)
        s->ended[s->ended_count++] =
            (ended){duration, duration - open->inside, open->entry, open->raised_at, open->index};
    return true;
}

static void add_up(const summer *s, size_t count, usp_interrupt_bundle *made, uint64_t *durations)
{
    uint64_t *next[MOST_INTERRUPTS];
    for (size_t i = 0; i < count; i++)
        made->interrupts[s->ended[i].index].sum.count++;
    for (size_t i = 0; i < made->count; i++) {
        made->interrupts[i].sum.durations = next[i] = durations;
        durations += made->interrupts[i].sum.count;
    }
    for (const ended *each = s->ended; each < s->ended + count; each++) {
        bundled *into = &made->interrupts[each->index];
        if (next[each->index] == into->sum.durations) {
            into->first_entry = each->entry;
            into->first_raising = each->raised_at;
        } else {
            usp_note_delay(&into->sum.delay, each->raised_at, each->entry);
        }
        *next[each->index]++ = each->duration;
        into->sum.own_ns += each->own_ns;
    }
}

static void keep_bundle(summer *s, const unspool_event *first, const rest *last, uint64_t key)
{
    usp_arena *arena = &s->chunk->arena;
    usp_interrupt_bundle *made =
        usp_arena_alloc(arena, 1, sizeof *made + last->interrupt_count * sizeof(bundled));
    uint64_t *durations = USP_NEW_ARRAY(arena, uint64_t, last->ended_count);
    if (!made || !durations)
        return;
    made->bundle = usp_make_bundle(first, last->end, key);
    made->left = last->raisings;
    made->count = last->interrupt_count;
    for (size_t i = 0; i < made->count; i++)
        made->interrupts[i] = (bundled){s->names[i].kind, s->names[i].number};
    add_up(s, last->ended_count, made, durations);
    *s->link = &made->bundle;
    s->link = &made->bundle.next;
}

/* Bundles what it can of the events from `first` on, and gives the one at which it stopped. */
static const unspool_event *take_row(summer *s, const unspool_event *first,
                                     const unspool_event *end)
{
    s->raisings.waiting = 0;
    s->depth = s->interrupt_count = s->ended_count = 0;
    rest last = {first};
    const unspool_event *event = first;
    for (int64_t time = UNSPOOL_NO_TIME + 1; event < end; time = event++->time) {
        const usp_interrupt_class *known = usp_list_get(s->classes, event->class_index);
        if (!known || event->packet != first->packet || event->time < time)
            break;
        int64_t number = usp_optional_integer(event, known->number);
        if (known->meaning == USP_MEANS_INTERRUPT_RAISE)
            usp_raise(&s->raisings, (uint64_t)number, event->time);
        else if (known->meaning == USP_MEANS_INTERRUPT_ENTRY
                     ? !enter(s, known->kind, number, event->time)
                     : !leave(s, known->kind, number, event->time))
            break;
        else if (!s->depth)
            last = (rest){event + 1, s->interrupt_count, s->ended_count, s->raisings};
    }
    if (last.end - first >= LEAST_EVENTS && last.ended_count)
        keep_bundle(s, first, &last,
                    usp_cpu_key(usp_list_at(s->classes, first->class_index), first));
    return event;
}

usp_bundle *usp_sum_interrupts(const usp_list *classes, usp_chunk *chunk)
{
    usp_bundle *bundles = NULL;
    summer s;
    s.chunk = chunk;
    s.classes = classes;
    s.link = &bundles;
    const unspool_event *event = chunk->records, *end = event + chunk->count;
    /* A packet's first event is left out, since it tells the pass whose CPU the packet is. */
    while (end - event > LEAST_EVENTS)
        event = take_row(&s, event + 1 + !usp_record_is_event(event), end);
    return bundles;
}
