#include "screen.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, with no cursor, and on which a line of wide characters does not wrap. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define SHOWN_MESSAGES 3
#define TOO_MANY_MESSAGES                                                                          \
    "unspool: warning: some messages were left out; redirect standard error to get all\n"

static struct termios original;
static atomic_bool is_entered, is_stale, was_continued;
static int keyboard = -1;

static struct {
    char shown[SHOWN_MESSAGES][512]; /* a ring */
    size_t count;
    char held[64 << 10]; /* for standard error, if that is a terminal too */
    atomic_size_t held_size;
    atomic_bool has_dropped;
} messages;

/* ---- Taking the terminal and giving it back. Signal handlers call these. ---- */

static void write_all(int descriptor, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(descriptor, bytes, size);
        if (written < 0 && errno != EINTR)
            return;
        bytes += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
}

/* Gives the mask to go back to. With SIGTTOU blocked, the modes can be set even if the shell has
 * already taken the terminal. */
static sigset_t put_off_suspension(void)
{
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTSTP);
    sigaddset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

static void leave(void)
{
    if (!is_entered)
        return;
    sigset_t mask = put_off_suspension();
    tcsetattr(STDOUT_FILENO, TCSANOW, &original);
    write_all(STDOUT_FILENO, LEAVE, sizeof LEAVE - 1);
    is_entered = false;
    write_all(STDERR_FILENO, messages.held, atomic_exchange(&messages.held_size, 0));
    if (atomic_exchange(&messages.has_dropped, false))
        write_all(STDERR_FILENO, TOO_MANY_MESSAGES, sizeof TOO_MANY_MESSAGES - 1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void on_signal(int signal_number)
{
    int saved = errno;
    if (signal_number == SIGTSTP) {
        leave();
        struct sigaction own;
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
        raise(SIGTSTP);
        sigaction(SIGTSTP, &own, NULL);
    }
    was_continued |= signal_number == SIGCONT;
    is_stale = true;
    errno = saved;
}

static bool is_in_foreground(void)
{
    pid_t group = tcgetpgrp(STDOUT_FILENO);
    return group < 0 || group == getpgrp();
}

/* Also when it was entered already, since a shell resets the modes of a job that was stopped.
 * Ctrl-S is off, or it could hold up the way out. */
static void enter(void)
{
    sigset_t mask = put_off_suspension();
    if (is_entered || tcgetattr(STDOUT_FILENO, &original) == 0) {
        struct termios modes = original;
        modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        modes.c_iflag &= ~(tcflag_t)IXON;
        modes.c_cc[VMIN] = 1;
        modes.c_cc[VTIME] = 0;
        is_entered = is_stale = true;
        tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
        cli_write(NULL, ENTER, sizeof ENTER - 1);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* ---- Messages ---- */

static void take_message(const char *line)
{
    char *shown = messages.shown[messages.count++ % SHOWN_MESSAGES];
    snprintf(shown, sizeof messages.shown[0], "%s", line);
    is_stale = true;
    size_t size = strlen(line);
    sigset_t mask = put_off_suspension();
    if (!is_entered || !isatty(STDERR_FILENO)) {
        fputs(line, stderr);
    } else if (size <= sizeof messages.held - messages.held_size) {
        memcpy(messages.held + messages.held_size, line, size);
        messages.held_size += size;
    } else {
        messages.has_dropped = true;
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* ---- The interface ---- */

bool cli_has_screen(void)
{
    const char *kind = getenv("TERM");
    return cli_output_is_terminal() && !(kind && strcmp(kind, "dumb") == 0);
}

void cli_open_screen(void)
{
    /* Standard input may be the trace. */
    const char *device = tcgetpgrp(STDOUT_FILENO) >= 0 ? "/dev/tty" : ttyname(STDOUT_FILENO);
    keyboard = device ? open(device, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    cli_restore_at_end(leave);
    cli_divert_messages(take_message);
    static const int signals[] = {SIGTSTP, SIGCONT, SIGWINCH};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NODEFER}, old;
    for (size_t i = 0; i < CLI_COUNT(signals); i++)
        if (signals[i] != SIGTSTP || (!sigaction(SIGTSTP, NULL, &old) && old.sa_handler != SIG_IGN))
            sigaction(signals[i], &action, NULL);
}

void cli_close_screen(void)
{
    leave();
    cli_divert_messages(NULL);
    if (keyboard >= 0)
        close(keyboard);
    keyboard = -1;
}

bool cli_screen_is_stale(void)
{
    if (!is_in_foreground())
        return false;
    if (atomic_exchange(&was_continued, false) || !is_entered)
        enter();
    return atomic_exchange(&is_stale, false);
}

bool cli_screen_was_quit(void)
{
    char keys[64];
    ssize_t count =
        is_entered && keyboard >= 0 && is_in_foreground() ? read(keyboard, keys, sizeof keys) : 0;
    return count > 0 && (memchr(keys, 'q', (size_t)count) || memchr(keys, 'Q', (size_t)count));
}

static struct winsize window(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row && size.ws_col ? size : (struct winsize){.ws_row = 24, .ws_col = 80};
}

/* They take no more than a quarter of the screen. */
static size_t shown_messages(struct winsize size)
{
    size_t count = messages.count < SHOWN_MESSAGES ? messages.count : SHOWN_MESSAGES;
    return count < size.ws_row / 4u ? count : size.ws_row / 4u;
}

size_t cli_screen_lines(void)
{
    struct winsize size = window();
    return size.ws_row - shown_messages(size);
}

/* The last column stays empty, since erasing the rest of a full line would take it too. */
static void draw_line(FILE *picture, size_t row, const char *text, size_t size, size_t columns)
{
    size_t end = 0;
    for (size_t width = 0; end < size; end++)
        if ((text[end] & 0xC0) != 0x80 && ++width >= columns)
            break;
    fprintf(picture, "\033[%zu;1H%.*s\033[K", row + 1, (int)end, text);
}

void cli_draw_screen(const char *text, size_t size)
{
    char *bytes = NULL;
    size_t byte_count = 0;
    FILE *picture = open_memstream(&bytes, &byte_count);
    if (!picture)
        cli_fail("out of memory");
    struct winsize screen = window();
    size_t row = 0, foot = shown_messages(screen);
    for (size_t at = 0; row < screen.ws_row - foot; row++) {
        const char *end = at < size ? memchr(text + at, '\n', size - at) : NULL;
        size_t length = end ? (size_t)(end - text) - at : 0;
        draw_line(picture, row, end ? text + at : "", length, screen.ws_col);
        at += length + 1;
    }
    for (size_t i = messages.count - foot; i < messages.count; i++) {
        const char *message = messages.shown[i % SHOWN_MESSAGES];
        draw_line(picture, row++, message, strcspn(message, "\n"), screen.ws_col);
    }
    if (fclose(picture))
        cli_fail("out of memory");
    sigset_t mask = put_off_suspension();
    if (is_entered && is_in_foreground())
        cli_write(NULL, bytes, byte_count);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    free(bytes);
}
