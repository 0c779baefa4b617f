/* An opened trace: what it holds. It is closed with its last reference. */
#include "core.h"

#include <unspool/write.h>

static PyObject *open_trace(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    PyObject *paths, *request, *settings;
    Py_ssize_t jobs;
    long long clock_offset;
    const char *sysroot, *reference, *metadata;
    int align;
    if (!PyArg_ParseTuple(arguments, "O!O!nLyOizy", &PyTuple_Type, &paths, &PyTuple_Type, &request,
                          &jobs, &clock_offset, &sysroot, &settings, &align, &reference, &metadata))
        return NULL;
    core_job job;
    unspool_coresight_options coresight = {0};
    bool understood = core_job_init(&job, request) &&
                      (settings == Py_None || core_coresight_init(&coresight, settings));
    const char **names = understood ? core_strings(paths) : NULL;
    core_trace *self = names ? (core_trace *)type->tp_alloc(type, 0) : NULL;
    if (self) {
        unspool_open_options options = {.size = sizeof options,
                                        .on_notice = job.selection.on_notice,
                                        .context = &job,
                                        .jobs = (size_t)jobs,
                                        .clock_offset_ns = clock_offset,
                                        .sysroot = *sysroot ? sysroot : NULL,
                                        .coresight = settings == Py_None ? NULL : &coresight,
                                        .reference_host = reference,
                                        .align = (unspool_alignment)align,
                                        .metadata = *metadata ? metadata : NULL};
        size_t count = (size_t)PyTuple_GET_SIZE(paths);
        unspool_trace *trace;
        unspool_error error;
        PyThreadState *thread = PyEval_SaveThread();
        unspool_status status = unspool_open(names, count, &options, &trace, &error);
        PyEval_RestoreThread(thread);
        self->trace = status == UNSPOOL_OK ? trace : NULL;
        if (!core_job_check(&job, status, &error))
            Py_CLEAR(self);
    }
    PyMem_Free(names);
    core_coresight_clear(&coresight);
    core_job_clear(&job);
    return (PyObject *)self;
}

static unspool_trace *trace_of(PyObject *self)
{
    return ((core_trace *)self)->trace;
}

static void close_trace(PyObject *self)
{
    if (trace_of(self))
        unspool_close(trace_of(self));
    Py_TYPE(self)->tp_free(self);
}

static PyObject *list_environment(const unspool_source_info *source)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < source->env_count; i++) {
        const unspool_env_entry *entry = &source->env[i];
        PyObject *value = entry->text ? core_text(entry->text) : PyLong_FromLongLong(entry->number);
        core_append(&list, Py_BuildValue("NN", core_text(entry->name), value));
    }
    return list;
}

static PyObject *list_sources(PyObject *self, PyObject *unused)
{
    (void)unused;
    PyObject *list = PyList_New(0);
    const unspool_source *source;
    for (size_t i = 0; list && (source = unspool_source_at(trace_of(self), i)); i++) {
        const unspool_source_info *info = unspool_source_describe(source);
        core_append(&list, Py_BuildValue("NNNNN", core_text(info->name), core_path(info->path),
                                         core_text(info->format), core_text(info->uid),
                                         list_environment(info)));
    }
    return list;
}

static PyObject *list_streams(PyObject *self, PyObject *unused)
{
    (void)unused;
    PyObject *list = PyList_New(0);
    const unspool_stream *stream;
    for (size_t i = 0; list && (stream = unspool_stream_at(trace_of(self), i)); i++) {
        const unspool_stream_info *info = unspool_stream_describe(stream);
        core_append(&list, Py_BuildValue("NNKKNNK", core_text(info->name),
                                         core_text(unspool_source_describe(info->source)->name),
                                         (unsigned long long)info->bytes,
                                         (unsigned long long)info->packets, core_time(info->begin),
                                         core_time(info->end), (unsigned long long)info->parts));
    }
    return list;
}

static PyObject *list_class_names(PyObject *self, PyObject *unused)
{
    (void)unused;
    PyObject *list = PyList_New(0);
    const unspool_class *event_class;
    for (size_t i = 0; list && (event_class = unspool_class_at(trace_of(self), i)); i++)
        core_append(&list, core_text(unspool_class_describe(event_class)->name));
    return list;
}

static PyObject *applies(PyObject *self, PyObject *name)
{
    const char *text = PyUnicode_AsUTF8(name);
    return text ? PyBool_FromLong(unspool_analysis_applies(trace_of(self), text)) : NULL;
}

/* Raises unless a file may be written at the path. */
static PyObject *check_output(PyObject *self, PyObject *arguments)
{
    const char *path;
    PyObject *inputs;
    if (!PyArg_ParseTuple(arguments, "yO!", &path, &PyTuple_Type, &inputs))
        return NULL;
    const char **names = core_strings(inputs);
    if (!names)
        return NULL;
    unspool_file_options options = {.size = sizeof options,
                                    .trace = trace_of(self),
                                    .inputs = names,
                                    .input_count = (size_t)PyTuple_GET_SIZE(inputs)};
    unspool_file *file;
    unspool_error error;
    unspool_status status = unspool_file_create(path, &options, &file, &error);
    unspool_file_close(file);
    PyMem_Free(names);
    return status < 0 ? core_raise(&error) : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"sources", list_sources, METH_NOARGS, NULL},
    {"streams", list_streams, METH_NOARGS, NULL},
    {"class_names", list_class_names, METH_NOARGS, NULL},
    {"applies", applies, METH_O, NULL},
    {"check_output", check_output, METH_VARARGS, NULL},
    {"analyze", core_analyze, METH_VARARGS, NULL},
    {"analysis_stream", core_analysis_stream, METH_VARARGS, NULL},
    {"cursor", core_cursor_open, METH_VARARGS, NULL},
    {"stream", core_event_stream, METH_VARARGS, NULL},
    {0},
};

PyTypeObject core_trace_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "unspool._core.Trace",
    .tp_basicsize = sizeof(core_trace),
    .tp_new = open_trace,
    .tp_dealloc = close_trace,
    .tp_methods = methods,
};
