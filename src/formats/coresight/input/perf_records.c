/* The records of a perf.data file, as Linux's tools/perf and Android's simpleperf write them. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "formats/coresight/input/perf.h"

#define FILE_HEADER_SIZE 104
#define PIPE_HEADER_SIZE 16
#define RECORD_HEADER_SIZE 8
#define MAX_ATTRIBUTES 4096
#define MAX_EVENT_IDS (1u << 20)
#define SAMPLE_ID_ALL 18    /* among an attribute's flags */
#define FEATURE_BUILD_IDS 2 /* in the header's map */
#define BUILD_ID_BYTES 20
#define KIND_CORESIGHT 3
#define ETE_ARCHITECTURE 5
#define MAGIC_ETM3 0x3030303030303030u
#define MAGIC_ETM4 0x4040404040404040u
#define MAGIC_ETE 0x5050505050505050u

/* The records that the tools add to the kernel's. */
enum {
    RECORD_ATTRIBUTE = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_2 = 83
};

typedef struct reading {
    const cs_loading *loading;
    cs_perf *perf;
    const char *path;
    FILE *file;
    uint64_t file_size, file_position;
    uint64_t *sample_type; /* of the first attribute; each points into the arena */
    usp_map sample_types;  /* by event ID */
    size_t event_ids;
    usp_arena arena;

    /* The present record. Its body is followed by zeros, so a short one reads as such. */
    uint64_t offset;
    uint32_t type;
    uint16_t misc;
    size_t size;
    uint8_t body[UINT16_MAX + 128];
} reading;

typedef struct sample_id {
    uint32_t process, thread, cpu;
    uint64_t time;
} sample_id;

static bool read_at(reading *from, uint64_t offset, void *bytes, size_t size)
{
    if (offset > from->file_size || size > from->file_size - offset ||
        (from->file_position != offset && fseeko(from->file, (off_t)offset, SEEK_SET) != 0))
        return false;
    from->file_position = offset + fread(bytes, 1, size, from->file);
    return from->file_position == offset + size;
}

static uint32_t word32(const reading *from, size_t at)
{
    return usp_load_le32(from->body + at);
}

static uint64_t word64(const reading *from, size_t at)
{
    return usp_load_le64(from->body + at);
}

static unspool_status pushed(const reading *from, bool done)
{
    return done ? UNSPOOL_OK : usp_fail_memory(from->loading->error);
}

static unspool_status refuse(const reading *from, unspool_status code, const char *why)
{
    return usp_fail(from->loading->error, code, USP_AT_OFFSET(from->path, from->offset), "%s", why);
}

static sample_id read_sample_id(const reading *from)
{
    sample_id id = {CS_PERF_NONE, CS_PERF_NONE, CS_PERF_NONE, from->offset};
    uint64_t type = from->sample_type ? *from->sample_type : 0;
    if (type & PERF_SAMPLE_IDENTIFIER && from->size >= 8) {
        const uint64_t *own = usp_map_get(&from->sample_types, word64(from, from->size - 8));
        type = own ? *own : type;
    }
    size_t size = 8 * (size_t)__builtin_popcountll(type);
    if (size > from->size)
        return id;
    size_t at = from->size - size;
    if (type & PERF_SAMPLE_TID) {
        id.process = word32(from, at);
        id.thread = word32(from, at + 4);
        at += 8;
    }
    if (type & PERF_SAMPLE_TIME) {
        id.time = word64(from, at);
        at += 8;
    }
    at += (type & PERF_SAMPLE_ID ? 8 : 0) + (type & PERF_SAMPLE_STREAM_ID ? 8 : 0);
    if (type & PERF_SAMPLE_CPU)
        id.cpu = word32(from, at);
    return id;
}

/* `start` is a perf_event_attr's first 48 bytes; its event IDs are elsewhere in the file. */
static unspool_status add_attribute(reading *from, const uint8_t *start, uint64_t ids_offset,
                                    uint64_t ids_size)
{
    const uint64_t trailing = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                              PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    uint64_t *type = USP_NEW(&from->arena, uint64_t);
    USP_TRY(pushed(from, type));
    if (usp_load_le64(start + 40) >> SAMPLE_ID_ALL & 1)
        *type = usp_load_le64(start + offsetof(struct perf_event_attr, sample_type)) & trailing;
    if (!from->sample_type)
        from->sample_type = type;
    if (ids_size / 8 > MAX_EVENT_IDS - from->event_ids)
        return refuse(from, UNSPOOL_ERROR_LIMIT, "more event IDs than the limit of 1048576");
    from->event_ids += ids_size / 8;
    uint8_t id[8];
    for (uint64_t at = 0; at + 8 <= ids_size && read_at(from, ids_offset + at, id, 8); at += 8)
        USP_TRY(pushed(from, usp_map_put(&from->sample_types, usp_load_le64(id), type)));
    return UNSPOOL_OK;
}

