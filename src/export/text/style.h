/* The print options in the form that the writers of lines use. */
#ifndef USP_EXPORT_TEXT_STYLE_H
#define USP_EXPORT_TEXT_STYLE_H

#include "base/buffer.h"
#include <unspool/print.h>

/* Escape sequences, or empty strings. */
typedef struct usp_palette {
    const char *name, *field, *value, *unknown, *event, *time, *reset;
} usp_palette;

typedef struct usp_style {
    unspool_print_options options; /* with the defaults of `names` and `fields` filled in */
    bool json;
    bool annotated;
    usp_palette colors;
} usp_style;

usp_style usp_style_of(const unspool_print_options *options);
/* `name = `, coloured. */
void usp_append_name(usp_buffer *text, const usp_style *style, const char *color, const char *name);
/* A name from the trace, in a line of text. */
void usp_append_word(usp_buffer *text, const usp_style *style, const char *word);

#endif
