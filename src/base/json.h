/* The one JSON writer. It places the commas, and keeps any bytes valid text.
 *
 * Each value takes a `key`, which is NULL in an array, at the top, and after usp_json_key().
 * Running out of memory fails the buffer. The buffer may be emptied between any two calls. */
#ifndef USP_BASE_JSON_H
#define USP_BASE_JSON_H

#include "base/buffer.h"
#include "base/digits.h"

/* JavaScript takes a larger integer for one of its neighbours. */
#define USP_JSON_SAFE_INTEGER ((UINT64_C(1) << 53) - 1)

/* Set `out` and the options, and zero the rest. To take values back, restore a copy of the writer
 * and the buffer's size. */
typedef struct usp_json {
    usp_buffer *out;
    bool in_script; /* '<' is escaped, since it could end an HTML script element */
    bool spaced;    /* a space follows each comma and colon */
    bool follows;   /* a value came before at this level, so the next needs a comma */
} usp_json;

/* `bracket` is '{' or '[', and then '}' or ']'. */
void usp_json_open(usp_json *json, const char *key, char bracket);
void usp_json_close(usp_json *json, char bracket);
/* For a key that is written apart from its value. */
void usp_json_key(usp_json *json, const char *key);
/* Puts the next value, which must come, on a new line. The caller may append its indentation. */
void usp_json_new_line(usp_json *json);

/* Invalid UTF-8 becomes U+FFFD. */
void usp_json_string(usp_json *json, const char *key, const void *bytes, size_t size);
/* A string, or null for NULL. */
void usp_json_text(usp_json *json, const char *key, const char *text);
/* The same, but a text of more than `limit` bytes is cut, and ends with an ellipsis. */
void usp_json_cut_text(usp_json *json, const char *key, const char *text, size_t limit);
void usp_json_signed(usp_json *json, const char *key, int64_t value);
void usp_json_unsigned(usp_json *json, const char *key, uint64_t value);
/* A number, or a string if JavaScript would round it. */
void usp_json_safe_integer(usp_json *json, const char *key, int64_t value);
/* An integer as a string, whatever its size. */
void usp_json_digits(usp_json *json, const char *key, uint64_t value, bool is_signed);
/* NaN and the infinities become strings. */
void usp_json_float(usp_json *json, const char *key, double value);
void usp_json_boolean(usp_json *json, const char *key, bool value);
void usp_json_null(usp_json *json, const char *key);
/* Starts a value that the caller appends to the buffer that this gives. */
usp_buffer *usp_json_raw(usp_json *json, const char *key);

/* ---- Single values, for hot loops whose keys and commas are literals ---- */

/* A string with its quotes. */
void usp_append_json(usp_buffer *buffer, const void *bytes, size_t size);
/* The same, into room for 6 * size + 2 bytes. These return the end. */
char *usp_put_json(char *out, const void *bytes, size_t size);
/* A float of `bits`, into USP_DIGITS_ROOM bytes. */
char *usp_put_json_float(char *out, double value, unsigned bits);

/* A string if it is further than `limit` from zero. Takes USP_DIGITS_ROOM + 2 bytes. */
USP_INLINE char *usp_put_json_integer(char *out, uint64_t value, bool is_signed, uint64_t limit)
{
    bool negative = is_signed && value >> 63;
    uint64_t size = negative ? -value : value;
    bool quoted = size > limit;
    *out = '"';
    out += quoted;
    *out = '-';
    out = usp_put_unsigned(out + negative, size);
    *out = '"';
    return out + quoted;
}

#endif
