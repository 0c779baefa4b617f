#include "state/wakers.h"

#include <stdlib.h>

#include "state/departures.h"
#include "state/keeper.h"
#include "state/open_syscalls.h"
#include "state/scheduling.h"

/* The numbers of Linux's soft interrupts. */
enum {
    SOFT_TIMER = 1,
    SOFT_NET_RX = 3,
    SOFT_BLOCK = 4,
    SOFT_HRTIMER = 8
};

struct usp_wakers {
    usp_pass *pass;
    usp_scheduling_listener listener;
    const usp_interrupts *interrupts;
    const usp_open_syscalls *syscalls;
    usp_slot slot;     /* of usp_waker */
    usp_slot cpu_slot; /* of usp_served: the last interrupt in which a block request completed */
    usp_waker current;
    bool looks_ahead;
    USP_VECTOR(bool) has_completions; /* by the host's index */
};

/* Only a timer or a signal ends such a sleep, and the timer's interrupt is seldom recorded. */
static bool is_timer(const usp_wakers *wakers, const usp_wakeup *wakeup)
{
    const char *sleeper = usp_current_syscall(wakers->syscalls, wakeup->thread);
    if (!sleeper || !strstr(sleeper, "nanosleep"))
        return false;
    const char *waker = wakeup->waker ? usp_current_syscall(wakers->syscalls, wakeup->waker) : NULL;
    return !(waker && (strstr(waker, "kill") || strstr(waker, "exit")));
}

bool usp_receives_packets(const usp_interrupt *interrupt)
{
    return interrupt->kind == USP_IRQ_SOFT && interrupt->number == SOFT_NET_RX;
}

static void on_completion(void *state, void *binding, const unspool_event *event)
{
    (void)binding;
    const usp_wakers *wakers = state;
    usp_cpu *cpu = usp_event_cpu(wakers->pass, event);
    const usp_served *served = cpu ? usp_current_serving(wakers->interrupts, cpu) : NULL;
    usp_served *last = served ? usp_slot_in(wakers->pass, cpu->slots, wakers->cpu_slot) : NULL;
    if (last)
        *last = *served;
}

static bool serves_disk(const usp_wakers *wakers, const usp_cpu *cpu, const usp_served *served)
{
    const usp_interrupt *interrupt = served->interrupt;
    size_t host = cpu->host->index;
    if (host >= wakers->has_completions.count || !wakers->has_completions.items[host])
        return interrupt->kind == USP_IRQ_SOFT && interrupt->number == SOFT_BLOCK;
    const usp_served *last = cpu->slots[wakers->cpu_slot.index];
    return last && last->interrupt == interrupt && last->begin == served->begin;
}

/* A hard one goes by a name such as local_timer or arch_timer. */
static bool serves_timers(const usp_interrupt *interrupt)
{
    if (interrupt->kind == USP_IRQ_SOFT)
        return interrupt->number == SOFT_TIMER || interrupt->number == SOFT_HRTIMER;
    return interrupt->kind == USP_IRQ_TIMER ||
           (interrupt->name && strstr(interrupt->name, "timer"));
}

static usp_cause cause_of(const usp_wakers *wakers, const usp_cpu *cpu, const usp_served *served)
{
    if (serves_disk(wakers, cpu, served))
        return USP_CAUSE_DISK;
    if (serves_timers(served->interrupt))
        return USP_CAUSE_TIMER;
    return usp_receives_packets(served->interrupt) ? USP_CAUSE_NETWORK : USP_CAUSE_INTERRUPT;
}

static usp_waker find_waker(const usp_wakers *wakers, const usp_wakeup *wakeup)
{
    int64_t time = wakeup->event->time;
    const usp_cpu *cpu = usp_event_cpu(wakers->pass, wakeup->event);
    const usp_served *served = cpu ? usp_current_serving(wakers->interrupts, cpu) : NULL;
    if (served)
        return (usp_waker){NULL, served->interrupt->label, time, cause_of(wakers, cpu, served)};
    if (is_timer(wakers, wakeup))
        return (usp_waker){NULL, "[timer]", time, USP_CAUSE_TIMER};
    if (wakeup->in_interrupt || (wakeup->waker && wakeup->waker->idle))
        return (usp_waker){NULL, "[interrupt]", time, USP_CAUSE_INTERRUPT};
    if (!wakeup->waker || wakeup->waker == wakeup->thread)
        return (usp_waker){.time = time};
    return (usp_waker){wakeup->waker, NULL, time, USP_CAUSE_THREAD};
}

static void on_wakeup(usp_scheduling_listener *listener, const usp_wakeup *wakeup)
{
    usp_wakers *wakers = USP_CONTAINER(listener, usp_wakers, listener);
    usp_pass *pass = wakers->pass;
    wakers->current = find_waker(wakers, wakeup);
    usp_waker *last =
        pass->looking_ahead ? NULL : usp_slot_in(pass, wakeup->thread->slots, wakers->slot);
    if (!last)
        return;
    usp_hold_thread(wakers->current.thread);
    usp_drop_thread(pass, last->thread);
    *last = wakers->current;
}

const usp_waker *usp_current_waker(const usp_wakers *wakers)
{
    return &wakers->current;
}

void usp_tell_wakers_ahead(usp_wakers *wakers)
{
    wakers->looks_ahead = true;
    usp_follow_interrupts_ahead(wakers->pass);
}

const usp_waker *usp_last_waker(const usp_wakers *wakers, const usp_thread *thread)
{
    return thread->slots[wakers->slot.index];
}

static void release_waker(void *state, void *waker)
{
    usp_drop_thread(((usp_wakers *)state)->pass, ((usp_waker *)waker)->thread);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_wakers *wakers = state;
    usp_pass *pass = wakers->pass;
    if (!usp_means(event_class, USP_MEANS_BLOCK_COMPLETE))
        return;
    size_t host = pass->origin->host->index;
    if (host < wakers->has_completions.count || USP_RESIZE(&wakers->has_completions, host + 1))
        wakers->has_completions.items[host] = true;
    else
        pass->out_of_memory = true;
    (wakers->looks_ahead ? usp_hook_ahead : usp_hook)(pass, on_completion, wakers, 0);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_wakers *wakers = state;
    wakers->pass = pass;
    wakers->listener.woken = on_wakeup;
    wakers->interrupts = usp_follow_interrupts(pass, NULL);
    wakers->syscalls = usp_follow_syscalls(pass, NULL);
    wakers->slot = usp_add_slot(pass, USP_OF_THREAD,
                                (usp_slot_kind){sizeof(usp_waker), release_waker, .state = wakers});
    wakers->cpu_slot = usp_add_slot(pass, USP_OF_CPU, (usp_slot_kind){.size = sizeof(usp_served)});
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &wakers->listener);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    free(((usp_wakers *)state)->has_completions.items);
}

static USP_KEEPER(keep_waker, usp_waker, USP_KEPT(thread), USP_KEPT(interrupt), USP_KEPT(time),
                  USP_KEPT(cause));

static USP_KEEPER(keep, usp_wakers, USP_SETUP(pass), USP_SETUP(listener), USP_SETUP(interrupts),
                  USP_SETUP(syscalls), USP_KEPT_SLOT(slot, keep_waker),
                  USP_KEPT_SLOT(cpu_slot, usp_keep_served), USP_SETUP(current),
                  USP_SETUP(looks_ahead), USP_SETUP(has_completions));

const usp_part usp_wakers_part = {
    .state_size = sizeof(usp_wakers),
    .lets_threads_go = true,
    .start = start,
    .bind = bind_class,
    .destroy = destroy,
    .keep = keep,
};
