/* The plain decoder, which follows a type field by field. It serves visitors, and layouts that a
 * plan cannot decode safely. The tests compare the plans with it. */
#ifndef USP_MODEL_INTERPRETER_H
#define USP_MODEL_INTERPRETER_H

#include "model/walk.h"

/* Aligns and decodes one field. `type` and `visitor` may be NULL. On failure, see walk->problem. */
bool usp_interpret(usp_walk *walk, const unspool_type *type, const char *name,
                   const unspool_visitor *visitor);

/* The content that a variant or an optional has at the walk's place, or NULL. */
const unspool_type *usp_chosen_content(const usp_walk *walk, const unspool_type *type);

#endif
