#include "formats/ctf/stream/source.h"

#include <stdlib.h>

#include "base/pool.h"
#include "formats/ctf/metadata/load.h"
#include "formats/ctf/stream/interleave.h"

/* Below this, starting threads costs more than the packet tables do. */
#define FILES_FOR_THREADS 16
#define BYTES_FOR_THREADS ((uint64_t)16 << 20)

typedef struct stored_source {
    ctf_source ctf;
    usp_arena arena;
    ctf_schema *schema;
    ctf_decoder *decoder;
    ctf_stream *streams;
    size_t stream_count;
    uint64_t grain;
} stored_source;

const ctf_source *ctf_source_of(const unspool_source *source)
{
    return usp_source_has(source, USP_HAS_CTF_PACKETS) ? USP_CONTAINER(source, ctf_source, source)
                                                       : NULL;
}

void ctf_source_describe(ctf_source *source, ctf_schema *schema, int64_t shift_ns)
{
    unspool_source_info *info = &source->source.info;
    info->format = schema->version == 1 ? "CTF 1.8" : "CTF 2";
    info->uid = schema->identity.uid;
    info->metadata = schema->text;
    info->env = schema->env;
    info->env_count = schema->env_count;
    source->source.capabilities |= USP_HAS_TIME | USP_HAS_CTF_PACKETS;
    source->source.name_space = schema->identity.name_space;
    for (size_t i = 0; i < schema->clock_count; i++)
        schema->clocks[i]->shift_ns = shift_ns;
}

static void close_source(unspool_source *base)
{
    stored_source *source = USP_CONTAINER(base, stored_source, ctf.source);
    for (size_t i = 0; i < source->stream_count; i++)
        free(source->streams[i].spans.items);
    for (size_t i = 0; i < source->ctf.file_count; i++) {
        ctf_data_file *data = &source->ctf.files[i];
        for (size_t j = 0; j < data->share_count; j++)
            free(data->shares[j].spans.items);
        free(data->shares);
        free(data->spans.items);
    }
    ctf_decoder_free(source->decoder);
    ctf_schema_free(source->schema);
    usp_arena_free(&source->arena);
    free(source);
}

static const usp_source_ops SOURCE_OPS = {.close = close_source};

void ctf_source_align(unspool_source *base, const usp_correction *correction)
{
    if (base->ops != &SOURCE_OPS)
        return;
    stored_source *source = USP_CONTAINER(base, stored_source, ctf.source);
    for (size_t i = 0; i < source->schema->clock_count; i++) {
        source->schema->clocks[i]->is_aligned = true;
        source->schema->clocks[i]->correction = *correction;
    }
    for (size_t i = 0; i < source->stream_count; i++)
        if (source->streams[i].classes)
            ctf_stream_describe_times(&source->streams[i]);
}

static void copy_file(usp_arena *arena, ctf_file *file)
{
    if (file->path)
        file->path = usp_arena_string(arena, file->path);
    if (file->stored_path)
        file->stored_path = usp_arena_string(arena, file->stored_path);
    if (file->bytes)
        file->bytes = usp_arena_copy(arena, file->bytes, file->size);
}

static void copy_folders(stored_source *source, const ctf_folder *folders, size_t count)
{
    usp_arena *arena = &source->arena;
    unspool_source *base = &source->ctf.source;
    const char *host = usp_source_text(base, "hostname");
    const char *below = count == 1 ? folders->relative_path : "";
    base->info.name =
        usp_arena_format(arena, "%s%s%s", host ? host : "", host && *below ? "/" : "", below);
    base->info.path = usp_arena_string(arena, folders->path);
    size_t file_count = 0;
    for (size_t i = 0; i < count; i++)
        file_count += folders[i].file_count;
    source->ctf.files = USP_NEW_ARRAY(arena, ctf_data_file, file_count);
    for (size_t i = 0; i < count && !arena->failed; i++) {
        for (size_t j = 0; j < folders[i].file_count; j++) {
            ctf_data_file *data = &source->ctf.files[source->ctf.file_count++];
            *data = folders[i].files[j];
            data->folder = i;
            copy_file(arena, &data->file);
            copy_file(arena, &data->index);
        }
    }
}

static void build_table(void *context, size_t index)
{
    stored_source *source = context;
    ctf_table_build(source->decoder, &source->ctf.files[index], source->grain);
    ctf_split_interleaved(source->decoder, &source->ctf.files[index], source->grain);
}

