/* A field of an event as a Python value. */
#ifndef PYTHON_VALUES_H
#define PYTHON_VALUES_H

#include "core.h"

/* A structure is a dict, an array a list, a variant its value, and an absent field None. */
PyObject *core_field_value(const unspool_event *event, const unspool_field *field);

#endif
