/* One output file that cannot harm the trace that it is made from. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unspool/write.h>

#include "base/file.h"
#include "base/staging.h"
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

static unspool_status check_target(const char *path, const unspool_file_options *options,
                                   unspool_error *error)
{
    char resolved[PATH_MAX], above[PATH_MAX];
    bool exists = realpath(path, resolved) != NULL;
    if (exists && !usp_is_file(resolved))
        return UNSPOOL_OK;
    if (!exists)
        snprintf(resolved, sizeof resolved, "%s", path);
    const char *folder = dirname(resolved);
    snprintf(above, sizeof above, "%s", folder);

    bool is_input = false, reads_ctf = false;
    for (size_t i = 0; i < options->input_count; i++)
        is_input |= same_file(path, options->inputs[i]);
    for (size_t i = 0; options->trace && i < usp_list_count(&options->trace->sources); i++) {
        const unspool_source *source = usp_list_at(&options->trace->sources, i);
        is_input |= same_file(path, source->info.path);
        is_input |= exists && same_file(folder, source->info.path);
        reads_ctf |= source->info.metadata != NULL;
    }
    is_input |= exists && reads_ctf && strcmp(usp_file_name(folder), "index") == 0 &&
                has_metadata(dirname(above));
    if (is_input)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(path),
                        "the output would overwrite a file of the input");
    if (reads_ctf && has_metadata(folder))
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(path),
                        "the output is in a trace's folder, where it would be taken for a stream");
    return UNSPOOL_OK;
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
