/* The library's Arrow streams in PyCapsules. A consumer may call a stream from any thread, with
 * the GIL or without, so each is wrapped in one that keeps its owner alive and lets go of the GIL.
 */
#include "core.h"

#include <errno.h>

typedef struct wrapper {
    struct ArrowArrayStream inner;
    PyObject *owner;
    core_job job;
} wrapper;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    wrapper *self = stream->private_data;
    return self->inner.get_schema(&self->inner, out);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    wrapper *self = stream->private_data;
    const char *message = self->inner.get_last_error(&self->inner);
    if (self->job.failed)
        return "interrupted by Ctrl-C, or by a warning that is treated as an error";
    return message;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    wrapper *self = stream->private_data;
    PyThreadState *thread = PyGILState_Check() ? PyEval_SaveThread() : NULL;
    int code = self->inner.get_next(&self->inner, out);
    if (thread)
        PyEval_RestoreThread(thread);
    if (!self->job.failed)
        return code;
    if (code == 0 && out->release)
        out->release(out);
    return ECANCELED;
}

/* Needs the GIL. */
static void destroy(wrapper *self)
{
    if (self->inner.release)
        self->inner.release(&self->inner);
    core_job_clear(&self->job);
    Py_DECREF(self->owner);
    PyMem_Free(self);
}

static void release(struct ArrowArrayStream *stream)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE gil = PyGILState_Ensure();
        destroy(stream->private_data);
        PyGILState_Release(gil);
    }
    stream->release = NULL;
}

static void free_stream(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, CORE_STREAM_CAPSULE);
    if (stream->release)
        stream->release(stream);
    PyMem_Free(stream);
}

/* What to export. With a request the owner is a trace, and without it results. */
typedef struct wanted {
    const char *name; /* of the events, of the analysis, or of the table among the results */
    PyObject *columns, *request;
    const unspool_analysis_options *analysis; /* or NULL */
} wanted;

static unspool_status open_inner(wrapper *self, const wanted *what,
                                 const unspool_arrow_options *options, unspool_error *error)
{
    if (!what->request)
        return unspool_arrow_table(unspool_results_table(core_results(self->owner), what->name),
                                   options, &self->inner, error);
    unspool_trace *trace = ((core_trace *)self->owner)->trace;
    if (!what->analysis)
        return unspool_arrow_events(trace, what->name, &self->job.selection, options, &self->inner,
                                    error);
    unspool_rows *rows;
    unspool_status status =
        unspool_rows_open(trace, what->name, &self->job.selection, what->analysis, &rows, error);
    return status < 0 ? status : unspool_arrow_rows(rows, options, &self->inner, error);
}

static PyObject *export(PyObject *owner, wanted what)
{
    wrapper *self = PyMem_Calloc(1, sizeof *self);
    struct ArrowArrayStream *stream = PyMem_Malloc(sizeof *stream);
    if (!self || !stream) {
        PyMem_Free(self);
        PyMem_Free(stream);
        return PyErr_NoMemory();
    }
    self->owner = Py_NewRef(owner);
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    unspool_arrow_options options = {.size = sizeof options,
                                     .columns = core_strings(what.columns),
                                     .column_count = (size_t)PyTuple_GET_SIZE(what.columns)};
    PyObject *capsule = NULL;
    if (options.columns && (!what.request || core_job_init(&self->job, what.request))) {
        unspool_error error;
        unspool_status status = open_inner(self, &what, &options, &error);
        if (core_job_check(&self->job, status, &error))
            capsule = PyCapsule_New(stream, CORE_STREAM_CAPSULE, free_stream);
    }
    PyMem_Free((void *)options.columns);
    if (!capsule) {
        destroy(self);
        PyMem_Free(stream);
    }
    return capsule;
}

PyObject *core_event_stream(PyObject *trace, PyObject *arguments)
{
    const char *name;
    PyObject *columns, *request;
    if (!PyArg_ParseTuple(arguments, "zO!O!", &name, &PyTuple_Type, &columns, &PyTuple_Type,
                          &request))
        return NULL;
    return export(trace, (wanted){name, columns, request, NULL});
}

PyObject *core_analysis_stream(PyObject *trace, PyObject *arguments)
{
    unspool_analysis_options options = {.size = sizeof options};
    wanted what = {.analysis = &options};
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "ssO!O!O!", &what.name, &options.table, &PyTuple_Type,
                          &what.columns, &PyTuple_Type, &what.request, &PyTuple_Type, &given))
        return NULL;
    PyObject *capsule = core_analysis_init(&options, given) ? export(trace, what) : NULL;
    core_analysis_clear(&options);
    return capsule;
}

PyObject *core_table_stream(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *name;
    PyObject *results, *columns;
    if (!PyArg_ParseTuple(arguments, "OsO!", &results, &name, &PyTuple_Type, &columns) ||
        !core_results(results))
        return NULL;
    if (!unspool_results_table(core_results(results), name))
        return PyErr_Format(core_usage_error, "no such table: %s", name);
    return export(results, (wanted){name, columns, NULL, NULL});
}
