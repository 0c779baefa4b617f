#include "formats/perf/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/file.h"

#define FILE_HEADER_SIZE 104
#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE 16
#define LEAST_ATTRIBUTE_SIZE 48
#define BUILD_ID_BYTES 20

/* The places of an attribute's one-bit flags. */
enum {
    FLAG_FREQUENCY = 10,
    FLAG_SAMPLE_ID_ALL = 18,
    FLAG_USE_CLOCK_ID = 25
};

enum {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_MACHINE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_FOLDER = 24,
    FEATURE_CLOCK_DATA = 29,
    FEATURES_USED = 0xFE | 1 << FEATURE_EVENT_NAMES | 1 << FEATURE_FOLDER | 1 << FEATURE_CLOCK_DATA
};

typedef struct reading {
    perf_file *file;
    int descriptor;
    const char *path;
    unspool_error *error;
    usp_buffer loaded;
} reading;

void perf_file_free(perf_file *file)
{
    free(file->attributes.items);
    usp_map_free(&file->opened);
    usp_name_map_free(&file->build_ids);
    tp_data_free(&file->tracing);
    usp_arena_free(&file->arena);
}

static unspool_status stored(const reading *from, bool done)
{
    return done && !from->file->arena.failed ? UNSPOOL_OK : usp_fail_memory(from->error);
}

/* The reader holds what the file has of the section, until the next call. */
static unspool_status load(reading *from, uint64_t offset, uint64_t size, tp_reader *reader)
{
    size = offset > INT64_MAX / 2 ? 0 : USP_MIN(size, PERF_MAX_SECTION_BYTES);
    char *room = usp_buffer_reserve(&from->loaded, size);
    *reader = (tp_reader){.bytes = (uint8_t *)room, .big_endian = from->file->big_endian};
    if (!room)
        return usp_fail_memory(from->error);
    return usp_file_read(from->descriptor, from->path, offset, room, size, &reader->size,
                         from->error);
}

/* ---- Attributes ---- */

/* A big-endian compiler fills each byte of the flags from its highest bit down. */
static bool has_flag(const perf_record *attribute, unsigned flag)
{
    return perf_number(attribute, 40 + flag / 8, 1) >>
               (attribute->big_endian ? 7 - flag % 8 : flag % 8) &
           1;
}

static uint8_t next_place(perf_places *places, bool is_present)
{
    places->size += is_present ? 8 : 0;
    return is_present ? places->size - 8 : PERF_ABSENT;
}

static perf_places place_words(uint64_t type, bool is_trailer)
{
    perf_places places = {0};
    uint8_t identifier = next_place(&places, !is_trailer && type & PERF_SAMPLE_IDENTIFIER);
    places.ip = next_place(&places, !is_trailer && type & PERF_SAMPLE_IP);
    places.thread = next_place(&places, type & PERF_SAMPLE_TID);
    places.time = next_place(&places, type & PERF_SAMPLE_TIME);
    places.address = next_place(&places, !is_trailer && type & PERF_SAMPLE_ADDR);
    places.id = next_place(&places, type & PERF_SAMPLE_ID);
    next_place(&places, type & PERF_SAMPLE_STREAM_ID);
    places.cpu = next_place(&places, type & PERF_SAMPLE_CPU);
    places.period = next_place(&places, !is_trailer && type & PERF_SAMPLE_PERIOD);
    if (type & PERF_SAMPLE_IDENTIFIER)
        places.id = is_trailer ? next_place(&places, true) : identifier;
    return places;
}

/* `bytes` holds a perf_event_attr. */
static unspool_status add_attribute(reading *from, const perf_record *bytes)
{
    perf_file *file = from->file;
    if (file->attributes.count == PERF_MAX_ATTRIBUTES)
        return usp_fail(from->error, UNSPOOL_ERROR_LIMIT, USP_AT_OFFSET(from->path, bytes->offset),
                        "more attributes than the limit of %d", PERF_MAX_ATTRIBUTES);
    uint64_t type = perf_word64(bytes, 24);
    perf_attribute made = {
        .index = file->attributes.count,
        .type = perf_word32(bytes, 0),
        .config = perf_word64(bytes, 8),
        .period = has_flag(bytes, FLAG_FREQUENCY) ? 0 : perf_word64(bytes, 16),
        .sample_type = type,
        .read_format = perf_word64(bytes, 32),
        .clock_id =
            has_flag(bytes, FLAG_USE_CLOCK_ID) ? (int)perf_word32(bytes, 92) : PERF_OWN_CLOCK,
        .sample = place_words(type, false),
        .trailer = place_words(has_flag(bytes, FLAG_SAMPLE_ID_ALL) ? type : 0, true)};
    perf_attribute *kept = usp_arena_copy(&file->arena, &made, sizeof made);
    return stored(from, kept && USP_PUSH(&file->attributes, kept));
}

