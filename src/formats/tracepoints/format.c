#include "formats/tracepoints/format.h"

#include <event-parse.h>
#include <stdlib.h>

#include "base/library.h"
#include "formats/tracepoints/syntax.h"

#define FUNCTIONS(X) X(tep_alloc) X(tep_free) X(tep_set_long_size) X(tep_parse_format)
typedef struct traceevent_library {
    FUNCTIONS(USP_LIBRARY_MEMBER)
} traceevent_library;

#define MAX_RECORD_BYTES (1 << 20)

typedef struct lowering {
    const tp_data *data;
    tp_format format;
    tp_layout layout;
    USP_VECTOR(tp_step) steps;
} lowering;

static bool is_number_size(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Whether a C type has this word in it. */
static bool has_word(const char *type, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = type; (at = strstr(at, word)); at++)
        if ((at == type || at[-1] == ' ') && strchr(" [", at[length]))
            return true;
    return false;
}

static bool is_text(const char *type)
{
    return has_word(type, "char") && !has_word(type, "unsigned") && !strchr(type, '*');
}

/* A length that is written as a macro tells nothing, so the type's name is asked first. */
static size_t element_size(const lowering *l, const struct tep_format_field *field)
{
    static const struct {
        const char *word;
        size_t size;
    } known[] = {{"long long", 8}, {"u64", 8},   {"s64", 8},       {"__u64", 8},    {"uint64_t", 8},
                 {"u32", 4},       {"s32", 4},   {"__u32", 4},     {"uint32_t", 4}, {"u16", 2},
                 {"s16", 2},       {"__u16", 2}, {"short", 2},     {"u8", 1},       {"__u8", 1},
                 {"char", 1},      {"long", 0},  {"cpumask_t", 0}, {"int", 4}};
    if (field->flags & TEP_FIELD_IS_POINTER)
        return l->data->long_size;
    for (size_t i = 0; i < USP_COUNT(known); i++)
        if (has_word(field->type, known[i].word))
            return known[i].size ? known[i].size : l->data->long_size;
    return is_number_size(field->elementsize) ? field->elementsize : 1;
}

static bool is_code_address(const struct tep_format_field *field)
{
    static const char *const names[] = {"ip",        "parent_ip", "func",
                                        "call_site", "caller",    "retaddr"};
    for (size_t i = 0; i < USP_COUNT(names); i++)
        if (strcmp(field->name, names[i]) == 0)
            return has_word(field->type, "long");
    return false;
}

static tp_number_form form_of(const struct tep_format_field *field)
{
    if (field->flags & TEP_FIELD_IS_POINTER || is_code_address(field))
        return TP_HEXADECIMAL;
    return field->flags & TEP_FIELD_IS_SIGNED ? TP_SIGNED : TP_UNSIGNED;
}

static void add_step(lowering *l, tp_step_kind kind, const struct tep_format_field *field,
                     size_t unit)
{
    bool is_tail = kind == TP_TAIL || kind == TP_STACK;
    tp_step step = {kind, (uint32_t)field->offset, is_tail ? 0 : (uint32_t)field->size,
                    (uint32_t)unit};
    if (kind == TP_COPY && unit > 1 && l->data->big_endian)
        step.kind = TP_SWAP;
    l->format.least_size = USP_MAX(l->format.least_size, step.offset + step.size);
    if (kind == TP_COPY) {
        l->format.fixed_room += step.size;
    } else if (kind >= TP_CONSTANT) {
        l->format.fixed_room += TP_MAX_NAME_BYTES + 1;
    } else {
        l->format.fixed_room += 4;
        l->format.varying_count++;
    }
    tp_step *last = l->steps.count ? &l->steps.items[l->steps.count - 1] : NULL;
    if (last && last->kind == TP_COPY && step.kind == TP_COPY &&
        last->offset + last->size == step.offset)
        last->size += step.size;
    else if (!USP_PUSH(&l->steps, step))
        l->layout.arena->failed = true;
}

static void add_varying(lowering *l, tp_step_kind kind, const struct tep_format_field *field)
{
    size_t unit = is_text(field->type) || (kind == TP_DATA_LOC && field->size == 2)
                      ? 0
                      : element_size(l, field);
    if (unit)
        tp_add_array(&l->layout, field->name, 0, unit, form_of(field));
    else
        tp_add_string(&l->layout, field->name, 0);
    add_step(l, kind, field, unit);
    if (kind == TP_TAIL && !unit && strcmp(l->format.system, "ftrace") == 0 &&
        strcmp(l->format.name, "print") == 0)
        l->format.marker_text = (uint32_t)field->offset;
}

static void add_scalar(lowering *l, const struct tep_format_field *field)
{
    size_t size = (size_t)field->size;
    /* A system call's strings are the program's, and are not among the constants. */
    if (strcmp(field->type, "const char *") == 0 && strcmp(l->format.system, "syscalls") != 0) {
        tp_add_string(&l->layout, field->name, 0);
        add_step(l, TP_CONSTANT, field, 0);
        return;
    }
    tp_add_number(&l->layout, field->name, size, form_of(field));
    add_step(l, TP_COPY, field, size);
    if (strcmp(l->format.system, "ftrace") != 0 || strcmp(l->format.name, "print") == 0 ||
        !is_code_address(field))
        return;
    tp_add_string(&l->layout, usp_arena_format(l->layout.arena, "%s_symbol", field->name), 0);
    add_step(l, TP_SYMBOL, field, 0);
}

