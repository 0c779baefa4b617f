/* Names of tables and columns: keeping them apart, and finding what a wrong one meant. */
#ifndef USP_OUTPUT_ARROW_NAMES_H
#define USP_OUTPUT_ARROW_NAMES_H

#include "base/error.h"
#include "base/map.h"

/* Keeps `name` for `owner` if it is free. Reserve all names before claiming any, so that a numbered
 * one never displaces a real one. Gives false when out of memory. */
bool usp_reserve_name(usp_name_map *taken, usp_arena *arena, const char *name, void *owner);
/* Gives `name` as valid UTF-8, with _2, _3 and so on added if another owner has it in any case, and
 * enters it in `taken`. Gives NULL when out of memory. */
const char *usp_claim_name(usp_name_map *taken, usp_arena *arena, const char *name, void *owner);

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
