/* The event iterator. An event decodes a field when it is asked for. Its batch is valid only until
 * the next one is pulled, so events that Python still holds by then decode all their fields. */
#include "values.h"

/* How long a live source is waited for between two looks for Ctrl-C. */
#define LIVE_WAIT_MS 100
#define LAYOUT_CAPSULE "unspool.layout"

/* What the events of one class share. A capsule owns it. */
typedef struct layout {
    PyObject *trace;
    PyObject *name;
    PyObject *members; /* a list of (scope's prefix, name), beside `fields` */
    PyObject *indexes; /* into those, by bare and by prefixed name */
    const unspool_field *fields[];
} layout;

typedef struct event {
    PyObject ob_base;
    PyObject *layout_capsule;
    const layout *layout;
    const unspool_stream *stream;
    int64_t time;
    /* While the batch lasts, the record and the place among the cursor's events; then `values`. */
    const unspool_event *record;
    struct event *next, **link;
    PyObject *values;
} event;

typedef struct cursor {
    PyObject ob_base;
    PyObject *trace;
    PyTypeObject *event_type;
    PyObject *layouts; /* a list by class index, with None for those not seen yet */
    core_job job;
    unspool_cursor *cursor; /* NULL after the end */
    const unspool_event *const *next, *const *end;
    event *attached;
    bool busy;
} cursor;

/* ---- Layouts ---- */

/* In the order in which a bare name is looked up. */
static const struct {
    unspool_scope scope;
    const char *prefix;
} SCOPES[] = {
    {UNSPOOL_SCOPE_PAYLOAD, "fields"},
    {UNSPOOL_SCOPE_SPECIFIC_CONTEXT, "context"},
    {UNSPOOL_SCOPE_COMMON_CONTEXT, "context"},
    {UNSPOOL_SCOPE_PACKET, "packet"},
};

static const char *member_name(const unspool_class *event_class, size_t scope, size_t index)
{
    const unspool_type *type = unspool_class_scope(event_class, SCOPES[scope].scope);
    const char *name;
    return type && unspool_type_child(type, index, &name) ? name : NULL;
}

static void free_layout(PyObject *capsule)
{
    layout *self = PyCapsule_GetPointer(capsule, LAYOUT_CAPSULE);
    Py_XDECREF(self->name);
    Py_XDECREF(self->members);
    Py_XDECREF(self->indexes);
    Py_XDECREF(self->trace);
    PyMem_Free(self);
}

static bool add_member(layout *self, const char *prefix, const char *name,
                       const unspool_field *field)
{
    if (!field)
        return PyErr_NoMemory() != NULL;
    self->fields[PyList_GET_SIZE(self->members)] = field;
    PyObject *index = PyLong_FromSsize_t(PyList_GET_SIZE(self->members));
    PyObject *bare = index ? core_text(name) : NULL;
    PyObject *full = bare ? PyUnicode_FromFormat("%s.%U", prefix, bare) : NULL;
    PyObject *member = full ? Py_BuildValue("sO", prefix, bare) : NULL;
    bool added = member && PyList_Append(self->members, member) == 0 &&
                 PyDict_SetDefault(self->indexes, bare, index) &&
                 PyDict_SetDefault(self->indexes, full, index);
    Py_XDECREF(index);
    Py_XDECREF(bare);
    Py_XDECREF(full);
    Py_XDECREF(member);
    return added;
}

static PyObject *make_layout(PyObject *trace, const unspool_class *event_class)
{
    size_t count = 0;
    for (size_t scope = 0; scope < Py_ARRAY_LENGTH(SCOPES); scope++)
        for (size_t i = 0; member_name(event_class, scope, i); i++)
            count++;
    layout *self = PyMem_Calloc(1, sizeof *self + count * sizeof(const unspool_field *));
    PyObject *capsule = self ? PyCapsule_New(self, LAYOUT_CAPSULE, free_layout) : PyErr_NoMemory();
    if (!self || !capsule) {
        PyMem_Free(self);
        return NULL;
    }
    self->trace = Py_NewRef(trace);
    bool whole = (self->name = core_text(unspool_class_describe(event_class)->name)) &&
                 (self->members = PyList_New(0)) && (self->indexes = PyDict_New());
    const char *name;
    for (size_t scope = 0; scope < Py_ARRAY_LENGTH(SCOPES); scope++)
        for (size_t i = 0; whole && (name = member_name(event_class, scope, i)); i++)
            whole = add_member(self, SCOPES[scope].prefix, name,
                               unspool_class_member(event_class, SCOPES[scope].scope, i));
    if (!whole)
        Py_CLEAR(capsule);
    return capsule;
}

