#include "base/nearest.h"

#include "base/buffer.h"

void usp_nearest_offer(usp_nearest *nearest, const char *name)
{
    /* A part of a name, such as "malloc" for "lttng_ust_libc:malloc", is as good as a slip. */
    size_t distance = unspool_edit_distance(nearest->wanted, name);
    if (strlen(nearest->wanted) > 2 && strcasestr(name, nearest->wanted))
        distance = USP_MIN(distance, 2);
    size_t at = 0;
    for (; at < nearest->count && nearest->distances[at] <= distance; at++)
        if (strcmp(nearest->names[at], name) == 0)
            return;
    if (at == USP_NEAREST_COUNT)
        return;
    nearest->count = USP_MIN(nearest->count + 1, USP_NEAREST_COUNT);
    for (size_t i = nearest->count - 1; i > at; i--) {
        nearest->names[i] = nearest->names[i - 1];
        nearest->distances[i] = nearest->distances[i - 1];
    }
    nearest->names[at] = name;
    nearest->distances[at] = distance;
}

unspool_status usp_nearest_fail(const usp_nearest *nearest, const char *what, unspool_error *error)
{
    size_t count = nearest->count;
    while (count > 1 && nearest->distances[count - 1] > nearest->distances[0] + 2)
        count--;
    usp_buffer hint = {0};
    for (size_t i = 0; i < count; i++) {
        const char *before = i == 0 ? "; did you mean " : i + 1 < count ? ", " : " or ";
        usp_append_format(&hint, "%s%s%s", before, nearest->names[i], i + 1 < count ? "" : "?");
    }
    usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "no such %s: %s%s", what, nearest->wanted,
             usp_buffer_string(&hint));
    usp_buffer_free(&hint);
    return UNSPOOL_ERROR_USAGE;
}
