/* Picks out of a perf.data file what CoreSight needs, as Linux's perf and Android's simpleperf
 * write it. */
#include <sys/stat.h>
#include <unistd.h>

#include "formats/coresight/input/perf.h"
#include "formats/perf/walk.h"
#include "io/file.h"

#define ETE_ARCHITECTURE 5
#define MAGIC_ETM3 0x3030303030303030u
#define MAGIC_ETM4 0x4040404040404040u
#define MAGIC_ETE 0x5050505050505050u

typedef struct reading {
    const cs_loading *loading;
    cs_perf *perf;
    const char *path;
    uint64_t file_size;
    perf_file file;
} reading;

static unspool_status pushed(const reading *from, bool done)
{
    return done ? UNSPOOL_OK : usp_fail_memory(from->loading->error);
}

static unspool_status refuse(const reading *from, const perf_record *record, unspool_status code,
                             const char *why)
{
    return usp_fail(from->loading->error, code, USP_AT_OFFSET(from->path, record->offset), "%s",
                    why);
}

static uint64_t time_of(const perf_record *record, const perf_stamp *stamp)
{
    return stamp->time == PERF_NO_TIME ? record->offset : stamp->time;
}

static unspool_status add_change(reading *from, const perf_record *record, cs_perf_change change)
{
    perf_stamp stamp = perf_read_stamp(&from->file, record);
    change.time = time_of(record, &stamp);
    change.order = from->perf->changes.count;
    return pushed(from, USP_PUSH(&from->perf->changes, change));
}

/* The kernel's own mappings are left out, because it patches its code after loading it. */
static unspool_status read_change(reading *from, const perf_record *record)
{
    perf_change read;
    usp_build_id build_id;
    if (!perf_read_change(&from->file, record, &read, &build_id) || read.kind == PERF_KERNEL_MAPPED)
        return UNSPOOL_OK;
    cs_perf_change change = {.kind = read.kind,
                             .process = read.process,
                             .thread = read.thread,
                             .parent = read.parent_process};
    if (read.kind == PERF_MAPPED) {
        cs_file *file = cs_image_file(&from->loading->capture->image, read.name, true);
        USP_TRY(pushed(from, file));
        if (read.build_id)
            file->build_id = *read.build_id;
        change.region =
            (cs_region){read.start, read.size, read.file_offset, file, 0, CS_ALL_LEVELS};
    }
    return add_change(from, record, change);
}

/* One CPU's block of `count` words, by its magic. Gives false for an unknown one. */
static bool read_cpu(const perf_record *record, uint64_t magic, size_t at, size_t count,
                     cs_perf_cpu *cpu)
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
            cs_set_register(&cpu->registers, order[i], perf_word64(record, at + 8 * i));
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

static unspool_status read_info(reading *from, const perf_record *record)
{
    if (perf_word32(record, 0) != PERF_AUXTRACE_CORESIGHT || from->perf->cpus.count)
        return UNSPOOL_OK;
    uint64_t version = perf_word64(record, 8);
    if (version > 2)
        return refuse(from, record, UNSPOOL_ERROR_UNSUPPORTED,
                      "the CoreSight metadata is newer than version 2");
    size_t at = 32;
    for (uint32_t left = (uint32_t)perf_word64(record, 16); left; left--) {
        uint64_t magic = perf_word64(record, at);
        cs_perf_cpu cpu = {.number = (uint32_t)perf_word64(record, at + 8)};
        uint64_t count = version ? perf_word64(record, at + 16) : magic == MAGIC_ETM3 ? 4 : 7;
        at += version ? 24 : 16;
        if (at > record->size || count > (record->size - at) / 8 ||
            !read_cpu(record, magic, at, count, &cpu))
            return refuse(from, record, UNSPOOL_ERROR_FORMAT,
                          "a CPU's CoreSight metadata is cut short, or of no known kind");
        USP_TRY(pushed(from, USP_PUSH(&from->perf->cpus, cpu)));
        at += 8 * count;
    }
    return UNSPOOL_OK;
}