/* They are the last attribute's. */
static unspool_status add_ids(reading *from, tp_reader ids)
{
    perf_file *file = from->file;
    if ((ids.size - ids.at) / 8 > PERF_MAX_EVENT_IDS - file->opened.count)
        return usp_fail(from->error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(from->path),
                        "more event IDs than the limit of %u", PERF_MAX_EVENT_IDS);
    perf_opened made = {file->attributes.items[file->attributes.count - 1], PERF_NONE};
    while (ids.size - ids.at >= 8) {
        uint64_t id = tp_take_number(&ids, 8);
        if (usp_map_get(&file->opened, id))
            break;
        perf_opened *kept = usp_arena_copy(&file->arena, &made, sizeof made);
        USP_TRY(stored(from, kept && usp_map_put(&file->opened, id, kept)));
    }
    return UNSPOOL_OK;
}

static unspool_status read_attributes(reading *from, const perf_record *header)
{
    uint64_t each = perf_word64(header, 16), offset = perf_word64(header, 24);
    bool is_sound = each >= LEAST_ATTRIBUTE_SIZE + SECTION_SIZE && each <= UINT16_MAX;
    uint64_t count = is_sound ? perf_word64(header, 32) / each : 0;
    if (!count || count > PERF_MAX_ATTRIBUTES)
        return usp_fail(from->error, UNSPOOL_ERROR_FORMAT, USP_AT_OFFSET(from->path, 0),
                        "the header must give 1 to %d attributes", PERF_MAX_ATTRIBUTES);
    for (; count; count--, offset += each) {
        tp_reader section;
        USP_TRY(load(from, offset, each, &section));
        if (section.size < each)
            return usp_fail(from->error, UNSPOOL_ERROR_FORMAT, USP_AT_OFFSET(from->path, offset),
                            "the attributes lie past the file's end");
        perf_record bytes = {section.bytes, each, .big_endian = section.big_endian,
                             .offset = offset};
        uint64_t ids_offset = perf_word64(&bytes, each - SECTION_SIZE);
        uint64_t ids_size = perf_word64(&bytes, each - 8);
        bytes.size -= SECTION_SIZE;
        USP_TRY(add_attribute(from, &bytes));
        USP_TRY(
            load(from, ids_offset, USP_MIN(ids_size, 8 * (PERF_MAX_EVENT_IDS + 1ull)), &section));
        USP_TRY(add_ids(from, section));
    }
    return UNSPOOL_OK;
}

/* ---- Features ---- */

usp_build_id perf_build_id(const perf_record *record, size_t at, size_t stated_size)
{
    static const uint8_t none[BUILD_ID_BYTES];
    usp_build_id id = {0};
    if (at + BUILD_ID_BYTES <= record->size && memcmp(record->body + at, none, sizeof none) != 0) {
        id.size = USP_MIN(stated_size, BUILD_ID_BYTES);
        memcpy(id.bytes, record->body + at, id.size);
    }
    return id;
}

static void add_build_id(perf_file *file, const perf_record *record)
{
    const uint16_t has_size = 1 << 15;
    usp_build_id id = perf_build_id(
        record, 4, record->misc & has_size ? perf_number(record, 24, 1) : BUILD_ID_BYTES);
    const char *path = perf_text(record, 28);
    usp_build_id *kept = id.size ? usp_arena_copy(&file->arena, &id, sizeof id) : NULL;
    file->arena.failed |= kept && !usp_name_map_put(&file->build_ids, path, strlen(path), kept);
}

