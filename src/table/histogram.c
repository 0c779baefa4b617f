#include "table/histogram.h"

const unspool_column usp_histogram_columns[3] = {
    USP_NS_COLUMN("from_ns", USP_NAME(1)),
    USP_NS_COLUMN("below_ns", USP_NO_MEASURE),
    USP_COUNT_COLUMN("count", UNSPOOL_SHOW_BAR),
};

void usp_count_in_histogram(usp_histogram *histogram, const usp_distribution *distribution)
{
    usp_count_by_bits(distribution, histogram->counts);
    histogram->count += distribution->count;
}

void usp_add_histogram(unspool_table *table, const usp_histogram *histogram)
{
    const uint64_t *counts = histogram->counts;
    uint64_t listed = 0;
    for (unsigned bits = 0; listed < histogram->count; bits++) {
        uint64_t from = bits ? (uint64_t)1 << (bits - 1) : 0;
        listed += counts[bits];
        if (listed)
            USP_ADD_ROW(table, usp_amount_cell(from),
                        usp_amount_cell(bits ? usp_add_saturating(from, from) : 1),
                        usp_amount_cell(counts[bits]));
    }
}
