/* The labels of an enumeration or a bit map, written ahead of time. */
#ifndef USP_EXPORT_TEXT_LABELS_H
#define USP_EXPORT_TEXT_LABELS_H

#include "export/text/composer.h"
#include "model/type.h"

typedef struct usp_label_table usp_label_table;

/* Gives NULL when out of memory. */
const usp_label_table *usp_compose_labels(usp_composer *composer, const unspool_type *type);
/* The most bytes that usp_put_labels() may overwrite. */
size_t usp_labels_room(const usp_label_table *table);
char *usp_put_labels(char *out, const usp_label_table *table, uint64_t value);

#endif
