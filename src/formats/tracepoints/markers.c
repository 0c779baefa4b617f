#include "formats/tracepoints/markers.h"

#include "base/bytes.h"

static const struct {
    char letter;
    const char *event, *number;
} kinds[TP_MARKER_KINDS] = {
    {'B', "atrace_begin", NULL},         {'E', "atrace_end", NULL},
    {'C', "atrace_counter", "value"},    {'S', "atrace_async_begin", "cookie"},
    {'F', "atrace_async_end", "cookie"}, {'I', "atrace_instant", NULL},
};

/* A decimal number that runs to the next bar or the end. Gives where it ends, or NULL. */
static const char *parse_number(const char *at, const char *end, int64_t *value)
{
    bool negative = at < end && *at == '-';
    const char *first = at += negative;
    *value = 0;
    for (; at < end && *at != '|'; at++)
        if (*at < '0' || *at > '9' || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, negative ? '0' - *at : *at - '0', value))
            return NULL;
    return at > first ? at : NULL;
}

bool tp_parse_marker(const char *text, size_t size, tp_marker *marker)
{
    size = strnlen(text, size);
    size -= size && text[size - 1] == '\n';
    if (!size || (size > 1 && text[1] != '|'))
        return false;
    *marker = (tp_marker){.pid = -1, .name = ""};
    while (marker->kind < TP_MARKER_KINDS && kinds[marker->kind].letter != *text)
        marker->kind++;
    if (marker->kind == TP_MARKER_KINDS || size <= 2)
        return marker->kind == TP_MARKER_END;
    int64_t pid;
    const char *end = text + size, *at = parse_number(text + 2, end, &pid);
    if (!at || pid != (int32_t)pid)
        return false;
    marker->pid = (int32_t)pid;
    if (marker->kind == TP_MARKER_END || at == end)
        return marker->kind == TP_MARKER_END;
    marker->name = ++at;
    marker->name_size = (size_t)(end - at);
    if (!kinds[marker->kind].number)
        return true;
    /* A name may hold bars, and a category may follow the number. */
    for (const char *bar; (bar = memrchr(at, '|', marker->name_size));) {
        marker->name_size = (size_t)(bar - at);
        if (parse_number(bar + 1, end, &marker->value))
            return true;
    }
    return false;
}

const char *tp_marker_event_name(tp_marker_kind kind)
{
    return kinds[kind].event;
}

unspool_type *tp_marker_payload(usp_arena *arena, tp_marker_kind kind)
{
    tp_layout layout = {.arena = arena};
    tp_add_number(&layout, "pid", 4, TP_SIGNED);
    if (kind != TP_MARKER_END)
        tp_add_string(&layout, "name", 0);
    if (kinds[kind].number)
        tp_add_number(&layout, kinds[kind].number, 8, TP_SIGNED);
    return tp_layout_end(&layout);
}

uint8_t *tp_pack_marker(const tp_marker *marker, uint8_t *out)
{
    usp_store_le32(out, (uint32_t)marker->pid);
    out += 4;
    if (marker->kind != TP_MARKER_END)
        out = tp_put_string(out, marker->name, marker->name_size);
    if (!kinds[marker->kind].number)
        return out;
    usp_store_le64(out, (uint64_t)marker->value);
    return out + 8;
}

const char *tp_marker_number_name(tp_marker_kind kind)
{
    return kinds[kind].number;
}
