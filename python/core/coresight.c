/* How to read CoreSight trace: Python's tuples as the library's options. */
#include "core.h"

static bool read_protocol(PyObject *item, void *to)
{
    unspool_coresight_protocol *entry = to;
    int protocol = 0;
    bool read = PyArg_ParseTuple(item, "ii", &entry->id, &protocol);
    entry->protocol = (unspool_protocol)protocol;
    return read;
}

static bool read_register(PyObject *item, void *to)
{
    unspool_coresight_register *entry = to;
    unsigned long long value = 0;
    bool read = PyArg_ParseTuple(item, "isK", &entry->id, &entry->name, &value);
    entry->value = value;
    return read;
}

static bool read_image(PyObject *item, void *to)
{
    const char *path;
    unsigned long long address;
    int has_address, is_elf;
    if (!PyArg_ParseTuple(item, "yKpp", &path, &address, &has_address, &is_elf))
        return false;
    *(unspool_coresight_image *)to = (unspool_coresight_image){path, address, has_address, is_elf};
    return true;
}

/* An array for PyMem_Free(), or NULL with an exception. */
static void *read_all(PyObject *tuple, size_t size, bool (*read)(PyObject *, void *), size_t *count)
{
    *count = (size_t)PyTuple_GET_SIZE(tuple);
    char *items = PyMem_Calloc(*count, size);
    if (!items)
        return PyErr_NoMemory();
    for (size_t i = 0; i < *count; i++) {
        if (!read(PyTuple_GET_ITEM(tuple, i), items + i * size)) {
            PyMem_Free(items);
            return NULL;
        }
    }
    return items;
}

bool core_coresight_init(unspool_coresight_options *options, PyObject *settings)
{
    int framing, profile, packets;
    unsigned long long skip, timestamp_hz, cpu_hz, itm_prescale, write_pointer;
    PyObject *protocols, *registers, *images;
    if (!PyArg_ParseTuple(settings, "iiKpO!O!O!KKKK", &framing, &profile, &skip, &packets,
                          &PyTuple_Type, &protocols, &PyTuple_Type, &registers, &PyTuple_Type,
                          &images, &timestamp_hz, &cpu_hz, &itm_prescale, &write_pointer))
        return false;
    *options = (unspool_coresight_options){.size = sizeof *options,
                                           .framing = (unspool_framing)framing,
                                           .profile = (unspool_profile)profile,
                                           .skip = skip,
                                           .packets = packets,
                                           .timestamp_hz = timestamp_hz,
                                           .cpu_hz = cpu_hz,
                                           .itm_prescale = itm_prescale,
                                           .write_pointer = write_pointer};
    options->protocols =
        read_all(protocols, sizeof *options->protocols, read_protocol, &options->protocol_count);
    if (options->protocols)
        options->registers = read_all(registers, sizeof *options->registers, read_register,
                                      &options->register_count);
    if (options->registers)
        options->images =
            read_all(images, sizeof *options->images, read_image, &options->image_count);
    return options->images != NULL;
}

void core_coresight_clear(unspool_coresight_options *options)
{
    PyMem_Free((void *)options->protocols);
    PyMem_Free((void *)options->registers);
    PyMem_Free((void *)options->images);
}
