/* The columns of an event table: the union of the fields of all classes with one name. Arrow and
 * SQL both name and read their columns through this. */
#ifndef USP_EXPORT_ARROW_LAYOUT_H
#define USP_EXPORT_ARROW_LAYOUT_H

#include "base/buffer.h"
#include "base/map.h"
#include "export/arrow/payload.h"
#include "model/field.h"
#include "reader/attribution.h"

typedef enum usp_column_role {
    USP_COLUMN_TIME,
    USP_COLUMN_NAME,
    USP_COLUMN_TRACE,
    USP_COLUMN_STREAM,
    USP_COLUMN_PAYLOAD, /* all of it, as JSON */
    USP_COLUMN_FIELD,
    USP_COLUMN_LABEL, /* the labels that apply to a field */
    USP_COLUMN_THREAD /* needs a cursor that gives threads */
} usp_column_role;

typedef struct usp_event_column {
    const char *name;
    usp_column_role role;
    usp_thread_fact fact; /* of USP_COLUMN_THREAD */
    bool hidden;          /* given only when asked for by name */
    /* By slot, from `first_slot` on; NULL where the class has no such field. A column that only one
     * class has takes one entry, so that many such classes cost no more than their number. */
    const unspool_field **fields;
    size_t first_slot, slot_count;
} usp_event_column;

typedef struct usp_table_layout {
    usp_arena arena;
    const char *name;                          /* NULL for the table of all events */
    USP_VECTOR(const unspool_class *) classes; /* by slot */
    uint32_t *slots;                           /* by class index */
    USP_VECTOR(usp_event_column *) columns;    /* the first is `ts` */
    usp_name_map taken;                        /* columns by lower-case name, as SQL compares */
    bool timed;                                /* every event has a time */
    usp_payload_writer *payloads;              /* in the table of all events */
} usp_table_layout;

/* Free the layout whatever the result. */
unspool_status usp_table_layout_init(usp_table_layout *layout, const unspool_trace *trace,
                                     const char *name, unspool_error *error);
void usp_table_layout_free(usp_table_layout *layout);

/* Finds a column by name, or makes one for a path as --where takes it. */
unspool_status usp_table_layout_find(usp_table_layout *layout, const char *name,
                                     const usp_event_column **column, unspool_error *error);

bool usp_table_layout_has_class(const usp_table_layout *layout, const unspool_class *event_class);

USP_INLINE const unspool_field *usp_column_field(const usp_event_column *column, size_t slot)
{
    size_t index = slot - column->first_slot;
    return index < column->slot_count ? column->fields[index] : NULL;
}

USP_INLINE const unspool_field *usp_table_layout_field(const usp_table_layout *layout,
                                                       const usp_event_column *column,
                                                       const unspool_event *event)
{
    return usp_column_field(column, layout->slots[event->class_index]);
}

/* Calls `take` with each type that the field may have, which is several if its path leads through a
 * variant. Stops and gives false as soon as `take` does. */
bool usp_each_field_type(const unspool_field *field,
                         bool (*take)(void *context, const unspool_type *type), void *context);

/* Tables need all classes in advance, and more than one pass. */
unspool_status usp_refuse_live(const unspool_trace *trace, unspool_error *error);

/* What an optional holds, or the type itself. Takes NULL. */
const unspool_type *usp_type_content(const unspool_type *type);

#endif
