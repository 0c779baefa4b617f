#include "state/interrupts.h"

#include <inttypes.h>

#include "state/dialects/coresight.h"
#include "state/keeper.h"
#include "state/serving.h"

bool usp_is_interrupt_entry(const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    return meaning.kind == USP_MEANS_EXCEPTION_STEP ||
           (meaning.kind == USP_MEANS_INTERRUPT_ENTRY && meaning.variant != USP_IRQ_TIMER);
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

static usp_interrupt *interrupt_of(usp_interrupts *all, const usp_interrupt_fields *fields,
                                   const unspool_event *event)
{
    usp_pass *pass = all->pass;
    const usp_host *host = pass->lane->origin->host;
    int64_t number = usp_optional_integer(event, fields->number);
    uint64_t key = usp_interrupt_key(host, fields->kind, number);
    usp_interrupt *interrupt = usp_entry(pass, &all->interrupts, key, sizeof *interrupt);
    if (interrupt && !interrupt->host) {
        *interrupt = (usp_interrupt){.kind = fields->kind,
                                     .number = number,
                                     .host = host,
                                     .index = all->interrupts.count - 1};
        name_interrupt(pass, interrupt,
                       fields->name ? usp_read_text(event, fields->name) : fields->vector_name);
    }
    return interrupt;
}

static usp_serving *serving_of(const usp_interrupts *all, usp_cpu *cpu)
{
    return cpu ? usp_slot_in(all->pass, cpu->slots, all->slot) : NULL;
}

/* The depth of the entry that this event would close, from 1; or 0. */
static size_t find_open(const usp_serving *serving, usp_interrupt_kind kind, int64_t number)
{
    size_t depth = serving->depth;
    while (depth && (serving->stack[depth - 1].interrupt->kind != kind ||
                     serving->stack[depth - 1].interrupt->number != number))
        depth--;
    return depth;
}

static usp_cpu *cpu_of(usp_pass *pass, const usp_interrupt_fields *fields,
                       const unspool_event *event)
{
    return fields->core ? usp_cpu_of(pass, pass->lane->origin->host,
                                     (int64_t)usp_read_integer(event, fields->core))
                        : usp_event_cpu(pass, event);
}

static void on_entry(void *state, void *binding, const unspool_event *event)
{
    usp_interrupts *all = state;
    const usp_interrupt_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_cpu *cpu = cpu_of(pass, fields, event);
    usp_serving *serving = serving_of(all, cpu);
    const usp_interrupt *interrupt = interrupt_of(all, fields, event);
    if (!serving || !interrupt)
        return;
    /* A soft interrupt never nests in another interrupt, nor a numbered one in itself. If that
     * seems to happen, the outer one's exit is missing, and it is dropped. */
    size_t again =
        fields->kind == USP_IRQ_ISR ? 0 : find_open(serving, fields->kind, interrupt->number);
    all->unended |= (unsigned)(again || (fields->kind == USP_IRQ_ISR && serving->depth))
                    << fields->kind;
    size_t deepest =
        fields->kind == USP_IRQ_EXCEPTION ? USP_MOST_EXCEPTION_DEPTH : USP_MOST_INTERRUPT_DEPTH;
    if (fields->kind == USP_IRQ_SOFT || serving->depth >= deepest)
        serving->depth = 0;
    else if (again)
        serving->depth = again - 1;
    usp_served *served = &serving->stack[serving->depth];
    int64_t raised_at = fields->kind == USP_IRQ_SOFT
                            ? usp_take_raising(&serving->raisings, (uint64_t)interrupt->number)
                            : UNSPOOL_NO_TIME;
    *served = (usp_served){.interrupt = interrupt,
                           .begin = event->time,
                           .raised_at = raised_at,
                           .depth = (uint32_t)serving->depth++,
                           .matched = usp_matches(pass, event)};
    serving->lane = pass->lane;
    if (fields->kind == USP_IRQ_TIMER || pass->looking_ahead)
        return;
    for (usp_interrupt_listener *each = all->listeners; each; each = each->next)
        each->enter(each, cpu, served, event);
}

static void on_return(void *state, void *binding, const unspool_event *event)
{
    usp_interrupts *all = state;
    const usp_interrupt_fields *fields = binding;
    usp_pass *pass = all->pass;
    usp_cpu *cpu = cpu_of(pass, fields, event);
    usp_serving *serving = serving_of(all, cpu);
    all->ending |= 1u << fields->kind;
    size_t depth =
        serving ? find_open(serving, fields->kind, usp_optional_integer(event, fields->number)) : 0;
    if (!depth)
        return;
    serving->depth = depth - 1;
    const usp_served *served = &serving->stack[depth - 1];
    bool is_timer = fields->kind == USP_IRQ_TIMER;
    if (depth > 1 && served->begin != UNSPOOL_NO_TIME)
        serving->stack[depth - 2].inside +=
            is_timer ? served->inside : usp_elapsed(served->begin, event->time);
    if (is_timer || served->is_inferred || pass->looking_ahead)
        return;
    for (usp_interrupt_listener *each = all->listeners; each; each = each->next)
        each->leave(each, cpu, served, event);
}

static void on_raise(void *state, void *binding, const unspool_event *event)
{
    const usp_interrupts *all = state;
    usp_pass *pass = all->pass;
    const usp_interrupt_fields *fields = binding;
    usp_serving *serving = serving_of(all, usp_event_cpu(pass, event));
    uint64_t vector = (uint64_t)usp_optional_integer(event, fields->number);
    if (serving && usp_raise(&serving->raisings, vector, event->time))
        serving->lane = pass->lane;
}

/* The core says which handler it goes on with, so all inside that one have ended. If that one's
 * entry was not seen, it is all that is known of the stack. */
static void resume_exception(usp_interrupts *all, const usp_interrupt_fields *fields,
                             const unspool_event *event)
{
    usp_serving *serving = serving_of(all, cpu_of(all->pass, fields, event));
    if (!serving)
        return;
    int64_t number = usp_optional_integer(event, fields->number);
    serving->depth = number ? find_open(serving, fields->kind, number) : 0;
    const usp_interrupt *unseen =
        number && !serving->depth ? interrupt_of(all, fields, event) : NULL;
    if (!unseen)
        return;
    serving->stack[serving->depth++] =
        (usp_served){unseen, UNSPOOL_NO_TIME, UNSPOOL_NO_TIME, .is_inferred = true};
    serving->lane = all->pass->lane;
}

/* A chained handler's entry follows an exit, with no return between them. */
static void on_exception_step(void *state, void *binding, const unspool_event *event)
{
    const usp_interrupt_fields *fields = binding;
    usp_action action = usp_read_action(event, fields->action);
    if (action == USP_ACTION_ENTER && usp_optional_integer(event, fields->number))
        on_entry(state, binding, event);
    else if (action == USP_ACTION_EXIT)
        on_return(state, binding, event);
    else if (action == USP_ACTION_RETURN)
        resume_exception(state, fields, event);
}

static void on_gap(void *state, usp_lane *lane)
{
    const usp_interrupts *all = state;
    const usp_tracker *tracker = &all->pass->tracker;
    for (size_t i = 0; i < tracker->cpus.count; i++) {
        usp_serving *serving = tracker->cpus.items[i]->slots[all->slot.index];
        if (serving && serving->lane == lane)
            serving->depth = serving->raisings.waiting = 0;
    }
}

/* Dense overflows are one gap, ahead of them all, but each is also an event in its place. */
static void on_break(void *state, void *binding, const unspool_event *event)
{
    (void)binding, (void)event;
    on_gap(state, ((usp_interrupts *)state)->pass->lane);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    static usp_handler *const handlers[USP_MEANING_COUNT] = {
        [USP_MEANS_INTERRUPT_ENTRY] = on_entry, [USP_MEANS_INTERRUPT_EXIT] = on_return,
        [USP_MEANS_INTERRUPT_RAISE] = on_raise, [USP_MEANS_EXCEPTION_STEP] = on_exception_step,
        [USP_MEANS_FLOW_BREAK] = on_break,
    };
    usp_meaning meaning = usp_meaning_of(event_class);
    if (!handlers[meaning.kind] ||
        (meaning.kind == USP_MEANS_FLOW_BREAK && meaning.variant != USP_BREAK_OVERFLOW))
        return;
    usp_interrupts *all = state;
    if (meaning.kind == USP_MEANS_INTERRUPT_EXIT)
        all->declared |= 1u << meaning.variant;
    usp_interrupt_fields *fields = (all->looks_ahead ? usp_hook_ahead : usp_hook)(
        all->pass, handlers[meaning.kind], state, sizeof *fields);
    if (fields)
        *fields = (usp_interrupt_fields){
            meaning.kind == USP_MEANS_EXCEPTION_STEP ? USP_IRQ_EXCEPTION : meaning.variant,
            meaning.name,
            usp_role_field(&meaning, USP_AS_IRQ_NUMBER),
            usp_role_field(&meaning, USP_AS_IRQ_NAME),
            usp_role_field(&meaning, USP_AS_ACTION),
            usp_role_field(&meaning, USP_AS_CORE)};
}

const usp_served *usp_current_serving(const usp_interrupts *all, const usp_cpu *cpu)
{
    const usp_serving *serving = cpu->slots[all->slot.index];
    if (!serving || !serving->depth)
        return NULL;
    const usp_served *top = &serving->stack[serving->depth - 1];
    bool outlived_switch = cpu->current && top->begin < cpu->since;
    unsigned ending = all->ending | (all->declared & ~all->unended);
    return ending >> top->interrupt->kind & 1 && !outlived_switch ? top : NULL;
}

bool usp_cpu_has_interrupts(const usp_interrupts *all, const usp_cpu *cpu)
{
    return cpu->slots[all->slot.index];
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_interrupts *all = state;
    all->pass = pass;
    all->slot = usp_add_slot(pass, USP_OF_CPU, (usp_slot_kind){.size = sizeof(usp_serving)});
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_map_free(&((usp_interrupts *)state)->interrupts);
}

static USP_KEEPER(keep_interrupt, usp_interrupt, USP_KEPT(kind), USP_KEPT(number), USP_KEPT(name),
                  USP_KEPT(label), USP_KEPT(host), USP_KEPT(index));

USP_KEEPER(usp_keep_served, usp_served, USP_OWNED(interrupt, keep_interrupt), USP_KEPT(begin),
           USP_KEPT(raised_at), USP_KEPT(inside), USP_KEPT(depth), USP_KEPT(matched),
           USP_KEPT(is_inferred));

static USP_KEEPER(keep_raisings, usp_raisings, USP_KEPT(waiting), USP_KEPT_ARRAY(times));

static USP_KEEPER(keep_serving, usp_serving, USP_INNER_ARRAY(stack, usp_keep_served),
                  USP_KEPT(depth), USP_KEPT(lane), USP_INNER(raisings, keep_raisings));

static USP_KEEPER(keep, usp_interrupts, USP_SETUP(pass), USP_KEPT_SLOT(slot, keep_serving),
                  USP_KEPT_MAP(interrupts, usp_interrupt, keep_interrupt), USP_KEPT(ending),
                  USP_SETUP(declared), USP_KEPT(unended), USP_SETUP(looks_ahead),
                  USP_SETUP(listeners));

const usp_part usp_interrupts_part = {
    .state_size = sizeof(usp_interrupts),
    .lets_threads_go = true,
    .start = start,
    .bind = bind_class,
    .gap = on_gap,
    .destroy = destroy,
    .keep = keep,
};

const usp_interrupts *usp_follow_interrupts(usp_pass *pass, usp_interrupt_listener *listener)
{
    usp_interrupts *all = usp_require(pass, &usp_interrupts_part);
    if (all && listener) {
        listener->next = all->listeners;
        all->listeners = listener;
    }
    return all;
}

const usp_interrupts *usp_follow_interrupts_ahead(usp_pass *pass)
{
    usp_interrupts *all = usp_require(pass, &usp_interrupts_part);
    if (all)
        all->looks_ahead = true;
    return all;
}
