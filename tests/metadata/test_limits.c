/* Each limit takes what is just within it, and names itself past that. */
#include <stdlib.h>

#include "parse.h"

#define START "typealias integer { size = 8; } := u8; trace { byte_order = le; };"
#define EVENT START "event { fields := struct { %s }; };"
#define JSON_START "\x1E{'type':'preamble','version':2}\x1E{'type':'data-stream-class'}"

static usp_buffer pieces[2];

/* Each # in `pattern` becomes the number of the repeat, and each $ the next number. */
static const char *repeat(size_t piece, const char *pattern, size_t count)
{
    usp_buffer *out = &pieces[piece];
    out->size = 0;
    for (size_t i = 0; i < count; i++) {
        for (const char *c = pattern; *c; c++) {
            if (*c == '#' || *c == '$')
                usp_append_format(out, "%zu", i + (*c == '$'));
            else
                usp_append_char(out, *c);
        }
    }
    return usp_buffer_string(out);
}

TEST(nesting)
{
#define NESTED(count)                                                                              \
    START "event { fields := struct { %s u8 a; %s }; };", repeat(0, "struct {", count),            \
        repeat(1, "} s;", count)
    accepted(NESTED(USP_MAX_NESTING - 2));
    refused(UNSPOOL_ERROR_LIMIT, "128 levels", NESTED(USP_MAX_NESTING - 1));
    refused(UNSPOOL_ERROR_LIMIT, "128 levels", NESTED(100000));
    refused(UNSPOOL_ERROR_LIMIT, "128 levels", START "typedef u8 a%s;", repeat(0, "[1]", 100000));
    refused(UNSPOOL_ERROR_LIMIT, "128 levels", START "%s", repeat(0, "enum : ", 100000));
    refused(UNSPOOL_ERROR_LIMIT, "128 levels", START "typedef u8 t0; %s",
            repeat(0, "typedef t# t$[1];", USP_MAX_NESTING));
}

TEST(nesting_in_json)
{
#define NESTED_JSON(count)                                                                         \
    JSON_START "\x1E{'type':'event-record-class','payload-field-class':%s{'type':'structure'}%s}", \
        repeat(0, "{'type':'structure','member-classes':[{'name':'s','field-class':", count),      \
        repeat(1, "}]}", count)
    accepted(NESTED_JSON(USP_MAX_NESTING - 1));
    refused(UNSPOOL_ERROR_LIMIT, "128 levels", NESTED_JSON(USP_MAX_NESTING));
    refused(UNSPOOL_ERROR_LIMIT, "128 levels", NESTED_JSON(10000));
}

TEST(alignment)
{
    assert_int_equal(accepted(EVENT, "enum : u8 { a } t; variant <t> {"
                                     "struct { } align(1048576) a; } v;")
                         ->max_align,
                     USP_MAX_ALIGNMENT);
    refused(UNSPOOL_ERROR_LIMIT, "limit of 1048576", EVENT, "struct { } align(2097152) a;");
}

TEST(keys)
{
    accepted(EVENT, repeat(0, "u8 n#; u8 a#[n#];", USP_MAX_KEYS));
    refused(UNSPOOL_ERROR_LIMIT, "1024 lengths and selectors", EVENT,
            repeat(0, "u8 n#; u8 a#[n#];", USP_MAX_KEYS + 1));
}

TEST(values_in_an_event)
{
    accepted(EVENT, "u8 a[16777214];");
    refused(UNSPOOL_ERROR_LIMIT, "16777216 values", EVENT, "u8 a[16777215];");
    refused(UNSPOOL_ERROR_LIMIT, "16777216 values", EVENT, "struct { } a[4294967296][4294967296];");
}

TEST(expanded_fields)
{
    const char *doubling = repeat(0, "typedef struct { t# a, b; } t$;", 100);
    accepted(START "typedef u8 t0; %s", doubling);
    refused(UNSPOOL_ERROR_LIMIT, "4194304 fields",
            START "typedef u8 t0; %s event { fields := t100; };", doubling);
    refused(UNSPOOL_ERROR_LIMIT, "4194304 fields",
            START "typedef u8 t0; %s stream { event.header := struct { u8 id; };"
                  "event.context := t12; }; %s",
            doubling, repeat(1, "event { id = #; };", 600));
}

TEST(sizes)
{
    refused(UNSPOOL_ERROR_LIMIT, "names, types, members and labels", START "enum : u8 { %s };",
            repeat(0, "a,", CTF_MAX_DECLARATIONS));
    refused(UNSPOOL_ERROR_LIMIT, "JSON values", JSON_START "\x1E[%s0]",
            repeat(0, "0,", CTF_MAX_FRAGMENT_VALUES));
    refused(UNSPOOL_ERROR_LIMIT, "100000 stream classes", START "%s",
            repeat(0, "stream { id = #; };", USP_MAX_STREAMS + 1));
    refused(UNSPOOL_ERROR_LIMIT, "4096 bytes", START "typealias u8 := %s;",
            repeat(0, "long ", 1000));
    char *huge = calloc(CTF_MAX_METADATA_BYTES + 1, 1);
    assert_non_null(huge);
    refused_bytes(UNSPOOL_ERROR_LIMIT, "256 MiB", huge, CTF_MAX_METADATA_BYTES + 1);
    free(huge);
}

TEST(long_lists_of_names)
{
    const ctf_schema *schema =
        accepted(START "event { fields := struct { enum : u8 { %s } t; variant <t> { %s } v; }; };",
                 repeat(0, "o$,", 50000), repeat(1, "u8 o#;", 50000));
    const unspool_type *variant =
        schema->streams->events[0]->scopes[UNSPOOL_SCOPE_PAYLOAD]->members[1].type;
    assert_int_equal(variant->members[0].ranges.count, 0);
    assert_int_equal(variant->members[49999].ranges.items->low, 49998);
}

static int forget_pieces(void **state)
{
    usp_buffer_free(&pieces[0]);
    usp_buffer_free(&pieces[1]);
    return forget_all(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nesting),
        cmocka_unit_test(nesting_in_json),
        cmocka_unit_test(alignment),
        cmocka_unit_test(keys),
        cmocka_unit_test(values_in_an_event),
        cmocka_unit_test(expanded_fields),
        cmocka_unit_test(sizes),
        cmocka_unit_test(long_lists_of_names),
    };
    return cmocka_run_group_tests(tests, NULL, forget_pieces);
}
