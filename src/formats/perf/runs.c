#include "formats/perf/runs.h"

#include <stdlib.h>

#include "base/pool.h"
#include "io/file.h"

#define PORTION_BYTES ((uint64_t)512 << 10)
#define PORTIONS_AT_ONCE 256
#define WINDOW_BYTES ((size_t)96 << 10) /* more than any record, with the header after it */
#define LEAST_RUN_BYTES 512
#define MOST_MISSES 65536 /* places tried in vain, before a portion is left to the walk */

typedef struct perf_portion {
    uint64_t begin, end;
    const perf_attribute *attributes[PERF_RUN_ATTRIBUTES];
    USP_VECTOR(perf_run) runs;
} perf_portion;

/* What the samples with one ID share. */
typedef struct known_id {
    uint64_t id, bit; /* the bit is 0 in an empty entry */
    uint32_t cpu;
    uint8_t time_place, cpu_place, fixed_size;
    bool is_only_raw;
} known_id;

typedef struct searching {
    const perf_runs *runs;
    perf_portion *portion;
    perf_run run;
    size_t misses;
    bool is_placed; /* the last record made sense */
    known_id ids[PERF_ID_SLOTS];
    uint8_t window[WINDOW_BYTES];
} searching;

/* Without memory a run is left to the walk, as a short one is. */
static USP_NOINLINE void keep_run(searching *s, perf_run run)
{
    run.attributes = s->portion->attributes;
    if (run.size >= LEAST_RUN_BYTES)
        (void)USP_PUSH(&s->portion->runs, run);
}

/* Gives false if the record is no sound sample with a time. Else `known` is for its ID. */
static USP_NOINLINE bool learn(searching *s, const uint8_t *header, uint64_t id, known_id *known)
{
    perf_record record = perf_record_at(header, false);
    perf_sample sample;
    if (!perf_read_sample(s->runs->file, &record, &sample))
        return false;
    if (known->bit && known->id == id)
        return true;
    const perf_attribute *attribute = sample.stamp.attribute, **listed = s->portion->attributes;
    size_t index = 0;
    while (index < PERF_RUN_ATTRIBUTES && listed[index] && listed[index] != attribute)
        index++;
    if (index == PERF_RUN_ATTRIBUTES || attribute->sample.time == PERF_ABSENT)
        return false;
    listed[index] = attribute;
    *known = (known_id){id,
                        (uint64_t)1 << index,
                        sample.stamp.opened_cpu,
                        attribute->sample.time,
                        attribute->sample.cpu,
                        attribute->sample.size,
                        perf_is_only_raw(attribute)};
    return true;
}

/* The length of the sample at `at`, if another one follows it in the window, so that the walk sees
 * every record beside damage. Else 0. */
USP_INLINE size_t sample_length(const uint8_t *window, size_t at, size_t size, size_t id_place)
{
    const uint8_t *header = window + at;
    if (at + PERF_HEADER_SIZE > size || usp_load_le32(header) != PERF_RECORD_SAMPLE)
        return 0;
    size_t length = usp_load_le16(header + 6);
    bool is_followed = at + length + PERF_HEADER_SIZE <= size &&
                       usp_load_le32(header + length) == PERF_RECORD_SAMPLE &&
                       usp_load_le16(header + length + 6) >= PERF_HEADER_SIZE;
    size_t least = PERF_HEADER_SIZE + 8 + (id_place == PERF_ABSENT ? 0 : id_place);
    return is_followed && length >= least ? length : 0;
}

/* Whether the sample is known to be sound without a look at its parts. */
USP_INLINE bool is_plain(const known_id *known, uint64_t id, const uint8_t *body, size_t length)
{
    size_t before_raw = PERF_HEADER_SIZE + known->fixed_size + 4u;
    return known->id == id && known->is_only_raw && before_raw <= length &&
           before_raw + usp_load_le32(body + known->fixed_size) == length;
}

/* The hot loop. It adds the plain samples that continue the run, which ends at `at`. */
static USP_NOINLINE size_t extend_run(searching *s, size_t at, size_t stop, size_t size)
{
    const size_t id_place = perf_id_place(s->runs->file), start = at;
    const uint32_t cpu = s->run.cpu;
    uint64_t last = s->run.last, occurring = 0;
    uint32_t count = 0;
    for (size_t length; at < stop && (length = sample_length(s->window, at, size, id_place));
         at += length, count++) {
        const uint8_t *body = s->window + at + PERF_HEADER_SIZE;
        __builtin_prefetch(body + 1024);
        uint64_t id = perf_word_at(body, (uint8_t)id_place, 8, false, 0);
        const known_id *known = &s->ids[perf_id_slot(id)];
        if (!is_plain(known, id, body, length))
            break;
        uint64_t time = usp_load_le64(body + known->time_place);
        if (time < last || time >= TP_TIME_LIMIT ||
            perf_word_at(body, known->cpu_place, 4, false, known->cpu) != cpu)
            break;
        last = time;
        occurring |= known->bit;
    }
    s->run.last = last;
    s->run.occurring |= occurring;
    s->run.count += count;
    s->run.size += (uint32_t)(at - start);
    return at;
}

