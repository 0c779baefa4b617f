/* The fields that pair the two ends of a span, and a field's value as text. */
#ifndef USP_STATE_SPAN_KEYS_H
#define USP_STATE_SPAN_KEYS_H

#include "state/open_spans.h"

#define USP_MAX_KEY_FIELDS 8

typedef enum usp_span_end {
    USP_AT_BEGINNING,
    USP_AT_END
} usp_span_end;

/* The arguments "key", each of which is FIELD or BEGINNING=END. */
typedef struct usp_span_keys {
    size_t count;
    struct usp_key_part {
        const char *given;
        const char *names[2];            /* by usp_span_end */
        bool has_text[2], has_number[2]; /* among the classes so far */
    } parts[USP_MAX_KEY_FIELDS];
    usp_buffer joined;
} usp_span_keys;

/* Those fields in one class, at one end. */
typedef struct usp_key_fields {
    const unspool_field *items[USP_MAX_KEY_FIELDS];
} usp_key_fields;

unspool_status usp_take_span_keys(usp_span_keys *keys, usp_pass *pass);
/* Fails if the class lacks a field, or has one that cannot pair. */
unspool_status usp_bind_span_keys(usp_span_keys *keys, const unspool_class *event_class,
                                  usp_span_end end, usp_key_fields *fields, unspool_error *error);
/* Gives false if a field is absent, or with keys->joined.failed set. The key is valid until the
 * next call. */
bool usp_read_span_key(usp_span_keys *keys, const usp_key_fields *fields,
                       const unspool_event *event, usp_span_key *key);

/* Fails unless the field is one number or string. */
unspool_status usp_check_plain_field(const unspool_class *event_class, const unspool_field *field,
                                     const char *name, unspool_error *error);
/* Appends the value as `print` would show it. Gives false if it is absent, or `field` is NULL. */
bool usp_append_field_text(usp_buffer *text, const unspool_event *event,
                           const unspool_field *field);

#endif