/* Gives a borrowed reference. */
static PyObject *find_layout(cursor *self, const unspool_class *event_class)
{
    Py_ssize_t index = (Py_ssize_t)unspool_class_describe(event_class)->index;
    while (PyList_GET_SIZE(self->layouts) <= index)
        if (PyList_Append(self->layouts, Py_None) < 0)
            return NULL;
    PyObject *found = PyList_GET_ITEM(self->layouts, index);
    if (found == Py_None && (found = make_layout(self->trace, event_class)))
        PyList_SetItem(self->layouts, index, found);
    return found;
}

/* ---- Events ---- */

static void unlink_event(event *self)
{
    if (!self->record)
        return;
    *self->link = self->next;
    if (self->next)
        self->next->link = self->link;
    self->record = NULL;
}

/* Making a list or a dict may run the garbage collector, and with it any Python code, which could
 * pull the next batch from under the decoding. */
static PyObject *decode(const event *self, Py_ssize_t index)
{
    int collecting = PyGC_Disable();
    PyObject *value = core_field_value(self->record, self->layout->fields[index]);
    if (collecting)
        PyGC_Enable();
    return value;
}

static void detach_events(cursor *self)
{
    PyObject *type, *raised, *traceback;
    PyErr_Fetch(&type, &raised, &traceback);
    int collecting = PyGC_Disable();
    for (event *held; (held = self->attached); unlink_event(held)) {
        Py_ssize_t count = PyList_GET_SIZE(held->layout->members);
        held->values = PyTuple_New(count);
        for (Py_ssize_t i = 0; held->values && i < count; i++) {
            PyObject *value = decode(held, i);
            if (value)
                PyTuple_SET_ITEM(held->values, i, value);
            else
                Py_CLEAR(held->values);
        }
        PyErr_Clear(); /* the event raises MemoryError when it is read */
    }
    if (collecting)
        PyGC_Enable();
    PyErr_Restore(type, raised, traceback);
}

static PyObject *value_at(const event *self, Py_ssize_t index)
{
    if (self->record)
        return decode(self, index);
    return self->values ? Py_NewRef(PyTuple_GET_ITEM(self->values, index)) : PyErr_NoMemory();
}

/* Gives -1, with KeyError set, if there is no such field. */
static Py_ssize_t index_of(const event *self, PyObject *key)
{
    PyObject *index = PyDict_GetItemWithError(self->layout->indexes, key);
    if (!index && !PyErr_Occurred())
        PyErr_SetObject(PyExc_KeyError, key);
    return index ? PyLong_AsSsize_t(index) : -1;
}

static PyObject *get_field(PyObject *self, PyObject *key)
{
    Py_ssize_t index = index_of((event *)self, key);
    return index < 0 ? NULL : value_at((event *)self, index);
}

static PyObject *list_labels(const unspool_type *type, PyObject *number)
{
    PyObject *labels = PyList_New(0);
    if (!labels || !type || !PyLong_Check(number))
        return labels;
    unspool_value value = {.type = type,
                           .kind = unspool_type_kind(type),
                           .as.u = PyLong_AsUnsignedLongLongMask(number)};
    const char *label;
    for (size_t i = 0; labels && (label = unspool_value_label(&value, i)); i++)
        core_append(&labels, core_text(label));
    return labels;
}

static PyObject *get_labels(PyObject *object, PyObject *key)
{
    const event *self = (event *)object;
    Py_ssize_t index = index_of(self, key);
    PyObject *number = index < 0 ? NULL : value_at(self, index);
    PyObject *labels =
        number ? list_labels(unspool_field_type(self->layout->fields[index]), number) : NULL;
    Py_XDECREF(number);
    return labels;
}

static PyObject *get_members(PyObject *self, PyObject *unused)
{
    (void)unused;
    return PyList_AsTuple(((event *)self)->layout->members);
}

static PyObject *get_name(PyObject *self, void *unused)
{
    (void)unused;
    return Py_NewRef(((event *)self)->layout->name);
}

static PyObject *get_time(PyObject *self, void *unused)
{
    (void)unused;
    return core_time(((event *)self)->time);
}

static PyObject *get_stream(PyObject *self, void *unused)
{
    (void)unused;
    return core_text(unspool_stream_describe(((event *)self)->stream)->name);
}

static PyObject *get_trace(PyObject *self, void *unused)
{
    (void)unused;
    const unspool_stream_info *stream = unspool_stream_describe(((event *)self)->stream);
    return core_text(unspool_source_describe(stream->source)->name);
}

static void free_event(PyObject *object)
{
    event *self = (event *)object;
    unlink_event(self);
    Py_XDECREF(self->values);
    Py_XDECREF(self->layout_capsule);
    Py_TYPE(object)->tp_free(object);
}

