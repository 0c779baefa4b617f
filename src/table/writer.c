#include "table/writer.h"

#include <stdlib.h>

#include "base/text.h"
#include "table/roles.h"

#define FLUSH_BYTES 65536
#define HELD_ROWS 1000
#define MAX_WIDTH 64 /* a longer text pushes the rest of its own row aside */
#define BAR_WIDTH 20

/* A cell of text that waits for the widths to be known. */
typedef struct held_cell {
    size_t start, size; /* in held_text */
    double amount;      /* for a bar */
} held_cell;

typedef struct column_layout {
    size_t width;
    double greatest;
    bool has_text;
} column_layout;

struct usp_row_writer {
    unspool_table_format format;
    const unspool_column *columns;
    size_t column_count;
    unspool_write_fn *write;
    void *context;
    usp_buffer out;
    uint64_t rows;

    column_layout *layouts;
    bool laid_out;
    usp_buffer held_text;
    USP_VECTOR(held_cell) held;
};

unspool_status usp_write_buffer(usp_buffer *buffer, unspool_write_fn *write, void *context,
                                unspool_error *error)
{
    if (buffer->failed)
        return usp_fail_memory(error);
    int failure = buffer->size ? write(context, buffer->data, buffer->size) : 0;
    buffer->size = 0;
    return failure ? usp_fail_system(error, failure, NULL, "write the output") : UNSPOOL_OK;
}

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

static void hold_cell(usp_row_writer *writer, size_t column, size_t start, double amount)
{
    usp_buffer *text = &writer->held_text;
    held_cell cell = {start, text->size - start, amount};
    text->failed |= !USP_PUSH(&writer->held, cell);
    if (writer->laid_out || text->failed || !cell.size)
        return;
    column_layout *layout = &writer->layouts[column];
    size_t width = characters_in(text->data + start, cell.size);
    layout->width = USP_CLAMP(width, layout->width, MAX_WIDTH);
    layout->greatest = USP_MAX(layout->greatest, amount);
}

/* The cells carry their units, so the headings do not. */
static void hold_headings(usp_row_writer *writer)
{
    for (size_t i = 0; i < writer->column_count; i++) {
        const char *name = writer->columns[i].name;
        size_t size = strlen(name), start = writer->held_text.size;
        if (writer->columns[i].unit == UNSPOOL_UNIT_DURATION && size > 3 &&
            strcmp(name + size - 3, "_ns") == 0)
            size -= 3;
        usp_append_printable(&writer->held_text, name, size);
        hold_cell(writer, i, start, 0);
        if (writer->columns[i].unit == UNSPOOL_UNIT_PERCENT)
            writer->layouts[i].greatest = 100;
    }
}

/* A row's statistics get the digits that show its deviation. 0 if it has none. */
static uint64_t deviation_in(const usp_row_writer *writer, const unspool_cell *cells)
{
    for (size_t i = 0; i < writer->column_count; i++)
        if (usp_combining_rule(&writer->columns[i]) == USP_DEVIATION &&
            cells[i].kind == UNSPOOL_CELL_INTEGER)
            return cells[i].as.u;
    return 0;
}

