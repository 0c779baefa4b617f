/* Parses metadata for tests, and spells types briefly:
 *
 *   u8 s8 bool8 bits8 f32   a number; then "be", "/ALIGN" unless 8, "x" or so for a base
 *   {a:T b:T}  <K|a=0..1:T>  [3]T  [K]T  ?K=1..2:T  str str[3] blob[K]   the other kinds
 *   (label=0..1,4..4)  labels     !ROLE  a role     >K  it stores a key, k1 or, in a packet, p1
 */
#ifndef TESTS_METADATA_PARSE_H
#define TESTS_METADATA_PARSE_H

#include <setjmp.h>
#include <stdarg.h>

#include "formats/ctf/metadata/schema.h"

#include <cmocka.h>

/* Defines a test that needs no state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* The schema lives until the next call. Both formats are printf()'s, and ' stands for ". */
const ctf_schema *accepted(const char *format, ...) USP_PRINTF(1, 2);
/* `message` is part of the error's text. */
void refused(unspool_status code, const char *message, const char *format, ...) USP_PRINTF(3, 4);
const ctf_schema *accepted_bytes(const void *bytes, size_t size);
void refused_bytes(unspool_status code, const char *message, const void *bytes, size_t size);
/* The notices of the last call, a line each. */
const char *notices(void);

/* Lives until the next call. */
const char *spelled(const unspool_type *type);
/* That of an event class of the first stream class. */
const char *payload(const ctf_schema *schema, size_t event);
int forget_all(void **state);

#endif