static void build_tables(stored_source *source, size_t jobs)
{
    uint64_t unindexed = 0;
    for (size_t i = 0; i < source->ctf.file_count; i++)
        unindexed += source->ctf.files[i].index.size ? 0 : source->ctf.files[i].file.size;
    bool is_large = source->ctf.file_count >= FILES_FOR_THREADS || unindexed >= BYTES_FOR_THREADS;
    usp_parallel_for(is_large ? jobs : 1, source->ctf.file_count, build_table, source);
}

static bool has_identity(const ctf_data_file *data)
{
    return data->stream && data->has_stream_id;
}

/* Brings the files of each stream together, and leaves the others in path order. */
static int compare_files(const void *left, const void *right)
{
    const ctf_data_file *a = *(ctf_data_file *const *)left, *b = *(ctf_data_file *const *)right;
    int order = has_identity(b) - has_identity(a);
    if (!order && has_identity(a))
        order = a->stream != b->stream ? USP_COMPARE(a->stream, b->stream)
                                       : USP_COMPARE(a->stream_id, b->stream_id);
    return order ? order : USP_COMPARE(a->place, b->place);
}

/* Without a clock, nothing tells the order of two files in one folder. */
static bool continues(const ctf_data_file *earlier, const ctf_data_file *data)
{
    return has_identity(earlier) && has_identity(data) && earlier->stream == data->stream &&
           earlier->stream_id == data->stream_id &&
           (data->stream->stream_class->clock || earlier->folder != data->folder);
}

/* Lists the files that make streams, with an interleaved one's shares in its place. Gives NULL when
 * out of memory. */
static ctf_data_file **list_files(stored_source *source, const usp_opening *opening, size_t *count)
{
    size_t most = 0;
    for (size_t i = 0; i < source->ctf.file_count; i++) {
        if (source->ctf.files[i].out_of_memory)
            return NULL;
        most += USP_MAX(source->ctf.files[i].share_count, 1);
    }
    ctf_data_file **files = USP_NEW_ARRAY(&source->arena, ctf_data_file *, most);
    if (!files)
        return NULL;
    *count = 0;
    for (size_t i = 0; i < source->ctf.file_count; i++) {
        ctf_data_file *data = &source->ctf.files[i];
        if (data->stray_kind)
            usp_notify(&opening->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(data->file.path),
                       "this is %s and no data stream, so it is left out", data->stray_kind);
        else if (!data->share_count)
            files[(*count)++] = data;
        for (size_t j = 0; j < data->share_count; j++)
            files[(*count)++] = &data->shares[j];
    }
    for (size_t i = 0; i < *count; i++)
        files[i]->place = i;
    return files;
}

static unspool_status add_streams(stored_source *source, const usp_opening *opening)
{
    size_t count;
    ctf_data_file **files = list_files(source, opening, &count);
    source->streams = files ? USP_NEW_ARRAY(&source->arena, ctf_stream, count) : NULL;
    if (!source->streams)
        return usp_fail_memory(opening->error);
    usp_sort(files, count, sizeof(ctf_data_file *), compare_files);
    uint64_t next_id = 0; /* for streams without an ID, which come after those with one */
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && continues(files[end - 1], files[end]))
            end++;
        ctf_stream *stream = &source->streams[source->stream_count++];
        stream->decoder = source->decoder;
        stream->classes = files[first]->stream;
        stream->id = files[first]->stream_id;
        if (stream->classes && !files[first]->has_stream_id)
            stream->id = next_id;
        if (stream->classes)
            next_id = USP_MAX(next_id, stream->id + 1);
        if (!ctf_stream_gather(stream, files + first, end - first))
            return usp_fail_memory(opening->error);
        USP_TRY(ctf_stream_add(stream, &source->ctf.source, opening->error));
    }
    return UNSPOOL_OK;
}

unspool_status ctf_source_add(const usp_opening *opening, ctf_schema *schema,
                              const ctf_folder *folders, size_t count, uint64_t grain)
{
    stored_source *source = calloc(1, sizeof *source);
    if (!source) {
        ctf_schema_free(schema);
        return usp_fail_memory(opening->error);
    }
    unspool_source *base = &source->ctf.source;
    base->ops = &SOURCE_OPS;
    base->capabilities = USP_CAN_SEEK;
    source->grain = grain;
    source->schema = schema;
    ctf_source_describe(&source->ctf, source->schema, usp_opening_shift(opening, folders->path));
    copy_folders(source, folders, count);
    USP_TRY(usp_trace_add_source(opening->trace, base, opening->error));
    if (source->arena.failed)
        return usp_fail_memory(opening->error);
    USP_TRY(ctf_decoder_create(base, source->schema, NULL, &source->decoder, opening->error));
    source->ctf.decoder = source->decoder;
    build_tables(source, opening->trace->jobs);
    return add_streams(source, opening);
}
