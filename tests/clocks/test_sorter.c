#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "io/sorter.h"

/* A prime, so that its multiples visit every number below a smaller count once. */
#define STRIDE 7919

static int compare_numbers(const void *left, const void *right)
{
    return USP_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static unspool_status expect_next(void *context, const void *item)
{
    uint64_t *next = context;
    assert_int_equal(*(const uint64_t *)item, (*next)++);
    return UNSPOOL_OK;
}

static usp_sorter small_sorter(void)
{
    return (usp_sorter){.item_size = sizeof(uint64_t), .capacity = 16, .compare = compare_numbers};
}

static void sorts_any_number_of_runs(void **state)
{
    (void)state;
    static const uint64_t counts[] = {0, 1, 16, 17, 32, 100, 256, 5000};
    for (size_t i = 0; i < USP_COUNT(counts); i++) {
        usp_sorter sorter = small_sorter();
        for (uint64_t n = 0; n < counts[i]; n++)
            assert_int_equal(usp_sorter_add(&sorter, &(uint64_t){n * STRIDE % counts[i]}, NULL),
                             UNSPOOL_OK);
        uint64_t next = 0;
        assert_int_equal(usp_sorter_drain(&sorter, expect_next, &next, NULL), UNSPOOL_OK);
        assert_int_equal(next, counts[i]);
        usp_sorter_free(&sorter);
    }
}

static void names_a_folder_that_it_cannot_use(void **state)
{
    (void)state;
    setenv("TMPDIR", "/dev/null", 1);
    usp_sorter sorter = small_sorter();
    unspool_error error;
    for (uint64_t n = 0; n <= sorter.capacity; n++)
        assert_int_equal(usp_sorter_add(&sorter, &n, &error),
                         n < sorter.capacity ? UNSPOOL_OK : UNSPOOL_ERROR_IO);
    assert_string_equal(error.file, "/dev/null");
    usp_sorter_free(&sorter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorts_any_number_of_runs),
                                       cmocka_unit_test(names_a_folder_that_it_cannot_use)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