static void read_build_ids(perf_file *file, tp_reader *reader)
{
    for (const uint8_t *header;
         reader->at < reader->size && (header = tp_take(reader, PERF_HEADER_SIZE));) {
        perf_record record = perf_record_at(header, file->big_endian);
        if (tp_take(reader, record.size))
            add_build_id(file, &record);
    }
}

static const char *take_text(perf_file *file, tp_reader *reader)
{
    tp_reader block = tp_take_block(reader, 4);
    const char *text = (const char *)block.bytes;
    return text ? usp_arena_text(&file->arena, text, strnlen(text, USP_MIN(block.size, 255)))
                : NULL;
}

/* They are listed in the order of the attributes. */
static void read_event_names(perf_file *file, tp_reader *reader)
{
    uint64_t count = tp_take_number(reader, 4), attribute_size = tp_take_number(reader, 4);
    for (size_t i = 0; i < USP_MIN(count, file->attributes.count) && !reader->failed; i++) {
        tp_take(reader, attribute_size);
        uint64_t id_count = tp_take_number(reader, 4);
        file->attributes.items[i]->name = take_text(file, reader);
        tp_take(reader, 8 * id_count);
    }
}

static unspool_status read_feature(reading *from, uint64_t feature, tp_reader reader,
                                   uint64_t offset)
{
    perf_file *file = from->file;
    usp_place place = USP_AT_OFFSET(from->path, offset);
    unspool_error *damage = file->damage.code ? NULL : &file->damage;
    const char **texts[] = {&file->hostname, &file->release, &file->version, &file->machine};
    if (feature == FEATURE_TRACING_DATA && !file->tracing.version) {
        return stored(from, tp_read_tracing_data(&file->tracing, &reader, place, damage) !=
                                UNSPOOL_ERROR_MEMORY);
    } else if (feature == FEATURE_BUILD_IDS) {
        read_build_ids(file, &reader);
    } else if (feature >= FEATURE_HOSTNAME && feature <= FEATURE_MACHINE) {
        if (!*texts[feature - FEATURE_HOSTNAME])
            *texts[feature - FEATURE_HOSTNAME] = take_text(file, &reader);
    } else if (feature == FEATURE_CPU_COUNT) {
        file->cpu_count = (uint32_t)tp_take_number(&reader, 4);
    } else if (feature == FEATURE_EVENT_NAMES) {
        read_event_names(file, &reader);
    } else if (feature == FEATURE_FOLDER) {
        file->has_more_files = tp_take_number(&reader, 8) > 0;
    } else if (feature == FEATURE_CLOCK_DATA && tp_take_number(&reader, 4) == 1) {
        tp_take(&reader, 4);
        file->wall_time = tp_take_number(&reader, 8);
        file->clock_time = tp_take_number(&reader, 8);
    }
    if (reader.failed)
        usp_fail(damage, UNSPOOL_ERROR_FORMAT, place,
                 "feature %ju, which describes the recording, is cut short or damaged",
                 (uintmax_t)feature);
    return stored(from, true);
}

/* The table of sections follows the data, with an entry for each feature. */
static unspool_status read_features(reading *from, const perf_record *header)
{
    /* The map is made of the recorder's longs, and perf always names the host. */
    uint64_t features = perf_word64(header, 72), entry = from->file->data_end;
    if (header->big_endian && !(features >> FEATURE_HOSTNAME & 1) &&
        perf_word32(header, 72) >> FEATURE_HOSTNAME & 1)
        features = perf_word32(header, 72);
    for (; features; features &= features - 1, entry += SECTION_SIZE) {
        unsigned feature = (unsigned)__builtin_ctzll(features);
        if (!((uint64_t)FEATURES_USED >> feature & 1))
            continue;
        tp_reader section;
        USP_TRY(load(from, entry, SECTION_SIZE, &section));
        uint64_t offset = tp_take_number(&section, 8), size = tp_take_number(&section, 8);
        if (!section.failed)
            USP_TRY(load(from, offset, size, &section));
        if (size || section.failed)
            USP_TRY(read_feature(from, feature, section, section.failed ? entry : offset));
    }
    return UNSPOOL_OK;
}

/* ---- The file ---- */

