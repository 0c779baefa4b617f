/* Keeping the names of tables and columns apart. */
#ifndef USP_EXPORT_ARROW_NAMES_H
#define USP_EXPORT_ARROW_NAMES_H

#include "base/map.h"

/* Keeps `name` for `owner` if it is free. Reserve all names before claiming any, so that a numbered
 * one never displaces a real one. Gives false when out of memory. */
bool usp_reserve_name(usp_name_map *taken, usp_arena *arena, const char *name, void *owner);
/* Returns `name` as valid UTF-8, and enters it in `taken`. If another owner has the name, ignoring
 * case, this adds _2, _3 and so on. Returns NULL when out of memory. */
const char *usp_claim_name(usp_name_map *taken, usp_arena *arena, const char *name, void *owner);

#endif
