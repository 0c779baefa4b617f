#include "table/distribution.h"

#include <stdlib.h>

#define EXACT_VALUES 256
#define STEP_BITS 6
#define STEPS (1u << STEP_BITS) /* buckets for each power of two */

const unspool_column usp_histogram_columns[3] = {
    USP_NS_COLUMN("from_ns", USP_NAME(1)),
    USP_NS_COLUMN("below_ns", USP_NO_MEASURE),
    USP_COUNT_COLUMN("count", UNSPOOL_SHOW_BAR),
};

static uint32_t bucket_of(uint64_t value)
{
    unsigned shift = 63 - STEP_BITS - (unsigned)__builtin_clzll(value | STEPS);
    return (shift << STEP_BITS) + (uint32_t)(value >> shift);
}

static uint64_t bucket_middle(uint32_t bucket)
{
    unsigned shift = bucket < STEPS ? 0 : (bucket >> STEP_BITS) - 1;
    uint64_t low = (uint64_t)(bucket - (shift << STEP_BITS)) << shift;
    return low + ((uint64_t)1 << shift) / 2;
}

static bool is_exact(const usp_distribution *distribution)
{
    return distribution->count <= EXACT_VALUES;
}

/* Adds the values or the buckets of `from` to buckets that already reach over them. */
static void pour(usp_distribution *into, const usp_distribution *from)
{
    if (is_exact(from)) {
        for (size_t i = 0; i < from->count; i++)
            into->slots[bucket_of(from->slots[i]) - into->first]++;
    } else {
        for (size_t i = 0; i < from->size; i++)
            into->slots[from->first - into->first + i] += from->slots[i];
    }
}

/* Changes to buckets that reach over these values too. The caller then raises the count. */
static bool widen(usp_distribution *distribution, uint64_t min, uint64_t max)
{
    usp_distribution wider = *distribution;
    wider.min = distribution->count ? USP_MIN(min, distribution->min) : min;
    wider.max = USP_MAX(max, distribution->max);
    wider.first = bucket_of(wider.min) & ~(STEPS - 1);
    wider.size = (bucket_of(wider.max) | (STEPS - 1)) + 1 - wider.first;
    wider.slots = calloc(wider.size, sizeof *wider.slots);
    if (!wider.slots)
        return false;
    pour(&wider, distribution);
    free(distribution->slots);
    *distribution = wider;
    return true;
}

static bool keep_value(usp_distribution *distribution, uint64_t value)
{
    if (distribution->count == distribution->size) {
        uint32_t size = distribution->size ? 2 * distribution->size : 2;
        uint64_t *slots = realloc(distribution->slots, size * sizeof *slots);
        if (!slots)
            return false;
        distribution->slots = slots;
        distribution->size = size;
    }
    if (!distribution->count)
        distribution->min = value;
    distribution->slots[distribution->count] = value;
    return true;
}

bool usp_distribution_add(usp_distribution *distribution, uint64_t value)
{
    if (distribution->count < EXACT_VALUES) {
        if (!keep_value(distribution, value))
            return false;
    } else {
        uint32_t bucket = bucket_of(value);
        bool covered = !is_exact(distribution) && bucket - distribution->first < distribution->size;
        if (USP_UNLIKELY(!covered) && !widen(distribution, value, value))
            return false;
        distribution->slots[bucket - distribution->first]++;
    }
    distribution->count++;
    distribution->total = usp_add_saturating(distribution->total, value);
    distribution->min = USP_MIN(distribution->min, value);
    distribution->max = USP_MAX(distribution->max, value);
    return true;
}

bool usp_distribution_merge(usp_distribution *into, const usp_distribution *from)
{
    if (is_exact(from)) {
        for (size_t i = 0; i < from->count; i++)
            if (!usp_distribution_add(into, from->slots[i]))
                return false;
        return true;
    }
    if (!widen(into, from->min, from->max))
        return false;
    pour(into, from);
    into->count += from->count;
    into->total = usp_add_saturating(into->total, from->total);
    return true;
}

void usp_distribution_free(usp_distribution *distribution)
{
    free(distribution->slots);
    *distribution = (usp_distribution){0};
}

