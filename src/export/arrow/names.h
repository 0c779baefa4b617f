/* Keeping the names of tables and columns apart. */
#ifndef USP_EXPORT_ARROW_NAMES_H
#define USP_EXPORT_ARROW_NAMES_H

#include "base/map.h"

/* Keeps `name` for `owner` if it is free. Reserve all names before claiming any, so that a numbered
 * one never displaces a real one. Gives false when out of memory. */
bool usp_reserve_name(usp_name_map *taken, usp_arena *arena, const char *name, void *owner);
/* Gives `name` as valid UTF-8, with _2, _3 and so on added if another owner has it in any case, and
 * enters it in `taken`. Gives NULL when out of memory. */
const char *usp_claim_name(usp_name_map *taken, usp_arena *arena, const char *name, void *owner);
/* Who has reserved or claimed the name, in any case; or NULL. */
void *usp_name_owner(const usp_name_map *taken, const char *name);

#endif
