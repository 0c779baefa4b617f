/* One output file that cannot harm the trace that it is made from. */
#include <elf.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unspool/write.h>

#include "io/file.h"
#include "io/staging.h"
#include "model/trace.h"

#define GATHERED_BYTES (64u << 10)

struct unspool_file {
    usp_staging *staging;
    usp_buffer gathered; /* small writes */
    unspool_error failure;
};

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool has_metadata(const char *folder)
{
    char path[PATH_MAX + sizeof "/../metadata"];
    snprintf(path, sizeof path, "%s/metadata", folder);
    return usp_is_file(path);
}

/* Which binaries a trace needs is known only once it has been read. */
static bool is_binary(const char *file)
{
    char magic[SELFMAG];
    size_t got = 0;
    int descriptor;
    if (usp_file_open(file, &descriptor, NULL) != UNSPOOL_OK)
        return false;
    usp_file_read(descriptor, file, 0, magic, sizeof magic, &got, NULL);
    close(descriptor);
    return got == sizeof magic && memcmp(magic, ELFMAG, sizeof magic) == 0;
}

/* `file` is a real path. A trace's own files may be links to anywhere. */
static bool belongs_to_trace(const char *file, const unspool_trace *trace)
{
    for (size_t i = 0; i < trace->unpacked.archives.count; i++)
        if (same_file(file, trace->unpacked.archives.items[i]))
            return true;
    for (size_t i = 0; i < usp_list_count(&trace->sources); i++) {
        const unspool_source *source = usp_list_at(&trace->sources, i);
        char metadata[PATH_MAX];
        snprintf(metadata, sizeof metadata, "%s/metadata", source->info.path);
        if (same_file(file, source->info.path) || same_file(file, metadata) ||
            usp_is_within(file, source->info.path))
            return true;
    }
    for (size_t i = 0; i < usp_list_count(&trace->streams); i++) {
        const unspool_stream *stream = usp_list_at(&trace->streams, i);
        if (stream->info.source->info.metadata && same_file(file, stream->info.name))
            return true;
    }
    return false;
}

static bool reads_ctf(const unspool_trace *trace)
{
    for (size_t i = 0; trace && i < usp_list_count(&trace->sources); i++)
        if (((const unspool_source *)usp_list_at(&trace->sources, i))->info.metadata)
            return true;
    return false;
}

static unspool_status check_target(const char *path, const unspool_file_options *options,
                                   unspool_error *error)
{
    const unspool_trace *trace = options->trace;
    char resolved[PATH_MAX], above[PATH_MAX];
    bool exists = realpath(path, resolved) != NULL;
    if (exists && !usp_is_file(resolved))
        return UNSPOOL_OK;
    bool is_input = exists && trace && belongs_to_trace(resolved, trace);
    for (size_t i = 0; i < options->input_count; i++)
        is_input |= same_file(path, options->inputs[i]);

    if (!exists)
        snprintf(resolved, sizeof resolved, "%s", path);
    const char *folder = dirname(resolved);
    snprintf(above, sizeof above, "%s", folder);
    is_input |= exists && reads_ctf(trace) && strcmp(usp_file_name(folder), "index") == 0 &&
                has_metadata(dirname(above));
    const char *problem = NULL;
    if (is_input)
        problem = "would overwrite a file of the input";
    else if (exists && trace && is_binary(path))
        problem = "would overwrite an ELF file, which the input may need";
    else if (reads_ctf(trace) && has_metadata(folder))
        problem = "is in a trace's folder, where it would be taken for a stream";
    return problem ? usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(path), "the output %s", problem)
                   : UNSPOOL_OK;
}

unspool_status unspool_file_create(const char *path, const unspool_file_options *options,
                                   unspool_file **file, unspool_error *error)
{
    *file = NULL;
    unspool_file_options ours;
    USP_TRY(usp_copy_options(&ours, sizeof ours, options, error));
    if (path)
        USP_TRY(check_target(path, &ours, error));
    unspool_file *made = calloc(1, sizeof *made);
    if (!made)
        return usp_fail_memory(error);
    unspool_status status = usp_stage_file(path, &made->staging, error);
    if (status < 0)
        free(made);
    else
        *file = made;
    return status;
}

static void put(unspool_file *file, const void *bytes, size_t size)
{
    if (file->failure.code == UNSPOOL_OK)
        usp_staging_append(file->staging, NULL, bytes, size, &file->failure);
}

static void flush(unspool_file *file)
{
    if (file->gathered.failed && file->failure.code == UNSPOOL_OK)
        usp_fail_memory(&file->failure);
    put(file, file->gathered.data, file->gathered.size);
    file->gathered.size = 0;
}

int unspool_file_write(void *context, const void *bytes, size_t size)
{
    unspool_file *file = context;
    if (file->gathered.size + size > GATHERED_BYTES)
        flush(file);
    if (size > GATHERED_BYTES)
        put(file, bytes, size);
    else
        usp_append(&file->gathered, bytes, size);
    if (file->failure.code == UNSPOOL_OK)
        return 0;
    return file->failure.system_error ? file->failure.system_error : ENOMEM;
}

unspool_status unspool_file_commit(unspool_file *file, unspool_error *error)
{
    flush(file);
    if (file->failure.code == UNSPOOL_OK)
        return usp_staging_commit(file->staging, error);
    if (error)
        *error = file->failure;
    return file->failure.code;
}

void unspool_file_close(unspool_file *file)
{
    if (!file)
        return;
    usp_staging_close(file->staging);
    usp_buffer_free(&file->gathered);
    free(file);
}
