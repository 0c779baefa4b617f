/* Adds what the trace itself does not hold, such as a function's name, to printed events. */
#ifndef USP_EXPORT_TEXT_ANNOTATOR_H
#define USP_EXPORT_TEXT_ANNOTATOR_H

#include <unspool/print.h>

#include "reader/cursor.h"

/* Printed as one more member at the end of the common context: a structure of strings. */
typedef struct usp_annotation {
    const char *name;
    size_t count;
    struct {
        const char *name, *text;
    } members[4];
} usp_annotation;

typedef struct usp_annotator {
    /* Whether it must see the events of a class from the start of the trace, selected or not. */
    bool (*is_state)(struct usp_annotator *annotator, const unspool_class *event_class);
    /* Sees the selected and the state events in order, on one thread. `*annotation` is NULL, or
     * stays unchanged until close(). */
    unspool_status (*annotate)(struct usp_annotator *annotator, const unspool_event *event,
                               const usp_annotation **annotation, unspool_error *error);
    void (*close)(struct usp_annotator *annotator);
} usp_annotator;

#endif
