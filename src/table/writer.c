#include "table/writer.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "table/csv.h"
#include "table/relay.h"
#include "table/roles.h"

#define FLUSH_BYTES 65536
#define HELD_ROWS 1000
#define MAX_WIDTH 64 /* a longer text pushes the rest of its own row aside */
#define BAR_WIDTH 20

/* A cell of text that waits for the widths to be known. */
typedef struct held_cell {
    size_t start, size; /* in the held rows' text */
    double amount;      /* for a bar */
} held_cell;

typedef struct held_rows {
    USP_VECTOR(held_cell) cells;
    usp_buffer text;
} held_rows;

typedef struct column_layout {
    size_t width;
    double greatest;
    bool has_text;
} column_layout;

/* How the rows look. It does not change once it is laid out. */
typedef struct table_form {
    unspool_table_format format;
    const unspool_column *columns;
    size_t column_count;
    column_layout *layouts;
    bool laid_out;
} table_form;

struct usp_row_writer {
    table_form form;
    unspool_write_fn *write;
    void *context;
    usp_buffer out;
    uint64_t rows;
    held_rows held;
    size_t jobs;
    const usp_buffer *lasting;
    usp_relay *relay; /* takes all the rows once it is there */
};

/* ---- Text ---- */

static size_t characters_in(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += (text[i] & 0xC0) != 0x80;
    return count;
}

static void repeat(usp_buffer *out, char character, size_t count)
{
    while (count--)
        usp_append_char(out, character);
}

static void hold_cell(const table_form *form, held_rows *held, size_t column, size_t start,
                      double amount)
{
    usp_buffer *text = &held->text;
    held_cell cell = {start, text->size - start, amount};
    text->failed |= !USP_PUSH(&held->cells, cell);
    if (form->laid_out || text->failed || !cell.size)
        return;
    column_layout *layout = &form->layouts[column];
    size_t width = characters_in(text->data + start, cell.size);
    layout->width = USP_CLAMP(width, layout->width, MAX_WIDTH);
    layout->greatest = USP_MAX(layout->greatest, amount);
}

/* The cells carry their units, so the headings do not. */
static void hold_headings(const table_form *form, held_rows *held)
{
    for (size_t i = 0; i < form->column_count; i++) {
        const char *name = form->columns[i].name;
        size_t size = strlen(name), start = held->text.size;
        if (form->columns[i].unit == UNSPOOL_UNIT_DURATION && size > 3 &&
            strcmp(name + size - 3, "_ns") == 0)
            size -= 3;
        usp_append_printable(&held->text, name, size);
        hold_cell(form, held, i, start, 0);
        if (form->columns[i].unit == UNSPOOL_UNIT_PERCENT)
            form->layouts[i].greatest = 100;
    }
}

/* A row's statistics get the digits that show its deviation. 0 if it has none. */
static uint64_t deviation_in(const table_form *form, const unspool_cell *cells)
{
    for (size_t i = 0; i < form->column_count; i++)
        if (usp_combining_rule(&form->columns[i]) == USP_DEVIATION &&
            cells[i].kind == UNSPOOL_CELL_INTEGER)
            return cells[i].as.u;
    return 0;
}

/* A column of plain floats may stand for values of any type, so it shows a whole one as such. */
static unspool_cell shown_cell(const unspool_column *column, unspool_cell cell)
{
    bool is_whole = column->kind == UNSPOOL_CELL_FLOAT && column->unit == UNSPOOL_UNIT_NONE &&
                    cell.kind == UNSPOOL_CELL_FLOAT && fabs(cell.as.f) < 1e15 &&
                    cell.as.f == trunc(cell.as.f);
    return is_whole ? usp_integer_cell((int64_t)cell.as.f) : cell;
}