static unspool_status read_header(reading *from)
{
    perf_file *file = from->file;
    uint8_t bytes[FILE_HEADER_SIZE];
    perf_record header = {.body = bytes};
    struct stat about;
    USP_TRY(usp_file_read(from->descriptor, from->path, 0, bytes, sizeof bytes, &header.size,
                          from->error));
    if (header.size < USP_PERF_SIGNATURE_BYTES || !usp_starts_like_perf(bytes, header.size))
        return UNSPOOL_END;
    if (fstat(from->descriptor, &about) != 0)
        return usp_fail_system(from->error, errno, from->path, "read");
    header.big_endian = file->big_endian = bytes[0] == '2';
    file->data_begin = PIPE_HEADER_SIZE;
    file->data_end = (uint64_t)about.st_size;
    if (perf_word64(&header, 8) == PIPE_HEADER_SIZE)
        return UNSPOOL_OK;
    if (header.size < FILE_HEADER_SIZE)
        return usp_fail(from->error, UNSPOOL_ERROR_FORMAT, USP_AT_OFFSET(from->path, 0),
                        "the perf.data header is cut short");
    USP_TRY(read_attributes(from, &header));
    file->data_begin = USP_MIN(perf_word64(&header, 40), file->data_end);
    /* A recorder that was killed has written neither the size nor the features. */
    uint64_t size = perf_word64(&header, 48);
    if (!size)
        return UNSPOOL_OK;
    file->data_end = usp_add_saturating(file->data_begin, size);
    return file->data_end > (uint64_t)about.st_size ? UNSPOOL_OK : read_features(from, &header);
}

unspool_status perf_file_read(perf_file *file, int descriptor, const char *path,
                              unspool_error *error)
{
    reading from = {.file = file, .descriptor = descriptor, .path = path, .error = error};
    unspool_status status = read_header(&from);
    usp_buffer_free(&from.loaded);
    return status;
}

static void read_id_index(perf_file *file, const perf_record *record)
{
    const size_t entry_size = 32;
    uint64_t count = USP_MIN(perf_word64(record, 0), record->size / entry_size);
    for (size_t at = 8; count; count--, at += entry_size) {
        perf_opened *opened = usp_map_get(&file->opened, perf_word64(record, at));
        if (opened)
            opened->cpu = (uint32_t)perf_word64(record, at + 16);
    }
}

static unspool_status take_record(reading *from, const perf_record *record)
{
    const uint64_t updates_name = 2;
    perf_file *file = from->file;
    tp_reader body = {record->body, record->size, 0, record->big_endian, false};
    uint64_t after = record->offset + PERF_HEADER_SIZE + record->size;
    if (record->type == PERF_TOOL_ATTRIBUTE) {
        perf_record attribute = *record;
        body.at = attribute.size = USP_MIN(perf_word32(record, 4), record->size);
        USP_TRY(add_attribute(from, &attribute));
        return add_ids(from, body);
    } else if (record->type == PERF_TOOL_TRACING_DATA && !file->tracing.version) {
        USP_TRY(load(from, after, perf_word32(record, 0), &body));
        return read_feature(from, FEATURE_TRACING_DATA, body, after);
    } else if (record->type == PERF_TOOL_FEATURE) {
        uint64_t feature = tp_take_number(&body, 8);
        return read_feature(from, feature, body, record->offset);
    } else if (record->type == PERF_TOOL_BUILD_ID) {
        add_build_id(file, record);
    } else if (record->type == PERF_TOOL_ID_INDEX) {
        read_id_index(file, record);
    } else if (record->type == PERF_TOOL_EVENT_UPDATE && perf_word64(record, 0) == updates_name) {
        const perf_opened *opened = usp_map_get(&file->opened, perf_word64(record, 8));
        if (opened && !opened->attribute->name)
            opened->attribute->name =
                usp_arena_format(&file->arena, "%.255s", perf_text(record, 16));
    }
    return stored(from, true);
}

unspool_status perf_file_take(perf_file *file, const perf_record *record, int descriptor,
                              const char *path, unspool_error *error)
{
    reading from = {.file = file, .descriptor = descriptor, .path = path, .error = error};
    unspool_status status = take_record(&from, record);
    usp_buffer_free(&from.loaded);
    return status;
}
