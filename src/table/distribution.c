#include "table/distribution.h"

#include <math.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/map.h"

#define EXACT_VALUES 256
#define STEP_BITS 6
#define STEPS (1u << STEP_BITS) /* buckets for each power of two */
#define FINEST_STEP_BITS 30

__extension__ typedef unsigned __int128 uint128;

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

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static bool is_exact(const usp_distribution *distribution)
{
    return distribution->count <= EXACT_VALUES;
}

/* The bits of a value that its fine bucket ignores. */
static uint64_t blur_of(uint64_t value, unsigned step_bits)
{
    return (uint64_t)INT64_MAX >> __builtin_clzll(value | 1) >> step_bits;
}

static size_t part_count(const usp_distribution *distribution)
{
    if (is_exact(distribution))
        return distribution->count;
    return distribution->fine_buckets ? distribution->size / 2 : distribution->size;
}

/* A part is a value or a bucket. Gives how many values it holds, and the one that stands for them.
 */
USP_INLINE uint64_t part_at(const usp_distribution *distribution, size_t index, uint64_t *middle)
{
    const uint64_t *slots = distribution->slots;
    if (is_exact(distribution)) {
        *middle = slots[index];
        return 1;
    }
    if (!distribution->fine_buckets) {
        *middle = bucket_middle(distribution->first + (uint32_t)index);
        return slots[index];
    }
    *middle = slots[2 * index] + (blur_of(slots[2 * index], distribution->step_bits) + 1) / 2;
    return slots[2 * index + 1];
}

/* The table has room for one more bucket. */
USP_INLINE void count_finely(usp_distribution *into, uint64_t value, uint64_t count)
{
    uint64_t least = value & ~blur_of(value, into->step_bits), *slots = into->slots;
    size_t mask = into->size - 2, at = usp_hash_number(least) & mask;
    while (slots[at + 1] && slots[at] != least)
        at = (at + 2) & mask;
    into->used += !slots[at + 1];
    slots[at] = least;
    slots[at + 1] += count;
}

/* Adds the parts of `from` to buckets that have room for them. */
static void pour(usp_distribution *into, const usp_distribution *from)
{
    /* With copies, the compiler knows that no store to a slot changes their members. */
    usp_distribution to = *into, source = *from;
    for (size_t i = 0, parts = part_count(&source); i < parts; i++) {
        uint64_t value, count = part_at(&source, i, &value);
        if (count && to.fine_buckets)
            count_finely(&to, value, count);
        else if (count)
            to.slots[bucket_of(value) - to.first] += count;
    }
    into->used = to.used;
}

/* Moves the parts to the buckets that `other` describes. The caller then raises the count. */
static bool change_to(usp_distribution *distribution, usp_distribution other)
{
    other.used = 0;
    other.slots = calloc(other.size, sizeof *other.slots);
    if (!other.slots)
        return false;
    pour(&other, distribution);
    free(distribution->slots);
    *distribution = other;
    return true;
}

/* Changes to buckets that reach over these values too. */
static bool widen(usp_distribution *distribution, uint64_t min, uint64_t max)
{
    usp_distribution wider = *distribution;
    min = distribution->count ? USP_MIN(min, distribution->min) : min;
    wider.first = bucket_of(min) & ~(STEPS - 1);
    wider.size = (bucket_of(USP_MAX(max, distribution->max)) | (STEPS - 1)) + 1 - wider.first;
    return change_to(distribution, wider);
}

/* Changes to fine buckets of at most `step_bits`, in a table that `more` would leave half empty. */
static bool rehash(usp_distribution *distribution, unsigned step_bits, size_t more)
{
    usp_distribution other = *distribution;
    bool exact = is_exact(distribution);
    other.step_bits = (uint16_t)USP_MIN(step_bits, exact ? FINEST_STEP_BITS : other.step_bits);
    for (other.size = 4; other.size < 4 * ((exact ? other.count : other.used) + more);)
        other.size *= 2;
    return change_to(distribution, other);
}

