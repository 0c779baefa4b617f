/* The base layer against the C library, on seeded values. */
#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>
#include <unspool/arguments.h>

#include "base/digits.h"
#include "base/error.h"
#include "base/json.h"
#include "base/map.h"
#include "base/text.h"

static uint64_t next_random(uint64_t *state)
{
    return usp_hash_number(usp_hash_number(++*state));
}

static USP_PRINTF(3, 4) void assert_written(char *text, char *end, const char *format, ...)
{
    char expected[USP_DIGITS_ROOM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(expected, sizeof expected, format, arguments);
    va_end(arguments);
    *end = '\0';
    assert_string_equal(text, expected);
}

static void check_integer(uint64_t value)
{
    char text[USP_DIGITS_ROOM];
    assert_written(text, usp_put_unsigned(text, value), "%" PRIu64, value);
    assert_written(text, usp_put_signed(text, (int64_t)-value), "%" PRId64, (int64_t)-value);
    assert_written(text, usp_put_hexadecimal(text, value), "%" PRIX64, value);
    assert_written(text, usp_put_padded(text, value, 8, 5), "%05" PRIo64, value);
    uint32_t ns = (uint32_t)(value % 1000000000);
    assert_written(text, usp_put_nanoseconds(text, ns), "%09" PRIu32, ns);
}

static void integers_are_written_as_printf_writes_them(void **unused)
{
    (void)unused;
    for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10) {
        check_integer(power - 1);
        check_integer(power);
    }
    check_integer((uint64_t)1 << 63);
    for (uint64_t state = 0, i = 0; i < 10000; i++) {
        check_integer(i * 10001);
        check_integer(next_random(&state) >> i % 64);
    }
}

static void floats_are_written_as_printf_writes_them(void **unused)
{
    (void)unused;
    char text[USP_DIGITS_ROOM];
    const double edges[] = {0.0,      -0.0,     1e5,      999999.5,     999999.4, 1e6,
                            0.0001,   1e-5,     100000.5, 100001.5,     0.5,      99999.95,
                            9.999995, INFINITY, 1e-310,   0.00009999999};
    for (size_t i = 0; i < USP_COUNT(edges); i++)
        assert_written(text, usp_put_float(text, edges[i]), "%g", edges[i]);
    for (uint64_t state = 0, i = 0; i < 50000; i++) {
        double value =
            (double)((int64_t)next_random(&state) % 20000000) / pow(10, (double)(i % 13));
        assert_written(text, usp_put_float(text, value), "%g", value);
    }
}

static void a_map_agrees_with_an_array(void **unused)
{
    (void)unused;
    usp_map map = {0};
    void *expected[500] = {0};
    for (uint64_t state = 0, i = 0; i < 50000; i++) {
        uint64_t random = next_random(&state), key = (random >> 8) % USP_COUNT(expected);
        assert_ptr_equal(usp_map_get(&map, key << 20), expected[key]);
        if (random % 2)
            assert_true(usp_map_put(&map, key << 20, &expected[key]));
        else
            assert_ptr_equal(usp_map_remove(&map, key << 20), expected[key]);
        expected[key] = random % 2 ? &expected[key] : NULL;
    }
    usp_map_free(&map);
}

static void messages_cannot_steer_a_terminal(void **unused)
{
    (void)unused;
    unspool_error error;
    char text[64];
    usp_fail(&error, UNSPOOL_ERROR_FORMAT, USP_AT_LINE("a\nb", 3, 4),
             "\033[2J\xc2\x9b\xc3\xa9\xff");
    assert_string_equal(unspool_error_text(&error, text, sizeof text),
                        "a\\x0ab:3:4: \\x1b[2J\\xc2\\x9b\xc3\xa9\\xff");
}

