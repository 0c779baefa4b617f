/* The kernel's records, as plain structs. */
#ifndef USP_FORMATS_PERF_RECORDS_H
#define USP_FORMATS_PERF_RECORDS_H

#include "formats/perf/file.h"
#include "formats/tracepoints/chunks.h"

#define PERF_MAX_CPUS 8192
/* From Linux 6.19 on, a call chain may end with this marker and a cookie, and a later record of
 * this type has the program's frames. */
#define PERF_DEFERRED_FRAMES ((uint64_t)-640)
#define PERF_DEFERRED_RECORD 22
#define PERF_NO_TIME UINT64_MAX

/* Whose a record is, and where and when it was made. */
typedef struct perf_stamp {
    const perf_attribute *attribute; /* NULL if there is none */
    uint32_t process, thread, cpu;   /* each may be PERF_NONE */
    uint32_t opened_cpu;             /* the one for which its event was opened, or PERF_NONE */
    uint64_t time;                   /* or PERF_NO_TIME */
} perf_stamp;

typedef struct perf_sample {
    perf_stamp stamp;
    const uint8_t *chain, *raw; /* in the record */
    size_t chain_length, raw_size;
} perf_sample;

typedef enum perf_change_kind {
    PERF_NAMED,
    PERF_EXECUTED, /* also names the thread */
    PERF_STARTED,  /* a thread, or a process that was running already */
    PERF_FORKED,   /* a process that begins with its parent's mappings */
    PERF_MAPPED,
    PERF_KERNEL_MAPPED
} perf_change_kind;

/* A change to a thread's name or to a process's code. */
typedef struct perf_change {
    uint64_t time;
    size_t order; /* among changes with one time */
    perf_change_kind kind;
    uint32_t process, thread, parent_process, parent_thread;
    const char *name; /* of the thread or the file */
    uint64_t start, size, file_offset;
    const usp_build_id *build_id; /* or NULL */
} perf_change;

USP_INLINE uint64_t perf_word_at(const uint8_t *words, uint8_t place, size_t size, bool big_endian,
                                 uint64_t absent)
{
    return place == PERF_ABSENT ? absent : tp_load(words + place, size, big_endian);
}

USP_INLINE perf_stamp perf_stamp_at(const uint8_t *words, const perf_places *at,
                                    const perf_opened *opened, bool big_endian)
{
    return (perf_stamp){opened->attribute,
                        (uint32_t)perf_word_at(words, at->thread, 4, big_endian, PERF_NONE),
                        (uint32_t)perf_word_at(words + 4, at->thread, 4, big_endian, PERF_NONE),
                        (uint32_t)perf_word_at(words, at->cpu, 4, big_endian, opened->cpu),
                        opened->cpu,
                        perf_word_at(words, at->time, 8, big_endian, PERF_NO_TIME)};
}

/* Whether a tracepoint's data follows straight after the fixed part of its samples. */
USP_INLINE bool perf_is_only_raw(const perf_attribute *attribute)
{
    const uint64_t varying = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
    return (attribute->sample_type & varying) == PERF_SAMPLE_RAW;
}

/* All the attributes keep a sample's ID in one place. The file has some. */
USP_INLINE uint8_t perf_id_place(const perf_file *file)
{
    return file->attributes.items[0]->sample.id;
}

/* For the hot loops' tables. The IDs of one CPU lie as far apart as there are CPUs. */
#define PERF_ID_SLOTS 256
USP_INLINE size_t perf_id_slot(uint64_t id)
{
    return (uint32_t)id * 0x9E3779B9u >> 24;
}

/* Reads the part of a sample that has no fixed size. Gives false if it does not fit. */
bool perf_read_sample_rest(const perf_record *record, perf_sample *sample);

/* Gives false if the record is damaged. */
USP_INLINE bool perf_read_sample(const perf_file *file, const perf_record *record,
                                 perf_sample *sample)
{
    if (USP_UNLIKELY(!file->attributes.count))
        return false;
    perf_opened only = {file->attributes.items[0], PERF_NONE};
    uint8_t id_place = perf_id_place(file);
    const perf_opened *opened =
        id_place == PERF_ABSENT ? NULL : usp_map_get(&file->opened, perf_word64(record, id_place));
    if (!opened && file->attributes.count > 1 && id_place != PERF_ABSENT &&
        perf_word64(record, id_place))
        return false;
    opened = opened ? opened : &only;
    const perf_attribute *attribute = opened->attribute;
    size_t fixed = attribute->sample.size;
    if (USP_UNLIKELY(record->size < fixed))
        return false;
    sample->stamp = perf_stamp_at(record->body, &attribute->sample, opened, record->big_endian);
    if (perf_is_only_raw(attribute) && fixed + 4 + perf_word32(record, fixed) == record->size) {
        sample->chain_length = 0;
        sample->raw = record->body + fixed + 4;
        sample->raw_size = record->size - fixed - 4;
        return true;
    }
    return perf_read_sample_rest(record, sample);
}

/* From the trailer of a record that is no sample. */
perf_stamp perf_read_stamp(const perf_file *file, const perf_record *record);

USP_INLINE bool perf_is_switch(const perf_record *record)
{
    return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/* Gives false for a record that changes nothing, such as a mapping of data. The name points into
 * the record, and the build ID to `build_id`. */
bool perf_read_change(const perf_file *file, const perf_record *record, perf_change *change,
                      usp_build_id *build_id);

#endif
