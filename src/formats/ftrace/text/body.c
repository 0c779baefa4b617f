/* An event's name and fields, as far as the text shows them. */
#include "formats/ftrace/text/line.h"
#include "formats/tracepoints/markers.h"

#define POINTER_DIGITS 16

static bool is_name_letter(char c)
{
    return ft_is_digit(c) || c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

/* A name that `after` follows. Moves past both. */
static bool take_name(ft_slice *text, const char *after, ft_slice *name)
{
    ft_slice rest = *text;
    while (rest.at < rest.end && is_name_letter(*rest.at))
        rest.at++;
    ft_slice found = {text->at, rest.at};
    if (!ft_size(found) || ft_size(found) > FT_MAX_NAME_BYTES || ft_is_digit(*found.at) ||
        !ft_take(&rest, after))
        return false;
    *name = found;
    *text = rest;
    return true;
}

static bool is_named(const ft_line *line, const char *name)
{
    return strcmp(line->name, name) == 0;
}

/* A thread or a file may be called "123". */
static bool is_always_text(ft_slice name)
{
    return ft_take_last(&name, "comm") || ft_take_last(&name, "name") ||
           ft_take_last(&name, "path");
}

/* A number may have a unit after it. A pointer has no "0x", and is told by its length. */
static void type_value(ft_value *value)
{
    ft_slice text = value->text;
    ft_take_last(&text, " [ns]");
    bool is_pointer = ft_size(text) == POINTER_DIGITS && (*text.at == '0' || *text.at == 'f');
    ft_slice signed_rest = text, unsigned_rest = text, hexadecimal_rest = text;
    if (is_always_text(value->name))
        value->kind = FT_STRING;
    else if ((is_pointer || ft_take(&text, "0x")) &&
             ft_take_hexadecimal(&hexadecimal_rest, &value->number))
        value->kind = ft_size(hexadecimal_rest) ? FT_STRING : FT_HEXADECIMAL;
    else if (ft_take_signed(&signed_rest, &value->number))
        value->kind = ft_size(signed_rest) ? FT_STRING : FT_SIGNED;
    else if (ft_take_decimal(&unsigned_rest, &value->number))
        value->kind = ft_size(unsigned_rest) ? FT_STRING : FT_UNSIGNED;
}

/* "a=1 b=two words c=3": a value runs up to the next name. */
static bool parse_pairs(ft_slice text, ft_line *line)
{
    ft_slice name;
    for (bool has_name = take_name(&text, "=", &name); has_name;) {
        ft_value *value = &line->values[line->count++];
        *value = (ft_value){.name = name, .kind = FT_STRING, .text = text};
        has_name = false;
        while (!has_name && line->count < FT_MAX_VALUES && ft_size(text)) {
            value->text.end = ft_take_until(&text, ' ').end;
            ft_take_spaces(&text);
            has_name = take_name(&text, "=", &name);
        }
        if (has_name)
            ft_take_last(&value->text, ",");
        type_value(value);
    }
    return line->count > line->context_count;
}

/* "fd: 3, buf: 7ffc1000": all are hexadecimal. */
static bool parse_arguments(ft_slice text, ft_line *line)
{
    ft_value value = {.kind = FT_UNSIGNED};
    while (line->count < FT_MAX_VALUES && take_name(&text, ": ", &value.name) &&
           ft_take_hexadecimal(&text, &value.number)) {
        line->values[line->count++] = value;
        ft_take(&text, ", ");
    }
    line->count = ft_size(text) ? line->context_count : line->count;
    return !ft_size(text);
}

void ft_parse_marker(ft_slice text, ft_line *line)
{
    tp_marker marker;
    if (!tp_parse_marker(text.at, ft_size(text), &marker)) {
        strcpy(line->name, "print");
        ft_add_string(line, "buf", text);
        return;
    }
    ft_set_name(line, "", ft_slice_of(tp_marker_event_name(marker.kind)));
    ft_add_number(line, "pid", FT_SIGNED, (uint64_t)(int64_t)marker.pid);
    if (marker.kind != TP_MARKER_END)
        ft_add_string(line, "name", (ft_slice){marker.name, marker.name + marker.name_size});
    if (tp_marker_number_name(marker.kind))
        ft_add_number(line, tp_marker_number_name(marker.kind), FT_SIGNED, (uint64_t)marker.value);
}

/* "schedule <-do_nanosleep", which trace-cmd prints with "<-- ". The caller may be left out. */
static bool parse_function(ft_slice text, ft_line *line)
{
    const char *arrow = memmem(text.at, ft_size(text), " <-", 3);
    ft_slice call = {text.at, arrow ? arrow : text.end};
    call = ft_take_until(&call, '(');
    ft_slice function = ft_take_until(&call, ' ');
    if (!ft_size(function) || (ft_size(call) && !ft_take(&call, " [")))
        return false;
    strcpy(line->name, "function");
    ft_add_string(line, "ip_symbol", function);
    if (arrow) {
        text.at = arrow + 3;
        ft_take(&text, "- ");
        ft_add_string(line, "parent_ip_symbol", ft_take_until(&text, ' '));
    }
    return true;
}

static void parse_fields(ft_slice text, ft_line *line)
{
    if (ft_match_patterns(text, line) || parse_pairs(text, line) ||
        (strncmp(line->name, "sys_enter_", 10) == 0 && parse_arguments(text, line)))
        return;
    ft_add_string(line, "text", text);
}

/* tracefs prints the events of single system calls as "sys_read(fd: 3)" and "sys_read -> 0x1". */
static bool parse_system_call(ft_slice text, ft_line *line)
{
    ft_slice name;
    if (!ft_take(&text, "sys_"))
        return false;
    if (take_name(&text, " -> ", &name))
        ft_set_name(line, "sys_exit_", name);
    else if (take_name(&text, "(", &name) && ft_take_last(&text, ")"))
        ft_set_name(line, "sys_enter_", name);
    else
        return false;
    parse_fields(text, line);
    return true;
}

static bool parse_stack(ft_slice text, ft_slice frames, ft_line *line)
{
    bool is_kernel = ft_take(&text, "<stack trace");
    if (!is_kernel && !ft_take(&text, "<user stack trace"))
        return false;
    ft_set_name(line, "", ft_slice_of(is_kernel ? "kernel_stack" : "user_stack"));
    ft_add_string(line, "text", frames);
    return true;
}

/* The kernel prints the function that took the text; an old one prints 0 for it. */
static bool take_marker_start(ft_slice *text)
{
    ft_slice rest = *text;
    if (ft_take(&rest, "tracing_mark_write"))
        ft_take_until(&rest, ':');
    else if (!ft_take(&rest, "0"))
        return false;
    if (!ft_take(&rest, ":"))
        return false;
    ft_take(&rest, " ");
    *text = rest;
    return true;
}

ft_line_kind ft_parse_body(ft_slice text, ft_slice frames, ft_line *line)
{
    if (take_marker_start(&text)) {
        ft_parse_marker(text, line);
        return FT_LINE_EVENT;
    }
    ft_slice rest = text, name = ft_take_until(&rest, ' ');
    if (!ft_take_last(&name, ":") || !ft_size(name) || memchr(name.at, '(', ft_size(name))) {
        text = ft_trim(text);
        if (!ft_size(text))
            return FT_LINE_UNKNOWN;
        if (parse_stack(text, frames, line) || parse_system_call(text, line) ||
            parse_function(text, line))
            return FT_LINE_EVENT;
        /* Latency tracers and blktrace have lines of their own. */
        strcpy(line->name, "line");
        ft_add_string(line, "text", text);
        return FT_LINE_EVENT;
    }
    ft_set_name(line, "", name);
    ft_take_spaces(&rest);
    if (is_named(line, "print")) {
        /* Without symbols, trace-cmd prints the function's address. */
        ft_slice after = rest;
        uint64_t address;
        if (!take_marker_start(&rest) && ft_take_hexadecimal(&after, &address)) {
            ft_take(&after, "s");
            rest = ft_take(&after, ": ") ? after : rest;
        }
        ft_parse_marker(rest, line);
        return FT_LINE_EVENT;
    }
    rest = ft_trim(rest);
    if (strncmp(line->name, "funcgraph_e", 11) == 0 && memchr(rest.at, '|', ft_size(rest)))
        return ft_parse_graph_call(rest, line);
    if (!parse_stack(rest, frames, line) &&
        !(is_named(line, "function") && parse_function(rest, line)))
        parse_fields(rest, line);
    return FT_LINE_EVENT;
}
