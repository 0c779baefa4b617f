/* Checked access to the properties of CTF 2's JSON objects. */
#include <json_util.h>
#include <stdio.h>

#include "formats/ctf/metadata/json.h"

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

/* A property or a type of this object that only the drafts of CTF 2 had, or NULL. */
static const char *sign_of_draft(const ctf2_object *object)
{
    static const char *const properties[] = {"user-attributes",
                                             "default-clock-class-name",
                                             "origin-is-unix-epoch",
                                             "members",
                                             "field-type",
                                             "user-attrs",
                                             "fragment",
                                             NULL};
    static const char *const types[] = {"fixed-length-unsigned-enumeration",
                                        "fixed-length-signed-enumeration",
                                        "variable-length-unsigned-enumeration",
                                        "variable-length-signed-enumeration",
                                        "variable-length-bit-array",
                                        NULL};
    if (!json_object_is_type(object->json, json_type_object))
        return NULL;
    bool is_clock = strcmp(object->what, "clock-class") == 0;
    bool is_trace = strcmp(object->what, "trace-class") == 0;
    CTF2_FOR_EACH(entry, object->json)
    {
        const char *name = json_object_iter_peek_name(&entry);
        json_object *value = json_object_iter_peek_value(&entry);
        if (is_among(name, properties) || (is_clock && strcmp(name, "offset") == 0) ||
            ((is_clock || is_trace) && strcmp(name, "uuid") == 0))
            return name;
        if (strstr(name, "-field-location") && json_object_is_type(value, json_type_array))
            return "a field location that is an array";
        if (strcmp(name, "type") == 0 && json_object_is_type(value, json_type_string) &&
            is_among(json_object_get_string(value), types))
            return json_object_get_string(value);
    }
    bool has_only_name =
        json_object_object_get(object->json, "name") && !json_object_object_get(object->json, "id");
    return is_clock && has_only_name ? "a `name` in place of an `id`" : NULL;
}

void ctf2_invalid(const ctf2_object *object, const char *format, ...)
{
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    const char *sign = sign_of_draft(object);
    if (sign)
        ctf_invalid(object->builder, object->at,
                    "%s: %s; the metadata seems to follow a draft of CTF 2 (it has %s), and only "
                    "the final CTF2-SPEC-2.0 is read",
                    object->what, problem, sign);
    ctf_invalid(object->builder, object->at, "%s: %s", object->what, problem);
}

ctf2_object ctf2_open(const ctf2_object *parent, json_object *json, const char *what)
{
    ctf2_object object = {.builder = parent->builder, .at = parent->at, .json = json, .what = what};
    if (!json_object_is_type(json, json_type_object))
        ctf2_invalid(&object, "expected a JSON object");
    return object;
}

static bool is_complete(const ctf2_object *object)
{
    return object->taken_count == (size_t)json_object_object_length(object->json);
}

static bool was_taken(const ctf2_object *object, const char *name)
{
    for (size_t i = 0; i < object->taken_count; i++)
        if (strcmp(object->taken[i], name) == 0)
            return true;
    return false;
}

void ctf2_close(ctf2_object *object)
{
    if (is_complete(object))
        return;
    CTF2_FOR_EACH(entry, object->json)
    {
        if (!was_taken(object, json_object_iter_peek_name(&entry)))
            ctf2_invalid(object, "unknown property `%s`", json_object_iter_peek_name(&entry));
    }
}

void ctf2_check_extensions(ctf2_object *object)
{
    json_object *extensions = ctf2_optional(object, "extensions", json_type_object);
    if (!extensions)
        return;
    CTF2_FOR_EACH(space, extensions)
    {
        ctf2_object names = ctf2_open(object, json_object_iter_peek_value(&space), "extensions");
        if (!json_object_object_length(names.json))
            continue;
        struct json_object_iterator first = json_object_iter_begin(names.json);
        ctf_refuse(object->builder, UNSPOOL_ERROR_UNSUPPORTED, object->at,
                   "the extension `%s` of `%s` is not supported",
                   json_object_iter_peek_name(&first), json_object_iter_peek_name(&space));
    }
}

void ctf2_close_extensible(ctf2_object *object)
{
    if (is_complete(object))
        return;
    ctf2_optional(object, "attributes", json_type_object);
    ctf2_check_extensions(object);
    ctf2_close(object);
}

json_object *ctf2_any(ctf2_object *object, const char *name)
{
    json_object *value;
    if (!json_object_object_get_ex(object->json, name, &value))
        return NULL;
    if (!value)
        ctf2_invalid(object, "`%s` must not be null", name);
    if (!was_taken(object, name))
        object->taken[object->taken_count++] = name;
    return value;
}

json_object *ctf2_optional(ctf2_object *object, const char *name, json_type type)
{
    json_object *value = ctf2_any(object, name);
    if (value && !json_object_is_type(value, type))
        ctf2_invalid(object, "`%s` must be %s", name,
                     type == json_type_int      ? "an integer that fits 64 bits"
                     : type == json_type_string ? "a string"
                     : type == json_type_array  ? "an array"
                                                : "an object");
    return value;
}

json_object *ctf2_required(ctf2_object *object, const char *name, json_type type)
{
    json_object *value = ctf2_optional(object, name, type);
    if (!value)
        ctf2_invalid(object, "`%s` is missing", name);
    return value;
}

static uint64_t as_unsigned(const ctf2_object *object, const char *name, json_object *value)
{
    if (json_object_get_int64(value) < 0)
        ctf2_invalid(object, "`%s` must not be negative", name);
    return json_object_get_uint64(value);
}

uint64_t ctf2_unsigned(ctf2_object *object, const char *name, uint64_t fallback)
{
    json_object *value = ctf2_optional(object, name, json_type_int);
    return value ? as_unsigned(object, name, value) : fallback;
}

uint64_t ctf2_required_unsigned(ctf2_object *object, const char *name)
{
    return as_unsigned(object, name, ctf2_required(object, name, json_type_int));
}

const char *ctf2_text(const ctf2_object *object, json_object *string)
{
    if (!string)
        return NULL;
    if (!json_object_is_type(string, json_type_string))
        ctf2_invalid(object, "expected a string, but found a JSON %s",
                     json_type_to_name(json_object_get_type(string)));
    return json_object_get_string(string);
}

const char *ctf2_kept_text(const ctf2_object *object, json_object *string)
{
    const char *text = ctf2_text(object, string);
    return text ? ctf_copy_text(object->builder, text, strlen(text)) : NULL;
}

ctf_name *ctf2_name(const ctf2_object *object, json_object *string)
{
    const char *text = ctf2_text(object, string);
    return text ? ctf_intern(object->builder, text, strlen(text), object->at) : NULL;
}

size_t ctf2_choose(const ctf2_object *object, const char *name, const char *text,
                   const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(choices[i], text) == 0)
            return i;
    ctf2_invalid(object, "`%s` is not a known `%s`", text, name);
}
