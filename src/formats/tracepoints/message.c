#include "formats/tracepoints/message.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct message {
    const tp_names *names;
    tp_reader arguments;
    size_t long_size;
    char *at, *end;
} message;

typedef struct conversion {
    char flags[8];
    int width, precision;
    size_t size;
} conversion;

static void put(message *m, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int size = vsnprintf(m->at, (size_t)(m->end - m->at) + 1, format, values);
    va_end(values);
    m->at += USP_CLAMP(size, 0, m->end - m->at);
}

/* Each number is aligned to its size, but to 4 bytes at most. */
static uint64_t take_number(message *m, size_t size)
{
    tp_take(&m->arguments, usp_align_up(m->arguments.at, USP_MIN(size, 4)) - m->arguments.at);
    return tp_take_number(&m->arguments, size);
}

static int take_amount(message *m, const char **format)
{
    int amount = 0;
    if (**format == '*') {
        ++*format;
        amount = (int)take_number(m, 4);
    }
    for (; **format >= '0' && **format <= '9'; ++*format)
        amount = USP_CLAMP(amount, 0, TP_MAX_NAME_BYTES) * 10 + **format - '0';
    return USP_CLAMP(amount, -TP_MAX_NAME_BYTES, TP_MAX_NAME_BYTES);
}

static conversion take_conversion(message *m, const char **format)
{
    conversion made = {.precision = -1, .size = 4};
    size_t flags = strspn(*format, "-+ #0");
    memcpy(made.flags, *format, USP_MIN(flags, sizeof made.flags - 1));
    *format += flags;
    made.width = take_amount(m, format);
    if (**format == '.') {
        ++*format;
        made.precision = take_amount(m, format);
    }
    const char *length = *format;
    *format += strspn(length, "hlLzZt");
    bool is_double = *format - length > 1;
    if (*format > length)
        made.size = *length == 'h'                ? 2u - is_double
                    : is_double || *length == 'L' ? 8
                                                  : m->long_size;
    return made;
}

static void put_text(message *m, const conversion *c, const char *text)
{
    put(m, "%*.*s", strchr(c->flags, '-') ? -c->width : c->width, c->precision, text);
}

/* The kernel stores the text of what it has to follow a pointer for, and else the pointer. */
static void put_pointer(message *m, const conversion *c, const char **format)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    size_t extension = strspn(*format, letters);
    char kind = **format;
    *format += extension;
    if (extension && !strchr("SsFfxKe", kind)) {
        put_text(m, c, tp_take_string(&m->arguments));
        return;
    }
    unsigned long long address = take_number(m, m->long_size);
    const tp_symbol *symbol =
        extension && strchr("SsFf", kind) ? tp_symbol_at(m->names, address) : NULL;
    if (symbol)
        put(m, "%.*s", (int)symbol->size, symbol->name);
    if (symbol && strchr("SF", kind))
        put(m, "+0x%llx", address - symbol->address);
    if (!symbol)
        put(m, "0x%llx", address);
}

/* Gives false if the conversion is unknown, or its argument is missing. */
static bool put_conversion(message *m, const char **format)
{
    conversion c = take_conversion(m, format);
    char letter = **format, own[32];
    *format += letter != '\0';
    if (letter == '%') {
        put(m, "%%");
    } else if (letter == 'c') {
        put_text(m, &c, (char[]){(char)take_number(m, 1), '\0'});
    } else if (letter == 's') {
        put_text(m, &c, tp_take_string(&m->arguments));
    } else if (letter == 'p') {
        put_pointer(m, &c, format);
    } else if (letter && strchr("diuxXo", letter)) {
        uint64_t value = take_number(m, c.size);
        if (letter == 'd' || letter == 'i')
            value = (uint64_t)usp_sign_extend(value, 8 * (unsigned)c.size);
        snprintf(own, sizeof own, "%%%s*.*ll%c", c.flags, letter);
        put(m, own, c.width, c.precision, (unsigned long long)value);
    } else {
        return false;
    }
    return !m->arguments.failed;
}

uint8_t *tp_put_message(const tp_names *names, tp_reader arguments, size_t long_size, uint8_t *out)
{
    message m = {names, arguments, long_size, (char *)out, (char *)out + TP_MAX_NAME_BYTES};
    const char *format = tp_string(names, tp_take_number(&m.arguments, long_size));
    while (format && *format && m.at < m.end) {
        if (*format != '%') {
            *m.at++ = *format++;
            continue;
        }
        const char *start = format++;
        char *before = m.at;
        if (!put_conversion(&m, &format)) {
            m.at = before;
            put(&m, "%s", start);
            break;
        }
    }
    m.at -= m.at > (char *)out && m.at[-1] == '\n';
    *m.at = '\0';
    return (uint8_t *)m.at + 1;
}
