#include "values.h"

#define SHORT_TEXT 256

static PyObject *text_value(const unspool_value *value)
{
    char short_text[SHORT_TEXT];
    size_t size = unspool_value_text(value, short_text, sizeof short_text);
    if (size < sizeof short_text)
        return PyUnicode_DecodeUTF8(short_text, (Py_ssize_t)size, "replace");
    char *text = PyMem_Malloc(size + 1);
    if (!text)
        return PyErr_NoMemory();
    size = unspool_value_text(value, text, size + 1);
    PyObject *result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "replace");
    PyMem_Free(text);
    return result;
}

/* A structure or an array starts empty. */
static PyObject *make_value(const unspool_value *value)
{
    switch (value->kind) {
    case UNSPOOL_UNSIGNED:
    case UNSPOOL_BITS:
        return PyLong_FromUnsignedLongLong(value->as.u);
    case UNSPOOL_SIGNED:
        return PyLong_FromLongLong(value->as.i);
    case UNSPOOL_BOOLEAN:
        return PyBool_FromLong(value->as.u != 0);
    case UNSPOOL_FLOAT:
        return PyFloat_FromDouble(value->as.f);
    case UNSPOOL_STRING:
        return text_value(value);
    case UNSPOOL_BLOB:
        return PyBytes_FromStringAndSize(value->as.bytes, (Py_ssize_t)value->size);
    case UNSPOOL_STRUCT:
        return PyDict_New();
    case UNSPOOL_ARRAY:
        return PyList_New(0);
    default:
        Py_RETURN_NONE;
    }
}

typedef struct building {
    PyObject *open;   /* a list of the containers being filled; the first takes the result */
    const char *name; /* of the member whose variant or optional the next value stands for */
    bool failed;
} building;

static bool add_to(PyObject *container, const char *name, PyObject *value)
{
    if (PyList_Check(container))
        return PyList_Append(container, value) == 0;
    PyObject *key = core_text(name);
    bool added = key && PyDict_SetItem(container, key, value) == 0;
    Py_XDECREF(key);
    return added;
}

static void enter(void *context, const char *name, const unspool_value *value)
{
    building *self = context;
    self->name = self->name ? self->name : name;
    if (self->failed || value->kind == UNSPOOL_VARIANT ||
        (value->kind == UNSPOOL_OPTIONAL && value->as.u))
        return;
    PyObject *made = make_value(value);
    PyObject *container = PyList_GET_ITEM(self->open, PyList_GET_SIZE(self->open) - 1);
    bool opens = value->kind == UNSPOOL_STRUCT || value->kind == UNSPOOL_ARRAY;
    self->failed = !made || !add_to(container, self->name, made) ||
                   (opens && PyList_Append(self->open, made) < 0);
    self->name = NULL;
    Py_XDECREF(made);
}

static void leave(void *context, const unspool_type *type)
{
    building *self = context;
    unspool_kind kind = unspool_type_kind(type);
    self->name = NULL;
    if (!self->failed && (kind == UNSPOOL_STRUCT || kind == UNSPOOL_ARRAY))
        self->failed = PySequence_DelItem(self->open, -1) < 0;
}

PyObject *core_field_value(const unspool_event *event, const unspool_field *field)
{
    unspool_value value;
    if (!unspool_read(event, field, &value))
        Py_RETURN_NONE;
    if (value.kind != UNSPOOL_STRUCT && value.kind != UNSPOOL_ARRAY)
        return make_value(&value);
    building self = {.open = Py_BuildValue("[[]]")};
    if (!self.open)
        return NULL;
    unspool_visit_field(event, field,
                        &(unspool_visitor){sizeof(unspool_visitor), enter, leave, &self});
    PyObject *result = self.failed ? NULL : PySequence_GetItem(PyList_GET_ITEM(self.open, 0), 0);
    Py_DECREF(self.open);
    return result;
}
