#include "top/frame.h"

#include "base/text.h"
#include "state/tracker.h"
#include "table/writer.h"

#define HEAD_LINES 2
#define LINES_AROUND_ROWS 3 /* an empty one, the title and the headings */
#define MAX_COLUMNS 7

/* ---- The head ---- */

static void append_extent(usp_buffer *text, const usp_period *period)
{
    if (period->is_silent && !period->is_stored) {
        if (period->has_heard)
            usp_append_format(
                text, "No events for %.1f s; any thread below was running when they stopped\n",
                (double)period->silence_ms / 1000);
        else
            usp_append_string(text, "No events yet\n");
        return;
    }
    if (period->is_stored)
        usp_append_string(text, "Stored trace, as one period: ");
    usp_append_count(text, period->events, "event");
    if (period->begin != UNSPOOL_NO_TIME) {
        usp_append_string(text, " in ");
        usp_append_amount(text, usp_elapsed(period->begin, period->end), UNSPOOL_UNIT_DURATION);
        usp_append_string(text, ", up to ");
        usp_append_seconds(text, period->end);
    }
    usp_append_char(text, '\n');
}

/* Gives whether there were any. */
static bool append_losses(usp_buffer *text, const usp_losses *losses)
{
    const struct {
        uint64_t count;
        const char *noun;
    } kinds[] = {{losses->gaps, "gap"},
                 {losses->events, "event"},
                 {losses->packets, "packet"},
                 {losses->faults, "damaged place"}};
    bool any = false;
    for (size_t i = 0; i < USP_COUNT(kinds); i++) {
        if (!kinds[i].count)
            continue;
        usp_append_string(text, any ? ", " : "");
        usp_append_count(text, kinds[i].count, kinds[i].noun);
        any = true;
    }
    usp_append_string(text, any ? "" : "none");
    return any;
}

static void append_head(usp_buffer *text, const usp_period *period)
{
    append_extent(text, period);
    usp_append_string(text, "Losses: ");
    if (append_losses(text, &period->losses))
        usp_append_string(text, ", so the figures are too low");
    if (memcmp(&period->losses, &period->all_losses, sizeof period->losses) != 0) {
        usp_append_string(text, "; since the start ");
        append_losses(text, &period->all_losses);
    }
    usp_append_char(text, '\n');
}

/* ---- The lists ---- */

/* Of the period, if the trace tells how long that was, and else of the list. */
static unspool_cell percent_cell(const usp_period *period, const usp_ranking *ranking,
                                 usp_load load)
{
    if (ranking->has_time)
        return usp_percent_cell(load.time, period->begin == UNSPOOL_NO_TIME
                                               ? ranking->total.time
                                               : usp_elapsed(period->begin, period->end));
    return ranking->has_work ? usp_percent_cell(load.work, ranking->total.work)
                             : usp_percent_cell(load.count, ranking->total.count);
}

typedef struct line {
    unspool_column columns[MAX_COLUMNS];
    unspool_cell cells[MAX_COLUMNS];
    size_t count;
} line;

static void add_cell(line *to, unspool_column column, unspool_cell cell)
{
    to->columns[to->count] = column;
    to->cells[to->count++] = cell;
}

