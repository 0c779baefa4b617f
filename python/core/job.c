#include "core.h"

#include <time.h>

/* Looking for Ctrl-C takes the GIL, which another thread may be slow to give up. */
#define POLL_PERIOD_NS 100000000

/* Moves the present exception to the job's failures. */
static void fail_job(core_job *job)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    job->failed = true;
    if (value && PyList_Append(job->failures, value) < 0)
        PyErr_Clear();
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}

static void pass_notice(void *context, const unspool_notice *notice)
{
    core_job *job = context;
    if (job->failed)
        return;
    char text[sizeof(unspool_error)];
    unspool_notice_text(notice, text, sizeof text);
    const char *stream = notice->stream ? unspool_stream_describe(notice->stream)->name : NULL;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(
        job->on_notice, "iNNNNKNN", (int)notice->kind, core_text(text), core_path(notice->file),
        core_time(notice->offset < 0 ? UNSPOOL_NO_TIME : notice->offset), core_path(stream),
        (unsigned long long)notice->count, core_time(notice->begin), core_time(notice->end));
    if (!result)
        fail_job(job);
    Py_XDECREF(result);
    PyGILState_Release(gil);
}

static bool may_go_on(void *context, uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    core_job *job = context;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ns = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
    if (!job->failed && now_ns - job->polled_ns > POLL_PERIOD_NS) {
        job->polled_ns = now_ns;
        PyGILState_STATE gil = PyGILState_Ensure();
        if (PyErr_CheckSignals() < 0)
            fail_job(job);
        PyGILState_Release(gil);
    }
    return !job->failed;
}

/* The items of a tuple of ints, for PyMem_Free(). */
static int64_t *copy_ids(PyObject *tuple)
{
    int64_t *ids = PyMem_Calloc((size_t)PyTuple_GET_SIZE(tuple) + 1, sizeof *ids);
    if (!ids)
        return (int64_t *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        ids[i] = PyLong_AsLongLong(PyTuple_GET_ITEM(tuple, i));
        if (ids[i] == -1 && PyErr_Occurred()) {
            PyMem_Free(ids);
            return NULL;
        }
    }
    return ids;
}

bool core_job_init(core_job *job, PyObject *request)
{
    *job = (core_job){.request = Py_NewRef(request)};
    core_optional begin, end;
    PyObject *events, *tids, *pids, *comms;
    const char *where;
    unsigned long long limit, stream, first, count;
    int strict;
    if (!PyArg_ParseTuple(request, "OO!O&O&O!zK(KKK)pO!O!O!", &job->on_notice, &PyList_Type,
                          &job->failures, core_to_optional, &begin, core_to_optional, &end,
                          &PyTuple_Type, &events, &where, &limit, &stream, &first, &count, &strict,
                          &PyTuple_Type, &tids, &PyTuple_Type, &pids, &PyTuple_Type, &comms))
        return false;
    job->selection = (unspool_selection){.size = sizeof job->selection,
                                         .on_notice = pass_notice,
                                         .on_progress = may_go_on,
                                         .context = job,
                                         .begin = begin.value,
                                         .end = end.value,
                                         .has_begin = begin.given,
                                         .has_end = end.given,
                                         .events = core_strings(events),
                                         .event_count = (size_t)PyTuple_GET_SIZE(events),
                                         .where = where,
                                         .limit = limit,
                                         .part_stream = stream,
                                         .first_part = first,
                                         .part_count = count,
                                         .strict = strict,
                                         .tid_count = (size_t)PyTuple_GET_SIZE(tids),
                                         .pid_count = (size_t)PyTuple_GET_SIZE(pids),
                                         .comm_count = (size_t)PyTuple_GET_SIZE(comms)};
    unspool_selection *selection = &job->selection;
    return selection->events && (selection->tids = copy_ids(tids)) &&
           (selection->pids = copy_ids(pids)) && (selection->comms = core_strings(comms));
}

void core_job_clear(core_job *job)
{
    PyMem_Free((void *)job->selection.events);
    PyMem_Free((void *)job->selection.tids);
    PyMem_Free((void *)job->selection.pids);
    PyMem_Free((void *)job->selection.comms);
    Py_XDECREF(job->request);
    *job = (core_job){0};
}

bool core_job_check(core_job *job, unspool_status status, const unspool_error *error)
{
    if (job->failed && PyList_GET_SIZE(job->failures)) {
        PyObject *failure = PyList_GET_ITEM(job->failures, 0);
        PyErr_SetObject((PyObject *)Py_TYPE(failure), failure);
    } else if (job->failed) {
        PyErr_NoMemory();
    } else if (status < 0) {
        core_raise(error);
    }
    return !job->failed && status >= 0;
}
