#include "formats/ctf/write/index.h"

#include <errno.h>
#include <sys/stat.h>
#include <unspool/write.h>

#include "formats/ctf/stream/source.h"
#include "io/file.h"
#include "io/staging.h"

#define GATHERED_BYTES (64u << 10)
#define SMALL_PACKET_BITS 32768

/* What an index entry holds after the packet's offset. */
static const usp_role indexed_roles[] = {
    USP_ROLE_TOTAL_LENGTH,     USP_ROLE_CONTENT_LENGTH,   USP_ROLE_CLOCK,
    USP_ROLE_PACKET_END_CLOCK, USP_ROLE_DISCARDED_EVENTS, USP_ROLE_STREAM_CLASS_ID,
    USP_ROLE_STREAM_ID,        USP_ROLE_SEQUENCE_NUMBER,
};

void ctf_index_append_header(usp_buffer *index)
{
    uint32_t header[] = {htobe32(CTF_INDEX_MAGIC), htobe32(1), htobe32(1),
                         htobe32(CTF_INDEX_ENTRY_BYTES_1_1)};
    usp_append(index, header, sizeof header);
}

void ctf_index_append(usp_buffer *index, uint64_t offset, const uint64_t roles[USP_ROLE_COUNT])
{
    uint64_t entry[1 + USP_COUNT(indexed_roles)] = {htobe64(offset)};
    for (size_t i = 0; i < USP_COUNT(indexed_roles); i++)
        entry[1 + i] = htobe64(roles[indexed_roles[i]]);
    usp_append(index, entry, sizeof entry);
}

void ctf_packet_roles(const ctf_packet *packet, uint64_t roles[USP_ROLE_COUNT])
{
    roles[USP_ROLE_TOTAL_LENGTH] = packet->total_bits;
    roles[USP_ROLE_CONTENT_LENGTH] = packet->content_bits;
    roles[USP_ROLE_CLOCK] = packet->begin;
    roles[USP_ROLE_PACKET_END_CLOCK] = packet->end;
    roles[USP_ROLE_DISCARDED_EVENTS] = packet->discarded.value;
    roles[USP_ROLE_STREAM_CLASS_ID] = packet->stream->stream_class->id;
    roles[USP_ROLE_STREAM_ID] = packet->stream_id;
    roles[USP_ROLE_SEQUENCE_NUMBER] = packet->sequence.value;
}

/* ---- Indexing a trace that is there ---- */

typedef struct indexer {
    unspool_trace *trace;
    unspool_index_options options;
    usp_listener listener;
    unspool_error *error;
    uint64_t done, total; /* bytes of stream files */

    /* The file in hand. */
    const ctf_decoder *decoder;
    const ctf_data_file *data;
    ctf_reader reader;
    usp_buffer entries;
    usp_staging *staging;
} indexer;

/* A trace may come from anywhere, so a link in it is not followed. */
static unspool_status check_plain(const char *path, mode_t kind, unspool_error *error)
{
    struct stat about;
    if (lstat(path, &about) != 0 || (about.st_mode & S_IFMT) == kind)
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(path),
                    "cannot write an index here: this is no plain %s",
                    kind == S_IFDIR ? "folder" : "file");
}

static unspool_status stage_index(indexer *x)
{
    usp_arena arena = {0};
    const char *file = x->data->file.path, *name = usp_file_name(file);
    const char *folder = usp_arena_format(&arena, "%.*sindex", (int)(name - file), file);
    const char *path = folder ? usp_arena_format(&arena, "%s/%s.idx", folder, name) : NULL;
    unspool_status status =
        path ? check_plain(folder, S_IFDIR, x->error) : usp_fail_memory(x->error);
    if (status == UNSPOOL_OK && mkdir(folder, 0777) != 0 && errno != EEXIST)
        status = usp_fail_system(x->error, errno, folder, "create");
    if (status == UNSPOOL_OK)
        status = check_plain(path, S_IFREG, x->error);
    if (status == UNSPOOL_OK)
        status = usp_stage_file(path, &x->staging, x->error);
    usp_arena_free(&arena);
    return status;
}

static unspool_status flush(indexer *x)
{
    if (x->entries.failed || x->reader.window.failed)
        return usp_fail_memory(x->error);
    if (!x->staging)
        USP_TRY(stage_index(x));
    size_t size = x->entries.size;
    x->entries.size = 0;
    return usp_staging_append(x->staging, NULL, x->entries.data, size, x->error);
}

