/* Reading one of the library's own Arrow streams without pyarrow. */
#include "core.h"

#define SCHEMA_CAPSULE "arrow_schema"

static struct ArrowArrayStream *open_stream(PyObject *capsule, struct ArrowSchema *schema)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, CORE_STREAM_CAPSULE);
    if (stream && !stream->release)
        PyErr_SetString(PyExc_ValueError, "the stream has been handed over");
    else if (stream && stream->get_schema(stream, schema) != 0)
        PyErr_NoMemory();
    else
        return stream;
    return NULL;
}

static void free_schema(PyObject *capsule)
{
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, SCHEMA_CAPSULE);
    if (schema->release)
        schema->release(schema);
    PyMem_Free(schema);
}

PyObject *core_schema(PyObject *module, PyObject *stream)
{
    (void)module;
    struct ArrowSchema *schema = PyMem_Calloc(1, sizeof *schema);
    if (!schema)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(schema, SCHEMA_CAPSULE, free_schema);
    if (!capsule)
        PyMem_Free(schema);
    else if (!open_stream(stream, schema))
        Py_CLEAR(capsule);
    return capsule;
}

/* Takes the item over. Without one, the list is dropped. */
static void set_item(PyObject **list, int64_t index, PyObject *item)
{
    if (item)
        PyList_SET_ITEM(*list, index, item);
    else
        Py_CLEAR(*list);
}

PyObject *core_column_names(PyObject *module, PyObject *stream)
{
    (void)module;
    struct ArrowSchema schema;
    if (!open_stream(stream, &schema))
        return NULL;
    PyObject *names = PyList_New(schema.n_children);
    for (int64_t i = 0; names && i < schema.n_children; i++)
        set_item(&names, i, core_text(schema.children[i]->name));
    schema.release(&schema);
    return names;
}

static bool bit_at(const uint8_t *bits, int64_t index)
{
    return bits[index / 8] >> index % 8 & 1;
}

static PyObject *value_at(const struct ArrowSchema *schema, const struct ArrowArray *array,
                          int64_t index);

static PyObject *values_between(const struct ArrowSchema *schema, const struct ArrowArray *array,
                                int64_t begin, int64_t end)
{
    PyObject *list = PyList_New(end - begin);
    for (int64_t i = begin; list && i < end; i++)
        set_item(&list, i - begin, value_at(schema, array, i));
    return list;
}

static PyObject *members_at(const struct ArrowSchema *schema, const struct ArrowArray *array,
                            int64_t index)
{
    PyObject *members = PyDict_New();
    for (int64_t i = 0; members && i < schema->n_children; i++) {
        PyObject *value = value_at(schema->children[i], array->children[i], index);
        if (!value || PyDict_SetItemString(members, schema->children[i]->name, value) < 0)
            Py_CLEAR(members);
        Py_XDECREF(value);
    }
    return members;
}

static PyObject *number_at(char format, const void *values, int64_t index)
{
    switch (format) {
    case 'b':
        return PyBool_FromLong(bit_at(values, index));
    case 'c':
        return PyLong_FromLong(((const int8_t *)values)[index]);
    case 'C':
        return PyLong_FromLong(((const uint8_t *)values)[index]);
    case 's':
        return PyLong_FromLong(((const int16_t *)values)[index]);
    case 'S':
        return PyLong_FromLong(((const uint16_t *)values)[index]);
    case 'i':
        return PyLong_FromLong(((const int32_t *)values)[index]);
    case 'I':
        return PyLong_FromUnsignedLong(((const uint32_t *)values)[index]);
    case 'l':
        return PyLong_FromLongLong(((const int64_t *)values)[index]);
    case 'L':
        return PyLong_FromUnsignedLongLong(((const uint64_t *)values)[index]);
    case 'f':
        return PyFloat_FromDouble(((const float *)values)[index]);
    case 'g':
        return PyFloat_FromDouble(((const double *)values)[index]);
    default: { /* a decimal, which holds a signed or an unsigned 64-bit integer */
        __extension__ __int128 wide = ((const __int128 *)values)[index];
        return wide < 0 ? PyLong_FromLongLong((int64_t)wide)
                        : PyLong_FromUnsignedLongLong((uint64_t)wide);
    }
    }
}

static PyObject *value_at(const struct ArrowSchema *schema, const struct ArrowArray *array,
                          int64_t index)
{
    if (array->null_count && !bit_at(array->buffers[0], index))
        Py_RETURN_NONE;
    char format = schema->format[0];
    if (format == '+' && schema->format[1] == 's')
        return members_at(schema, array, index);
    if (format != '+' && format != 'u' && format != 'z')
        return number_at(format, array->buffers[1], index);
    const int32_t *span = (const int32_t *)array->buffers[1] + index;
    if (format == '+')
        return values_between(schema->children[0], array->children[0], span[0], span[1]);
    const char *bytes = (const char *)array->buffers[2] + span[0];
    return format == 'u' ? PyUnicode_FromStringAndSize(bytes, span[1] - span[0])
                         : PyBytes_FromStringAndSize(bytes, span[1] - span[0]);
}

PyObject *core_next_rows(PyObject *module, PyObject *capsule)
{
    (void)module;
    struct ArrowSchema schema;
    struct ArrowArrayStream *stream = open_stream(capsule, &schema);
    if (!stream)
        return NULL;
    struct ArrowArray batch;
    PyObject *rows;
    int code = stream->get_next(stream, &batch);
    if (code != 0) {
        rows = PyErr_Format(core_error, "%s", stream->get_last_error(stream));
    } else if (!batch.release) {
        rows = PyList_New(0);
    } else {
        rows = values_between(&schema, &batch, 0, batch.length);
        batch.release(&batch);
    }
    schema.release(&schema);
    return rows;
}
