/* Cells and rows as text, CSV and JSON. */
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "table/csv.h"
#include "table/table.h"
#include "table/writer.h"

static int collect(void *context, const void *bytes, size_t size)
{
    usp_append(context, bytes, size);
    return 0;
}

static int refuse(void *context, const void *bytes, size_t size)
{
    (void)bytes;
    size_t *room = context;
    if (size > *room)
        return ENOSPC;
    *room -= size;
    return 0;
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

static void every_quote_is_doubled_wherever_it_is(void **state)
{
    (void)state;
    usp_buffer got = {0}, wanted = {0};
    for (size_t size = 1; size <= 70; size++) {
        for (uint64_t round = 0; round < 300; round++) {
            uint64_t quotes = round < size ? (uint64_t)1 << round % 64 : usp_hash_number(round);
            char text[71] = "";
            got.size = wanted.size = 0;
            for (size_t i = 0; i < size; i++) {
                text[i] = (char)(quotes >> i % 64 & 1 ? '"' : 'a' + i % 26);
                usp_append(&wanted, text[i] == '"' ? "\"\"" : &text[i], 1 + (text[i] == '"'));
            }
            bool is_quoted = wanted.size > size;
            usp_append_string(&wanted, is_quoted ? "\"\n" : "\n");
            unspool_cell cell = usp_text_cell(text);
            usp_append_csv_cells(&got, &cell, 1, '\n');
            assert_int_equal(*got.data == '"', is_quoted);
            assert_string_equal(usp_buffer_string(&got) + is_quoted, usp_buffer_string(&wanted));
        }
    }
    usp_buffer_free(&got);
    usp_buffer_free(&wanted);
}

static void rows_stream_and_a_failed_write_is_told(void **state)
{
    (void)state;
    const unspool_cell row[] = {usp_integer_cell(1), usp_text_cell("some text")};
    const usp_buffer lasting = {0};
    for (unsigned round = 0; round < 6; round++) {
        unspool_table_format format = UNSPOOL_TABLE_TEXT + round % 3;
        size_t room = 30000; /* more than is written before any thread starts */
        usp_row_writer *writer;
        unspool_error error;
        unspool_status status =
            usp_row_writer_open(format, columns, 2, refuse, &room, &writer, NULL);
        usp_row_writer_share(writer, 1 + round / 3, &lasting);
        for (size_t i = 0; status == UNSPOOL_OK && i < 100000; i++)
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
        cmocka_unit_test(every_quote_is_doubled_wherever_it_is),
        cmocka_unit_test(rows_stream_and_a_failed_write_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
