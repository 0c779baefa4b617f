#include "state/interrupts.h"

#include <inttypes.h>

typedef struct interrupt_fields {
    usp_interrupt_kind kind;
    usp_text vector_name;
    const unspool_field *number, *name;
} interrupt_fields;

bool usp_is_interrupt_entry(const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    return meaning.kind == USP_MEANS_INTERRUPT_ENTRY && meaning.variant != USP_IRQ_TIMER;
}

bool usp_is_interrupt_exit(const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    return meaning.kind == USP_MEANS_INTERRUPT_EXIT && meaning.variant != USP_IRQ_TIMER;
}

static void name_interrupt(usp_pass *pass, usp_interrupt *interrupt, usp_text name)
{
    static const char *const soft_names[USP_SOFTIRQ_COUNT] = {
        "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
        "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    if (interrupt->kind == USP_IRQ_SOFT && (uint64_t)interrupt->number < USP_SOFTIRQ_COUNT)
        interrupt->name = soft_names[interrupt->number];
    else if (interrupt->kind == USP_IRQ_ISR)
        interrupt->name = "isr";
    else if (name.size)
        interrupt->name = usp_intern(pass, name);

    const char *kind = interrupt->kind == USP_IRQ_SOFT ? "softirq" : "irq";
    if (interrupt->kind == USP_IRQ_TIMER)
        interrupt->label = "[timer]";
    else if (interrupt->name)
        interrupt->label = usp_arena_format(&pass->arena, "[%s %s]", kind, interrupt->name);
    else
        interrupt->label =
            usp_arena_format(&pass->arena, "[%s %" PRId64 "]", kind, interrupt->number);
}

static usp_interrupt *interrupt_of(usp_interrupts *all, const interrupt_fields *fields,
                                   const unspool_event *event)
{
    usp_pass *pass = all->pass;
    const usp_host *host = pass->lane->origin->host;
    int64_t number = usp_optional_integer(event, fields->number);
    uint64_t key = (uint64_t)host->index << 35 | (uint64_t)fields->kind << 32 | (uint32_t)number;
    usp_interrupt *interrupt = usp_entry(pass, &all->interrupts, key, sizeof *interrupt);
    if (interrupt && !interrupt->host) {
        *interrupt = (usp_interrupt){.kind = fields->kind, .number = number, .host = host};
        name_interrupt(pass, interrupt,
                       fields->name ? usp_read_text(event, fields->name) : fields->vector_name);
    }
    return interrupt;
}

static usp_cpu_interrupts *serving_of(usp_pass *pass, usp_cpu *cpu)
{
    if (!cpu)
        return NULL;
    return usp_part(pass, cpu->parts, USP_PART_OPEN_INTERRUPTS, sizeof(usp_cpu_interrupts));
}

/* The depth of the entry that this event would close, from 1; or 0. */
static size_t find_open(const usp_cpu_interrupts *serving, usp_interrupt_kind kind, int64_t number)
{
    size_t depth = serving->depth;
    while (depth && (serving->stack[depth - 1].interrupt->kind != kind ||
                     serving->stack[depth - 1].interrupt->number != number))
        depth--;
    return depth;
}

static void note_delay(usp_cpu_interrupts *serving, usp_interrupt *interrupt, int64_t time,
                       bool counted)
{
    uint64_t vector = (uint64_t)interrupt->number;
    if (vector >= USP_SOFTIRQ_COUNT || !(serving->raised >> vector & 1))
        return;
    serving->raised &= ~(1u << vector);
    uint64_t delay = counted ? usp_elapsed(serving->raised_at[vector], time) : 0;
    interrupt->max_delay = USP_MAX(interrupt->max_delay, delay);
    interrupt->has_delay |= counted;
}

static void on_entry(void *state, void *binding, const unspool_event *event)
{
    usp_interrupts *all = state;
    const interrupt_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_cpu_interrupts *serving = serving_of(pass, usp_event_cpu(pass, event));
    usp_interrupt *interrupt = interrupt_of(all, fields, event);
    if (!serving || !interrupt)
        return;
    bool counted = usp_counts(pass, event) && fields->kind != USP_IRQ_TIMER;
    interrupt->entries += counted;
    *(fields->kind == USP_IRQ_SOFT ? &serving->soft_entries : &serving->hard_entries) += counted;

    /* A soft interrupt never nests in another interrupt, nor a numbered one in itself. If that
     * seems to happen, the outer one's exit is missing, and it is dropped. */
    size_t again =
        fields->kind == USP_IRQ_ISR ? 0 : find_open(serving, fields->kind, interrupt->number);
    if (fields->kind == USP_IRQ_SOFT || serving->depth == USP_MAX_INTERRUPT_DEPTH)
        serving->depth = 0;
    else if (again)
        serving->depth = again - 1;
    if (fields->kind == USP_IRQ_SOFT)
        note_delay(serving, interrupt, event->time, counted);
    serving->stack[serving->depth++] =
        (struct usp_served){interrupt, event->time, 0, usp_matches(pass, event)};
    serving->lane = pass->lane;
}

static void on_return(void *state, void *binding, const unspool_event *event)
{
    usp_interrupts *all = state;
    const interrupt_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_cpu *cpu = usp_event_cpu(pass, event);
    usp_cpu_interrupts *serving = serving_of(pass, cpu);
    all->ending |= 1u << fields->kind;
    size_t depth =
        serving ? find_open(serving, fields->kind, usp_optional_integer(event, fields->number)) : 0;
    if (!depth)
        return;
    serving->depth = depth - 1;
    const struct usp_served *served = &serving->stack[depth - 1];
    usp_interrupt *interrupt = served->interrupt;
    if (fields->kind == USP_IRQ_TIMER && depth > 1)
        serving->stack[depth - 2].inside += served->inside;
    if (fields->kind == USP_IRQ_TIMER)
        return;
    uint64_t time = usp_elapsed(served->begin, event->time);
    if (depth > 1)
        serving->stack[depth - 2].inside += time;
    if (event->time < pass->begin || !(served->matched || usp_matches(pass, event)))
        return;

    interrupt->total += time;
    pass->out_of_memory |= !usp_distribution_add(&interrupt->durations, time);
    bool soft = fields->kind == USP_IRQ_SOFT;
    *(soft ? &serving->soft_time : &serving->hard_time) += time - USP_MIN(time, served->inside);
    usp_interval_kind kind = soft ? USP_INTERVAL_SOFT_IRQ : USP_INTERVAL_HARD_IRQ;
    if (usp_wants(pass, kind))
        usp_emit(pass, &(usp_interval){.kind = kind,
                                       .depth = (uint32_t)depth - 1,
                                       .begin = served->begin,
                                       .end = event->time,
                                       .cpu = cpu,
                                       .name = interrupt->name,
                                       .value = interrupt->number});
}

static void on_raise(void *state, void *binding, const unspool_event *event)
{
    usp_pass *pass = ((usp_interrupts *)state)->pass;
    const interrupt_fields *fields = binding;
    usp_cpu_interrupts *serving = serving_of(pass, usp_event_cpu(pass, event));
    uint64_t vector = (uint64_t)usp_optional_integer(event, fields->number);
    if (!serving || vector >= USP_SOFTIRQ_COUNT || serving->raised >> vector & 1)
        return;
    serving->raised |= 1u << vector;
    serving->raised_at[vector] = event->time;
    serving->lane = pass->lane;
}

static void bind_class(void *state, const unspool_class *event_class)
{
    static usp_handler *const handlers[USP_MEANING_COUNT] = {
        [USP_MEANS_INTERRUPT_ENTRY] = on_entry,
        [USP_MEANS_INTERRUPT_EXIT] = on_return,
        [USP_MEANS_INTERRUPT_RAISE] = on_raise,
    };
    usp_meaning meaning = usp_meaning_of(event_class);
    if (!handlers[meaning.kind])
        return;
    interrupt_fields *fields =
        usp_hook(((usp_interrupts *)state)->pass, handlers[meaning.kind], state, sizeof *fields);
    if (fields)
        *fields = (interrupt_fields){meaning.variant, meaning.name,
                                     usp_role_field(&meaning, USP_AS_IRQ_NUMBER),
                                     usp_role_field(&meaning, USP_AS_IRQ_NAME)};
}

static void on_gap(void *state, usp_lane *lane)
{
    const usp_tracker *tracker = &((usp_interrupts *)state)->pass->tracker;
    for (size_t i = 0; i < tracker->cpus.count; i++) {
        usp_cpu_interrupts *serving = tracker->cpus.items[i]->parts[USP_PART_OPEN_INTERRUPTS];
        if (serving && serving->lane == lane)
            serving->depth = serving->raised = 0;
    }
}

const usp_interrupt *usp_current_interrupt(const usp_interrupts *all, const usp_cpu *cpu)
{
    const usp_cpu_interrupts *serving = cpu->parts[USP_PART_OPEN_INTERRUPTS];
    if (!serving || !serving->depth)
        return NULL;
    const struct usp_served *top = &serving->stack[serving->depth - 1];
    bool outlived_switch = cpu->current && top->begin < cpu->since;
    return all->ending >> top->interrupt->kind & 1 && !outlived_switch ? top->interrupt : NULL;
}

static unspool_status start(void *state, usp_pass *pass)
{
    ((usp_interrupts *)state)->pass = pass;
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_interrupts *all = state;
    for (size_t i = 0; i < all->interrupts.capacity; i++) {
        usp_interrupt *interrupt = all->interrupts.entries[i].value;
        if (interrupt)
            usp_distribution_free(&interrupt->durations);
    }
    usp_map_free(&all->interrupts);
}

const usp_analysis usp_interrupts_part = {
    .state_size = sizeof(usp_interrupts),
    .start = start,
    .bind = bind_class,
    .gap = on_gap,
    .destroy = destroy,
};
