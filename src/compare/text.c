#include "compare/text.h"

#include "compare/changes.h"
#include "table/writer.h"

#define DEFAULT_TOP 15

static bool is_set(const unspool_cell *cell)
{
    return cell->kind != UNSPOOL_CELL_NULL && cell->as.i;
}

static bool has_changed(const unspool_cell *row)
{
    const unspool_cell *before = &row[UNSPOOL_CHANGE_BEFORE], *after = &row[UNSPOOL_CHANGE_AFTER];
    return is_set(before) != is_set(after) || is_set(&row[UNSPOOL_CHANGE_AMOUNT]);
}

static bool is_in(const unspool_cell *row, const usp_measure_unit *unit)
{
    return strcmp(row[UNSPOOL_CHANGE_UNIT].as.text, unit->name) == 0;
}

static const char *note_on(const unspool_cell *row)
{
    const unspool_cell *only_in = &row[UNSPOOL_CHANGE_ONLY_IN];
    bool fails = is_set(&row[UNSPOOL_CHANGE_FAILS]);
    if (only_in->kind == UNSPOOL_CELL_NULL)
        return fails ? "FAILS" : "";
    if (strcmp(only_in->as.text, usp_side_names[USP_BEFORE]) == 0)
        return "gone";
    return fails ? "new, FAILS" : "new";
}

/* The rows of one unit, which follow each other in the table. */
typedef struct part {
    const usp_measure_unit *unit;
    size_t first, end;
    size_t changed, shown;
} part;

/* A row that fails is shown wherever it stands. `place` counts the changed rows before it. */
static bool is_shown(const usp_output *out, const unspool_cell *row, size_t place)
{
    size_t top = out->options.top ? out->options.top : DEFAULT_TOP;
    return has_changed(row) && (place < top || is_set(&row[UNSPOOL_CHANGE_FAILS]));
}

static part part_from(const usp_output *out, const unspool_table *table, size_t first)
{
    part found = {usp_measure_units, first, first};
    while (!is_in(unspool_table_row(table, first), found.unit))
        found.unit++;
    const unspool_cell *row;
    for (; (row = unspool_table_row(table, found.end)) && is_in(row, found.unit); found.end++) {
        found.shown += is_shown(out, row, found.changed);
        found.changed += has_changed(row);
    }
    return found;
}

static unspool_status write_rows(usp_output *out, const unspool_table *table, const part *each)
{
    unspool_unit unit = each->unit->unit;
    const unspool_column columns[] = {
        USP_TEXT_COLUMN("name", 0),
        USP_TEXT_COLUMN("measure", 0),
        {"before", UNSPOOL_CELL_INTEGER, unit},
        {"after", UNSPOOL_CELL_INTEGER, unit},
        {"change", UNSPOOL_CELL_INTEGER, unit},
        USP_PERCENT_COLUMN("percent", 0),
        USP_TEXT_COLUMN("", 0),
    };
    USP_TRY(usp_output_flush(out));
    usp_row_writer *writer;
    USP_TRY(usp_row_writer_open(UNSPOOL_TABLE_TEXT, columns, USP_COUNT(columns), out->write,
                                out->context, &writer, out->error));
    unspool_status status = UNSPOOL_OK;
    for (size_t i = each->first, place = 0; status == UNSPOOL_OK && i < each->end; i++) {
        const unspool_cell *row = unspool_table_row(table, i);
        const unspool_cell cells[] = {row[UNSPOOL_CHANGE_NAME],   row[UNSPOOL_CHANGE_MEASURE],
                                      row[UNSPOOL_CHANGE_BEFORE], row[UNSPOOL_CHANGE_AFTER],
                                      row[UNSPOOL_CHANGE_AMOUNT], row[UNSPOOL_CHANGE_PERCENT],
                                      usp_text_cell(note_on(row))};
        if (is_shown(out, row, place))
            status = usp_row_writer_add(writer, cells, out->error);
        place += has_changed(row);
    }
    if (status == UNSPOOL_OK)
        status = usp_row_writer_finish(writer, out->error);
    usp_row_writer_close(writer);
    return status;
}

unspool_status usp_write_changes(usp_output *out, const unspool_results *results)
{
    const unspool_table *table = results->tables;
    size_t count = unspool_table_row_count(table);
    if (!count)
        usp_append_string(&out->text, "Changes: there are no rows to compare\n");
    for (part each = {0}; each.end < count;) {
        each = part_from(out, table, each.end);
        usp_append_format(&out->text, "%s%s", each.first ? "\n" : "", each.unit->title);
        if (each.shown < each.changed)
            usp_append_format(&out->text, ": %zu of %zu, the largest first", each.shown,
                              each.changed);
        usp_append_string(&out->text, each.changed ? "\n" : ": none\n");
        if (each.changed)
            USP_TRY(write_rows(out, table, &each));
    }
    return UNSPOOL_OK;
}
