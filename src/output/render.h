/* Runs format plans. */
#ifndef USP_OUTPUT_RENDER_H
#define USP_OUTPUT_RENDER_H

#include "output/template.h"

typedef struct usp_renderer {
    const usp_style *style;
    usp_buffer *text;
    const usp_annotation *annotation; /* of the present event, or NULL */
    usp_walk walk;
} usp_renderer;

/* Appends the fields at the walk's place. Running out of memory sets the text's `failed`. */
void usp_render(usp_renderer *renderer, const usp_template *format);

#endif
