/* Tells the kinds of line apart, and parses the columns before an event's name. */
#include "formats/ftrace/text/line.h"

#include "formats/ftrace/source.h"

/* A thread's name is padded to these widths, which tells it from an instance's name before it. */
#define COMM_WIDTH 16
#define LATENCY_COMM_WIDTH 8

bool ft_take_decimal(ft_slice *text, uint64_t *value)
{
    const char *at = text->at;
    uint64_t number = 0;
    for (; at < text->end && ft_is_digit(*at); at++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, (unsigned)(*at - '0'), &number))
            return false;
    *value = number;
    bool found = at > text->at;
    text->at = at;
    return found;
}

bool ft_take_signed(ft_slice *text, uint64_t *value)
{
    ft_slice rest = *text;
    bool negative = ft_take(&rest, "-");
    if (!ft_take_decimal(&rest, value) || *value > (uint64_t)INT64_MAX + negative)
        return false;
    *value = negative ? -*value : *value;
    *text = rest;
    return true;
}

static int hexadecimal_digit(char c)
{
    int lower = c | ' ';
    return ft_is_digit(c) ? c - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

bool ft_take_hexadecimal(ft_slice *text, uint64_t *value)
{
    ft_slice rest = *text;
    ft_take(&rest, "0x");
    const char *first = rest.at;
    *value = 0;
    for (int digit; rest.at < rest.end && (digit = hexadecimal_digit(*rest.at)) >= 0; rest.at++)
        *value = *value << 4 | (unsigned)digit;
    if (rest.at == first || rest.at - first > 16)
        return false;
    *text = rest;
    return true;
}

bool ft_take_time(ft_slice *text, uint64_t unit, uint64_t *ns)
{
    ft_slice rest = *text;
    if (!ft_take_decimal(&rest, ns) || __builtin_mul_overflow(*ns, unit, ns) ||
        *ns >= TP_TIME_LIMIT)
        return false;
    if (ft_take(&rest, "."))
        for (; rest.at < rest.end && ft_is_digit(*rest.at); rest.at++)
            *ns += (uint64_t)(*rest.at - '0') * (unit /= 10);
    *text = rest;
    return true;
}

/* The bits that a letter of `letters` stands for, or -1. */
static int flag_bits(char letter, const char *letters, const uint8_t *bits)
{
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? bits[found - letters] : -1;
}

bool ft_add_flags(ft_line *line, ft_slice letters)
{
    static const uint8_t off[] = {0, 0x01, 0x02, 0x80, 0x81};
    static const uint8_t resched[] = {0, 0x24, 0x04, 0x20, 0x02, 0x22, 0x06, 0x26};
    static const uint8_t inside[] = {0, 0x08, 0x10, 0x18, 0x40, 0x48};
    size_t size = ft_size(letters);
    if (size < 4 || size > 8)
        return false;
    /* A real-time kernel has a letter and a digit more, for lazy preemption. */
    const char *later = letters.at + (size > 5 ? 3 : 2);
    int parts[] = {flag_bits(letters.at[0], ".dXbD", off),
                   flag_bits(letters.at[1], ".NnplLbB", resched),
                   flag_bits(later[0], ".hsHzZ", inside)};
    int depth = later[1] == '.' ? 0 : hexadecimal_digit(later[1]);
    int migration = size > 4 ? hexadecimal_digit(letters.end[-1]) : 0;
    if ((parts[0] | parts[1] | parts[2] | depth) < 0)
        return false;
    ft_add_number(line, "common_flags", FT_HEXADECIMAL, (unsigned)(parts[0] | parts[1] | parts[2]));
    ft_add_number(line, "preempt_count", FT_UNSIGNED,
                  (unsigned)(depth | USP_MAX(migration, 0) << 4));
    return true;
}

static bool take_cpu(ft_slice *text, ft_line *line)
{
    uint64_t cpu;
    bool found = ft_take_decimal(text, &cpu) && cpu <= UINT32_MAX;
    line->cpu = found ? (uint32_t)cpu : 0;
    return found;
}

/* Seconds with a fraction; microseconds and a mark of delay; or else a count of ticks. */
static bool take_timestamp(ft_slice *text, ft_line *line)
{
    ft_slice whole = *text;
    uint64_t ticks;
    if (!ft_take_decimal(&whole, &ticks))
        return false;
    bool in_seconds = ft_take(&whole, "."), in_microseconds = !in_seconds && ft_take(&whole, "us");
    line->has_time = true;
    line->counts_ticks = !in_seconds && !in_microseconds;
    if (!ft_take_time(text,
                      in_seconds        ? USP_NS_PER_SECOND
                      : in_microseconds ? 1000
                                        : 1,
                      &line->time))
        return false;
    if (in_microseconds && ft_take(text, "us") && ft_size(*text) > 1 && *text->at != ':')
        text->at++;
    return ft_take(text, ":");
}

static void split_task(ft_slice task, size_t width, ft_line *line, ft_slice *comm)
{
    line->has_instance_column = ft_size(task) >= width + 2;
    if (line->has_instance_column) {
        ft_slice before = ft_trim((ft_slice){task.at, task.end - width});
        if (ft_take_last(&before, ":")) {
            line->instance = before;
            task.at = task.end - width;
        }
    }
    ft_take_spaces(&task);
    /* The kernel writes this for a name that it has not saved. */
    ft_take(&task, "<...>");
    *comm = task;
}

/* Tries the dash at `dash` as the one between a thread's name and its ID. */
static bool take_columns(ft_slice *text, const char *dash, ft_line *line)
{
    ft_slice rest = {dash + 1, text->end};
    uint64_t tid, tgid;
    if (!ft_take_decimal(&rest, &tid) || !ft_take_spaces(&rest))
        return false;
    line->count = 0;
    ft_add_number(line, "tid", FT_SIGNED, tid);
    ft_add_string(line, "comm", rest);
    if (ft_take(&rest, "(")) {
        ft_slice group = ft_trim(ft_take_until(&rest, ')'));
        if (ft_take_decimal(&group, &tgid))
            ft_add_number(line, "tgid", FT_SIGNED, tgid);
        ft_take(&rest, ")");
        ft_take_spaces(&rest);
    }
    bool is_latency = !ft_take(&rest, "[");
    if (!take_cpu(&rest, line) || (!is_latency && !ft_take(&rest, "]")))
        return false;
    ft_take_spaces(&rest);
    if (rest.at < rest.end && !ft_is_digit(*rest.at) &&
        !ft_add_flags(line, ft_take_until(&rest, ' ')))
        return false;
    ft_take_spaces(&rest);
    if (!take_timestamp(&rest, line))
        return false;
    ft_take_spaces(&rest);
    if (ft_take(&rest, "(+") || ft_take(&rest, "(-")) { /* trace-cmd's --ts-diff */
        ft_take_until(&rest, ')');
        ft_take(&rest, ")");
        ft_take_spaces(&rest);
    }
    split_task((ft_slice){text->at, dash}, is_latency ? LATENCY_COMM_WIDTH : COMM_WIDTH, line,
               &line->values[1].text);
    line->has_tid = true;
    line->context_count = line->count;
    *text = rest;
    return true;
}

static ft_line_kind parse_comment(ft_slice text, ft_line *line)
{
    uint64_t kept, written;
    if (ft_take(&text, "##### CPU ") && take_cpu(&text, line) && ft_take(&text, " buffer started"))
        return FT_LINE_CPU_STARTS;
    if (!ft_take(&text, "# entries-in-buffer/entries-written: ") ||
        !ft_take_decimal(&text, &kept) || !ft_take(&text, "/") ||
        !ft_take_decimal(&text, &written) || written <= kept)
        return FT_LINE_IDLE;
    line->lost = written - kept;
    return FT_LINE_OVERWRITTEN;
}

/* The kernel's "CPU:1 [LOST 5 EVENTS]", and trace-cmd's "CPU:1 [5 EVENTS DROPPED]". */
static bool parse_loss(ft_slice text, ft_line *line)
{
    const char *start = memmem(text.at, ft_size(text), "CPU:", 4);
    if (!start)
        return false;
    ft_slice instance = ft_trim((ft_slice){text.at, start});
    text.at = start + 4;
    if ((ft_size(instance) && !ft_take_last(&instance, ":")) || !take_cpu(&text, line) ||
        !ft_take(&text, " ["))
        return false;
    ft_take(&text, "LOST ");
    ft_take_decimal(&text, &line->lost);
    ft_take_spaces(&text);
    line->instance = instance;
    line->has_instance_column = ft_size(instance);
    return ft_take(&text, "EVENTS]") || ft_take(&text, "EVENTS DROPPED]");
}

/* What trace-cmd and Android's atrace print first, and what function_graph draws. */
static bool is_heading(ft_slice text)
{
    static const char *const starts[] = {
        "cpus=", "version = ", "TRACE:", "capturing trace", "----------", "=> "};
    for (size_t i = 0; i < USP_COUNT(starts); i++)
        if (ft_take(&text, starts[i]))
            return true;
    return !ft_size(text) ||
           (ft_take_last(&text, " is empty") && memmem(text.at, ft_size(text), "CPU ", 4));
}

ft_line_kind ft_parse_line(ft_slice text, ft_slice frames, ft_line *line)
{
    memset(line, 0, offsetof(ft_line, name));
    line->instance = (ft_slice){text.at, text.at};
    if (ft_size(text) && *text.at == '#')
        return parse_comment(text, line);
    const char *limit = text.at + USP_MIN(ft_size(text), FT_MAX_INSTANCE_BYTES + 2 * COMM_WIDTH);
    for (const char *dash = text.at; (dash = memchr(dash, '-', (size_t)(limit - dash))); dash++)
        if (take_columns(&text, dash, line))
            return ft_parse_body(text, frames, line);
    line->has_time = line->counts_ticks = false;
    line->count = 0;
    ft_line_kind kind = ft_parse_graph_line(text, line);
    if (kind != FT_LINE_UNKNOWN)
        return kind;
    if (parse_loss(text, line))
        return FT_LINE_LOSS;
    return is_heading(ft_trim(text)) ? FT_LINE_IDLE : FT_LINE_UNKNOWN;
}
