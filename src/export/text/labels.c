#include "export/text/labels.h"

#include "base/text.h"
#include "export/text/scalars.h"

typedef struct label_text {
    const usp_label *label;
    usp_literal text;
} label_text;

/* The bounds are biased, so that signed ones compare as unsigned too. */
typedef struct interval {
    uint64_t low, high;
    usp_literal text;
} interval;

struct usp_label_table {
    const unspool_type *type;
    bool json;
    label_text *labels; /* in the order in which they are shown */
    usp_literal none;
    interval *intervals; /* sorted; only if no value has two labels */
    size_t interval_count;
    uint64_t bias;
    size_t room;
};

static int compare_intervals(const void *a, const void *b)
{
    return USP_COMPARE(((const interval *)a)->low, ((const interval *)b)->low);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const label_text *)a)->label->name, ((const label_text *)b)->label->name);
}

static void sort_intervals(usp_label_table *table, usp_arena *arena)
{
    const unspool_type *type = table->type;
    size_t count = 0;
    for (size_t i = 0; i < type->label_count; i++)
        count += type->labels[i].ranges.count;
    interval *intervals = USP_NEW_ARRAY(arena, interval, count), *next = intervals;
    if (!intervals)
        return;
    for (size_t i = 0; i < type->label_count; i++) {
        usp_ranges ranges = type->labels[i].ranges;
        for (const usp_range *range = ranges.items; range < ranges.items + ranges.count; range++)
            *next++ = (interval){range->low ^ table->bias, range->high ^ table->bias,
                                 table->labels[i].text};
    }
    usp_sort(intervals, count, sizeof *intervals, compare_intervals);
    for (size_t i = 1; i < count; i++)
        if (intervals[i].low <= intervals[i - 1].high || intervals[i].low > intervals[i].high)
            return;
    table->intervals = intervals;
    table->interval_count = count;
}

static void write_labels(usp_label_table *table, const usp_style *style, usp_arena *arena)
{
    usp_buffer text = {0};
    if (!style->json && table->type->kind != UNSPOOL_BITS)
        usp_append_format(&text, "%s<unknown>%s", style->colors.unknown, style->colors.reset);
    table->none = usp_keep_literal(arena, &text);
    table->room = table->none.size + sizeof " {  }" + USP_LITERAL_BLOCK;
    for (size_t i = 0; i < table->type->label_count; i++) {
        const usp_label *label = &table->type->labels[i];
        usp_append_string(&text, style->colors.value);
        usp_append_quoted(&text, style, label->name, strlen(label->name));
        usp_append_string(&text, style->colors.reset);
        table->labels[i] = (label_text){label, usp_keep_literal(arena, &text)};
        table->room += table->labels[i].text.size + sizeof ", ";
    }
    usp_buffer_free(&text);
}

const usp_label_table *usp_compose_labels(usp_composer *composer, const unspool_type *type)
{
    usp_arena *arena = &composer->arena;
    usp_label_table *table = usp_map_get(&composer->label_tables, (uintptr_t)type);
    if (table)
        return table;
    label_text *labels = USP_NEW_ARRAY(arena, label_text, type->label_count);
    table = USP_NEW(arena, usp_label_table);
    if (!labels || !table)
        return NULL;
    *table = (usp_label_table){.type = type,
                               .json = composer->style->json,
                               .labels = labels,
                               .bias = (uint64_t)(type->kind == UNSPOOL_SIGNED) << 63};
    write_labels(table, composer->style, arena);
    if (type->kind != UNSPOOL_BITS)
        sort_intervals(table, arena);
    else if (!table->json)
        usp_sort(labels, type->label_count, sizeof *labels, compare_names);
    arena->failed |= !usp_map_put(&composer->label_tables, (uintptr_t)type, table);
    return arena->failed ? NULL : table;
}

size_t usp_labels_room(const usp_label_table *table)
{
    return table->room;
}

static char *put_all_that_apply(char *out, const usp_label_table *table, uint64_t value)
{
    const unspool_type *type = table->type;
    size_t count = 0;
    for (size_t i = 0; i < type->label_count; i++)
        count += usp_label_applies(type, &type->labels[i], value);
    if (!count)
        return usp_put_literal(out, table->none);
    bool is_bit_map = type->kind == UNSPOOL_BITS;
    bool has_braces = !table->json && (is_bit_map || count > 1);
    if (has_braces)
        out = stpcpy(out, is_bit_map ? " { " : "{ ");
    for (const label_text *label = table->labels; count; label++) {
        if (!usp_label_applies(type, label->label, value))
            continue;
        out = usp_put_literal(out, label->text);
        if (--count)
            out = stpcpy(out, table->json ? "," : ", ");
    }
    return has_braces ? stpcpy(out, " }") : out;
}

char *usp_put_labels(char *out, const usp_label_table *table, uint64_t value)
{
    if (!table->interval_count)
        return put_all_that_apply(out, table, value);
    value ^= table->bias;
    const interval *found = table->intervals;
    for (size_t count = table->interval_count; count > 1; count -= count / 2)
        found += found[count / 2].low <= value ? count / 2 : 0;
    return usp_put_literal(out,
                           found->low <= value && value <= found->high ? found->text : table->none);
}
