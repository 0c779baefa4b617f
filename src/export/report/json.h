/* The data that the page draws; web/src/data.js describes it. Running out of memory fails the
 * buffer. */
#ifndef USP_EXPORT_REPORT_JSON_H
#define USP_EXPORT_REPORT_JSON_H

#include "base/json.h"
#include "export/report/timeline.h"

/* A string of the words as a shell reads them. */
void usp_report_words(usp_json *json, const char *key, const char *const *words, size_t count);

/* Adds to an array each table that has rows, or as many of its rows as a page can hold. */
void usp_report_tables(usp_json *json, const unspool_results *results);
/* Summarises a finished timeline until it fits a page. Gives null if nothing has a time. */
void usp_report_timeline(usp_json *json, usp_timeline *timeline);

#endif
