/* The data that the page draws; web/src/data.js describes it. Running out of memory fails the
 * buffer. */
#ifndef USP_EXPORT_REPORT_JSON_H
#define USP_EXPORT_REPORT_JSON_H

#include "export/report/timeline.h"

/* A string, or null. It has no '<', which could end the script element that it stands in. A text
 * of more than `limit` bytes is cut, and ends with an ellipsis. */
void usp_report_text(usp_buffer *json, const char *text, size_t limit);
/* A number, or a string if JavaScript would round it. */
void usp_report_integer(usp_buffer *json, int64_t value);
/* A string of the words as a shell reads them. */
void usp_report_words(usp_buffer *json, const char *const *words, size_t count);
/* A comma, unless an array or an object has just been opened. */
void usp_report_separate(usp_buffer *json);

/* Adds to an array each table that has rows, or as many of its rows as a page can hold. */
void usp_report_tables(usp_buffer *json, const unspool_results *results);
/* Summarises a finished timeline until it fits a page. Gives null if nothing has a time. */
void usp_report_timeline(usp_buffer *json, usp_timeline *timeline);

#endif
