/* The command lines that a page offers, as a shell reads them. Each function puts a space before
 * what it appends, unless the line is empty. */
#ifndef USP_EXPORT_REPORT_COMMANDS_H
#define USP_EXPORT_REPORT_COMMANDS_H

#include "base/json.h"
#include "export/report/overview.h"

void usp_append_quoted_word(usp_buffer *line, const char *word);
void usp_append_option(usp_buffer *line, const char *name, const char *value);
/* The options for the arguments that are the analysis's own, or with NULL for all. Binaries are
 * among the inputs. */
void usp_append_parameters(usp_buffer *line, const unspool_analysis_info *analysis,
                           const unspool_analysis_options *options);
/* The selection's time range and limit. */
void usp_append_range(usp_buffer *line, const unspool_selection *selection);
/* What any command needs besides, to read the same events. */
void usp_append_inputs(usp_buffer *line, const usp_overview *overview);
/* The same, with the events and threads of `selection` in place of the overview's. */
void usp_append_inputs_for(usp_buffer *line, const usp_overview *overview,
                           const unspool_selection *selection);
/* What gives the table as CSV, up to the range. */
void usp_append_table_command(usp_buffer *line, const unspool_analysis_info *analysis,
                              const char *table, const unspool_analysis_options *options);

/* Writes the line as a string, and frees it. */
void usp_json_line(usp_json *json, const char *key, usp_buffer *line);

#endif
