#include "state/wakers.h"

#include "state/departures.h"
#include "state/interrupts.h"
#include "state/open_syscalls.h"
#include "state/scheduling.h"

struct usp_wakers {
    usp_pass *pass;
    usp_scheduling_listener listener;
    const usp_interrupts *interrupts;
    const usp_open_syscalls *syscalls;
    usp_slot slot; /* of usp_waker */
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

/* What interrupted the CPU's thread to make this wake-up, or NULL if that thread made it. */
static const char *waking_interrupt(const usp_wakers *wakers, const usp_wakeup *wakeup)
{
    const usp_cpu *cpu = usp_event_cpu(wakers->pass, wakeup->event);
    const usp_interrupt *interrupt = cpu ? usp_current_interrupt(wakers->interrupts, cpu) : NULL;
    if (interrupt)
        return interrupt->label;
    if (is_timer(wakers, wakeup))
        return "[timer]";
    return wakeup->in_interrupt || (wakeup->waker && wakeup->waker->idle) ? "[interrupt]" : NULL;
}

static void on_wakeup(usp_scheduling_listener *listener, const usp_wakeup *wakeup)
{
    usp_wakers *wakers = USP_CONTAINER(listener, usp_wakers, listener);
    usp_pass *pass = wakers->pass;
    usp_waker *last =
        pass->looking_ahead ? NULL : usp_slot_in(pass, wakeup->thread->slots, wakers->slot);
    if (!last)
        return;
    const char *interrupt = waking_interrupt(wakers, wakeup);
    usp_thread *thread = interrupt || wakeup->waker == wakeup->thread ? NULL : wakeup->waker;
    usp_drop_thread(pass, last->thread);
    *last = (usp_waker){usp_hold_thread(thread), interrupt, wakeup->event->time};
}

const usp_waker *usp_last_waker(const usp_wakers *wakers, const usp_thread *thread)
{
    return thread->slots[wakers->slot.index];
}

static void release_waker(void *state, void *waker)
{
    usp_drop_thread(((usp_wakers *)state)->pass, ((usp_waker *)waker)->thread);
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
    usp_follow_scheduling(pass, USP_FOLLOW_STATES, &wakers->listener);
    return UNSPOOL_OK;
}

const usp_part usp_wakers_part = {
    .state_size = sizeof(usp_wakers),
    .lets_threads_go = true,
    .start = start,
};
