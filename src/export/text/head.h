/* The part of a line between the time and the fields, which is the same for all of a class. */
#ifndef USP_EXPORT_TEXT_HEAD_H
#define USP_EXPORT_TEXT_HEAD_H

#include "export/text/style.h"

/* With header names, it starts as after a time, with ", ". */
void usp_append_head(usp_buffer *text, const usp_style *style, const unspool_class *event_class);

#endif
