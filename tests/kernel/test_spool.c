/* The spool gives back what it was given, however little of that fits in its memory. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "io/spool.h"

#define MOST_BYTES 40000 /* at a time, which is more than two pages */

static uint8_t byte_at(uint64_t offset, unsigned round)
{
    return (uint8_t)(offset * 2654435761u >> 11) ^ (uint8_t)round;
}

static void reads_and_adds_in_any_order(void **state)
{
    (void)state;
    static uint8_t bytes[MOST_BYTES], expected[MOST_BYTES];
    usp_spool spool = {.memory = 64 << 10};
    unspool_error error;
    unsigned seed = 1;
    for (unsigned round = 0; round < 3; round++) {
        usp_spool_clear(&spool);
        while (spool.size < (round == 1 ? 200000 : 1000000)) {
            size_t size = (size_t)rand_r(&seed) % (rand_r(&seed) % 8 ? 200 : MOST_BYTES) + 1;
            for (size_t i = 0; i < size; i++)
                bytes[i] = byte_at(spool.size + i, round);
            assert_int_equal(usp_spool_add(&spool, bytes, size, &error), UNSPOOL_OK);

            uint64_t offset = (uint64_t)rand_r(&seed) % (spool.size - size + 1);
            for (size_t i = 0; i < size; i++)
                expected[i] = byte_at(offset + i, round);
            assert_int_equal(usp_spool_read(&spool, offset, bytes, size, &error), UNSPOOL_OK);
            assert_memory_equal(bytes, expected, size);
        }
    }
    usp_spool_free(&spool);
}

static void needs_a_folder_only_when_it_is_full(void **state)
{
    (void)state;
    static const uint8_t bytes[32 << 10];
    usp_spool spool = {.memory = sizeof bytes};
    unspool_error error;
    setenv("TMPDIR", "/no/such/folder", 1);
    assert_int_equal(usp_spool_add(&spool, bytes, sizeof bytes, &error), UNSPOOL_OK);
    assert_true(usp_spool_add(&spool, bytes, 1, &error) < 0);
    assert_string_equal(error.file, "/no/such/folder");
    usp_spool_free(&spool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(reads_and_adds_in_any_order),
                                       cmocka_unit_test(needs_a_folder_only_when_it_is_full)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