static unspool_status add_change(reading *from, cs_perf_change change)
{
    change.time = read_sample_id(from).time;
    change.offset = from->offset;
    return pushed(from, USP_PUSH(&from->perf->changes, change));
}

static void set_build_id(cs_file *file, const uint8_t *bytes, size_t size)
{
    static const uint8_t none[BUILD_ID_BYTES];
    if (memcmp(bytes, none, sizeof none) == 0)
        return;
    file->build_id.size = USP_MIN(size, BUILD_ID_BYTES);
    memcpy(file->build_id.bytes, bytes, file->build_id.size);
}

/* The kernel's own mappings are left out, because it patches its code after loading it. */
static unspool_status read_mapping(reading *from)
{
    bool second = from->type == PERF_RECORD_MMAP2;
    bool executable =
        second ? word32(from, 56) & PROT_EXEC : !(from->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (!executable || word32(from, 0) == CS_PERF_NONE ||
        (from->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        return UNSPOOL_OK;
    const char *name = (const char *)from->body + (second ? 64 : 32);
    cs_file *file = cs_image_file(&from->loading->capture->image, name, true);
    USP_TRY(pushed(from, file));
    if (second && from->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        set_build_id(file, from->body + 36, from->body[32]);
    cs_region region = {word64(from, 8), word64(from, 16), word64(from, 24), file, 0,
                        CS_ALL_LEVELS};
    return add_change(from, (cs_perf_change){.kind = CS_PERF_MAP,
                                             .process = word32(from, 0),
                                             .thread = word32(from, 4),
                                             .region = region});
}

static unspool_status read_build_id(reading *from)
{
    const uint16_t has_size = 1 << 15;
    cs_file *file =
        cs_image_file(&from->loading->capture->image, (const char *)from->body + 28, true);
    USP_TRY(pushed(from, file));
    set_build_id(file, from->body + 4, from->misc & has_size ? from->body[24] : BUILD_ID_BYTES);
    return UNSPOOL_OK;
}

/* One CPU's block of `count` words, by its magic. Gives false for an unknown one. */
static bool read_cpu(const reading *from, uint64_t magic, size_t at, size_t count, cs_perf_cpu *cpu)
{
    static const uint8_t old[] = {CS_ETMCR, CS_ETMTRACEIDR, CS_ETMCCER, CS_ETMIDR};
    static const uint8_t recent[] = {CS_TRCCONFIGR,     CS_TRCTRACEIDR, CS_TRCIDR0,
                                     CS_TRCIDR1,        CS_TRCIDR2,     CS_TRCIDR8,
                                     CS_REGISTER_COUNT, CS_TRCDEVARCH};
    bool is_old = magic == MAGIC_ETM3;
    if (!is_old && magic != MAGIC_ETM4 && magic != MAGIC_ETE)
        return false;
    const uint8_t *order = is_old ? old : recent;
    count = USP_MIN(count, is_old ? USP_COUNT(old) : USP_COUNT(recent) - (magic != MAGIC_ETE));
    for (size_t i = 0; i < count; i++)
        if (order[i] < CS_REGISTER_COUNT)
            cs_set_register(&cpu->registers, order[i], word64(from, at + 8 * i));
    const uint32_t *values = cpu->registers.values;
    if (is_old)
        cpu->protocol =
            cs_bits(values[CS_ETMIDR], 11, 8) == 3 ? UNSPOOL_PROTOCOL_PTM : UNSPOOL_PROTOCOL_ETM3;
    else /* simpleperf writes the ETE block for any unit that has this register */
        cpu->protocol = cs_bits(values[CS_TRCDEVARCH], 15, 12) == ETE_ARCHITECTURE
                            ? UNSPOOL_PROTOCOL_ETE
                            : UNSPOOL_PROTOCOL_ETM4;
    cpu->id = cs_configured_id(cpu->protocol, &cpu->registers);
    return true;
}

static unspool_status read_info(reading *from)
{
    if (word32(from, 0) != KIND_CORESIGHT || from->perf->cpus.count)
        return UNSPOOL_OK;
    uint64_t version = word64(from, 8);
    if (version > 2)
        return refuse(from, UNSPOOL_ERROR_UNSUPPORTED,
                      "the CoreSight metadata is newer than version 2");
    size_t at = 32;
    for (uint32_t left = word32(from, 16); left; left--) {
        uint64_t magic = word64(from, at);
        cs_perf_cpu cpu = {.number = word32(from, at + 8)};
        uint64_t count = version ? word64(from, at + 16) : magic == MAGIC_ETM3 ? 4 : 7;
        at += version ? 24 : 16;
        if (at > from->size || count > (from->size - at) / 8 ||
            !read_cpu(from, magic, at, count, &cpu))
            return refuse(from, UNSPOOL_ERROR_FORMAT,
                          "a CPU's CoreSight metadata is cut short, or of no known kind");
        USP_TRY(pushed(from, USP_PUSH(&from->perf->cpus, cpu)));
        at += 8 * count;
    }
    return UNSPOOL_OK;
}

static unspool_status read_aux(reading *from)
{
    sample_id id = read_sample_id(from);
    cs_perf_aux aux = {word64(from, 0), word64(from, 8), word64(from, 16), id.time,
                       from->offset,    id.cpu,          id.thread};
    USP_TRY(pushed(from, USP_PUSH(&from->perf->auxes, aux)));
    return add_change(from, (cs_perf_change){.process = id.process, .thread = id.thread});
}

/* `*next` is the offset after the record, and moves past any data that goes with it. */
static unspool_status read_record(reading *from, uint64_t *next)
{
    cs_perf_change change = {.process = word32(from, 0), .thread = word32(from, 4)};
    switch (from->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return read_mapping(from);
    case PERF_RECORD_COMM:
        change.kind = from->misc & PERF_RECORD_MISC_COMM_EXEC ? CS_PERF_EXEC : CS_PERF_THREAD;
        return add_change(from, change);
    case PERF_RECORD_ITRACE_START:
        return add_change(from, change);
    case PERF_RECORD_FORK:
        change.parent = word32(from, 4);
        change.thread = word32(from, 8);
        /* The tools mark the forks that they make up for processes that were running already. */
        if (change.parent != change.process && !(from->misc & PERF_RECORD_MISC_FORK_EXEC))
            change.kind = CS_PERF_FORK;
        return add_change(from, change);
    case PERF_RECORD_LOST: {
        cs_perf_drop drop = {word64(from, 8), from->offset, read_sample_id(from).cpu};
        return pushed(from, USP_PUSH(&from->perf->drops, drop));
    }
    case PERF_RECORD_AUX:
        return read_aux(from);
    case PERF_RECORD_AUX_OUTPUT_HW_ID: {
        uint64_t word = word64(from, 0);
        cs_perf_id id = {read_sample_id(from).cpu, (uint32_t)(word >> 8), word & 0x7F};
        return pushed(from, USP_PUSH(&from->perf->ids, id));
    }
    case RECORD_ATTRIBUTE: {
        size_t size = USP_MIN(word32(from, 4), from->size);
        return add_attribute(from, from->body, *next - from->size + size, from->size - size);
    }
    case RECORD_TRACING_DATA:
        *next += word32(from, 0);
        return UNSPOOL_OK;
    case RECORD_BUILD_ID:
        return read_build_id(from);
    case RECORD_AUXTRACE_INFO:
        return read_info(from);
    case RECORD_AUXTRACE: {
        cs_perf_piece piece = {cs_perf_queue(word32(from, 32), word32(from, 28)), word64(from, 8),
                               USP_MIN(word64(from, 0), from->file_size - *next), *next};
        piece.size = USP_MIN(piece.size, UINT64_MAX - piece.start);
        *next = usp_add_saturating(*next, word64(from, 0));
        return pushed(from, !piece.size || USP_PUSH(&from->perf->pieces, piece));
    }
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED_2:
        return refuse(from, UNSPOOL_ERROR_UNSUPPORTED,
                      "the records are compressed; record without -z, or use 'perf inject'");
    default:
        return UNSPOOL_OK;
    }
}

/* Makes the record at `offset` the present one, if it ends by `end`. */
static bool load_record(reading *from, uint64_t offset, uint64_t end)
{
    uint8_t header[RECORD_HEADER_SIZE];
    from->offset = offset;
    if (!read_at(from, offset, header, sizeof header))
        return false;
    size_t size = usp_load_le16(header + 6);
    if (size < sizeof header || size > end - offset)
        return false;
    from->type = usp_load_le32(header);
    from->misc = usp_load_le16(header + 4);
    from->size = size - sizeof header;
    memset(from->body + from->size, 0, sizeof from->body - UINT16_MAX);
    return read_at(from, offset + sizeof header, from->body, from->size);
}

/* `*whole` says whether the records ended where they should. */
static unspool_status read_records(reading *from, uint64_t offset, uint64_t end, bool *whole)
{
    while (offset < end && load_record(from, offset, end)) {
        offset += RECORD_HEADER_SIZE + from->size;
        USP_TRY(read_record(from, &offset));
    }
    *whole = offset == end && end <= from->file_size;
    if (ferror(from->file))
        return usp_fail_system(from->loading->error, EIO, from->path, "read");
    if (!*whole)
        usp_notify(&from->loading->listener, UNSPOOL_NOTICE_FAULT,
                   USP_AT_OFFSET(from->path, from->offset),
                   "this record is cut short or has a wrong size; the rest of the file is lost");
    return UNSPOOL_OK;
}

static unspool_status read_attributes(reading *from, const uint8_t *header)
{
    uint64_t each = usp_load_le64(header + 16), offset = usp_load_le64(header + 24);
    uint64_t count = each >= 64 ? usp_load_le64(header + 32) / each : 0;
    if (!count || count > MAX_ATTRIBUTES)
        return refuse(from, UNSPOOL_ERROR_FORMAT, "the header must give 1 to 4096 attributes");
    for (; count; count--, offset += each) {
        uint8_t start[48], ids[16];
        from->offset = offset;
        if (!read_at(from, offset, start, sizeof start) ||
            !read_at(from, offset + each - sizeof ids, ids, sizeof ids))
            return refuse(from, UNSPOOL_ERROR_FORMAT, "the attributes lie past the file's end");
        USP_TRY(add_attribute(from, start, usp_load_le64(ids), usp_load_le64(ids + 8)));
    }
    return UNSPOOL_OK;
}

/* The table of sections follows the data, with an entry for each feature. */
static unspool_status read_build_ids(reading *from, uint64_t features, uint64_t table)
{
    uint8_t entry[16];
    size_t before = (size_t)__builtin_popcountll(features & usp_low_mask(FEATURE_BUILD_IDS));
    if (!(features >> FEATURE_BUILD_IDS & 1) ||
        !read_at(from, table + before * sizeof entry, entry, sizeof entry))
        return UNSPOOL_OK;
    uint64_t offset = usp_load_le64(entry);
    uint64_t end = usp_add_saturating(offset, usp_load_le64(entry + 8));
    for (; offset < end && load_record(from, offset, end);
         offset += RECORD_HEADER_SIZE + from->size)
        USP_TRY(read_build_id(from));
    return UNSPOOL_OK;
}

static unspool_status read_file(reading *from)
{
    uint8_t header[FILE_HEADER_SIZE];
    bool whole;
    if (!read_at(from, 0, header, 8))
        return UNSPOOL_END;
    if (memcmp(header, "2ELIFREP", 8) == 0)
        return refuse(from, UNSPOOL_ERROR_UNSUPPORTED, "this perf.data file is big-endian");
    if (memcmp(header, "PERFILE2", 8) != 0)
        return UNSPOOL_END;
    if (read_at(from, 0, header, PIPE_HEADER_SIZE) && usp_load_le64(header + 8) == PIPE_HEADER_SIZE)
        return read_records(from, PIPE_HEADER_SIZE, from->file_size, &whole);
    if (!read_at(from, 0, header, sizeof header))
        return refuse(from, UNSPOOL_ERROR_FORMAT, "the perf.data header is cut short");
    USP_TRY(read_attributes(from, header));
    uint64_t start = usp_load_le64(header + 40), size = usp_load_le64(header + 48);
    /* A recorder that was killed has not filled in the size. */
    uint64_t end = size ? usp_add_saturating(start, size) : from->file_size;
    USP_TRY(read_records(from, start, end, &whole));
    return whole ? read_build_ids(from, usp_load_le64(header + 72), end) : UNSPOOL_OK;
}

unspool_status cs_perf_read(const cs_loading *loading, const char *path, cs_perf *perf)
{
    struct stat about;
    if (strcmp(path, "-") == 0 || stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return UNSPOOL_END;
    reading *from = calloc(1, sizeof *from);
    if (!from)
        return usp_fail_memory(loading->error);
    from->loading = loading;
    from->perf = perf;
    from->path = path;
    from->file_size = (uint64_t)about.st_size;
    from->file = fopen(path, "rbe");
    unspool_status status =
        from->file ? read_file(from) : usp_fail_system(loading->error, errno, path, "open");
    if (from->file)
        fclose(from->file);
    usp_map_free(&from->sample_types);
    usp_arena_free(&from->arena);
    free(from);
    return status;
}
