/* Times on the command line: babeltrace2's forms, and seconds from the start of the trace. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "framework.h"

typedef struct written_time {
    enum {
        FROM_ORIGIN,
        FROM_START,
        TIME_OF_DAY,
        DATE
    } form;
    struct tm calendar;
    int64_t ns; /* all of it, or what comes on top of the calendar's time */
} written_time;

static bool skip(const char **text, char character)
{
    bool found = **text == character;
    *text += found;
    return found;
}

static bool read_digits(const char **text, int count, int low, int high, int *value)
{
    for (*value = 0; count--; ++*text) {
        if (!isdigit((unsigned char)**text))
            return false;
        *value = *value * 10 + (**text - '0');
    }
    return *value >= low && *value <= high;
}

/* The end of the text: nothing, or a point and one to nine digits. */
static bool read_fraction(const char *text, int64_t *ns)
{
    *ns = 0;
    if (skip(&text, '.') && !*text)
        return false;
    for (int64_t unit = CLI_NS_PER_SECOND / 10; unit && isdigit((unsigned char)*text); unit /= 10)
        *ns += unit * (*text++ - '0');
    return !*text;
}

static bool to_ns(int64_t seconds, int64_t ns, int64_t *sum)
{
    return !__builtin_mul_overflow(seconds, CLI_NS_PER_SECOND, &seconds) &&
           !__builtin_add_overflow(seconds, ns, sum);
}

static bool read_seconds(const char *text, int64_t *ns)
{
    bool negative = skip(&text, '-');
    if (!negative)
        skip(&text, '+');
    if (!isdigit((unsigned char)*text))
        return false;
    int64_t seconds = 0;
    for (; isdigit((unsigned char)*text); text++)
        if ((seconds = seconds * 10 + (*text - '0')) > INT64_MAX / CLI_NS_PER_SECOND)
            return false;
    if (!read_fraction(text, ns) || !to_ns(seconds, *ns, ns))
        return false;
    *ns = negative ? -*ns : *ns;
    return true;
}

static bool read_nanoseconds(const char *text, int64_t *ns)
{
    char *end;
    errno = 0;
    *ns = strtoll(text, &end, 10);
    return end > text && !errno && strcmp(end, "ns") == 0;
}

static bool read_time_of_day(const char *text, written_time *time)
{
    struct tm *calendar = &time->calendar;
    if (!read_digits(&text, 2, 0, 24, &calendar->tm_hour) || !skip(&text, ':') ||
        !read_digits(&text, 2, 0, 59, &calendar->tm_min))
        return false;
    return !*text || (skip(&text, ':') && read_digits(&text, 2, 0, 60, &calendar->tm_sec) &&
                      !isdigit((unsigned char)*text) && read_fraction(text, &time->ns));
}

static bool read_date(const char *text, written_time *time)
{
    int year, month, day;
    if (!read_digits(&text, 4, 1678, 2261, &year) || !skip(&text, '-') ||
        !read_digits(&text, 2, 1, 12, &month) || !skip(&text, '-') ||
        !read_digits(&text, 2, 1, 31, &day))
        return false;
    time->calendar = (struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    timegm(&time->calendar); /* moves a day that its month lacks */
    return time->calendar.tm_mday == day &&
           (!*text || ((skip(&text, ' ') || skip(&text, 'T')) && read_time_of_day(text, time)));
}

static bool read_time(const char *text, written_time *time)
{
    *time = (written_time){.form = *text == '+' ? FROM_START : FROM_ORIGIN};
    if (read_seconds(text, &time->ns) || read_nanoseconds(text, &time->ns))
        return true;
    *time = (written_time){.form = TIME_OF_DAY};
    if (read_time_of_day(text, time))
        return true;
    *time = (written_time){.form = DATE};
    return read_date(text, time);
}

static _Noreturn void refuse_time(const char *text)
{
    cli_fail_usage(
        "'%s' is not a time; write YYYY-MM-DD [hh:mm[:ss[.ns]]], hh:mm[:ss[.ns]], "
        "[-]SECONDS[.ns], +SECONDS[.ns] from the start of the trace, or nanoseconds as in 1500ns",
        text);
}

void cli_set_time(const cli_option *option, const char *text)
{
    written_time time;
    if (!read_time(text, &time))
        refuse_time(text);
    cli_set_text(option, text);
}

int64_t cli_parse_seconds(const cli_option *option, const char *text)
{
    int64_t ns;
    if (!read_seconds(text, &ns))
        cli_fail_usage("--%s takes seconds with up to nine decimals, not '%s'", option->name, text);
    return ns;
}

static int64_t first_event_time(unspool_trace *trace)
{
    unspool_selection first = {.size = sizeof first, .limit = 1, .jobs = 1};
    unspool_cursor *cursor;
    const unspool_batch *batch;
    int64_t time = UNSPOOL_NO_TIME;
    if (unspool_cursor_open(trace, &first, &cursor, NULL) != UNSPOOL_OK)
        return time;
    if (unspool_cursor_next(cursor, -1, &batch, NULL) == UNSPOOL_OK)
        time = unspool_event_time(batch->events[0]);
    unspool_cursor_close(cursor);
    return time;
}

/* When the first packet begins, which is where babeltrace2 takes the date from. */
static int64_t first_packet_time(const unspool_trace *trace)
{
    int64_t first = UNSPOOL_NO_TIME;
    for (size_t i = 0; i < unspool_stream_count(trace); i++) {
        int64_t begin = unspool_stream_describe(unspool_stream_at(trace, i))->begin;
        if (begin != UNSPOOL_NO_TIME && (first == UNSPOOL_NO_TIME || begin < first))
            first = begin;
    }
    return first;
}

/* A live source can be read only once, and starts now. */
static int64_t start_of(unspool_trace *trace, bool by_packets)
{
    if (unspool_is_live(trace)) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        return (int64_t)now.tv_sec * CLI_NS_PER_SECOND + now.tv_nsec;
    }
    int64_t start = by_packets ? first_packet_time(trace) : UNSPOOL_NO_TIME;
    if (start == UNSPOOL_NO_TIME)
        start = first_event_time(trace);
    return start == UNSPOOL_NO_TIME ? 0 : start;
}

int64_t cli_time(const cli_job *job, const char *text)
{
    written_time time;
    if (!read_time(text, &time))
        refuse_time(text);
    int64_t ns;
    if (time.form == FROM_ORIGIN)
        return time.ns;
    if (time.form == FROM_START)
        return __builtin_add_overflow(start_of(job->trace, false), time.ns, &ns) ? INT64_MAX : ns;

    bool utc = cli_times_are_utc();
    if (time.form == TIME_OF_DAY) {
        time_t start = start_of(job->trace, true) / CLI_NS_PER_SECOND;
        struct tm day;
        (utc ? gmtime_r : localtime_r)(&start, &day);
        time.calendar.tm_year = day.tm_year;
        time.calendar.tm_mon = day.tm_mon;
        time.calendar.tm_mday = day.tm_mday;
    }
    time.calendar.tm_isdst = -1;
    if (!to_ns((utc ? timegm : mktime)(&time.calendar), time.ns, &ns))
        refuse_time(text);
    return ns;
}
