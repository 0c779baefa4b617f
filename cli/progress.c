/* A progress bar on standard error, when that is a terminal and the output is not. */
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "framework.h"

#define FIRST_AFTER_MS 300 /* quick work shows no bar */
#define REDRAW_AFTER_MS 100
#define BAR "##############################"
#define BAR_WIDTH ((int)sizeof BAR - 1)

static bool drawn;
static int64_t start, next;

int64_t cli_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void draw(uint64_t done, uint64_t total, int64_t elapsed_ms)
{
    double share = done < total ? (double)done / (double)total : 1;
    double seconds = (double)elapsed_ms / 1000;
    char line[128];
    snprintf(line, sizeof line, "%3.0f%% [%-*.*s] %.0f of %.0f MiB, %.0f s left", share * 100,
             BAR_WIDTH, (int)(share * BAR_WIDTH), BAR, (double)done / (1 << 20),
             (double)total / (1 << 20), seconds / share - seconds);
    struct winsize window;
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) || !window.ws_col ? 80 : window.ws_col;
    fprintf(stderr, "\r%.*s\033[K", columns - 1, line);
    drawn = true;
}

void cli_start_progress(void)
{
    start = cli_milliseconds();
    next = start + FIRST_AFTER_MS;
}

bool cli_progress(void *context, uint64_t done, uint64_t total)
{
    static bool started, wanted;
    (void)context;
    if (!started) {
        started = true;
        wanted = isatty(STDERR_FILENO) && !cli_output_is_terminal();
    }
    if (wanted && done && total && cli_milliseconds() >= next) {
        draw(done, total, cli_milliseconds() - start);
        next = cli_milliseconds() + REDRAW_AFTER_MS;
    }
    return !cli_interrupted();
}

void cli_clear_progress(void)
{
    if (drawn)
        fputs("\r\033[K", stderr);
    drawn = false;
}
