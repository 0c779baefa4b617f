/* Values as the text that a column holds. */
#ifndef USP_EXPORT_ARROW_VALUES_H
#define USP_EXPORT_ARROW_VALUES_H

#include "base/json.h"
#include "export/arrow/layout.h"

/* Turns a visit into JSON, in the form of JSON Lines. Set `writer.out`, and zero the rest. */
typedef struct usp_json_visit {
    usp_json writer;
    bool omit_absent;
    unsigned depth;
    uint8_t kinds[USP_MAX_NESTING + 2]; /* of the values that are open */
} usp_json_visit;

void usp_json_visit_value(void *visit, const char *name, const unspool_value *value);
void usp_json_visit_leave(void *visit, const unspool_type *type);

/* Appends the event's value in any column but `ts` as valid UTF-8: a string as it is, and another
 * field as JSON. Gives false, having added nothing, for a null. */
bool usp_append_column_text(usp_buffer *buffer, const usp_table_layout *layout,
                            const usp_event_column *column, const unspool_event *event);

#endif