USP_INLINE bool has_room(const usp_distribution *distribution)
{
    return distribution->used < distribution->fine_buckets &&
           4u * distribution->used < distribution->size;
}

/* Lets a fine one take one more bucket, within its limit if the buckets can still be widened. */
static bool make_room(usp_distribution *distribution)
{
    /* With more bits than this, every value still has a bucket of its own. */
    unsigned useful = USP_MAX(bit_length(distribution->max), STEP_BITS + 2u) - 2;
    while (distribution->used >= distribution->fine_buckets && distribution->step_bits > STEP_BITS)
        if (!rehash(distribution, USP_MIN(distribution->step_bits - 1u, useful), 0))
            return false;
    return 4u * distribution->used < distribution->size ||
           rehash(distribution, distribution->step_bits, 1);
}

static uint128 squares_of(const usp_distribution *distribution)
{
    return (uint128)distribution->squares[1] << 64 | distribution->squares[0];
}

static void add_sums(usp_distribution *into, uint64_t count, uint64_t total, uint128 squares)
{
    into->count += count;
    into->total = usp_add_saturating(into->total, total);
    squares += squares_of(into);
    into->squares[0] = (uint64_t)squares;
    into->squares[1] = (uint64_t)(squares >> 64);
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

USP_INLINE void add_to_sums(usp_distribution *distribution, uint64_t value)
{
    add_sums(distribution, 1, value, (uint128)value * value);
    distribution->min = USP_MIN(distribution->min, value);
    distribution->max = USP_MAX(distribution->max, value);
}

/* For a value that may need more memory, or other buckets. */
static USP_NOINLINE bool grow_and_add(usp_distribution *distribution, uint64_t value)
{
    if (distribution->count < EXACT_VALUES) {
        if (!keep_value(distribution, value))
            return false;
    } else if (distribution->fine_buckets) {
        if (is_exact(distribution) ? !rehash(distribution, FINEST_STEP_BITS, 1)
                                   : !make_room(distribution))
            return false;
        count_finely(distribution, value, 1);
    } else {
        if (!widen(distribution, value, value))
            return false;
        distribution->slots[bucket_of(value) - distribution->first]++;
    }
    add_to_sums(distribution, value);
    return true;
}

bool usp_distribution_add(usp_distribution *distribution, uint64_t value)
{
    if (is_exact(distribution))
        return grow_and_add(distribution, value);
    if (distribution->fine_buckets) {
        if (USP_UNLIKELY(!has_room(distribution)))
            return grow_and_add(distribution, value);
        count_finely(distribution, value, 1);
    } else {
        uint32_t at = bucket_of(value) - distribution->first;
        if (USP_UNLIKELY(at >= distribution->size))
            return grow_and_add(distribution, value);
        distribution->slots[at]++;
    }
    add_to_sums(distribution, value);
    return true;
}

bool usp_distribution_merge(usp_distribution *into, const usp_distribution *from)
{
    if (is_exact(into) || into->fine_buckets)
        into->fine_buckets = USP_MAX(into->fine_buckets, from->fine_buckets);
    if (is_exact(from)) {
        for (size_t i = 0; i < from->count; i++)
            if (!usp_distribution_add(into, from->slots[i]))
                return false;
        return true;
    }
    bool is_ready = !into->fine_buckets  ? widen(into, from->min, from->max)
                    : from->fine_buckets ? rehash(into, from->step_bits, from->used)
                                         : rehash(into, STEP_BITS, from->size);
    if (!is_ready)
        return false;
    pour(into, from);
    into->min = into->count ? USP_MIN(into->min, from->min) : from->min;
    into->max = USP_MAX(into->max, from->max);
    add_sums(into, from->count, from->total, squares_of(from));
    return !into->fine_buckets || (make_room(into) && rehash(into, into->step_bits, 1));
}

void usp_distribution_free(usp_distribution *distribution)
{
    free(distribution->slots);
    *distribution = (usp_distribution){0};
}

/* Sorts the values into `to`; both start as the same values. Durations come in no order, so it
 * merges by arithmetic where a branch would be mispredicted. It works from both ends at once, and
 * the halves are so even that neither end can run past one. */
static void sort_into(uint64_t *to, uint64_t *from, size_t count)
{
    size_t half = count / 2;
    if (half > 1)
        sort_into(from, to, half);
    if (count - half > 1)
        sort_into(from + half, to + half, count - half);
    size_t left = 0, right = half, left_end = half, right_end = count;
    for (size_t i = 0; i < half; i++) {
        bool right_first = from[right] < from[left];
        bool left_last = from[left_end - 1] > from[right_end - 1];
        to[i] = USP_MIN(from[left], from[right]);
        to[count - 1 - i] = USP_MAX(from[left_end - 1], from[right_end - 1]);
        right += right_first;
        left += !right_first;
        left_end -= left_last;
        right_end -= !left_last;
    }
    if (count % 2)
        to[half] = from[left < left_end ? left : right];
}

/* They are sorted already for a second percentile. */
static void sort_values(uint64_t *values, size_t count)
{
    size_t sorted = 1;
    while (sorted < count && values[sorted - 1] <= values[sorted])
        sorted++;
    uint64_t spare[EXACT_VALUES];
    if (sorted < count)
        sort_into(values, memcpy(spare, values, count * sizeof *values), count);
}

/* A hash table has no order, so this finds the bucket's least value some bits at a time. */
static uint64_t fine_value_at(const usp_distribution *distribution, uint64_t rank)
{
    enum {
        DIGIT_BITS = 10
    };
    const uint64_t *slots = distribution->slots;
    uint64_t least = 0, blur = 0;
    for (unsigned open = bit_length(distribution->max); open && usp_low_mask(open) > blur;) {
        unsigned bits = USP_MIN(open, DIGIT_BITS);
        uint64_t counts[1 << DIGIT_BITS] = {0}, digit = 0, range = usp_low_mask(open);
        open -= bits;
        for (const uint64_t *slot = slots; slot < slots + distribution->size; slot += 2)
            if (slot[1] && slot[0] - least <= range)
                counts[(slot[0] - least) >> open] += slot[1];
        for (; counts[digit] < rank; digit++)
            rank -= counts[digit];
        least |= digit << open;
        blur = blur_of(least, distribution->step_bits);
    }
    return USP_CLAMP(least + (blur + 1) / 2, distribution->min, distribution->max);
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
    if (distribution->fine_buckets)
        return usp_amount_cell(fine_value_at(distribution, rank));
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

static unspool_cell mean_cell(const usp_distribution *distribution)
{
    return distribution->count ? usp_amount_cell(distribution->total / distribution->count)
                               : usp_null_cell();
}

/* Of all the values, not of a sample. The squares are taken from the mean in whole numbers, so
 * nothing is lost where the values are large and close together. */
static unspool_cell deviation_cell(const usp_distribution *distribution)
{
    uint64_t count = distribution->count, total = distribution->total;
    if (!count || total == UINT64_MAX)
        return usp_null_cell();
    uint64_t mean = total / count, rest = total % count;
    uint128 squares = squares_of(distribution) - mean * ((uint128)total + rest);
    double fraction = (double)rest / (double)count;
    double variance = (double)squares / (double)count - fraction * fraction;
    return usp_amount_cell(variance > 0 ? (uint64_t)(sqrt(variance) + 0.5) : 0);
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
        return mean_cell(distribution);
    case USP_DEVIATION:
        return deviation_cell(distribution);
    default:
        return usp_amount_cell(distribution->total);
    }
}

void usp_count_by_bits(const usp_distribution *distribution, uint64_t counts[65])
{
    for (size_t i = 0; i < part_count(distribution); i++) {
        uint64_t value, count = part_at(distribution, i, &value);
        counts[bit_length(value)] += count;
    }
}
