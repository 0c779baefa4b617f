/* The first Ctrl-C, SIGTERM or SIGHUP ends the work with the results so far; the second ends the
 * process. Neither leaves an unpacked archive behind, or a serial device in raw mode. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "framework.h"

static _Atomic(unspool_trace *) running;
static _Atomic(const char *) unpacked[2]; /* a command opens two traces at most */
static void (*_Atomic restore_for_command)(void);
static atomic_int received;
static atomic_bool is_fatal;

static void remove_unpacked(void)
{
    for (size_t i = 0; i < CLI_COUNT(unpacked); i++) {
        const char *folder = unpacked[i];
        if (folder)
            unspool_remove_unpacked(folder);
    }
}

static void restore_devices(void)
{
    const unspool_trace *trace = running;
    if (trace)
        unspool_restore_devices(trace);
}

void cli_remove_at_end(void *context, const char *folder)
{
    (void)context;
    unpacked[unpacked[0] != NULL] = cli_keep_text(folder, strlen(folder));
    atexit(remove_unpacked);
}

void cli_die_of(int signal_number)
{
    void (*restore)(void) = restore_for_command;
    if (restore)
        restore();
    remove_unpacked();
    restore_devices();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

void cli_restore_at_end(void (*restore)(void))
{
    static const int deadly[] = {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,    SIGILL, SIGTRAP,
                                 SIGSYS,  SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGXCPU};
    restore_for_command = restore;
    atexit(restore);
    for (size_t i = 0; i < CLI_COUNT(deadly); i++) {
        struct sigaction old;
        if (!sigaction(deadly[i], NULL, &old) && old.sa_handler == SIG_DFL)
            signal(deadly[i], cli_die_of);
    }
}

static void interrupt(int signal_number)
{
    int earlier = atomic_exchange(&received, signal_number);
    unspool_trace *trace = running;
    if (is_fatal || earlier == signal_number)
        cli_die_of(signal_number);
    else if (trace)
        unspool_cancel(trace);
}

static void handle_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < CLI_COUNT(signals); i++) {
        /* A shell makes its background jobs ignore Ctrl-C, and that must stay so. */
        struct sigaction old;
        if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

void cli_cancel_on_interrupt(unspool_trace *trace)
{
    static bool restores_at_exit;
    if (!restores_at_exit)
        restores_at_exit = atexit(restore_devices) == 0;
    running = trace;
    is_fatal = false;
    handle_interrupts();
}

void cli_die_on_interrupt(void)
{
    is_fatal = true;
    handle_interrupts();
    if (received)
        cli_die_of(received);
}

bool cli_interrupted(void)
{
    return received;
}
