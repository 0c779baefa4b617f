#include "formats/perf/records.h"

#include <sys/mman.h>

/* Every part of a sample that comes no later than its raw data. */
#define KNOWN_PARTS ((2 * (uint64_t)PERF_SAMPLE_RAW - 1) | PERF_SAMPLE_IDENTIFIER)

static void skip_counters(tp_reader *reader, uint64_t format)
{
    const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    uint64_t count = format & PERF_FORMAT_GROUP ? tp_take_number(reader, 8) : 1;
    uint64_t words = 1 + (uint64_t)__builtin_popcountll(format & ~(times | PERF_FORMAT_GROUP));
    tp_take(reader, 8 * (uint64_t)__builtin_popcountll(format & times));
    tp_take(reader, usp_multiply_saturating(count, 8 * words));
}

bool perf_read_sample_rest(const perf_record *record, perf_sample *sample)
{
    const perf_attribute *attribute = sample->stamp.attribute;
    uint64_t type = attribute->sample_type;
    tp_reader reader = {record->body, record->size, attribute->sample.size, record->big_endian,
                        false};
    if (type & PERF_SAMPLE_READ)
        skip_counters(&reader, attribute->read_format);
    sample->chain_length = type & PERF_SAMPLE_CALLCHAIN ? tp_take_number(&reader, 8) : 0;
    sample->chain = tp_take(&reader, usp_multiply_saturating(sample->chain_length, 8));
    sample->raw_size = type & PERF_SAMPLE_RAW ? tp_take_number(&reader, 4) : 0;
    sample->raw = tp_take(&reader, sample->raw_size);
    return !reader.failed && (type & ~KNOWN_PARTS || reader.size - reader.at < 8);
}

perf_stamp perf_read_stamp(const perf_file *file, const perf_record *record)
{
    perf_stamp none = {NULL, PERF_NONE, PERF_NONE, PERF_NONE, PERF_NONE, PERF_NO_TIME};
    if (!file->attributes.count)
        return none;
    perf_opened first = {file->attributes.items[0], PERF_NONE};
    const perf_places *at = &first.attribute->trailer;
    const perf_opened *opened = NULL;
    if (at->id != PERF_ABSENT && (size_t)(at->size - at->id) <= record->size)
        opened = usp_map_get(&file->opened, perf_word64(record, record->size - at->size + at->id));
    opened = opened ? opened : &first;
    at = &opened->attribute->trailer;
    return at->size > record->size ? none
                                   : perf_stamp_at(record->body + record->size - at->size, at,
                                                   opened, record->big_endian);
}

static bool read_mapping(const perf_record *record, perf_change *change, usp_build_id *build_id)
{
    bool is_second = record->type == PERF_RECORD_MMAP2;
    bool is_kernels = change->process == PERF_NONE ||
                      (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    change->kind = is_kernels ? PERF_KERNEL_MAPPED : PERF_MAPPED;
    change->start = perf_word64(record, 8);
    change->size = perf_word64(record, 16);
    change->file_offset = perf_word64(record, 24);
    change->name = perf_text(record, is_second ? 64 : 32);
    if (is_second && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        *build_id = perf_build_id(record, 36, perf_number(record, 32, 1));
        change->build_id = build_id->size ? build_id : NULL;
    }
    return is_second && !is_kernels ? perf_word32(record, 56) & PROT_EXEC
                                    : !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
}

bool perf_read_change(const perf_file *file, const perf_record *record, perf_change *change,
                      usp_build_id *build_id)
{
    *change = (perf_change){.time = perf_read_stamp(file, record).time,
                            .process = perf_word32(record, 0),
                            .thread = perf_word32(record, 4)};
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return read_mapping(record, change, build_id);
    case PERF_RECORD_COMM:
        change->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? PERF_EXECUTED : PERF_NAMED;
        change->name = perf_text(record, 8);
        return true;
    case PERF_RECORD_FORK:
        change->parent_process = perf_word32(record, 4);
        change->thread = perf_word32(record, 8);
        change->parent_thread = perf_word32(record, 12);
        /* The tools mark the forks that they make up for processes that were running already. */
        change->kind =
            change->parent_process == change->process || record->misc & PERF_RECORD_MISC_FORK_EXEC
                ? PERF_STARTED
                : PERF_FORKED;
        return true;
    default:
        return false;
    }
}
