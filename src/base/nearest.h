/* "Did you mean": finding the right names that are nearest to a wrong one. */
#ifndef USP_BASE_NEAREST_H
#define USP_BASE_NEAREST_H

#include <unspool/arguments.h>

#include "base/error.h"

#define USP_NEAREST_COUNT 3

/* Set `wanted`, and offer it every right name. */
typedef struct usp_nearest {
    const char *wanted;
    const char *names[USP_NEAREST_COUNT];
    size_t distances[USP_NEAREST_COUNT];
    size_t count;
} usp_nearest;

void usp_nearest_offer(usp_nearest *nearest, const char *name);
/* "no such WHAT: wanted; did you mean …?", as a usage error. */
unspool_status usp_nearest_fail(const usp_nearest *nearest, const char *what, unspool_error *error);

#endif
