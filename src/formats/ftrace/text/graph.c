/* The lines of the function_graph tracer. Each column but the CPU's may be switched off:
 *
 *     49.321382 |   0)   uname-164    | + 44.102 us   |      __cond_resched();
 */
#include "formats/ftrace/text/line.h"
#include "model/clock.h"

#define NS_PER_MICROSECOND 1000

/* The text up to the next bar, trimmed, and in `*rest` what follows the bar. */
static bool peek_column(ft_slice text, ft_slice *column, ft_slice *rest)
{
    *column = ft_trim(ft_take_until(&text, '|'));
    bool found = ft_take(&text, "|");
    *rest = text;
    return found;
}

static bool split_thread(ft_slice text, ft_slice *comm, uint64_t *tid)
{
    const char *dash = memrchr(text.at, '-', ft_size(text));
    if (!dash)
        return false;
    *comm = (ft_slice){text.at, dash};
    ft_take(comm, "<...>");
    text.at = dash + 1;
    return ft_take_decimal(&text, tid) && !ft_size(text);
}

/* The column may be blank, and a mark may stand before the number. */
static bool read_duration(ft_slice column, ft_line *line)
{
    if (!ft_size(column))
        return true;
    column.at += !ft_is_digit(*column.at);
    ft_take_spaces(&column);
    uint64_t duration;
    if (!ft_take_time(&column, NS_PER_MICROSECOND, &duration))
        return false;
    ft_take_spaces(&column);
    line->has_duration = ft_take(&column, "us");
    line->duration = line->has_duration ? duration : 0;
    return line->has_duration;
}

void ft_turn_to_exit(ft_line *line)
{
    strcpy(line->name, "funcgraph_exit");
    if (line->has_duration)
        ft_add_number(line, "duration", FT_UNSIGNED, line->duration);
}

/* A comment is another event, or else what was written to trace_marker or by trace_printk(). */
static ft_line_kind parse_comment(ft_slice text, ft_line *line)
{
    ft_take_last(&text, "*/");
    text = ft_trim(text);
    ft_slice rest = text, name = ft_take_until(&rest, ' ');
    bool is_event = ft_take_last(&name, ":") && memchr(name.at, '_', ft_size(name));
    if (is_event || ft_take(&name, "sys_"))
        return ft_parse_body(text, (ft_slice){text.end, text.end}, line);
    ft_parse_marker(text, line);
    return FT_LINE_EVENT;
}

ft_line_kind ft_parse_graph_call(ft_slice text, ft_line *line)
{
    ft_slice column, rest;
    if (peek_column(text, &column, &rest)) {
        if (ft_take(&column, "==========>") || ft_take(&column, "<=========="))
            return FT_LINE_IDLE;
        if (read_duration(column, line))
            text = rest;
    }
    size_t indent = ft_take_spaces(&text);
    if (ft_take(&text, "/*"))
        return parse_comment(text, line);
    bool is_exit = ft_take(&text, "}");
    ft_take_spaces(&text);
    ft_slice function = {text.at, text.at};
    if (!is_exit) {
        function = ft_take_until(&text, '(');
        function = ft_take_until(&function, ' '); /* a module's name may follow */
    } else if (ft_take(&text, "/* ") && !ft_take(&text, "= ") && !ft_take(&text, "ret=")) {
        function = ft_take_until(&text, ' ');
    }
    const char *comment = memmem(text.at, ft_size(text), "/*", 2);
    text = ft_trim((ft_slice){text.at, comment ? comment : text.end});
    bool is_whole = !is_exit && ft_take_last(&text, ");");
    if (!is_exit && (!ft_size(function) || !(is_whole || ft_take_last(&text, ") {"))))
        return FT_LINE_UNKNOWN;
    strcpy(line->name, "funcgraph_entry");
    ft_add_string(line, "func_symbol", function);
    ft_add_number(line, "depth", FT_SIGNED, indent < 2 ? 0 : indent / 2 - 1);
    if (is_exit)
        ft_turn_to_exit(line);
    return is_whole ? FT_LINE_CALL : FT_LINE_EVENT;
}

static bool parse_switch(ft_slice text, ft_line *line)
{
    const char *arrow = memmem(text.at, ft_size(text), " => ", 4);
    ft_slice comms[2];
    uint64_t tids[2];
    if (!arrow || memchr(text.at, '|', ft_size(text)) ||
        !split_thread(ft_trim((ft_slice){text.at, arrow}), &comms[0], &tids[0]) ||
        !split_thread(ft_trim((ft_slice){arrow + 4, text.end}), &comms[1], &tids[1]))
        return false;
    strcpy(line->name, "funcgraph_switch");
    ft_add_string(line, "prev_comm", comms[0]);
    ft_add_number(line, "prev_pid", FT_SIGNED, tids[0]);
    ft_add_string(line, "next_comm", comms[1]);
    ft_add_number(line, "next_pid", FT_SIGNED, tids[1]);
    return true;
}

/* The time in seconds, and the one in microseconds from the start. */
static void take_times(ft_slice *text, ft_line *line)
{
    ft_slice column, rest;
    for (int i = 0; i < 2 && peek_column(*text, &column, &rest); i++) {
        bool is_relative = ft_take_last(&column, " us");
        uint64_t time;
        if (!ft_take_time(&column, is_relative ? NS_PER_MICROSECOND : USP_NS_PER_SECOND, &time) ||
            ft_size(column))
            return;
        line->time = line->has_time ? line->time : time;
        line->has_time = true;
        *text = rest;
    }
}

ft_line_kind ft_parse_graph_line(ft_slice text, ft_line *line)
{
    uint64_t cpu, tid;
    take_times(&text, line);
    ft_take_spaces(&text);
    if (!ft_take_decimal(&text, &cpu) || cpu > UINT32_MAX || !ft_take(&text, ")"))
        return FT_LINE_UNKNOWN;
    line->cpu = (uint32_t)cpu;
    line->context_count = 0;
    if (parse_switch(text, line))
        return FT_LINE_SWITCH;
    ft_slice column, rest, comm;
    if (peek_column(text, &column, &rest) && split_thread(column, &comm, &tid)) {
        line->has_tid = true;
        ft_add_number(line, "tid", FT_SIGNED, tid);
        ft_add_string(line, "comm", comm);
        text = rest;
    }
    if (peek_column(text, &column, &rest) && ft_add_flags(line, column))
        text = rest;
    line->context_count = line->count;
    return ft_parse_graph_call(text, line);
}