/* The name comes last, where a narrow terminal cuts least. */
static line line_of(const usp_period *period, const usp_ranking *ranking,
                    const usp_ranking_row *row)
{
    const usp_track *track = ranking->track;
    const usp_listing *listing = track->listing;
    line made = {0};
    add_cell(&made, (unspool_column)USP_PERCENT_COLUMN("percent", UNSPOOL_SHOW_BAR),
             period->is_silent && row->is_open ? usp_percent_cell(1, 1)
                                               : percent_cell(period, ranking, row->load));
    if (ranking->has_time)
        add_cell(&made, (unspool_column)USP_NS_COLUMN(listing->time ? listing->time : "time", 0),
                 usp_amount_cell_if(!period->is_silent, row->load.time));
    else if (ranking->has_work)
        add_cell(&made, (unspool_column)USP_COUNT_COLUMN(listing->work, 0),
                 usp_amount_cell(row->load.work));
    add_cell(&made, (unspool_column)USP_COUNT_COLUMN(listing->count_column, 0),
             usp_amount_cell(row->load.count));
    if (listing->by_thread)
        add_cell(&made, (unspool_column)USP_ID_COLUMN("tid", 0), row->id);
    else if (ranking->id_value < track->value_count)
        add_cell(&made, track->values[ranking->id_value], row->id);
    if (period->has_hosts)
        add_cell(&made, (unspool_column)USP_HOST_COLUMN, usp_host_cell(row->host));
    add_cell(&made, (unspool_column)USP_TEXT_COLUMN(listing->name_column, 0),
             usp_text_cell(row->name));
    return made;
}

static void append_title(usp_buffer *text, const usp_period *period, const usp_ranking *ranking,
                         size_t rows)
{
    usp_append_format(text, "\n%s: ", ranking->track->listing->title);
    if (rows < ranking->rows.count || ranking->has_folded)
        usp_append_format(text, "%zu of %s", rows, ranking->has_folded ? "more than " : "");
    usp_append_amount(text, ranking->rows.count, UNSPOOL_UNIT_COUNT);
    if (ranking->has_time && !period->is_silent && period->begin < period->end &&
        period->begin != UNSPOOL_NO_TIME) {
        unspool_cell all = percent_cell(period, ranking, ranking->total);
        usp_append_string(text, ", in all ");
        usp_append_cell(text, &all, UNSPOOL_UNIT_PERCENT);
    }
    usp_append_char(text, '\n');
}

static unspool_status append_list(usp_buffer *text, const usp_period *period,
                                  const usp_ranking *ranking, size_t rows, unspool_error *error)
{
    append_title(text, period, ranking, rows);
    line first = line_of(period, ranking, ranking->rows.items);
    usp_row_writer *writer;
    USP_TRY(usp_row_writer_open(UNSPOOL_TABLE_TEXT, first.columns, first.count, usp_write_to_buffer,
                                text, &writer, error));
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; status == UNSPOOL_OK && i < rows; i++) {
        line next = line_of(period, ranking, &ranking->rows.items[i]);
        status = usp_row_writer_add(writer, next.cells, error);
    }
    if (status == UNSPOOL_OK)
        status = usp_row_writer_finish(writer, error);
    usp_row_writer_close(writer);
    return status;
}

static size_t lines_needed(const usp_ranking *rankings, size_t count, size_t rows)
{
    size_t lines = HEAD_LINES;
    for (size_t i = 0; i < count; i++)
        lines +=
            rankings[i].rows.count ? LINES_AROUND_ROWS + USP_MIN(rows, rankings[i].rows.count) : 0;
    return lines;
}

/* Drops what follows so many line ends. */
static void keep_lines(usp_buffer *text, size_t lines)
{
    size_t size = 0;
    for (; size < text->size && lines; size++)
        lines -= text->data[size] == '\n';
    text->size = size;
}

unspool_status usp_append_frame(usp_buffer *text, const usp_period *period,
                                const usp_ranking *rankings, size_t ranking_count, size_t rows,
                                size_t lines, unspool_error *error)
{
    lines = lines ? lines : SIZE_MAX;
    rows = USP_MIN(rows ? rows : SIZE_MAX, lines);
    while (rows > 1 && lines_needed(rankings, ranking_count, rows) > lines)
        rows--;
    append_head(text, period);
    if (!period->is_silent && lines_needed(rankings, ranking_count, rows) == HEAD_LINES)
        usp_append_string(text, "\nThese events show no thread, interrupt or function at work.\n");
    for (size_t i = 0; i < ranking_count; i++)
        if (rankings[i].rows.count)
            USP_TRY(append_list(text, period, &rankings[i], USP_MIN(rows, rankings[i].rows.count),
                                error));
    keep_lines(text, lines);
    return UNSPOOL_OK;
}
