/* Parses one line of the text that tracefs or `trace-cmd report` prints. It keeps no state. */
#ifndef USP_FORMATS_FTRACE_TEXT_LINE_H
#define USP_FORMATS_FTRACE_TEXT_LINE_H

#include <string.h>

#include "base/compiler.h"

#define FT_MAX_VALUES 64
#define FT_MAX_NAME_BYTES 128 /* of an event or a field */
#define FT_SYSCALL_ARGUMENTS 6

/* What is left to parse, or a part that was found. */
typedef struct ft_slice {
    const char *at, *end;
} ft_slice;

typedef enum ft_value_kind {
    FT_SIGNED,
    FT_UNSIGNED,
    FT_HEXADECIMAL,
    FT_STRING,
    FT_ARGUMENTS /* the line's `arguments` */
} ft_value_kind;

typedef struct ft_value {
    ft_slice name;
    ft_value_kind kind;
    uint64_t number;
    ft_slice text;
} ft_value;

typedef enum ft_line_kind {
    FT_LINE_UNKNOWN,
    FT_LINE_IDLE, /* a heading, a comment or a blank line */
    FT_LINE_EVENT,
    FT_LINE_CALL,        /* function_graph's entry and exit in one */
    FT_LINE_SWITCH,      /* function_graph's note of a new thread, an event without a time */
    FT_LINE_LOSS,        /* `lost` events of `cpu`; 0 if they were not counted */
    FT_LINE_OVERWRITTEN, /* `lost` events of any CPU, from before the text begins */
    FT_LINE_CPU_STARTS   /* those of `cpu` among them end here */
} ft_line_kind;

typedef struct ft_line {
    ft_slice instance;
    bool has_instance_column; /* also if it is blank */
    uint32_t cpu;
    bool has_time, counts_ticks, has_tid;
    uint64_t time, lost;
    bool has_duration;
    uint64_t duration;
    char name[FT_MAX_NAME_BYTES + 1];
    size_t context_count, count; /* the context's values come first */
    ft_value values[FT_MAX_VALUES];
    uint64_t arguments[FT_SYSCALL_ARGUMENTS];
} ft_line;

/* `text` has no line end, and `frames` are the lines of a stack trace that follow it. */
ft_line_kind ft_parse_line(ft_slice text, ft_slice frames, ft_line *line);
/* Makes the entry of an FT_LINE_CALL its exit. */
void ft_turn_to_exit(ft_line *line);

/* ---- For the parts of the parser ---- */

/* What follows the columns: an event's name and its fields. */
ft_line_kind ft_parse_body(ft_slice text, ft_slice frames, ft_line *line);
/* What was written to trace_marker. */
void ft_parse_marker(ft_slice text, ft_line *line);
/* The fields of an event whose name is set. Gives false if it has no pattern, or fits none. */
bool ft_match_patterns(ft_slice text, ft_line *line);
/* A whole line of function_graph, and its part from the duration on. */
ft_line_kind ft_parse_graph_line(ft_slice text, ft_line *line);
ft_line_kind ft_parse_graph_call(ft_slice text, ft_line *line);
/* The letters of irq-info, as two values. Gives false, adding none, if they are something else. */
bool ft_add_flags(ft_line *line, ft_slice letters);

/* These move past what they match, and otherwise leave the text as it is. */
bool ft_take_decimal(ft_slice *text, uint64_t *value);
bool ft_take_signed(ft_slice *text, uint64_t *value);
bool ft_take_hexadecimal(ft_slice *text, uint64_t *value); /* "0x" is optional */
/* A number with an optional fraction, in units of `unit` nanoseconds, a power of ten. */
bool ft_take_time(ft_slice *text, uint64_t unit, uint64_t *ns);

USP_INLINE ft_slice ft_slice_of(const char *text)
{
    return (ft_slice){text, text + strlen(text)};
}

USP_INLINE size_t ft_size(ft_slice text)
{
    return (size_t)(text.end - text.at);
}

USP_INLINE bool ft_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

USP_INLINE bool ft_take(ft_slice *text, const char *literal)
{
    size_t size = strlen(literal);
    bool matches = ft_size(*text) >= size && memcmp(text->at, literal, size) == 0;
    text->at += matches ? size : 0;
    return matches;
}

USP_INLINE bool ft_take_last(ft_slice *text, const char *literal)
{
    size_t size = strlen(literal);
    bool matches = ft_size(*text) >= size && memcmp(text->end - size, literal, size) == 0;
    text->end -= matches ? size : 0;
    return matches;
}

USP_INLINE size_t ft_take_spaces(ft_slice *text)
{
    const char *start = text->at;
    while (text->at < text->end && (*text->at == ' ' || *text->at == '\t'))
        text->at++;
    return (size_t)(text->at - start);
}

/* Up to the next `stop`, or the end. */
USP_INLINE ft_slice ft_take_until(ft_slice *text, char stop)
{
    const char *found = memchr(text->at, stop, ft_size(*text));
    ft_slice part = {text->at, found ? found : text->end};
    text->at = part.end;
    return part;
}

USP_INLINE ft_slice ft_trim(ft_slice text)
{
    ft_take_spaces(&text);
    while (text.at < text.end && (text.end[-1] == ' ' || text.end[-1] == '\t'))
        text.end--;
    return text;
}

USP_INLINE void ft_add_number(ft_line *line, const char *name, ft_value_kind kind, uint64_t number)
{
    line->values[line->count++] = (ft_value){ft_slice_of(name), kind, number, {NULL, NULL}};
}

USP_INLINE void ft_add_string(ft_line *line, const char *name, ft_slice text)
{
    line->values[line->count++] = (ft_value){ft_slice_of(name), FT_STRING, 0, text};
}

/* The name is `prefix` and then `rest`, cut to FT_MAX_NAME_BYTES. */
USP_INLINE void ft_set_name(ft_line *line, const char *prefix, ft_slice rest)
{
    char *end = stpcpy(line->name, prefix);
    size_t room = FT_MAX_NAME_BYTES - strlen(prefix);
    *(char *)mempcpy(end, rest.at, USP_MIN(ft_size(rest), room)) = '\0';
}

#endif
