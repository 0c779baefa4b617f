/* Cells and rows as text, CSV and JSON. */
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "table/table.h"
#include "table/writer.h"

static int collect(void *context, const void *bytes, size_t size)
{
    usp_append(context, bytes, size);
    return 0;
}

static int refuse(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return ENOSPC;
}

static void people_get_units(void **state)
{
    (void)state;
    static const struct {
        int64_t value;
        unspool_unit unit;
        const char *text;
    } cases[] = {
        {999, UNSPOOL_UNIT_DURATION, "999 ns"},
        {9996, UNSPOOL_UNIT_DURATION, "10.0 us"},
        {999600, UNSPOOL_UNIT_DURATION, "1.00 ms"},
        {4000000000000, UNSPOOL_UNIT_DURATION, "4,000 s"},
        {8 << 20, UNSPOOL_UNIT_BYTES, "8.00 MiB"},
        {-1234567, UNSPOOL_UNIT_COUNT, "-1,234,567"},
        {INT64_MIN, UNSPOOL_UNIT_NONE, "-9223372036854775808"},
        {-1500000000, UNSPOOL_UNIT_TIME, "-1.500000000"},
        {4096, UNSPOOL_UNIT_ADDRESS, "0x1000"},
    };
    for (size_t i = 0; i < USP_COUNT(cases); i++) {
        usp_buffer text = {0};
        unspool_cell cell = usp_integer_cell(cases[i].value);
        usp_append_cell(&text, &cell, cases[i].unit);
        assert_string_equal(usp_buffer_string(&text), cases[i].text);
        usp_buffer_free(&text);
    }
}

static const unspool_column columns[] = {{.name = "a"}, {.name = "=b"}};

static void check_format(unspool_table_format format, const char *expected)
{
    const unspool_cell rows[][2] = {
        {usp_null_cell(), usp_text_cell("")},
        {{UNSPOOL_CELL_FLOAT, {.f = 0.1}}, usp_text_cell(" @x\r")},
        {{UNSPOOL_CELL_FLOAT, {.f = -INFINITY}}, usp_text_cell("\xC3\xA9\"")},
        {usp_address_cell(UINT64_MAX), usp_integer_cell(-1)},
    };
    usp_buffer text = {0};
    usp_row_writer *writer;
    assert_int_equal(usp_row_writer_open(format, columns, 2, collect, &text, &writer, NULL), 0);
    for (size_t i = 0; i < USP_COUNT(rows); i++)
        assert_int_equal(usp_row_writer_add(writer, rows[i], NULL), 0);
    assert_int_equal(usp_row_writer_finish(writer, NULL), 0);
    usp_row_writer_close(writer);
    assert_string_equal(usp_buffer_string(&text), expected);
    usp_buffer_free(&text);
}

static void cells_of_every_kind(void **state)
{
    (void)state;
    check_format(UNSPOOL_TABLE_CSV, "a,'=b\n,\"\"\n0.1,' @x\\x0d\n-Infinity,\"\xC3\xA9\"\"\"\n"
                                    "18446744073709551615,-1\n");
    check_format(UNSPOOL_TABLE_JSON,
                 "[\n{\"a\":null,\"=b\":\"\"},\n{\"a\":0.1,\"=b\":\" @x\\r\"},\n"
                 "{\"a\":\"-Infinity\",\"=b\":\"\xC3\xA9\\\"\"},\n"
                 "{\"a\":18446744073709551615,\"=b\":-1}\n]\n");
    check_format(UNSPOOL_TABLE_TEXT, "                   a  =b\n"
                                     "                   -\n"
                                     "                 0.1   @x\\x0d\n"
                                     "           -Infinity  \xC3\xA9\"\n"
                                     "18446744073709551615  -1\n");
}

static void rows_stream_and_a_failed_write_is_told(void **state)
{
    (void)state;
    const unspool_cell row[] = {usp_integer_cell(1), usp_text_cell("some text")};
    for (unspool_table_format format = UNSPOOL_TABLE_TEXT; format <= UNSPOOL_TABLE_JSON; format++) {
        usp_row_writer *writer;
        unspool_error error;
        unspool_status status =
            usp_row_writer_open(format, columns, 2, refuse, NULL, &writer, NULL);
        for (size_t i = 0; status == UNSPOOL_OK && i < 10000; i++)
            status = usp_row_writer_add(writer, row, &error);
        assert_int_equal(status, UNSPOOL_ERROR_IO);
        assert_int_equal(error.system_error, ENOSPC);
        usp_row_writer_close(writer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(people_get_units),
        cmocka_unit_test(cells_of_every_kind),
        cmocka_unit_test(rows_stream_and_a_failed_write_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
