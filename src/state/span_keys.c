#include "state/span_keys.h"

#include <inttypes.h>

#include "state/fields.h"

unspool_status usp_take_span_keys(usp_span_keys *keys, usp_pass *pass)
{
    for (const usp_argument *each;
         (each = usp_find_argument(&pass->arguments, "key", keys->count));) {
        if (keys->count == USP_MAX_KEY_FIELDS)
            return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "--key can be given %d times at most", USP_MAX_KEY_FIELDS);
        const char *text = each->text, *equals = strchr(text, '=');
        keys->parts[keys->count++] = (struct usp_key_part){
            text,
            {equals ? usp_arena_text(&pass->arena, text, (size_t)(equals - text)) : text,
             equals ? equals + 1 : text}};
    }
    return usp_pass_status(pass);
}

unspool_status usp_check_plain_field(const unspool_class *event_class, const unspool_field *field,
                                     const char *name, unspool_error *error)
{
    const unspool_type *type = unspool_field_type(field);
    if (!type || (type->kind != UNSPOOL_STRUCT && type->kind != UNSPOOL_ARRAY))
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                    "the field '%s' of %s is not one number or string; name a part of it, "
                    "as in a.b or a[0]",
                    name, event_class->info.name);
}

/* A number never equals a text, so such a pair of fields would end no span. */
static unspool_status check_kinds(struct usp_key_part *part, usp_span_end end,
                                  const unspool_type *type, unspool_error *error)
{
    if (!type || type->kind > UNSPOOL_BLOB || part->names[0] == part->names[1])
        return UNSPOOL_OK;
    bool is_text = type->kind >= UNSPOOL_STRING;
    bool *same = is_text ? part->has_text : part->has_number;
    const bool *other = is_text ? part->has_number : part->has_text;
    same[end] = true;
    if (same[!end] || !other[!end])
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                    "--key %s cannot pair: '%s' is a text and '%s' a number", part->given,
                    part->names[is_text ? end : !end], part->names[is_text ? !end : end]);
}

unspool_status usp_bind_span_keys(usp_span_keys *keys, const unspool_class *event_class,
                                  usp_span_end end, usp_key_fields *fields, unspool_error *error)
{
    for (size_t i = 0; i < keys->count; i++) {
        struct usp_key_part *part = &keys->parts[i];
        /* A field's own name may hold the sign. */
        const unspool_field *field = unspool_class_field(event_class, part->given);
        const char *name = field ? part->given : part->names[end];
        if (!field && !(field = unspool_class_field(event_class, name)))
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "the event %s has no field '%s' to pair it by", event_class->info.name,
                            name);
        USP_TRY(usp_check_plain_field(event_class, field, name, error));
        USP_TRY(check_kinds(part, end, unspool_field_type(field), error));
        fields->items[i] = field;
    }
    return UNSPOOL_OK;
}

static bool read_part(const unspool_event *event, const unspool_field *field, usp_span_key *key)
{
    unspool_value value;
    if (!unspool_read(event, field, &value) || value.kind > UNSPOOL_BLOB)
        return false;
    *key = (usp_span_key){.is_text = value.kind >= UNSPOOL_STRING};
    if (key->is_text)
        key->text = (usp_text){value.as.bytes, value.size};
    else
        key->number = value.as.u;
    return true;
}

bool usp_read_span_key(usp_span_keys *keys, const usp_key_fields *fields,
                       const unspool_event *event, usp_span_key *key)
{
    if (keys->count == 1)
        return read_part(event, fields->items[0], key);
    usp_buffer *joined = &keys->joined;
    joined->size = 0;
    for (size_t i = 0; i < keys->count; i++) {
        if (!read_part(event, fields->items[i], key))
            return false;
        uint64_t head = key->is_text ? key->text.size : key->number;
        usp_append_char(joined, (char)key->is_text);
        usp_append(joined, &head, sizeof head);
        usp_append(joined, key->text.bytes, key->text.size);
    }
    *key = (usp_span_key){.is_text = true, .text = {joined->data, joined->size}};
    return !joined->failed;
}

bool usp_append_field_text(usp_buffer *text, const unspool_event *event, const unspool_field *field)
{
    unspool_value value;
    if (!unspool_read(event, field, &value) || value.kind > UNSPOOL_BLOB)
        return false;
    const char *label = value.kind <= UNSPOOL_SIGNED ? unspool_value_label(&value, 0) : NULL;
    if (label) {
        usp_append_string(text, label);
    } else if (value.kind == UNSPOOL_STRING) {
        size_t size = unspool_value_text(&value, NULL, 0);
        char *room = usp_buffer_reserve(text, size + 1);
        text->size += room ? unspool_value_text(&value, room, size + 1) : 0;
    } else if (value.kind == UNSPOOL_BLOB) {
        for (size_t i = 0; i < value.size; i++)
            usp_append_format(text, "%02x", ((const uint8_t *)value.as.bytes)[i]);
    } else if (value.kind == UNSPOOL_FLOAT) {
        usp_append_format(text, "%g", value.as.f);
    } else if (unspool_type_base(value.type) == 16) {
        usp_append_format(text, "0x%" PRIX64, value.as.u & usp_low_mask(value.type->bits));
    } else if (value.kind == UNSPOOL_SIGNED) {
        usp_append_format(text, "%" PRId64, value.as.i);
    } else {
        usp_append_format(text, "%" PRIu64, value.as.u);
    }
    return true;
}
