/* Decoded values as text. */
#ifndef USP_MODEL_VALUE_H
#define USP_MODEL_VALUE_H

#include "base/buffer.h"
#include "model/type.h"

/* Appends a string value of any encoding as UTF-8. */
void usp_append_value_text(usp_buffer *buffer, const unspool_value *value);

#endif
