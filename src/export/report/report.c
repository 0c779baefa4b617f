/* An overview of a trace as one page. */
#include <stdlib.h>

#include "export/report/json.h"
#include "export/report/page.h"
#include "table/writer.h"

#define MAX_DRAWING_BYTES 6500000
#define DRAWN_LANES 2000 /* of a group */
#define LISTED_LANES 5000

static const usp_timeline_limits limits = {
    .pieces = 300000, .gone_lanes = 4 * LISTED_LANES, .depth = 64};

typedef USP_VECTOR(usp_timeline_lane *) lane_list;

/* Findings are about the first rows of tables, and lead to those threads' lanes. */
static void pin_leading_threads(usp_timeline *timeline, const unspool_results *results)
{
    for (size_t i = 0; i < results->info->table_count; i++) {
        const unspool_table *table = &results->tables[i];
        const unspool_cell *row = unspool_table_row(table, 0);
        size_t column = usp_column_index(table->info, "tid");
        if (!row || column == table->info->column_count || row[column].kind == UNSPOOL_CELL_NULL)
            continue;
        for (size_t k = 0; k < timeline->lanes.count; k++) {
            usp_timeline_lane *lane = timeline->lanes.items[k];
            lane->pinned |=
                lane->owner->kind == USP_OF_A_THREAD && lane->owner->number == row[column].as.i;
        }
    }
}

/* Puts the busiest first, and drops those past `limit` in their group. */
static void keep_busiest(usp_timeline *timeline, lane_list *lanes, size_t limit)
{
    size_t kept = 0, rank = 0;
    uint32_t group = 0;
    usp_sort(lanes->items, lanes->count, sizeof(usp_timeline_lane *), usp_timeline_by_rank);
    for (size_t i = 0; i < lanes->count; i++) {
        usp_timeline_lane *lane = lanes->items[i];
        rank = lane->group == group ? rank : 0;
        group = lane->group;
        if (!lane->dropped && (rank++ < limit || lane->pinned || lane->owner->kind == USP_OF_A_CPU))
            lanes->items[kept++] = lane;
        else
            usp_timeline_drop(timeline, lane);
    }
    lanes->count = kept;
}

/* Summarises until it fits a page. */
static void put_drawing(usp_json *json, usp_timeline *timeline, lane_list *lanes,
                        const usp_window *window)
{
    size_t start = json->out->size;
    const usp_json before = *json;
    for (size_t limit = DRAWN_LANES; limit;) {
        keep_busiest(timeline, lanes, limit);
        json->out->size = start;
        *json = before;
        usp_json_drawing(json, "drawing", timeline, lanes->items, lanes->count, window);
        if (json->out->size - start <= MAX_DRAWING_BYTES)
            return;
        if (timeline->spare > timeline->rows.count)
            usp_timeline_reduce(timeline, timeline->spare * 2 / 3);
        else
            limit /= 2;
    }
}

static void put_timeline(usp_json *json, usp_timeline *timeline, lane_list *lanes)
{
    int64_t origin = timeline->begin <= timeline->end ? timeline->begin : UNSPOOL_NO_TIME;
    usp_json_extent(json, origin, timeline->end);
    usp_json_open(json, "lanes", '[');
    for (size_t i = 0; i < lanes->count; i++) {
        usp_json_new_line(json);
        usp_json_lane(json, timeline, lanes->items[i]);
    }
    usp_json_close(json, ']');
    put_drawing(json, timeline, lanes,
                &(usp_window){origin, usp_grain(origin, timeline->end), INT64_MIN, INT64_MAX});
}

static bool put_page(usp_buffer *page, usp_overview *overview)
{
    usp_timeline *timeline = &overview->timeline;
    lane_list lanes = {0};
    for (size_t i = 0; i < timeline->lanes.count; i++)
        page->failed |= !USP_PUSH(&lanes, timeline->lanes.items[i]);
    for (size_t i = 0; i < overview->results.count; i++)
        pin_leading_threads(timeline, overview->results.items[i]);
    keep_busiest(timeline, &lanes, LISTED_LANES);

    usp_json *json = &(usp_json){.out = page, .in_script = true};
    usp_append_string(page, usp_page_head);
    usp_json_open(json, NULL, '{');
    usp_json_heading(json, overview, "unspool report -o report.html");
    usp_json_boolean(json, "interrupted", overview->interrupted);
    usp_json_new_line(json);
    usp_json_tables(json, "tables", overview);
    put_timeline(json, timeline, &lanes);
    usp_json_close(json, '}');
    usp_append_string(page, usp_page_tail);
    free(lanes.items);
    return !page->failed;
}

unspool_status unspool_report(unspool_trace *trace, const unspool_selection *selection,
                              const unspool_report_options *options, unspool_write_fn *write,
                              void *context, unspool_error *error)
{
    USP_TRY(usp_check_page(error));
    unspool_error unasked;
    error = error ? error : &unasked;
    usp_overview *overview = calloc(1, sizeof *overview);
    if (!overview)
        return usp_fail_memory(error);
    unspool_status status = usp_overview_open(overview, trace, selection, options, limits, error);
    if (status == UNSPOOL_OK)
        status = usp_overview_read(overview, USP_REPORT_ROWS, NULL, error);
    usp_buffer page = {0};
    bool has_page = overview->has_results && put_page(&page, overview);
    if (overview->has_results && !has_page)
        status = usp_fail_memory(error);
    usp_overview_free(overview);
    free(overview);
    unspool_status written = has_page ? usp_write_buffer(&page, write, context, error) : status;
    usp_buffer_free(&page);
    return written < 0 ? written : status;
}