static unspool_status read_piece(reading *from, const perf_record *record)
{
    uint64_t offset = record->offset + PERF_HEADER_SIZE + record->size;
    cs_perf_piece piece = {cs_perf_queue(perf_word32(record, 32), perf_word32(record, 28)),
                           perf_word64(record, 8),
                           USP_MIN(perf_word64(record, 0), from->file_size - offset), offset};
    piece.size = USP_MIN(piece.size, UINT64_MAX - piece.start);
    return pushed(from, !piece.size || USP_PUSH(&from->perf->pieces, piece));
}

static unspool_status visit(void *context, const perf_record *record)
{
    reading *from = context;
    perf_stamp stamp = perf_read_stamp(&from->file, record);
    switch (record->type) {
    case PERF_RECORD_ITRACE_START:
        return add_change(from, record,
                          (cs_perf_change){.kind = PERF_STARTED,
                                           .process = perf_word32(record, 0),
                                           .thread = perf_word32(record, 4)});
    case PERF_RECORD_LOST: {
        cs_perf_drop drop = {perf_word64(record, 8), record->offset, stamp.cpu};
        return pushed(from, USP_PUSH(&from->perf->drops, drop));
    }
    case PERF_RECORD_AUX: {
        cs_perf_aux aux = {perf_word64(record, 0),
                           perf_word64(record, 8),
                           perf_word64(record, 16),
                           time_of(record, &stamp),
                           record->offset,
                           stamp.cpu,
                           stamp.thread};
        USP_TRY(pushed(from, USP_PUSH(&from->perf->auxes, aux)));
        return add_change(from, record,
                          (cs_perf_change){.kind = PERF_STARTED,
                                           .process = stamp.process,
                                           .thread = stamp.thread});
    }
    case PERF_RECORD_AUX_OUTPUT_HW_ID: {
        uint64_t word = perf_word64(record, 0);
        cs_perf_id id = {stamp.cpu, (uint32_t)(word >> 8), word & 0x7F};
        return pushed(from, USP_PUSH(&from->perf->ids, id));
    }
    case PERF_TOOL_AUXTRACE_INFO:
        return read_info(from, record);
    case PERF_TOOL_AUXTRACE:
        return read_piece(from, record);
    default:
        return read_change(from, record);
    }
}

static unspool_status read_file(reading *from, int descriptor)
{
    const cs_loading *loading = from->loading;
    unspool_status status = perf_file_read(&from->file, descriptor, from->path, loading->error);
    if (status != UNSPOOL_OK)
        return status;
    USP_TRY(perf_walk_records(&(perf_walk){.file = &from->file,
                                           .descriptor = descriptor,
                                           .path = from->path,
                                           .begin = from->file.data_begin,
                                           .end = from->file.data_end,
                                           .visit = visit,
                                           .context = from,
                                           .listener = loading->listener,
                                           .error = loading->error}));
    for (size_t i = 0; i < loading->capture->image.files.count; i++) {
        cs_file *file = loading->capture->image.files.items[i];
        const usp_build_id *listed =
            usp_name_map_get(&from->file.build_ids, file->name, strlen(file->name));
        if (listed)
            file->build_id = *listed;
    }
    return UNSPOOL_OK;
}

unspool_status cs_perf_read(const cs_loading *loading, const char *path, cs_perf *perf)
{
    struct stat about;
    if (strcmp(path, "-") == 0 || stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return UNSPOOL_END;
    reading from = {
        .loading = loading, .perf = perf, .path = path, .file_size = (uint64_t)about.st_size};
    int descriptor;
    USP_TRY(usp_file_open(path, &descriptor, loading->error));
    unspool_status status = read_file(&from, descriptor);
    close(descriptor);
    perf_file_free(&from.file);
    return status;
}
