/* Decoded values as text. */
#ifndef USP_MODEL_VALUE_H
#define USP_MODEL_VALUE_H

#include "base/buffer.h"
#include "model/type.h"

/* Appends a string value of any encoding as UTF-8. */
void usp_append_value_text(usp_buffer *buffer, const unspool_value *value);
/* The same, but valid: bytes that are not UTF-8 become U+FFFD. */
void usp_append_value_utf8(usp_buffer *buffer, const unspool_value *value);
/* "A|B". Gives false if the value has no label. */
bool usp_append_labels(usp_buffer *buffer, const unspool_value *value);

#endif
