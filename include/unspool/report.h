/* A trace at a glance, as one HTML page that needs no server and no network. See docs/report.md. */
#ifndef UNSPOOL_REPORT_H
#define UNSPOOL_REPORT_H

#include <unspool/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct unspool_report_options {
    size_t size;
    const char *title; /* NULL takes the name of the first source */
    /* What follows the time range in the `unspool` command lines that the page offers, one word
     * each and not quoted. With none, it is the paths of the sources. */
    const char *const *arguments;
    size_t argument_count;
    const char *const *elf; /* as in unspool_analysis_options */
    size_t elf_count;
    const unspool_notice *open_notices; /* what unspool_open() reported, to be shown too */
    size_t open_notice_count;
    /* For the analyses. One that requires some runs only if they are here. */
    const unspool_argument *parameters;
    size_t parameter_count;
} unspool_report_options;

/* Runs every analysis that applies in one pass, and then writes the page. Gives UNSPOOL_OK, or
 * UNSPOOL_CANCELLED with a page of what was read so far. A live session that breaks off gives its
 * error after such a page. A library that was built without the page fails with
 * UNSPOOL_ERROR_UNSUPPORTED. */
UNSPOOL_API unspool_status unspool_report(unspool_trace *trace, const unspool_selection *selection,
                                          const unspool_report_options *options,
                                          unspool_write_fn *write, void *context,
                                          unspool_error *error);

#ifdef __cplusplus
}
#endif

#endif
