/* Errors, warnings and notices on standard error. */
#include <ctype.h>
#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "framework.h"

#define LINE_SIZE 4096
#define SHOWN_REPEATS 10

static void (*message_taker)(const char *line);

void cli_divert_messages(void (*taker)(const char *line))
{
    message_taker = taker;
}

static void say(const char *label, const char *message)
{
    char text[LINE_SIZE], line[LINE_SIZE + 32];
    unspool_notice plain = {.message = message, .offset = -1};
    cli_clear_progress();
    snprintf(line, sizeof line, "unspool: %s: %s\n", label,
             unspool_notice_text(&plain, text, sizeof text));
    if (message_taker)
        message_taker(line);
    else
        fputs(line, stderr);
}

#define SAY_ARGUMENTS(label, format)                                                               \
    do {                                                                                           \
        char message[LINE_SIZE];                                                                   \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(message, sizeof message, format, arguments);                                     \
        va_end(arguments);                                                                         \
        say(label, message);                                                                       \
    } while (0)

void cli_warn(const char *format, ...)
{
    SAY_ARGUMENTS("warning", format);
}

void cli_error(const char *format, ...)
{
    SAY_ARGUMENTS("error", format);
}

void cli_report_regression(const char *format, ...)
{
    SAY_ARGUMENTS("regression", format);
}

void cli_fail(const char *format, ...)
{
    SAY_ARGUMENTS("error", format);
    exit(CLI_FAILURE);
}

void cli_fail_usage(const char *format, ...)
{
    SAY_ARGUMENTS("error", format);
    const cli_command *command = cli_current_command();
    fprintf(stderr, "See 'unspool %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    exit(CLI_USAGE);
}

/* Notices about one file whose messages differ only in their numbers. */
typedef struct series {
    char *key;
    uint64_t count;
    unspool_notice first_hidden;
    int64_t last_offset;
    struct series *next;
} series;

static struct {
    void *by_key;
    series *hidden, **hidden_end; /* those that went past SHOWN_REPEATS */
    uint64_t faults;
} notices = {.hidden_end = &notices.hidden};

static struct {
    bool reported; /* one by one, or by the command */
    const unspool_print_options *style;
    uint64_t events, packets;
} losses;

static const char *label_of(const unspool_notice *notice)
{
    return notice->kind == UNSPOOL_NOTICE_FAULT ? "damage" : "warning";
}

static int compare_series(const void *a, const void *b)
{
    return strcmp(((const series *)a)->key, ((const series *)b)->key);
}

static series *series_of(const unspool_notice *notice)
{
    char key[LINE_SIZE];
    snprintf(key, sizeof key / 2, "%s %s\n", label_of(notice), notice->file ? notice->file : "");
    size_t size = strlen(key);
    bool in_number = false;
    for (const char *at = notice->message; *at && size < sizeof key; at++) {
        in_number = (in_number ? isalnum : isdigit)((unsigned char)*at);
        if (!in_number)
            key[size++] = *at;
    }
    key[size < sizeof key ? size : size - 1] = '\0';

    series **found = tfind(&(series){.key = key}, &notices.by_key, compare_series);
    if (found)
        return *found;
    series *added = cli_resize(NULL, 1, sizeof *added);
    *added = (series){.key = cli_keep_text(key, strlen(key))};
    if (!tsearch(added, &notices.by_key, compare_series))
        cli_fail("out of memory");
    return added;
}

/* A flood of notices, such as overflows, repeats one text. */
static series *recent_series_of(const unspool_notice *notice)
{
    static struct {
        series *found;
        unspool_notice_kind kind;
        char file[LINE_SIZE], message[LINE_SIZE];
    } last;
    const char *file = notice->file ? notice->file : "";
    if (!last.found || last.kind != notice->kind || strcmp(last.message, notice->message) != 0 ||
        strcmp(last.file, file) != 0) {
        last.found = series_of(notice);
        last.kind = notice->kind;
        snprintf(last.file, sizeof last.file, "%s", file);
        snprintf(last.message, sizeof last.message, "%s", notice->message);
    }
    return last.found;
}

static void report_problem(const unspool_notice *notice)
{
    char text[LINE_SIZE];
    notices.faults += notice->kind == UNSPOOL_NOTICE_FAULT;
    series *alike = recent_series_of(notice);
    alike->last_offset = notice->offset;
    if (++alike->count <= SHOWN_REPEATS) {
        say(label_of(notice), unspool_notice_text(notice, text, sizeof text));
    } else if (alike->count == SHOWN_REPEATS + 1) {
        unspool_notice_text(notice, text, sizeof text);
        alike->first_hidden =
            (unspool_notice){.kind = notice->kind, .message = cli_keep_text(text, strlen(text))};
        *notices.hidden_end = alike;
        notices.hidden_end = &alike->next;
    }
}

static void report_loss(const unspool_notice *notice)
{
    uint64_t *sum = notice->kind == UNSPOOL_NOTICE_LOST_EVENTS ? &losses.events : &losses.packets;
    if (__builtin_add_overflow(*sum, notice->count, sum))
        *sum = UINT64_MAX;
    if (losses.style) {
        char text[LINE_SIZE];
        cli_clear_progress();
        fprintf(stderr, "%s\n", unspool_loss_text(notice, losses.style, text, sizeof text));
    }
}

void cli_report_losses(const unspool_print_options *style)
{
    losses.reported = true;
    losses.style = style;
}

void cli_notice(void *context, const unspool_notice *notice)
{
    (void)context;
    /* An overflow has a place and no count, and may come thousands of times, as a warning may. */
    if (notice->count &&
        (notice->kind == UNSPOOL_NOTICE_LOST_EVENTS || notice->kind == UNSPOOL_NOTICE_LOST_PACKETS))
        report_loss(notice);
    else
        report_problem(notice);
}

uint64_t cli_fault_count(void)
{
    return notices.faults;
}

void cli_sum_up_notices(void)
{
    for (; notices.hidden; notices.hidden = notices.hidden->next) {
        const series *alike = notices.hidden;
        uint64_t more = alike->count - SHOWN_REPEATS - 1;
        char text[LINE_SIZE], last[64] = "";
        if (alike->last_offset >= 0)
            snprintf(last, sizeof last, ", the last at offset %" PRId64, alike->last_offset);
        snprintf(text, sizeof text, "%s (and %" PRIu64 " more like it%s)",
                 alike->first_hidden.message, more, last);
        say(label_of(&alike->first_hidden), more ? text : alike->first_hidden.message);
    }
    notices.hidden_end = &notices.hidden;
    if (!losses.reported && losses.events)
        cli_warn("the tracer discarded %" PRIu64 " event%s", losses.events,
                 losses.events == 1 ? "" : "s");
    if (!losses.reported && losses.packets)
        cli_warn("the tracer discarded %" PRIu64 " packet%s", losses.packets,
                 losses.packets == 1 ? "" : "s");
    losses.events = losses.packets = 0;
}