static void option_structs_of_other_versions_are_taken(void **unused)
{
    (void)unused;
    size_t ours[3], older[] = {2 * sizeof(size_t), 7, 8}, newer[] = {sizeof newer[0] * 4, 1, 2, 0};
    assert_int_equal(usp_copy_options(ours, sizeof ours, older, NULL), UNSPOOL_OK);
    assert_memory_equal(ours, ((size_t[]){sizeof ours, 7, 0}), sizeof ours);
    assert_int_equal(usp_copy_options(ours, sizeof ours, newer, NULL), UNSPOOL_OK);
    newer[3] = 1;
    assert_int_equal(usp_copy_options(ours, sizeof ours, newer, NULL), UNSPOOL_ERROR_UNSUPPORTED);
    older[0] = 0;
    assert_int_equal(usp_copy_options(ours, sizeof ours, older, NULL), UNSPOOL_ERROR_USAGE);
}

static void write_sample(usp_json json, const char *expected)
{
    usp_buffer out = {0};
    json.out = &out;
    usp_json_open(&json, NULL, '{');
    usp_json_text(&json, "<", "</\xFF\n");
    usp_json_cut_text(&json, "cut", "a\xC3\xA9", 2);
    usp_json_new_line(&json);
    usp_json_open(&json, "a", '[');
    usp_json_open(&json, NULL, '[');
    usp_json_close(&json, ']');
    usp_json_signed(&json, NULL, INT64_MIN);
    usp_json_safe_integer(&json, NULL, -(INT64_C(1) << 53));
    usp_json_digits(&json, NULL, 0, false);
    usp_json_float(&json, NULL, NAN);
    usp_json_text(&json, NULL, NULL);
    usp_json_close(&json, ']');
    usp_json_close(&json, '}');
    assert_string_equal(usp_buffer_string(&out), expected);
    usp_buffer_free(&out);
}

static void json_gets_its_commas_and_escapes(void **state)
{
    (void)state;
    write_sample((usp_json){.in_script = true},
                 "{\"\\u003c\":\"\\u003c/\xEF\xBF\xBD\\n\",\"cut\":\"a\\u2026\",\n"
                 "\"a\":[[],-9223372036854775808,\"-9007199254740992\",\"0\",\"NaN\",null]}");
    write_sample((usp_json){.spaced = true},
                 "{\"<\": \"</\xEF\xBF\xBD\\n\", \"cut\": \"a\\u2026\",\n"
                 "\"a\": [[], -9223372036854775808, \"-9007199254740992\", \"0\", \"NaN\", null]}");
}

static void an_address_is_a_whole_number_after_the_last_at(void **state)
{
    (void)state;
    uint64_t address = 7;
    const char *names[] = {"a",     "a@",   "a@v2", "a@1.so",
                           "a@1/b", "a@0x", "a@-1", "a@0x10000000000000000"};
    for (size_t i = 0; i < USP_COUNT(names); i++)
        assert_int_equal(unspool_split_address(names[i], &address), strlen(names[i]));
    assert_int_equal(address, 7);
    assert_int_equal(unspool_split_address("a@1@010", &address), 3);
    assert_int_equal(address, 10);
    assert_int_equal(unspool_split_address("a@0XffffFFFFffffFFFF", &address), 1);
    assert_int_equal(address, UINT64_MAX);
}

static void each_slip_counts_once(void **state)
{
    (void)state;
    const char *slips[] = {"shed", "sched_", "sxhed", "shced", "csched", "schde"};
    for (size_t i = 0; i < USP_COUNT(slips); i++)
        assert_int_equal(unspool_edit_distance(slips[i], "sched"), 1);
    assert_int_equal(unspool_edit_distance("sched", "sched"), 0);
    assert_int_equal(unspool_edit_distance("", "sched"), 5);
    assert_int_equal(unspool_edit_distance("cshde", "sched"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_a_whole_number_after_the_last_at),
        cmocka_unit_test(each_slip_counts_once),
        cmocka_unit_test(json_gets_its_commas_and_escapes),
        cmocka_unit_test(integers_are_written_as_printf_writes_them),
        cmocka_unit_test(floats_are_written_as_printf_writes_them),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(messages_cannot_steer_a_terminal),
        cmocka_unit_test(option_structs_of_other_versions_are_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