static void hold_row(const table_form *form, held_rows *held, const unspool_cell *cells)
{
    uint64_t deviation = deviation_in(form, cells);
    for (size_t i = 0; i < form->column_count; i++) {
        size_t start = held->text.size;
        const unspool_column *column = &form->columns[i];
        unspool_cell shown = shown_cell(column, cells[i]);
        usp_append_detailed_cell(&held->text, &shown, column->unit,
                                 usp_combining_rule(column) >= USP_LEAST ? deviation : 0);
        if (!form->laid_out)
            form->layouts[i].has_text |= cells[i].kind == UNSPOOL_CELL_TEXT;
        hold_cell(form, held, i, start,
                  cells[i].kind == UNSPOOL_CELL_INTEGER ? (double)cells[i].as.i
                  : cells[i].kind == UNSPOOL_CELL_FLOAT ? cells[i].as.f
                                                        : 0);
    }
}

static void append_bar(usp_buffer *out, double amount, double greatest)
{
    size_t length = 0;
    if (amount > 0)
        length = amount < greatest ? (size_t)(BAR_WIDTH * amount / greatest + 0.5) : BAR_WIDTH;
    usp_append_char(out, ' ');
    repeat(out, '#', length);
    if (!length && amount > 0) {
        usp_append_char(out, '.');
        length++;
    }
    repeat(out, ' ', BAR_WIDTH - length);
}

static void append_text_row(const table_form *form, const held_rows *held, size_t first,
                            usp_buffer *out)
{
    const held_cell *cells = held->cells.items + first;
    size_t start = out->size;
    for (size_t i = 0; i < form->column_count; i++) {
        const column_layout *layout = &form->layouts[i];
        const char *text = cells[i].size ? held->text.data + cells[i].start : "";
        size_t width = characters_in(text, cells[i].size);
        size_t padding = layout->width > width ? layout->width - width : 0;
        repeat(out, ' ', (i ? 2 : 0) + (layout->has_text ? 0 : padding));
        usp_append(out, text, cells[i].size);
        repeat(out, ' ', layout->has_text ? padding : 0);
        if (form->columns[i].show & UNSPOOL_SHOW_BAR)
            append_bar(out, cells[i].amount, layout->greatest);
    }
    while (out->size > start && out->data[out->size - 1] == ' ')
        out->size--;
    usp_append_char(out, '\n');
}

static void append_held_rows(const table_form *form, held_rows *held, usp_buffer *out)
{
    out->failed |= held->text.failed;
    for (size_t i = 0; !out->failed && i < held->cells.count; i += form->column_count)
        append_text_row(form, held, i, out);
    held->cells.count = held->text.size = 0;
}

static void free_held_rows(held_rows *held)
{
    usp_buffer_free(&held->text);
    free(held->cells.items);
}

/* ---- CSV and JSON ---- */

static void append_csv_headings(const table_form *form, usp_buffer *out)
{
    for (size_t i = 0; i < form->column_count; i++) {
        unspool_cell name = {UNSPOOL_CELL_TEXT, {.text = form->columns[i].name}};
        usp_append_csv_cells(out, &name, 1, i + 1 < form->column_count ? ',' : '\n');
    }
}

static void append_csv_row(const table_form *form, const unspool_cell *cells, usp_buffer *out)
{
    /* Readers skip an empty line. */
    if (form->column_count == 1 && cells[0].kind == UNSPOOL_CELL_NULL)
        usp_append_string(out, "\"\"");
    usp_append_csv_cells(out, cells, form->column_count, '\n');
}

static void append_json_row(const table_form *form, const unspool_cell *cells, bool follows,
                            usp_buffer *out)
{
    usp_json json = {.out = out, .follows = follows};
    usp_json_new_line(&json);
    usp_json_open(&json, NULL, '{');
    for (size_t i = 0; i < form->column_count; i++)
        usp_json_cell(&json, form->columns[i].name, &cells[i]);
    usp_json_close(&json, '}');
}

/* ---- The writer ---- */

