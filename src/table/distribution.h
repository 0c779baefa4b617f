/* Durations summed up in bounded memory: percentiles and the deviation. */
#ifndef USP_TABLE_DISTRIBUTION_H
#define USP_TABLE_DISTRIBUTION_H

#include "table/cell.h"
#include "table/roles.h"

/* Keeps its first 256 values as they are, and after that 64 buckets for each power of two, so a
 * percentile is exact or within 0.8 %. It never takes more than 30 KiB. A zeroed one is empty.
 *
 * A fine one spends its buckets where the values lie. It keeps only those that are used, and makes
 * them as narrow as `fine_buckets` allows, so values that lie close together are told apart. It
 * takes 32 bytes for each, and is never coarser than the other kind. */
typedef struct usp_distribution {
    uint64_t count, total, min, max;
    uint64_t squares[2]; /* their sum, modulo 2^128: the low half and the high */
    /* `size` of them: the values, or the counts of the buckets from `first` on, or if it is fine a
     * hash table of each bucket's least value and its count. */
    uint64_t *slots;
    uint32_t first, size;
    uint16_t fine_buckets;    /* a power of two makes it fine; set it while it is empty */
    uint16_t used, step_bits; /* a fine one has 2^step_bits buckets for each power of two */
} usp_distribution;

/* These give false when out of memory. */
bool usp_distribution_add(usp_distribution *distribution, uint64_t value);
bool usp_distribution_merge(usp_distribution *into, const usp_distribution *from);
void usp_distribution_free(usp_distribution *distribution);

/* The least value that `percent` of the values do not exceed; NULL if there are none. */
unspool_cell usp_percentile_cell(usp_distribution *distribution, unsigned percent);

/* For a column whose role (roles.h) is a statistic. The table works the figure out as the row is
 * added, and a comparison of runs gets the values themselves. */
#define USP_CELL_VALUES ((unspool_cell_kind)(UNSPOOL_CELL_TEXT + 1))
static inline unspool_cell usp_values_cell(usp_distribution *distribution)
{
    return (unspool_cell){USP_CELL_VALUES, {.text = (const char *)distribution}};
}

static inline usp_distribution *usp_values_of(const unspool_cell *cell)
{
    return (usp_distribution *)(uintptr_t)cell->as.text;
}

/* The figure that the column's role names. With no such role it is the total. */
unspool_cell usp_statistic_cell(usp_distribution *distribution, const unspool_column *column);

#define USP_LATENCY_COLUMNS                                                                        \
    USP_NS_COLUMN("min_ns", UNSPOOL_SHOW_ON_REQUEST | USP_LEAST),                                  \
        USP_NS_COLUMN("mean_ns", UNSPOOL_SHOW_ON_REQUEST | USP_MEAN),                              \
        USP_NS_COLUMN("p50_ns", USP_PERCENTILE(50)),                                               \
        USP_NS_COLUMN("p90_ns", UNSPOOL_SHOW_ON_REQUEST | USP_PERCENTILE(90)),                     \
        USP_NS_COLUMN("p99_ns", USP_PERCENTILE(99)), USP_NS_COLUMN("max_ns", USP_LARGEST)
#define USP_LATENCY_CELLS(distribution)                                                            \
    usp_values_cell(distribution), usp_values_cell(distribution), usp_values_cell(distribution),   \
        usp_values_cell(distribution), usp_values_cell(distribution),                              \
        usp_values_cell(distribution)

/* Counts the values by their number of bits. */
void usp_count_by_bits(const usp_distribution *distribution, uint64_t counts[65]);

#endif
