/* What a file and a pipe share: telling the text from other input, and the source itself. */
#include <stdlib.h>
#include <unistd.h>

#include "formats/ftrace/text/text.h"

static bool has_known_line(const char *head, size_t size)
{
    ft_slice rest = {head, head + size};
    ft_take(&rest, FT_BYTE_ORDER_MARK);
    for (ft_line line; ft_size(rest); ft_take(&rest, "\n")) {
        ft_slice text = ft_take_until(&rest, '\n');
        ft_take_last(&text, "\r");
        if (memchr(text.at, '\0', ft_size(text)))
            return false;
        ft_line_kind kind = ft_parse_line(text, (ft_slice){text.end, text.end}, &line);
        if (kind > FT_LINE_IDLE || ft_take(&text, "# tracer: "))
            return true;
    }
    return false;
}

unspool_status ft_text_recognize(const char *head, size_t size, const char *path,
                                 unspool_error *error)
{
    const char *carriage_return = memchr(head, '\n', size) ? NULL : memchr(head, '\r', size);
    bool is_known = has_known_line(head, size);
    if (is_known && carriage_return && carriage_return < head + size - 1)
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(path),
                        "the lines of this text of ftrace end with a carriage return alone; "
                        "`tr '\\r' '\\n'` converts it");
    if (is_known)
        return UNSPOOL_OK;
    /* Windows' shell writes this when it redirects what adb or ssh prints. */
    char narrow[4096];
    size_t count = 0;
    bool is_wide = size > 2 && (usp_load_le16(head) == 0xFEFF || usp_load_be16(head) == 0xFEFF);
    for (size_t at = 2 + (is_wide && *head == '\xFE');
         is_wide && at < size && count < sizeof narrow; at += 2)
        narrow[count++] = head[at];
    if (!count || !has_known_line(narrow, count))
        return UNSPOOL_END;
    return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(path),
                    "this text of ftrace is in UTF-16; `iconv -f UTF-16 -t UTF-8` converts it");
}

void ft_text_close(unspool_source *source)
{
    ft_text *text = USP_CONTAINER(source, ft_text, base.source);
    tp_names_free(&text->names);
    usp_name_map_free(&text->streams);
    usp_name_map_free(&text->shapes);
    usp_name_map_free(&text->event_names);
    free(text->stream_list.items);
    free(text->spans.items);
    free(text->losses.items);
    usp_buffer_free(&text->pending);
    ft_source_release(&text->base);
    free(text);
}

unspool_status ft_text_create(const usp_opening *opening, const char *path, int descriptor,
                              const usp_source_ops *ops, ft_text **text)
{
    ft_text *made = *text = calloc(1, sizeof *made);
    if (!made) {
        close(descriptor);
        return usp_fail_memory(opening->error);
    }
    made->base.source.kernel_names = &made->names;
    made->feed = (usp_feed){.timed = true, .start = UNSPOOL_NO_TIME + 1};
    USP_TRY(ft_source_add(&made->base, opening, path, "ftrace text", descriptor, ops));
    usp_clock *clock = ft_clock_create(&made->base, opening, "unnamed");
    if (!clock)
        return usp_fail_memory(opening->error);
    clock->is_unnamed = true;
    made->clock = clock;
    return UNSPOOL_OK;
}
