/* unspool._core: the thin layer under the Python package. unspool/_core.pyi lists what it gives. */
#ifndef PYTHON_CORE_H
#define PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <unspool/arrow.h>
#include <unspool/coresight.h>
#include <unspool/unspool.h>

/* ---- module.c ---- */

extern PyObject *core_error, *core_usage_error;

/* Raises the error, and gives NULL. */
PyObject *core_raise(const unspool_error *error);
/* Invalid UTF-8 becomes U+FFFD, NULL becomes None, and so does UNSPOOL_NO_TIME. */
PyObject *core_text(const char *text);
PyObject *core_path(const char *path);
PyObject *core_time(int64_t time);
/* The items of a tuple of bytes, for PyMem_Free(). */
const char **core_strings(PyObject *tuple);
/* Takes the item over. On a failure the list is dropped too. */
void core_append(PyObject **list, PyObject *item);
/* An O& converter from an int or None. */
typedef struct core_optional {
    int64_t value;
    bool given;
} core_optional;
int core_to_optional(PyObject *object, void *optional);

/* ---- job.c: one reading of a trace, whose callbacks run without the GIL held ---- */

typedef struct core_job {
    PyObject *request;   /* keeps the selection's strings alive */
    PyObject *on_notice; /* borrowed from the request, as is the next */
    PyObject *failures;  /* a list of the exceptions that ended the job */
    bool failed;
    int64_t polled_ns; /* when signals were last looked for */
    unspool_selection selection;
} core_job;

/* `request` is an unspool._notices.Request. Clear the job whatever the result. */
bool core_job_init(core_job *job, PyObject *request);
void core_job_clear(core_job *job);
/* Raises what a callback raised, or else the error if `status` is a failure, and gives false. */
bool core_job_check(core_job *job, unspool_status status, const unspool_error *error);

/* ---- coresight.c ---- */

/* `settings` come from unspool._coresight, and keep the strings. Clear whatever the result. */
bool core_coresight_init(unspool_coresight_options *options, PyObject *settings);
void core_coresight_clear(unspool_coresight_options *options);

/* ---- trace.c ---- */

typedef struct core_trace {
    PyObject ob_base;
    unspool_trace *trace;
} core_trace;

extern PyTypeObject core_trace_type;

/* ---- analysis.c ---- */

/* `arguments` is a tuple of bytes, each name before its value, and keeps the strings. Clear the
 * options whatever the result. */
bool core_analysis_init(unspool_analysis_options *options, PyObject *arguments);
void core_analysis_clear(unspool_analysis_options *options);

PyObject *core_analyses(PyObject *module, PyObject *unused);
PyObject *core_analyze(PyObject *trace, PyObject *arguments);
PyObject *core_compare(PyObject *module, PyObject *arguments);
const unspool_results *core_results(PyObject *capsule);

/* ---- events.c ---- */

extern PyTypeObject core_event_type, core_cursor_type;

PyObject *core_cursor_open(PyObject *trace, PyObject *arguments);

/* ---- stream.c and rows.c ---- */

#define CORE_STREAM_CAPSULE "arrow_array_stream"

PyObject *core_event_stream(PyObject *trace, PyObject *arguments);
PyObject *core_analysis_stream(PyObject *trace, PyObject *arguments);
PyObject *core_table_stream(PyObject *module, PyObject *arguments);
PyObject *core_schema(PyObject *module, PyObject *stream);
PyObject *core_column_names(PyObject *module, PyObject *stream);
PyObject *core_next_rows(PyObject *module, PyObject *capsule);

#endif
