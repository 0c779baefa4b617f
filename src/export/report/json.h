/* The data that the page draws, in a report and from the viewer's server alike. web/src describes
 * it. Running out of memory fails the buffer. */
#ifndef USP_EXPORT_REPORT_JSON_H
#define USP_EXPORT_REPORT_JSON_H

#include "base/json.h"
#include "export/report/overview.h"

#define USP_MAX_NAME_BYTES 300
#define USP_MAX_CELL_BYTES 2000
#define USP_REPORT_ROWS 1000 /* of a table */

/* ---- heading.c. These add members to an object. ---- */

/* All the facts but the tables and the extent. `command` is the one that shows this page. */
void usp_json_heading(usp_json *json, const usp_overview *overview, const char *command);
/* `origin` may be UNSPOOL_NO_TIME. */
void usp_json_extent(usp_json *json, int64_t origin, int64_t end);
/* A time as a string, or null. */
void usp_json_time(usp_json *json, const char *key, int64_t time);
/* Offsets from the origin are multiples of it: 1 unless they are too large to be exact. */
uint64_t usp_grain(int64_t origin, int64_t end);

/* ---- tables.c ---- */

const char *usp_unit_name(const unspool_column *column);
/* Whether a table's filter looks at it: it holds names, IDs or addresses. */
bool usp_is_searched(const unspool_column *column);
void usp_json_column(usp_json *json, const char *key, const unspool_column *column);
void usp_json_page_cell(usp_json *json, const unspool_cell *cell);
void usp_json_cells(usp_json *json, const unspool_cell *cells, size_t count);
/* The members that say what a table is. */
void usp_json_table_info(usp_json *json, const unspool_table_info *info);
/* The members `rows` and `least` of a tree, cut to about so many rows. */
void usp_json_tree(usp_json *json, const unspool_table *table, size_t row_limit);
/* An array of each table that has rows, or as many of its rows as a page can hold. */
void usp_json_tables(usp_json *json, const char *key, const usp_overview *overview);

/* ---- lanes.c ---- */

void usp_json_lane(usp_json *json, const usp_timeline *timeline, const usp_timeline_lane *lane);
void usp_json_owner_members(usp_json *json, const usp_timeline_owner *owner);
/* Takes NULL, for null. */
void usp_json_owner(usp_json *json, const char *key, const usp_timeline_owner *owner);

/* What a drawing shows. */
typedef struct usp_window {
    int64_t origin;
    uint64_t grain;
    int64_t begin, end;
    uint64_t pixel; /* pieces that together are shorter than this are merged; or 0 */
    bool is_coarse; /* reading the trace would give more detail */
    /* Takes the pieces as 32-bit words, which a page reads much sooner than JSON; or NULL. */
    usp_buffer *words;
} usp_window;

void usp_json_drawing(usp_json *json, const char *key, const usp_timeline *timeline,
                      usp_timeline_lane *const *lanes, size_t count, const usp_window *window);
/* Whether the lanes hold a merged piece in the window that is several pixels wide, on a track that
 * is not late. */
bool usp_is_coarse(const usp_timeline *timeline, usp_timeline_lane *const *lanes, size_t count,
                   const usp_window *window);

#endif