static PyGetSetDef event_attributes[] = {
    {"name", get_name, NULL, "The event's name.", NULL},
    {"ts", get_time, NULL, "Nanoseconds from the clock's origin, or None.", NULL},
    {"stream", get_stream, NULL, "The name of its stream.", NULL},
    {"trace", get_trace, NULL, "The name of its source.", NULL},
    {0},
};

static PyMethodDef event_methods[] = {
    {"labels", get_labels, METH_O, "The labels that apply to an enumeration or a bit map."},
    {"_members", get_members, METH_NOARGS, NULL},
    {0},
};

PyTypeObject core_event_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "unspool._core.Event",
    .tp_basicsize = sizeof(event),
    .tp_flags = Py_TPFLAGS_BASETYPE,
    .tp_dealloc = free_event,
    .tp_as_mapping = &(PyMappingMethods){.mp_subscript = get_field},
    .tp_getset = event_attributes,
    .tp_methods = event_methods,
};

/* ---- Cursors ---- */

static void finish(cursor *self)
{
    detach_events(self);
    if (self->cursor)
        unspool_cursor_close(self->cursor);
    self->cursor = NULL;
    self->next = self->end = NULL;
}

/* Gives false at the end, or with an exception set. */
static bool pull_batch(cursor *self)
{
    detach_events(self);
    const unspool_batch *batch = NULL;
    unspool_error error;
    unspool_status status = self->cursor ? UNSPOOL_AGAIN : UNSPOOL_END;
    while (status == UNSPOOL_AGAIN) {
        if (PyErr_CheckSignals() < 0)
            return false;
        PyThreadState *thread = PyEval_SaveThread();
        status = unspool_cursor_next(self->cursor, LIVE_WAIT_MS, &batch, &error);
        PyEval_RestoreThread(thread);
        if (!core_job_check(&self->job, status, &error))
            status = UNSPOOL_END;
    }
    if (status != UNSPOOL_OK) {
        finish(self);
        return false;
    }
    self->next = batch->events;
    self->end = batch->events + batch->count;
    return true;
}

static PyObject *make_event(cursor *self, const unspool_event *record)
{
    PyObject *capsule = find_layout(self, unspool_event_class(record));
    event *made = capsule ? (event *)self->event_type->tp_alloc(self->event_type, 0) : NULL;
    if (!made)
        return NULL;
    made->layout_capsule = Py_NewRef(capsule);
    made->layout = PyCapsule_GetPointer(capsule, LAYOUT_CAPSULE);
    made->stream = unspool_event_stream(record);
    made->time = unspool_event_time(record);
    made->record = record;
    made->link = &self->attached;
    made->next = self->attached;
    if (made->next)
        made->next->link = &made->next;
    self->attached = made;
    return (PyObject *)made;
}

static PyObject *next_event(PyObject *object)
{
    cursor *self = (cursor *)object;
    if (self->busy)
        return PyErr_Format(PyExc_RuntimeError, "an event iterator serves one thread at a time");
    self->busy = true;
    PyObject *made =
        self->next != self->end || pull_batch(self) ? make_event(self, *self->next++) : NULL;
    self->busy = false;
    return made;
}

static void free_cursor(PyObject *object)
{
    cursor *self = (cursor *)object;
    finish(self);
    core_job_clear(&self->job);
    Py_XDECREF(self->layouts);
    Py_DECREF(self->event_type);
    Py_DECREF(self->trace);
    Py_TYPE(object)->tp_free(object);
}

PyObject *core_cursor_open(PyObject *trace, PyObject *arguments)
{
    PyObject *request;
    PyTypeObject *event_type;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &request, &PyType_Type, &event_type))
        return NULL;
    if (!PyType_IsSubtype(event_type, &core_event_type))
        return PyErr_Format(PyExc_TypeError, "not a type of event");
    cursor *self = (cursor *)core_cursor_type.tp_alloc(&core_cursor_type, 0);
    if (!self)
        return NULL;
    self->trace = Py_NewRef(trace);
    self->event_type = (PyTypeObject *)Py_NewRef(event_type);
    if ((self->layouts = PyList_New(0)) && core_job_init(&self->job, request)) {
        unspool_cursor *opened;
        unspool_error error;
        unspool_status status = unspool_cursor_open(((core_trace *)trace)->trace,
                                                    &self->job.selection, &opened, &error);
        self->cursor = status == UNSPOOL_OK ? opened : NULL;
        if (core_job_check(&self->job, status, &error))
            return (PyObject *)self;
    }
    Py_DECREF(self);
    return NULL;
}

PyTypeObject core_cursor_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "unspool._core.Cursor",
    .tp_basicsize = sizeof(cursor),
    .tp_dealloc = free_cursor,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = next_event,
};
