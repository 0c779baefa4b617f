/* The module itself, and conversions that its parts share. */
#include "core.h"

PyObject *core_error, *core_usage_error;

PyObject *core_text(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

PyObject *core_path(const char *path)
{
    return path && *path ? PyUnicode_DecodeFSDefault(path) : Py_NewRef(Py_None);
}

PyObject *core_time(int64_t time)
{
    return time == UNSPOOL_NO_TIME ? Py_NewRef(Py_None) : PyLong_FromLongLong(time);
}

PyObject *core_raise(const unspool_error *error)
{
    if (error->code == UNSPOOL_ERROR_MEMORY)
        return PyErr_NoMemory();
    char text[sizeof *error];
    PyObject *type = error->code == UNSPOOL_ERROR_USAGE ? core_usage_error : core_error;
    PyObject *raised =
        PyObject_CallFunction(type, "N", core_text(unspool_error_text(error, text, sizeof text)));
    PyObject *place =
        Py_BuildValue("{sN sN sN}", "file", core_path(error->file), "offset",
                      core_time(error->offset < 0 ? UNSPOOL_NO_TIME : error->offset), "line",
                      core_time(error->line ? (int64_t)error->line : UNSPOOL_NO_TIME));
    if (raised && place && PyObject_SetAttrString(raised, "__dict__", place) == 0)
        PyErr_SetObject(type, raised);
    Py_XDECREF(raised);
    Py_XDECREF(place);
    return NULL;
}

const char **core_strings(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_GET_SIZE(tuple);
    char **strings = PyMem_Calloc((size_t)count + 1, sizeof *strings);
    if (!strings)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; strings && i < count; i++) {
        if (PyBytes_AsStringAndSize(PyTuple_GET_ITEM(tuple, i), &strings[i], NULL) < 0) {
            PyMem_Free(strings);
            return NULL;
        }
    }
    return (const char **)strings;
}

void core_append(PyObject **list, PyObject *item)
{
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

int core_to_optional(PyObject *object, void *optional)
{
    bool given = object != Py_None;
    *(core_optional *)optional = (core_optional){given ? PyLong_AsLongLong(object) : 0, given};
    return !PyErr_Occurred();
}

static PyMethodDef functions[] = {
    {"analyses", core_analyses, METH_NOARGS, NULL},
    {"compare", core_compare, METH_VARARGS, NULL},
    {"table_stream", core_table_stream, METH_VARARGS, NULL},
    {"schema", core_schema, METH_O, NULL},
    {"column_names", core_column_names, METH_O, NULL},
    {"next_rows", core_next_rows, METH_O, NULL},
    {0},
};

static bool add_errors(PyObject *module)
{
    PyObject *place =
        Py_BuildValue("{sO sO sO}", "file", Py_None, "offset", Py_None, "line", Py_None);
    core_error = place ? PyErr_NewExceptionWithDoc(
                             "unspool.Error", "A trace could not be opened or read.", NULL, place)
                       : NULL;
    PyObject *bases = core_error ? PyTuple_Pack(2, core_error, PyExc_ValueError) : NULL;
    core_usage_error =
        bases ? PyErr_NewExceptionWithDoc("unspool.UsageError", "A name or an expression is wrong.",
                                          bases, NULL)
              : NULL;
    Py_XDECREF(place);
    Py_XDECREF(bases);
    return core_usage_error && PyModule_AddObjectRef(module, "Error", core_error) == 0 &&
           PyModule_AddObjectRef(module, "UsageError", core_usage_error) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "unspool._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (!add_errors(module) || PyModule_AddType(module, &core_trace_type) < 0 ||
                   PyModule_AddType(module, &core_event_type) < 0 ||
                   PyModule_AddType(module, &core_cursor_type) < 0 ||
                   PyModule_AddStringConstant(module, "VERSION", unspool_version()) < 0))
        Py_CLEAR(module);
    return module;
}