/* Reads the packet at `offset`, or tells why no reader would trust an index of this file. */
static bool read_packet(indexer *x, uint64_t offset, ctf_packet *packet)
{
    const ctf_file *file = &x->data->file;
    unspool_notice_kind kind = UNSPOOL_NOTICE_WARNING;
    const char *cause = NULL;
    if (!ctf_packet_read(x->decoder, x->data->stream, &x->reader, offset, packet)) {
        bool is_zeros = ctf_reader_skip_zeros(&x->reader, offset, file->size) == file->size;
        kind = is_zeros ? kind : UNSPOOL_NOTICE_FAULT;
        cause = is_zeros ? "the file ends in zeros" : "the packet's head is damaged";
    } else if (packet->total_bits / 8 > file->size - offset) {
        kind = UNSPOOL_NOTICE_FAULT;
        cause = "the packet runs past the end of the file";
    } else if (!ctf_packet_has_size(packet)) {
        cause = "the stream has no packets";
    } else if (packet->end < packet->begin) {
        cause = "the packet has no end time after its begin time";
    }
    if (cause)
        usp_notify(&x->listener, kind, USP_AT_OFFSET(file->path, offset), "not indexed, since %s",
                   cause);
    return !cause;
}

static bool is_cancelled(const indexer *x, uint64_t done)
{
    unspool_progress_fn *on_progress = x->options.on_progress;
    return atomic_load(&x->trace->cancelled) ||
           (on_progress && !on_progress(x->options.context, done, x->total));
}

/* Gives UNSPOOL_END if the file cannot have an index. */
static unspool_status write_index(indexer *x)
{
    ctf_index_append_header(&x->entries);
    for (uint64_t offset = 0; offset < x->data->file.size;) {
        ctf_packet packet;
        uint64_t roles[USP_ROLE_COUNT] = {0};
        if (!read_packet(x, offset, &packet))
            return UNSPOOL_END;
        ctf_packet_roles(&packet, roles);
        ctf_index_append(&x->entries, offset, roles);
        offset += packet.total_bits / 8;
        x->reader.read_ahead = packet.total_bits <= SMALL_PACKET_BITS ? GATHERED_BYTES : 0;
        if (x->entries.size < GATHERED_BYTES)
            continue;
        USP_TRY(flush(x));
        if (is_cancelled(x, x->done + offset))
            return UNSPOOL_CANCELLED;
    }
    USP_TRY(flush(x));
    return usp_staging_commit(x->staging, x->error);
}

static unspool_status index_file(indexer *x, const ctf_data_file *data)
{
    unspool_status status = data->stray_kind ? UNSPOOL_END : UNSPOOL_OK;
    if (!data->stray_kind && !data->index_is_sound) {
        x->data = data;
        x->entries.size = 0;
        ctf_reader_use(&x->reader, &data->file);
        status = write_index(x);
        usp_staging_close(x->staging);
        x->staging = NULL;
    }
    if (status == UNSPOOL_OK && x->options.on_index)
        x->options.on_index(x->options.context, data->file.path, !data->index_is_sound);
    if (status != UNSPOOL_OK && status != UNSPOOL_END)
        return status;
    x->done += data->file.size;
    return is_cancelled(x, x->done) ? UNSPOOL_CANCELLED : UNSPOOL_OK;
}

static unspool_status measure(indexer *x, const unspool_source *source)
{
    const ctf_source *ctf = ctf_source_of(source);
    bool on_disk = ctf != NULL;
    for (size_t i = 0; on_disk && i < ctf->file_count; i++) {
        on_disk = !ctf->files[i].file.bytes && !ctf->files[i].file.stored_path;
        x->total += ctf->files[i].file.size;
    }
    return on_disk ? UNSPOOL_OK
                   : usp_fail(x->error, UNSPOOL_ERROR_UNSUPPORTED, USP_IN_FILE(source->info.path),
                              "only a CTF trace in a folder can be indexed");
}

unspool_status unspool_index(unspool_trace *trace, const unspool_index_options *options,
                             unspool_error *error)
{
    indexer x = {.trace = trace, .error = error};
    USP_TRY(usp_copy_options(&x.options, sizeof x.options, options, error));
    x.listener = (usp_listener){x.options.on_notice, x.options.context};
    if (trace->live)
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "a live session or a pipe cannot be indexed");
    size_t count = usp_list_count(&trace->sources);
    for (size_t i = 0; i < count; i++)
        USP_TRY(measure(&x, usp_list_at(&trace->sources, i)));
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; i < count; i++) {
        const ctf_source *source = ctf_source_of(usp_list_at(&trace->sources, i));
        x.decoder = source->decoder;
        for (size_t j = 0; status == UNSPOOL_OK && j < source->file_count; j++)
            status = index_file(&x, &source->files[j]);
    }
    ctf_reader_close(&x.reader);
    usp_buffer_free(&x.entries);
    return status;
}