/* Takes samples from `at` on, and gives where it stopped. */
static size_t take_samples(searching *s, uint64_t offset, size_t at, size_t stop, size_t size)
{
    const size_t id_place = perf_id_place(s->runs->file);
    const uint32_t longest = s->runs->longest;
    perf_run *run = &s->run;
    for (size_t length; at < stop && (length = sample_length(s->window, at, size, id_place));) {
        const uint8_t *header = s->window + at, *body = header + PERF_HEADER_SIZE;
        uint64_t id = perf_word_at(body, (uint8_t)id_place, 8, false, 0);
        known_id *known = &s->ids[perf_id_slot(id)];
        if (!is_plain(known, id, body, length) && !learn(s, header, id, known))
            break;
        uint64_t time = usp_load_le64(body + known->time_place);
        uint32_t cpu = (uint32_t)perf_word_at(body, known->cpu_place, 4, false, known->cpu);
        if (time >= TP_TIME_LIMIT || (uint32_t)(cpu + 1) > PERF_MAX_CPUS)
            break;
        if (time < run->last || cpu != run->cpu || run->size >= longest ||
            run->offset + run->size != offset + at) {
            keep_run(s, *run);
            *run = (perf_run){.offset = offset + at, .first = time, .cpu = cpu};
        }
        run->last = time;
        run->size += (uint32_t)length;
        run->count++;
        run->occurring |= known->bit;
        at += length;
        if (known->is_only_raw && run->size < longest)
            at = extend_run(s, at, USP_MIN(stop, at + (longest - run->size)), size);
    }
    return at;
}

/* Gives how many of the window's bytes it is done with. */
static size_t search_window(searching *s, uint64_t offset, size_t size)
{
    size_t at = 0, stop = USP_MIN(size, s->portion->end - offset);
    while (at < stop && s->misses < MOST_MISSES) {
        size_t from = at;
        at = take_samples(s, offset, at, stop, size);
        s->is_placed |= at > from;
        if (at >= stop || at + PERF_HEADER_SIZE > size)
            break;
        size_t length = usp_load_le16(s->window + at + 6);
        s->is_placed &= length >= PERF_HEADER_SIZE && usp_load_le32(s->window + at) <= UINT8_MAX;
        if (s->is_placed && at + length + PERF_HEADER_SIZE > size)
            break;
        s->misses += !s->is_placed;
        at += s->is_placed ? length : 1;
    }
    return at;
}

/* What cannot be read is left for the walk to report. */
static void search_portion(void *context, size_t index)
{
    const perf_runs *runs = context;
    searching *s = malloc(sizeof *s);
    if (!s)
        return;
    memset(s, 0, offsetof(searching, window));
    s->runs = runs;
    s->portion = &runs->portions[index];
    unspool_error error;
    size_t size, done = 1;
    for (uint64_t offset = s->portion->begin; done && offset < s->portion->end; offset += done) {
        uint64_t near_end = USP_MIN(runs->end, s->portion->end + 4096);
        if (usp_file_read(runs->descriptor, "", offset, s->window,
                          USP_MIN(WINDOW_BYTES, near_end - offset), &size, &error) != UNSPOOL_OK)
            break;
        done = search_window(s, offset, size);
    }
    keep_run(s, s->run);
    free(s);
}

void perf_runs_free(perf_runs *runs)
{
    for (size_t i = 0; i < runs->portion_count; i++)
        free(runs->portions[i].runs.items);
    free(runs->portions);
    runs->portions = NULL;
    runs->portion_count = runs->next_portion = runs->next_run = 0;
}

static void search_from(perf_runs *runs, uint64_t offset)
{
    perf_runs_free(runs);
    size_t count = USP_MIN((runs->end - offset) / PORTION_BYTES + 1, PORTIONS_AT_ONCE);
    runs->searched_to = USP_MIN(offset + count * PORTION_BYTES, runs->end);
    runs->portions = runs->file->big_endian ? NULL : calloc(count, sizeof(perf_portion));
    if (!runs->portions)
        return;
    runs->portion_count = count;
    for (size_t i = 0; i < count; i++) {
        runs->portions[i].begin = offset + i * PORTION_BYTES;
        runs->portions[i].end = USP_MIN(runs->portions[i].begin + PORTION_BYTES, runs->end);
    }
    usp_parallel_for(runs->jobs, count, search_portion, runs);
}

const perf_run *perf_next_run(perf_runs *runs, uint64_t offset)
{
    if (offset >= runs->searched_to && offset < runs->end)
        search_from(runs, offset);
    for (; runs->next_portion < runs->portion_count; runs->next_portion++, runs->next_run = 0) {
        const perf_portion *portion = &runs->portions[runs->next_portion];
        for (; runs->next_run < portion->runs.count; runs->next_run++)
            if (portion->runs.items[runs->next_run].offset >= offset)
                return &portion->runs.items[runs->next_run];
    }
    return NULL;
}