/* By insertion with shrinking strides: they are few, and sorted already for a second percentile. */
static void sort_values(uint64_t *values, size_t count)
{
    for (size_t stride = 40; stride; stride /= 3) {
        for (size_t i = stride; i < count; i++) {
            uint64_t value = values[i];
            size_t at = i;
            for (; at >= stride && values[at - stride] > value; at -= stride)
                values[at] = values[at - stride];
            values[at] = value;
        }
    }
}

static unspool_cell ranked_cell(usp_distribution *distribution, unsigned permille)
{
    if (!distribution->count)
        return usp_null_cell();
    uint64_t rank = (distribution->count * permille + 999) / 1000;
    if (rank <= 1 || rank >= distribution->count)
        return usp_amount_cell(rank <= 1 ? distribution->min : distribution->max);
    if (is_exact(distribution)) {
        sort_values(distribution->slots, distribution->count);
        return usp_amount_cell(distribution->slots[rank - 1]);
    }
    uint32_t at = 0;
    for (uint64_t seen = distribution->slots[0]; seen < rank;)
        seen += distribution->slots[++at];
    uint64_t middle = bucket_middle(distribution->first + at);
    return usp_amount_cell(USP_CLAMP(middle, distribution->min, distribution->max));
}

unspool_cell usp_percentile_cell(usp_distribution *distribution, unsigned percent)
{
    return ranked_cell(distribution, 10 * percent);
}

unspool_cell usp_mean_cell(const usp_distribution *distribution)
{
    return distribution->count ? usp_amount_cell(distribution->total / distribution->count)
                               : usp_null_cell();
}

unspool_cell usp_statistic_cell(usp_distribution *distribution, const unspool_column *column)
{
    switch (usp_combining_rule(column)) {
    case USP_LEAST:
        return ranked_cell(distribution, 0);
    case USP_LARGEST:
        return ranked_cell(distribution, 1000);
    case USP_RANKED:
        return ranked_cell(distribution, usp_column_permille(column));
    case USP_MEAN:
        return usp_mean_cell(distribution);
    default:
        return usp_amount_cell(distribution->total);
    }
}

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

void usp_add_histogram(unspool_table *table, const usp_distribution *distribution)
{
    if (!distribution->count)
        return;
    uint64_t counts[65] = {0};
    if (is_exact(distribution)) {
        for (size_t i = 0; i < distribution->count; i++)
            counts[bit_length(distribution->slots[i])]++;
    } else {
        for (uint32_t i = 0; i < distribution->size; i++)
            counts[bit_length(bucket_middle(distribution->first + i))] += distribution->slots[i];
    }
    for (unsigned bits = bit_length(distribution->min); bits <= bit_length(distribution->max);
         bits++) {
        uint64_t from = bits ? (uint64_t)1 << (bits - 1) : 0;
        USP_ADD_ROW(table, usp_amount_cell(from),
                    usp_amount_cell(bits ? usp_add_saturating(from, from) : 1),
                    usp_amount_cell(counts[bits]));
    }
}

static bool goes_first(const usp_worst_case *a, const usp_worst_case *b)
{
    return a->weight != b->weight ? a->weight < b->weight : a->order > b->order;
}

static void *add_case(usp_worst *worst, usp_worst_case added)
{
    added.item = calloc(1, worst->item_size);
    if (!added.item || !USP_PUSH(&worst->cases, added)) {
        free(added.item);
        worst->failed = true;
        return NULL;
    }
    usp_worst_case *heap = worst->cases.items;
    size_t at = worst->cases.count - 1;
    for (; at && goes_first(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
    return added.item;
}

void *usp_worst_offer(usp_worst *worst, uint64_t weight)
{
    usp_worst_case added = {weight, worst->offered++, NULL};
    size_t count = worst->cases.count;
    if (count < worst->limit)
        return add_case(worst, added);
    usp_worst_case *heap = worst->cases.items;
    if (!count || weight <= heap[0].weight)
        return NULL;
    added.item = heap[0].item;
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
        child += child + 1 < count && goes_first(&heap[child + 1], &heap[child]);
        if (!goes_first(&heap[child], &added))
            break;
        heap[at] = heap[child];
    }
    heap[at] = added;
    return added.item;
}

void usp_worst_free(usp_worst *worst)
{
    for (size_t i = 0; i < worst->cases.count; i++)
        free(worst->cases.items[i].item);
    free(worst->cases.items);
    *worst = (usp_worst){0};
}
