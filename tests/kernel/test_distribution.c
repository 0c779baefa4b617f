/* Percentiles, histograms and worst cases, against sorting all the values. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "table/histogram.h"
#include "table/worst.h"

#define MOST 5000

static int compare(const void *a, const void *b)
{
    return USP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Of every magnitude below 2^50. */
static void draw(uint64_t *values, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++) {
        seed = usp_hash_number(seed + i + 1);
        values[i] = seed >> (14 + seed % 50);
    }
}

static void check_percentiles(usp_distribution *distribution, uint64_t *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    assert_int_equal(distribution->count, count);
    for (unsigned percent = 0; percent <= 100; percent++) {
        uint64_t exact = values[percent ? (count * percent + 99) / 100 - 1 : 0];
        uint64_t slack = count <= 256 || percent % 100 == 0 ? 0 : exact / 128;
        assert_in_range(usp_percentile_cell(distribution, percent).as.u, exact - slack,
                        exact + slack);
    }
}

static void percentiles_are_exact_or_close(void **state)
{
    (void)state;
    static const size_t counts[] = {1, 2, 255, 256, 257, 258, MOST};
    static uint64_t values[MOST];
    for (size_t c = 0; c < USP_COUNT(counts); c++) {
        usp_distribution distribution = {0};
        draw(values, counts[c], c);
        for (size_t i = 0; i < counts[c]; i++)
            assert_true(usp_distribution_add(&distribution, values[i]));
        check_percentiles(&distribution, values, counts[c]);
        usp_distribution_free(&distribution);
    }
}

static void merging_is_like_adding(void **state)
{
    (void)state;
    static const size_t counts[] = {0, 3, 200, 256, 1000};
    static uint64_t values[MOST];
    for (size_t trial = 4; trial < 4 * USP_COUNT(counts) * USP_COUNT(counts); trial++) {
        size_t pair = trial / 4;
        size_t first = counts[pair / USP_COUNT(counts)];
        size_t all = first + counts[pair % USP_COUNT(counts)];
        usp_distribution into = {.fine_buckets = trial & 1 ? 512 : 0},
                         from = {.fine_buckets = trial & 2 ? 1024 : 0};
        draw(values, all, pair);
        for (size_t i = 0; i < all; i++)
            assert_true(usp_distribution_add(i < first ? &into : &from, values[i]));
        assert_true(usp_distribution_merge(&into, &from));
        check_percentiles(&into, values, all);
        usp_distribution_free(&into);
        usp_distribution_free(&from);
    }
}

/* Periods of 10 ms within 20 us, and one in 2,000 of any length up to a second. */
static void a_fine_one_shows_jitter_in_bounded_memory(void **state)
{
    (void)state;
    enum {
        COUNT = 200000
    };
    static uint64_t values[COUNT];
    usp_distribution halves[2] = {{.fine_buckets = 1024}, {.fine_buckets = 1024}}, all = {0};
    double sum = 0, squares = 0;
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t random = usp_hash_number(usp_hash_number(i));
        values[i] = i % 2000 ? 9980000 + random % 40000 : random % 1000000000;
        assert_true(usp_distribution_add(&halves[i < COUNT / 3], values[i]));
        sum += (double)values[i];
    }
    for (size_t i = 0; i < COUNT; i++)
        squares += pow((double)values[i] - sum / COUNT, 2);
    for (size_t i = 0; i < 2; i++) {
        assert_true(usp_distribution_merge(&all, &halves[i]));
        assert_true(USP_MAX(all.size, halves[i].size) * sizeof(uint64_t) <= (size_t)32 * 1024);
        usp_distribution_free(&halves[i]);
    }
    qsort(values, COUNT, sizeof *values, compare);
    uint64_t exact = values[COUNT / 1000 * 999 - 1], deviation = (uint64_t)sqrt(squares / COUNT);
    assert_in_range(usp_statistic_cell(&all, &(unspool_column){.show = USP_PERMILLE(999)}).as.u,
                    exact - 64, exact + 64);
    assert_in_range(usp_statistic_cell(&all, &(unspool_column){.show = USP_DEVIATION}).as.u,
                    deviation, deviation + 1);
    usp_distribution_free(&all);
}

static void the_widest_range_stays_bounded(void **state)
{
    (void)state;
    usp_distribution distribution = {0};
    assert_int_equal(usp_percentile_cell(&distribution, 50).kind, UNSPOOL_CELL_NULL);
    for (size_t i = 0; i < 1000; i++)
        assert_true(usp_distribution_add(&distribution, i % 2 ? UINT64_MAX : 0));
    assert_in_range(distribution.size * sizeof(uint64_t), 1, 30 * 1024);
    assert_true(distribution.total == UINT64_MAX);

    static const unspool_table_info info =
        USP_TABLE("histogram", "", usp_histogram_columns, .show = 0);
    static const unspool_table_info *const tables[] = {&info};
    static const unspool_analysis_info analysis = {.tables = tables, .table_count = 1};
    unspool_results *results = usp_results_create(&analysis);
    usp_histogram histogram = {0};
    usp_count_in_histogram(&histogram, &distribution);
    usp_add_histogram(results->tables, &histogram);
    assert_int_equal(unspool_table_row_count(results->tables), 65);
    assert_int_equal(unspool_table_row(results->tables, 0)[2].as.i, 500);
    assert_int_equal(unspool_table_row(results->tables, 64)[2].as.i, 500);
    unspool_results_free(results);
    usp_distribution_free(&distribution);
}

static void the_worst_are_kept_and_the_earliest_of_equals(void **state)
{
    (void)state;
    usp_worst worst = {.limit = 25, .item_size = sizeof(size_t)};
    for (size_t i = 0; i < 1000; i++) {
        size_t *item = usp_worst_offer(&worst, i * 37 % 100);
        if (item)
            *item = i;
    }
    assert_int_equal(worst.cases.count, 25);
    for (size_t i = 0; i < worst.cases.count; i++) {
        const usp_worst_case *kept = &worst.cases.items[i];
        size_t index = *(size_t *)kept->item;
        assert_int_equal(kept->weight, index * 37 % 100);
        assert_true(kept->weight > 97 || (kept->weight == 97 && index < 500));
    }
    usp_worst_free(&worst);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_exact_or_close),
        cmocka_unit_test(merging_is_like_adding),
        cmocka_unit_test(a_fine_one_shows_jitter_in_bounded_memory),
        cmocka_unit_test(the_widest_range_stays_bounded),
        cmocka_unit_test(the_worst_are_kept_and_the_earliest_of_equals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
