/* Events whose names alone say that they begin and end something: NAME_enter or NAME_entry with
 * NAME_exit, and NAME with NAME__return. */
#ifndef USP_TIMELINE_HALVES_H
#define USP_TIMELINE_HALVES_H

#include "engine/track.h"

/* Where such pairs are drawn. */
extern const usp_track usp_pair_track;

typedef struct usp_half {
    size_t stem;  /* the length of NAME; 0 if the class's name has none of the endings */
    bool enters;  /* it is the first half */
    bool is_pair; /* its source has the other half too */
} usp_half;

/* The names of a trace's classes, by source. A zeroed one is empty. */
typedef struct usp_class_names {
    usp_name_map names;
    size_t count; /* of the classes that it holds */
    usp_buffer key;
} usp_class_names;

usp_half usp_half_of(usp_pass *pass, usp_class_names *known, const unspool_class *event_class);
void usp_class_names_free(usp_class_names *known);

#endif
