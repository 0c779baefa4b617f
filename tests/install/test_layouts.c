/* The public structs that callers allocate, copy or index have no size member, so that a change to
 * one of them would break every program that was built before it. */
#include <setjmp.h>
#include <stdarg.h>
#include <unspool/analysis.h>
#include <unspool/coresight.h>
#include <unspool/write.h>

#include <cmocka.h>

#define EXPECT_LAYOUT(type, size, last_member, offset)                                             \
    do {                                                                                           \
        assert_int_equal(sizeof(type), size);                                                      \
        assert_int_equal(offsetof(type, last_member), offset);                                     \
    } while (0)

static void fixed_structs_keep_their_layout(void **state)
{
    (void)state;
    EXPECT_LAYOUT(unspool_error, 2072, message, 1048);
    EXPECT_LAYOUT(unspool_notice, 64, end, 56);
    EXPECT_LAYOUT(unspool_clock_shift, 16, ns, 8);
    EXPECT_LAYOUT(unspool_env_entry, 24, number, 16);
    EXPECT_LAYOUT(unspool_value, 32, size, 24);
    EXPECT_LAYOUT(unspool_column, 24, show, 16);
    EXPECT_LAYOUT(unspool_cell, 16, as, 8);
    EXPECT_LAYOUT(unspool_coresight_protocol, 8, protocol, 4);
    EXPECT_LAYOUT(unspool_coresight_register, 24, value, 16);
    EXPECT_LAYOUT(unspool_coresight_image, 24, is_elf, 17);
    EXPECT_LAYOUT(unspool_label_spec, 24, high, 16);
    EXPECT_LAYOUT(unspool_field_spec, 96, child_count, 56);
    EXPECT_LAYOUT(unspool_datum, 8, bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fixed_structs_keep_their_layout)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
