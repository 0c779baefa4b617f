/* A shape is an event's name with the names and kinds of its values. Each has a class. */
#include "formats/ftrace/text/text.h"

#define KEY_BYTES ((FT_MAX_VALUES + 1) * (FT_MAX_NAME_BYTES + 2))

static size_t make_key(const ft_line *line, char key[KEY_BYTES])
{
    char *end = stpcpy(key, line->name) + 1;
    *end++ = (char)line->context_count;
    for (size_t i = 0; i < line->count; i++) {
        end = mempcpy(end, line->values[i].name.at, ft_size(line->values[i].name));
        *end++ = (char)line->values[i].kind;
    }
    return (size_t)(end - key);
}

static unspool_type *make_scope(usp_arena *arena, const ft_value *values, size_t count)
{
    tp_layout layout = {.arena = arena};
    for (const ft_value *value = values; value < values + count; value++) {
        const char *name = usp_arena_text(arena, value->name.at, ft_size(value->name));
        if (value->kind == FT_STRING)
            tp_add_string(&layout, name, 0);
        else if (value->kind == FT_ARGUMENTS)
            tp_add_array(&layout, name, FT_SYSCALL_ARGUMENTS, 8, TP_UNSIGNED);
        else
            tp_add_number(&layout, name, 8,
                          value->kind == FT_SIGNED     ? TP_SIGNED
                          : value->kind == FT_UNSIGNED ? TP_UNSIGNED
                                                       : TP_HEXADECIMAL);
    }
    return tp_layout_end(&layout);
}

unspool_status ft_find_shape(ft_text *text, const ft_line *line, bool may_add,
                             uint32_t *class_index, unspool_error *error)
{
    char key[KEY_BYTES];
    size_t size = make_key(line, key);
    uint32_t *known = usp_name_map_get(&text->shapes, key, size);
    if (!known && (!may_add || text->shape_count == FT_MAX_SHAPES))
        return UNSPOOL_END;
    if (!known) {
        usp_arena *arena = &text->base.arena;
        size_t split = line->context_count;
        known = USP_NEW(arena, uint32_t);
        char *name = usp_arena_string(arena, line->name);
        unspool_type *context = split ? make_scope(arena, line->values, split) : NULL;
        unspool_type *payload = make_scope(arena, line->values + split, line->count - split);
        if (arena->failed || !usp_name_map_put(&text->event_names, name, strlen(name), name))
            return usp_fail_memory(error);
        USP_TRY(tp_add_class(&text->base.source, name, text->shape_count++, text->base.packet,
                             context, payload, known, error));
        if (!usp_name_map_put(&text->shapes, key, size, known))
            return usp_fail_memory(error);
    }
    *class_index = *known;
    return UNSPOOL_OK;
}

void ft_pack_line(const ft_line *line, usp_buffer *packed)
{
    for (const ft_value *value = line->values; value < line->values + line->count; value++) {
        size_t room = value->kind == FT_STRING ? ft_size(value->text) + 1 : sizeof line->arguments;
        uint8_t *out = (uint8_t *)usp_buffer_reserve(packed, room);
        if (!out)
            return;
        if (value->kind == FT_STRING) {
            out = tp_put_string(out, value->text.at, ft_size(value->text));
        } else {
            bool is_array = value->kind == FT_ARGUMENTS;
            for (size_t i = 0; i < (is_array ? FT_SYSCALL_ARGUMENTS : 1); i++, out += 8)
                usp_store_le64(out, is_array ? line->arguments[i] : value->number);
        }
        usp_buffer_commit(packed, (const char *)out);
    }
}