unspool_status usp_row_writer_open(unspool_table_format format, const unspool_column *columns,
                                   size_t column_count, unspool_write_fn *write, void *context,
                                   usp_row_writer **opened, unspool_error *error)
{
    *opened = NULL;
    if (format != UNSPOOL_TABLE_TEXT && format != UNSPOOL_TABLE_CSV && format != UNSPOOL_TABLE_JSON)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "a table is written as text, CSV or JSON");
    usp_row_writer *writer = malloc(sizeof *writer);
    column_layout *layouts = calloc(column_count + 1, sizeof *layouts);
    if (!writer || !layouts) {
        free(writer);
        free(layouts);
        return usp_fail_memory(error);
    }
    *writer = (usp_row_writer){
        .form = {format, columns, column_count, layouts}, .write = write, .context = context};
    if (format == UNSPOOL_TABLE_TEXT)
        hold_headings(&writer->form, &writer->held);
    else if (format == UNSPOOL_TABLE_CSV)
        append_csv_headings(&writer->form, &writer->out);
    else
        usp_append_char(&writer->out, '[');
    *opened = writer;
    return UNSPOOL_OK;
}

void usp_row_writer_share(usp_row_writer *writer, size_t jobs, const usp_buffer *lasting)
{
    writer->jobs = jobs;
    writer->lasting = lasting;
}

/* Text goes to `held` until the table is laid out. */
static void append_row(const table_form *form, const unspool_cell *cells, bool follows,
                       held_rows *held, usp_buffer *out)
{
    if (form->format == UNSPOOL_TABLE_CSV) {
        append_csv_row(form, cells, out);
    } else if (form->format == UNSPOOL_TABLE_JSON) {
        append_json_row(form, cells, follows, out);
    } else {
        hold_row(form, held, cells);
        if (form->laid_out)
            append_held_rows(form, held, out);
    }
}

static void format_later_rows(const void *formatter, const unspool_cell *cells, size_t rows,
                              usp_buffer *out)
{
    const table_form form = *(const table_form *)formatter;
    held_rows held = {0};
    for (size_t i = 0; i < rows; i++)
        append_row(&form, cells + i * form.column_count, true, &held, out);
    free_held_rows(&held);
}

static void lay_out(usp_row_writer *writer)
{
    if (writer->form.laid_out)
        return;
    writer->form.laid_out = true;
    append_held_rows(&writer->form, &writer->held, &writer->out);
}

static unspool_status start_relay(usp_row_writer *writer, unspool_error *error)
{
    USP_TRY(usp_row_writer_flush(writer, error));
    writer->relay = usp_relay_open(
        &(usp_relay_options){writer->jobs, writer->form.column_count, writer->lasting,
                             format_later_rows, &writer->form, writer->write, writer->context});
    return writer->relay ? UNSPOOL_OK : usp_fail_memory(error);
}

unspool_status usp_row_writer_add(usp_row_writer *writer, const unspool_cell *cells,
                                  unspool_error *error)
{
    if (writer->relay)
        return usp_relay_add(writer->relay, cells, error);
    append_row(&writer->form, cells, writer->rows > 0, &writer->held, &writer->out);
    if (++writer->rows == HELD_ROWS) {
        lay_out(writer);
        if (writer->jobs > 1)
            return start_relay(writer, error);
    }
    if (writer->out.size < FLUSH_BYTES && !writer->out.failed)
        return UNSPOOL_OK;
    return usp_write_buffer(&writer->out, writer->write, writer->context, error);
}

unspool_status usp_row_writer_flush(usp_row_writer *writer, unspool_error *error)
{
    if (writer->relay)
        return usp_relay_flush(writer->relay, error);
    lay_out(writer);
    return usp_write_buffer(&writer->out, writer->write, writer->context, error);
}

unspool_status usp_row_writer_finish(usp_row_writer *writer, unspool_error *error)
{
    if (writer->relay)
        USP_TRY(usp_relay_flush(writer->relay, error));
    lay_out(writer);
    if (writer->form.format == UNSPOOL_TABLE_JSON)
        usp_append_string(&writer->out, writer->rows ? "\n]\n" : "]\n");
    return usp_write_buffer(&writer->out, writer->write, writer->context, error);
}

void usp_row_writer_close(usp_row_writer *writer)
{
    if (!writer)
        return;
    usp_relay_close(writer->relay);
    usp_buffer_free(&writer->out);
    free_held_rows(&writer->held);
    free(writer->form.layouts);
    free(writer);
}