static void hold_row(usp_row_writer *writer, const unspool_cell *cells)
{
    uint64_t deviation = deviation_in(writer, cells);
    for (size_t i = 0; i < writer->column_count; i++) {
        size_t start = writer->held_text.size;
        const unspool_column *column = &writer->columns[i];
        usp_append_detailed_cell(&writer->held_text, &cells[i], column->unit,
                                 usp_combining_rule(column) >= USP_LEAST ? deviation : 0);
        if (!writer->laid_out)
            writer->layouts[i].has_text |= cells[i].kind == UNSPOOL_CELL_TEXT;
        hold_cell(writer, i, start,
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

static void append_text_row(usp_row_writer *writer, const held_cell *cells)
{
    usp_buffer *out = &writer->out;
    size_t start = out->size;
    for (size_t i = 0; i < writer->column_count; i++) {
        const column_layout *layout = &writer->layouts[i];
        const char *text = cells[i].size ? writer->held_text.data + cells[i].start : "";
        size_t width = characters_in(text, cells[i].size);
        size_t padding = layout->width > width ? layout->width - width : 0;
        repeat(out, ' ', (i ? 2 : 0) + (layout->has_text ? 0 : padding));
        usp_append(out, text, cells[i].size);
        repeat(out, ' ', layout->has_text ? padding : 0);
        if (writer->columns[i].show & UNSPOOL_SHOW_BAR)
            append_bar(out, cells[i].amount, layout->greatest);
    }
    while (out->size > start && out->data[out->size - 1] == ' ')
        out->size--;
    usp_append_char(out, '\n');
}

static void release_rows(usp_row_writer *writer)
{
    writer->laid_out = true;
    writer->out.failed |= writer->held_text.failed;
    for (size_t i = 0; !writer->out.failed && i < writer->held.count; i += writer->column_count)
        append_text_row(writer, writer->held.items + i);
    writer->held.count = writer->held_text.size = 0;
}

/* ---- CSV and JSON ---- */

static void append_csv_headings(usp_row_writer *writer)
{
    for (size_t i = 0; i < writer->column_count; i++) {
        unspool_cell name = {UNSPOOL_CELL_TEXT, {.text = writer->columns[i].name}};
        usp_append_csv_cell(&writer->out, &name);
        usp_append_char(&writer->out, i + 1 < writer->column_count ? ',' : '\n');
    }
}

static void append_csv_row(usp_row_writer *writer, const unspool_cell *cells)
{
    /* Readers skip an empty line. */
    if (writer->column_count == 1 && cells[0].kind == UNSPOOL_CELL_NULL)
        usp_append_string(&writer->out, "\"\"");
    for (size_t i = 0; i < writer->column_count; i++) {
        usp_append_csv_cell(&writer->out, &cells[i]);
        usp_append_char(&writer->out, i + 1 < writer->column_count ? ',' : '\n');
    }
}

static void append_json_row(usp_row_writer *writer, const unspool_cell *cells)
{
    usp_json json = {.out = &writer->out, .follows = writer->rows > 0};
    usp_json_new_line(&json);
    usp_json_open(&json, NULL, '{');
    for (size_t i = 0; i < writer->column_count; i++)
        usp_json_cell(&json, writer->columns[i].name, &cells[i]);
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
    *writer = (usp_row_writer){.format = format,
                               .columns = columns,
                               .column_count = column_count,
                               .write = write,
                               .context = context,
                               .layouts = layouts};
    if (format == UNSPOOL_TABLE_TEXT)
        hold_headings(writer);
    else if (format == UNSPOOL_TABLE_CSV)
        append_csv_headings(writer);
    else
        usp_append_char(&writer->out, '[');
    *opened = writer;
    return UNSPOOL_OK;
}

unspool_status usp_row_writer_add(usp_row_writer *writer, const unspool_cell *cells,
                                  unspool_error *error)
{
    if (writer->format == UNSPOOL_TABLE_CSV)
        append_csv_row(writer, cells);
    else if (writer->format == UNSPOOL_TABLE_JSON)
        append_json_row(writer, cells);
    else
        hold_row(writer, cells);
    if (++writer->rows >= HELD_ROWS && writer->held.count)
        release_rows(writer);
    if (writer->out.size < FLUSH_BYTES && !writer->out.failed)
        return UNSPOOL_OK;
    return usp_write_buffer(&writer->out, writer->write, writer->context, error);
}

unspool_status usp_row_writer_flush(usp_row_writer *writer, unspool_error *error)
{
    if (writer->format == UNSPOOL_TABLE_TEXT)
        release_rows(writer);
    return usp_write_buffer(&writer->out, writer->write, writer->context, error);
}

unspool_status usp_row_writer_finish(usp_row_writer *writer, unspool_error *error)
{
    if (writer->format == UNSPOOL_TABLE_TEXT)
        release_rows(writer);
    else if (writer->format == UNSPOOL_TABLE_JSON)
        usp_append_string(&writer->out, writer->rows ? "\n]\n" : "]\n");
    return usp_write_buffer(&writer->out, writer->write, writer->context, error);
}

void usp_row_writer_close(usp_row_writer *writer)
{
    if (!writer)
        return;
    usp_buffer_free(&writer->out);
    usp_buffer_free(&writer->held_text);
    free(writer->held.items);
    free(writer->layouts);
    free(writer);
}
