/* The parts of the CTF 2 metadata parser. It holds one fragment's JSON at a time. */
#ifndef USP_FORMATS_CTF_METADATA_JSON_H
#define USP_FORMATS_CTF_METADATA_JSON_H

#include <json_object.h>
#include <json_object_iterator.h>

#include "formats/ctf/metadata/builder.h"

/* This exceeds the number of properties that the parser reads from any one object. */
#define CTF2_MAX_PROPERTIES 16

/* Goes through an object's properties in the order of the text. */
#define CTF2_FOR_EACH(entry, json)                                                                 \
    for (struct json_object_iterator entry = json_object_iter_begin(json),                         \
                                     end_ = json_object_iter_end(json);                            \
         !json_object_iter_equal(&(entry), &end_); json_object_iter_next(&(entry)))

/* A JSON object being read. It notes the properties asked for, so as to refuse the others. */
typedef struct ctf2_object {
    ctf_builder *builder;
    size_t at; /* of its fragment */
    json_object *json;
    const char *what; /* names it in messages */
    size_t taken_count;
    const char *taken[CTF2_MAX_PROPERTIES];
} ctf2_object;

/* json_values.c */
_Noreturn void ctf2_invalid(const ctf2_object *object, const char *format, ...) USP_PRINTF(2, 3);
/* Starts on a value inside `parent`, which must be an object. */
ctf2_object ctf2_open(const ctf2_object *parent, json_object *json, const char *what);
/* Refuses the properties that nobody asked for. */
void ctf2_close(ctf2_object *object);
/* The same, for an object that may also have `attributes` and `extensions`. */
void ctf2_close_extensible(ctf2_object *object);
/* Refuses any extension. */
void ctf2_check_extensions(ctf2_object *object);

/* A property of any type, or NULL. */
json_object *ctf2_any(ctf2_object *object, const char *name);
/* These refuse a property of another type. The first gives NULL for one that is absent. */
json_object *ctf2_optional(ctf2_object *object, const char *name, json_type type);
json_object *ctf2_required(ctf2_object *object, const char *name, json_type type);
uint64_t ctf2_unsigned(ctf2_object *object, const char *name, uint64_t fallback);
uint64_t ctf2_required_unsigned(ctf2_object *object, const char *name);
/* These return NULL for NULL. The result of ctf2_text() lives as long as the fragment. */
const char *ctf2_text(const ctf2_object *object, json_object *string);
const char *ctf2_kept_text(const ctf2_object *object, json_object *string);
ctf_name *ctf2_name(const ctf2_object *object, json_object *string);
/* The index of `text` among the `count` choices for the property `name`. */
size_t ctf2_choose(const ctf2_object *object, const char *name, const char *text,
                   const char *const *choices, size_t count);

/* json_types.c */
/* The field class or the alias in a property, or NULL if there is none. */
ctf_draft *ctf2_field_class(ctf2_object *object, const char *name);
ctf_draft *ctf2_required_field_class(ctf2_object *object, const char *name);
void ctf2_add_alias(ctf2_object *fragment);

#endif