static bool add_field(lowering *l, const struct tep_format_field *field)
{
    if (field->offset < 0 || field->size < 0 || field->offset > MAX_RECORD_BYTES ||
        field->size > MAX_RECORD_BYTES - field->offset)
        return false;
    size_t size = (size_t)field->size;
    bool is_array = field->flags & TEP_FIELD_IS_ARRAY;
    if (field->flags & TEP_FIELD_IS_DYNAMIC) {
        if (size != 2 && size != 4)
            return false;
        add_varying(l, field->flags & TEP_FIELD_IS_RELATIVE ? TP_REL_LOC : TP_DATA_LOC, field);
    } else if (strcmp(l->format.name, "kernel_stack") == 0 && strcmp(field->name, "caller") == 0 &&
               field->offset >= TP_COMMON_BYTES + 4) {
        add_varying(l, TP_STACK, field);
    } else if (!size && strcmp(l->format.name, "bprint") == 0 && l->steps.count &&
               l->steps.items[l->steps.count - 1].kind == TP_CONSTANT) {
        const tp_step *address = &l->steps.items[l->steps.count - 1];
        struct tep_format_field format = {.offset = (int)address->offset,
                                          .size = (int)address->size};
        tp_add_string(&l->layout, field->name, 0);
        add_step(l, TP_MESSAGE, &format, 0);
    } else if (!size) {
        add_varying(l, TP_TAIL, field);
    } else if (!is_array && is_number_size(size)) {
        add_scalar(l, field);
    } else if (is_text(field->type)) {
        tp_add_string(&l->layout, field->name, size);
        add_step(l, TP_COPY, field, 1);
    } else {
        size_t unit = is_array ? element_size(l, field) : 1;
        unit = size % unit ? 1 : unit;
        tp_add_array(&l->layout, field->name, size / unit, unit, form_of(field));
        add_step(l, TP_COPY, field, unit);
    }
    return true;
}

/* Gives NULL if the event is beyond a limit, or if the arena has failed. */
static const tp_format *lower_event(tp_data *data, const struct tep_event *event,
                                    const char *system)
{
    lowering l = {.data = data,
                  .format = {.name = usp_arena_string(&data->arena, event->name),
                             .system = system,
                             .names = &data->names,
                             .big_endian = data->big_endian,
                             .least_size = TP_COMMON_BYTES},
                  .layout.arena = &data->arena};
    bool sound = l.format.name && event->format.nr_fields <= TP_MAX_FIELDS;
    for (const struct tep_format_field *field = event->format.fields; sound && field;
         field = field->next)
        sound = add_field(&l, field);
    l.format.payload = tp_layout_end(&l.layout);
    l.format.step_count = l.steps.count;
    if (l.steps.count)
        l.format.steps =
            usp_arena_copy(&data->arena, l.steps.items, l.steps.count * sizeof(tp_step));
    if (l.steps.count == 1 && l.steps.items->kind == TP_COPY && l.steps.items->size <= TP_SLACK) {
        l.format.copy_offset = l.steps.items->offset;
        l.format.copy_size = l.steps.items->size;
    }
    for (size_t i = 0; i < l.steps.count; i++)
        data->needs_symbols |=
            l.steps.items[i].kind == TP_MESSAGE || l.steps.items[i].kind == TP_SYMBOL;
    sound &= !data->arena.failed && l.format.fixed_room <= MAX_RECORD_BYTES;
    const tp_format *made = sound ? usp_arena_copy(&data->arena, &l.format, sizeof l.format) : NULL;
    free(l.steps.items);
    return made;
}

/* The `print fmt` is replaced by an empty one: it is most of the work of parsing, and the only
 * part about which libtraceevent may print unasked. */
static unspool_status parse(tp_data *data, tp_description *description, unspool_error *error)
{
    static const char *const names[] = {FUNCTIONS(USP_LIBRARY_NAME) NULL};
    /* libtraceevent's parser keeps its place in variables that the whole process shares. */
    static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;
    traceevent_library library;
    USP_TRY(usp_library_load("libtraceevent.so.1", "to read the kernel's event formats", names,
                             &library, error));
    char *fields = usp_arena_string(&data->arena, description->text);
    if (fields && !tp_clean_format(fields))
        return UNSPOOL_OK;
    const char *text =
        fields ? usp_arena_format(&data->arena, "%s\nprint fmt: \"\"\n", fields) : NULL;
    struct tep_handle *handle = text ? library.tep_alloc() : NULL;
    if (!handle)
        return usp_fail_memory(error);
    library.tep_set_long_size(handle, (int)data->long_size);
    struct tep_event *event = NULL;
    pthread_mutex_lock(&parser_lock);
    enum tep_errno failure =
        library.tep_parse_format(handle, &event, text, strlen(text), description->system);
    pthread_mutex_unlock(&parser_lock);
    if (!failure && event)
        description->lowered = lower_event(data, event, description->system);
    library.tep_free(handle);
    return data->arena.failed ? usp_fail_memory(error) : UNSPOOL_OK;
}

unspool_status tp_lower(tp_data *data, uint64_t id, usp_place place, const tp_format **format,
                        unspool_error *error)
{
    tp_description *description = usp_map_get(&data->descriptions, id);
    *format = NULL;
    if (!description)
        return UNSPOOL_END;
    if (!description->lowered && strlen(description->text) <= TP_MAX_FORMAT_BYTES)
        USP_TRY(parse(data, description, error));
    *format = description->lowered;
    if (*format)
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_FORMAT, place,
                    "the format of the event with ID %ju is damaged, or has more than %d fields",
                    (uintmax_t)id, TP_MAX_FIELDS);
}
