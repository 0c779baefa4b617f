/* A bundle is accepted only if all its interrupts are known, and its CPU serves none. Its events
 * then change nothing but the figures and that CPU's raisings. */
#include "state/interrupt_bundles.h"

#include "state/interrupt_sums.h"
#include "state/keeper.h"
#include "state/serving.h"

#define NO_CPU UINT64_MAX /* the key of an event that has nothing to do with interrupts */

typedef struct interrupt_bundles {
    usp_bundler bundler;
    usp_pass *pass;
    usp_interrupts *all;
    usp_list classes; /* by index: a usp_interrupt_class, or NULL */
} interrupt_bundles;

static usp_bundle *make(const usp_bundler *bundler, usp_chunk *chunk)
{
    const interrupt_bundles *self = USP_CONTAINER(bundler, const interrupt_bundles, bundler);
    return usp_list_count(&self->classes) ? usp_sum_interrupts(&self->classes, chunk) : NULL;
}

static bool key_of(const usp_bundler *bundler, const unspool_event *event, uint64_t *key)
{
    const interrupt_bundles *self = USP_CONTAINER(bundler, const interrupt_bundles, bundler);
    const usp_interrupt_class *known = usp_list_get(&self->classes, event->class_index);
    *key = known ? usp_cpu_key(known, event) : NO_CPU;
    for (const usp_hooked *hook = self->pass->routes.items[event->class_index].hooks;
         hook && !known; hook = hook->next)
        if (hook->state == self->all)
            return false;
    return true;
}

static bool accepts(usp_bundler *bundler, usp_bundle *bundle)
{
    const interrupt_bundles *self = USP_CONTAINER(bundler, interrupt_bundles, bundler);
    const usp_pass *pass = self->pass;
    const usp_lane *lane = usp_known_lane(pass, bundle->mark.packet->stream);
    const usp_serving *serving = lane && lane->cpu ? lane->cpu->slots[self->all->slot.index] : NULL;
    if (!serving || serving->depth || serving->lane != lane ||
        usp_lane_lost_since(lane, bundle->first->time) ||
        (bundle->first->time < pass->begin) != (bundle->mark.time < pass->begin))
        return false;
    usp_interrupt_bundle *made = USP_CONTAINER(bundle, usp_interrupt_bundle, bundle);
    for (size_t i = 0; i < made->count; i++) {
        struct usp_bundled_interrupt *each = &made->interrupts[i];
        each->sum.interrupt = usp_map_get(
            &self->all->interrupts, usp_interrupt_key(lane->cpu->host, each->kind, each->number));
        if (!each->sum.interrupt || each->sum.interrupt->number != each->number)
            return false;
    }
    return true;
}

static void take(usp_bundler *bundler, const usp_bundle *bundle)
{
    const interrupt_bundles *self = USP_CONTAINER(bundler, interrupt_bundles, bundler);
    const usp_interrupt_bundle *made = USP_CONTAINER(bundle, const usp_interrupt_bundle, bundle);
    usp_cpu *cpu = self->pass->lane->cpu;
    usp_raisings *raisings = &((usp_serving *)cpu->slots[self->all->slot.index])->raisings;
    for (size_t i = 0; i < made->count; i++) {
        const struct usp_bundled_interrupt *each = &made->interrupts[i];
        usp_interrupt_sum sum = each->sum;
        self->all->ending |= 1u << each->kind;
        if (each->kind == USP_IRQ_SOFT) {
            if (each->first_raising != UNSPOOL_NO_TIME)
                usp_raise(raisings, (uint64_t)each->number, each->first_raising);
            usp_note_delay(&sum.delay, usp_take_raising(raisings, (uint64_t)each->number),
                           each->first_entry);
        }
        if (sum.count && bundle->mark.time >= self->pass->begin)
            self->all->listeners->add_sum(self->all->listeners, cpu, &sum);
    }
    for (unsigned vector = 0; vector < USP_SOFTIRQ_COUNT; vector++)
        if (made->left.waiting >> vector & 1)
            usp_raise(raisings, vector, made->left.times[vector]);
}

static void bind(void *state, const unspool_class *event_class)
{
    interrupt_bundles *self = state;
    usp_pass *pass = self->pass;
    const usp_hooked *hook = pass->route->hooks;
    if (pass->bundler != &self->bundler || !hook || hook->state != self->all || hook->next)
        return;
    const usp_interrupt_fields *fields = hook->binding;
    usp_interrupt_class known = {usp_meaning_of(event_class).kind, fields->kind, fields->number,
                                 usp_bind_cpu(event_class), pass->origin->host};
    if (known.meaning == USP_MEANS_EXCEPTION_STEP || known.meaning == USP_MEANS_FLOW_BREAK ||
        known.kind == USP_IRQ_ISR || fields->core || (known.cpu && !known.cpu->in_packet))
        return;
    usp_list_for_class(pass, &self->classes, event_class, &known, sizeof known);
}

static unspool_status start(void *state, usp_pass *pass)
{
    interrupt_bundles *self = state;
    *self = (interrupt_bundles){
        {make, key_of, accepts, take}, pass, usp_require(pass, &usp_interrupts_part)};
    if (self->all && usp_may_offer_bundler(pass))
        pass->bundler = &self->bundler;
    return UNSPOOL_OK;
}

const usp_part usp_interrupt_bundles_part = {
    .lets_threads_go = true,
    .state_size = sizeof(interrupt_bundles),
    .start = start,
    .bind = bind,
    .keep = usp_keep_nothing,
};
