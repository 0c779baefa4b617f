#include "compare/changes.h"

#include <math.h>
#include <stdlib.h>

static const unspool_column columns[] = {
    [UNSPOOL_CHANGE_NAME] = USP_TEXT_COLUMN("name", 0),
    [UNSPOOL_CHANGE_MEASURE] = USP_TEXT_COLUMN("measure", 0),
    [UNSPOOL_CHANGE_BEFORE] = USP_ID_COLUMN("before", 0),
    [UNSPOOL_CHANGE_AFTER] = USP_ID_COLUMN("after", 0),
    [UNSPOOL_CHANGE_PERCENT] = USP_PERCENT_COLUMN("change_percent", 0),
    [UNSPOOL_CHANGE_AMOUNT] = USP_ID_COLUMN("change", 0),
    [UNSPOOL_CHANGE_UNIT] = USP_TEXT_COLUMN("unit", 0),
    [UNSPOOL_CHANGE_ONLY_IN] = USP_TEXT_COLUMN("only_in", 0),
    [UNSPOOL_CHANGE_FAILS] = USP_ID_COLUMN("fails", 0),
};

const unspool_table_info usp_changes_table = USP_TABLE("changes", "Changes", columns, .show = 0);

static const unspool_table_info *const tables[] = {&usp_changes_table};
static const unspool_analysis_info changes_info = {.name = "compare",
                                                   .summary = "what changed between two runs",
                                                   .tables = tables,
                                                   .table_count = USP_COUNT(tables)};

const usp_measure_unit usp_measure_units[3] = {
    {UNSPOOL_UNIT_DURATION, "ns", "Changes in time"},
    {UNSPOOL_UNIT_BYTES, "bytes", "Changes in size"},
    {UNSPOOL_UNIT_COUNT, "count", "Changes in counts"},
};

typedef struct change {
    const usp_named_row *row;
    size_t measure;
    size_t group; /* the first measure with the same unit */
    unspool_cell before, after, amount;
} change;

static bool is_known(unspool_cell cell)
{
    return cell.kind != UNSPOOL_CELL_NULL;
}

static change change_of(const usp_comparison *comparison, const usp_named_row *row, size_t measure)
{
    const unspool_column *column = usp_measure_at(comparison, measure);
    const usp_figure *before = row->figures[USP_BEFORE], *after = row->figures[USP_AFTER];
    change made = {row, measure, 0, before ? before[measure].cell : usp_null_cell(),
                   after ? after[measure].cell : usp_null_cell()};
    while (usp_measure_at(comparison, made.group)->unit != column->unit)
        made.group++;
    /* A run without the row spent nothing on it, but has no mean or maximum of it. */
    unspool_cell nothing =
        usp_combining_rule(column) == USP_ADDS_UP ? usp_integer_cell(0) : usp_null_cell();
    unspool_cell from = before ? made.before : nothing, to = after ? made.after : nothing;
    int64_t amount;
    if (is_known(from) && is_known(to) && !__builtin_sub_overflow(to.as.i, from.as.i, &amount))
        made.amount = usp_integer_cell(amount);
    return made;
}

static uint64_t size_of(unspool_cell cell)
{
    return !is_known(cell) ? 0 : cell.as.i < 0 ? -cell.as.u : cell.as.u;
}

static int compare_changes(const void *left, const void *right)
{
    const change *a = left, *b = right;
    if (a->group != b->group)
        return USP_COMPARE(a->group, b->group);
    if (size_of(a->amount) != size_of(b->amount))
        return USP_COMPARE(size_of(b->amount), size_of(a->amount));
    if (is_known(a->amount) != is_known(b->amount))
        return is_known(a->amount) ? 1 : -1;
    return a->row != b->row ? strcmp(a->row->name, b->row->name)
                            : USP_COMPARE(a->measure, b->measure);
}

static unspool_cell percent_of(const change *each)
{
    if (!is_known(each->before) || !is_known(each->after) || !is_known(each->amount) ||
        (!each->before.as.i && each->amount.as.i))
        return usp_null_cell();
    double share =
        each->amount.as.i ? (double)each->amount.as.i / (double)size_of(each->before) : 0;
    /* Adding 0 turns a -0 into 0. */
    return (unspool_cell){UNSPOOL_CELL_FLOAT, {.f = round(1e4 * share) / 100 + 0.0}};
}

/* Growth from nothing is more than any percentage. */
static unspool_cell verdict_on(const change *each, const unspool_compare_options *options)
{
    if (!options->has_fail_over)
        return usp_null_cell();
    uint64_t growth = is_known(each->amount) && each->amount.as.i > 0 ? each->amount.as.u : 0;
    return usp_integer_cell(growth >= options->ignore_under &&
                            100 * (double)growth >
                                options->fail_over * (double)size_of(each->before));
}

static void add_change(unspool_table *table, const usp_comparison *comparison, const change *each)
{
    const unspool_column *column = usp_measure_at(comparison, each->measure);
    const usp_measure_unit *unit = usp_measure_units;
    while (unit->unit != column->unit)
        unit++;
    const char *only_in = !each->row->figures[USP_AFTER]    ? usp_side_names[USP_BEFORE]
                          : !each->row->figures[USP_BEFORE] ? usp_side_names[USP_AFTER]
                                                            : NULL;
    USP_ADD_ROW(table, usp_text_cell(each->row->name), usp_text_cell(column->name), each->before,
                each->after, percent_of(each), each->amount, usp_text_cell(unit->name),
                usp_text_cell(only_in), verdict_on(each, &comparison->options));
}

unspool_results *usp_list_changes(const usp_named_rows *rows)
{
    const usp_comparison *comparison = rows->comparison;
    unspool_results *results = usp_results_create(&changes_info);
    if (!results)
        return NULL;
    USP_VECTOR(change) changes = {0};
    for (size_t r = 0; r < rows->rows.count; r++) {
        for (size_t i = 0; i < comparison->measure_count; i++) {
            change each = change_of(comparison, rows->rows.items[r], i);
            if (is_known(each.before) || is_known(each.after))
                results->failed |= !USP_PUSH(&changes, each);
        }
    }
    usp_sort(changes.items, changes.count, sizeof(change), compare_changes);
    for (size_t i = 0; i < changes.count; i++)
        add_change(results->tables, comparison, &changes.items[i]);
    free(changes.items);
    if (!results->failed)
        return results;
    unspool_results_free(results);
    return NULL;
}
