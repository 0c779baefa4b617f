#include "model/value.h"

#include <iconv.h>

#include "base/text.h"

void usp_append_value_text(usp_buffer *buffer, const unspool_value *value)
{
    static const char *const names[] = {[USP_UTF16LE] = "UTF-16LE",
                                        [USP_UTF16BE] = "UTF-16BE",
                                        [USP_UTF32LE] = "UTF-32LE",
                                        [USP_UTF32BE] = "UTF-32BE"};
    if (value->type->encoding == USP_UTF8) {
        usp_append(buffer, value->as.bytes, value->size);
        return;
    }
    char *in = (char *)value->as.bytes;
    size_t in_left = value->size, out_left = 2 * value->size;
    char *out = usp_buffer_reserve(buffer, out_left);
    iconv_t converter = iconv_open("UTF-8", names[value->type->encoding]);
    if ((intptr_t)converter == -1) {
        buffer->failed = true;
        return;
    }
    if (out && iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1)
        usp_buffer_commit(buffer, out);
    else
        buffer->failed = true;
    iconv_close(converter);
}

void usp_append_value_utf8(usp_buffer *buffer, const unspool_value *value)
{
    if (value->type->encoding == USP_UTF8)
        usp_append_utf8(buffer, value->as.bytes, value->size);
    else
        usp_append_value_text(buffer, value);
}

bool usp_append_labels(usp_buffer *buffer, const unspool_value *value)
{
    size_t count = 0;
    for (const char *label; (label = unspool_value_label(value, count)); count++) {
        usp_append_string(buffer, count ? "|" : "");
        usp_append_utf8(buffer, label, strlen(label));
    }
    return count > 0;
}

size_t unspool_value_text(const unspool_value *value, char *text, size_t size)
{
    usp_buffer converted = {0};
    if (value->kind == UNSPOOL_STRING)
        usp_append_value_text(&converted, value);
    size_t length = converted.size;
    usp_buffer_move_to(&converted, text, size);
    return length;
}

const char *unspool_value_label(const unspool_value *value, size_t index)
{
    const unspool_type *type = value->type;
    for (size_t i = 0; i < type->label_count; i++)
        if (usp_label_applies(type, &type->labels[i], value->as.u) && index-- == 0)
            return type->labels[i].name;
    return NULL;
}
