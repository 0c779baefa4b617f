/* The first Ctrl-C or SIGTERM ends the work with the results so far; the second ends the process.
 */
#include <signal.h>
#include <stdatomic.h>

#include "framework.h"

static _Atomic(unspool_trace *) running;
static atomic_int received;

static void cancel(int signal_number)
{
    received = signal_number;
    unspool_trace *trace = running;
    if (trace)
        unspool_cancel(trace);
}

static void handle_interrupts(void (*handler)(int))
{
    static const int signals[] = {SIGINT, SIGTERM};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_RESETHAND};
    for (size_t i = 0; i < CLI_COUNT(signals); i++) {
        /* A shell makes its background jobs ignore Ctrl-C, and that must stay so. */
        struct sigaction old;
        if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

void cli_cancel_on_interrupt(unspool_trace *trace)
{
    running = trace;
    handle_interrupts(cancel);
}

void cli_die_on_interrupt(void)
{
    handle_interrupts(SIG_DFL);
}

bool cli_interrupted(void)
{
    return received;
}

void cli_pass_interrupt_on(void)
{
    cli_die_on_interrupt();
    if (received)
        raise(received);
}
