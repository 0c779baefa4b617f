/* Finding the files of each trace. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "formats/ctf/metadata/load.h"
#include "formats/ctf/stream/grouping.h"
#include "io/file.h"

#define CTF_MAX_FILES 1000000

typedef struct search {
    ctf_grouping grouping;
    usp_name_map seen; /* by real path, since arguments and links may lead to a folder twice */
    size_t file_count;
} search;

static bool is_data_name(const char *name)
{
    return name[0] != '.' && strcmp(name, "metadata") != 0 && !strchr(name, '/');
}

static ctf_file file_on_disk(search *found, const char *path, const struct stat *about)
{
    ctf_file file = {.path = path, .size = (uint64_t)about->st_size};
    file.stored_path = usp_unpacked_rename(&found->grouping.opening->trace->unpacked,
                                           &found->grouping.arena, &file.path);
    return file;
}

/* Gives false for what is no stream file, and reports it unless it is a folder or empty. */
static bool is_stream_file(const search *found, const char *path, struct stat *about)
{
    const usp_listener *listener = &found->grouping.opening->listener;
    if (stat(path, about) != 0) {
        unspool_error cause;
        int reason = errno;
        bool is_link = lstat(path, about) == 0 && S_ISLNK(about->st_mode);
        bool is_index = strcmp(usp_file_name(path), "index") == 0;
        usp_fail_system(&cause, reason, NULL, is_link ? "follow this link" : "open");
        usp_notify(listener, is_index ? UNSPOOL_NOTICE_WARNING : UNSPOOL_NOTICE_FAULT,
                   USP_IN_FILE(path), "%s; it is left out", cause.message);
        return false;
    }
    if (!S_ISREG(about->st_mode) && !S_ISDIR(about->st_mode))
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(path),
                   "this is %s and no stream file, so it is left out",
                   S_ISFIFO(about->st_mode)   ? "a named pipe"
                   : S_ISSOCK(about->st_mode) ? "a socket"
                                              : "a device");
    return S_ISREG(about->st_mode) && about->st_size;
}

static unspool_status add_file(search *found, const char *folder, const char *name,
                               ctf_data_files *files)
{
    unspool_error *error = found->grouping.opening->error;
    const char *path = usp_arena_format(&found->grouping.arena, "%s/%s", folder, name);
    const char *index = usp_arena_format(&found->grouping.arena, "%s/index/%s.idx", folder, name);
    if (found->grouping.arena.failed)
        return usp_fail_memory(error);
    struct stat about;
    if (!is_stream_file(found, path, &about))
        return UNSPOOL_OK;
    ctf_data_file data = {.file = file_on_disk(found, path, &about)};
    if (stat(index, &about) != 0 || !S_ISREG(about.st_mode))
        about.st_size = 0;
    data.index = file_on_disk(found, index, &about);
    if (!USP_PUSH(files, data))
        return usp_fail_memory(error);
    if (++found->file_count > CTF_MAX_FILES)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(folder),
                        "there are more stream files than the limit of %d", CTF_MAX_FILES);
    return UNSPOOL_OK;
}

static unspool_status list_files(search *found, const char *folder, ctf_data_files *files)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return usp_fail_system(found->grouping.opening->error, errno, folder, "list");
    unspool_status status = UNSPOOL_OK;
    for (const struct dirent *entry; status == UNSPOOL_OK && (entry = readdir(listing));)
        if (is_data_name(entry->d_name))
            status = add_file(found, folder, entry->d_name, files);
    closedir(listing);
    return status;
}

static unspool_status add_folder(search *found, const char *folder, const char *relative_path)
{
    const usp_opening *opening = found->grouping.opening;
    usp_arena *arena = &found->grouping.arena;
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return usp_fail_system(opening->error, errno, folder, "open");
    if (usp_name_map_get(&found->seen, real, strlen(real)))
        return UNSPOOL_OK;
    ctf_folder trace_folder = {
        .path = usp_unpacked_show(&opening->trace->unpacked, arena, usp_arena_string(arena, real)),
        .relative_path = relative_path};
    const char *metadata_path = usp_arena_format(arena, "%s/metadata", real);
    if (arena->failed || !usp_name_map_put(&found->seen, real, strlen(real), found))
        return usp_fail_memory(opening->error);
    usp_buffer metadata = {0};
    ctf_data_files files = {0};
    unspool_status status =
        usp_file_load(metadata_path, CTF_MAX_METADATA_BYTES, &metadata, opening->error);
    if (status == UNSPOOL_OK)
        status = list_files(found, real, &files);
    if (status == UNSPOOL_OK)
        status =
            ctf_grouping_add(&found->grouping, trace_folder, &files, metadata.data, metadata.size);
    free(files.items);
    usp_buffer_free(&metadata);
    return ctf_grouping_tolerate(&found->grouping, status);
}

/* Takes a file that no other format wanted. */
static unspool_status add_by_file(search *found, const char *path)
{
    unspool_error *error = found->grouping.opening->error;
    struct stat about;
    if (stat(path, &about) != 0)
        return usp_fail_system(error, errno, path, "open");
    const char *name = usp_file_name(path);
    int length = (int)(name - path);
    const char *folder = usp_arena_format(&found->grouping.arena, "%.*s.", length, path);
    const char *metadata = usp_arena_format(&found->grouping.arena, "%.*smetadata", length, path);
    if (found->grouping.arena.failed)
        return usp_fail_memory(error);
    if (strcmp(name, "metadata") == 0)
        return add_folder(found, folder, "");
    return usp_fail(
        error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(path), "%s",
        usp_is_file(metadata)
            ? "this is one file of a CTF trace; name the folder that holds it, or give --metadata"
            : "this file is no trace of a known kind; a CTF trace is a folder, a bare CTF stream "
              "needs --metadata, and a "
              "raw CoreSight buffer needs its protocol to be named");
}

static unspool_status finish(search *found, unspool_status status)
{
    usp_name_map_free(&found->seen);
    return ctf_grouping_finish(&found->grouping, status);
}

unspool_status ctf_open_folders(const usp_opening *opening, const usp_input *inputs, size_t count)
{
    search found = {.grouping.opening = opening};
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; status == UNSPOOL_OK && i < count; i++)
        status = inputs[i].is_ctf ? add_folder(&found, inputs[i].path, inputs[i].relative_path)
                                  : add_by_file(&found, inputs[i].path);
    return finish(&found, status);
}

unspool_status ctf_open_files(const usp_opening *opening, ctf_schema *schema,
                              const char *const *paths, size_t count)
{
    ctf_data_files files = {0};
    uint64_t bytes = 0;
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; status == UNSPOOL_OK && i < count; i++) {
        struct stat about;
        if (stat(paths[i], &about) != 0)
            status = usp_fail_system(opening->error, errno, paths[i], "open");
        else if (about.st_size &&
                 !USP_PUSH(&files,
                           (ctf_data_file){.file = {paths[i], .size = (uint64_t)about.st_size},
                                           .was_named = true}))
            status = usp_fail_memory(opening->error);
        else
            bytes += (uint64_t)about.st_size;
    }
    ctf_folder folder = {paths[0], "", files.items, files.count};
    if (status == UNSPOOL_OK)
        status = ctf_source_add(opening, schema, &folder, 1, bytes / CTF_MOST_SPANS);
    else
        ctf_schema_free(schema);
    free(files.items);
    return status;
}

static ctf_file file_in_memory(search *found, const char *path, const ctf_memory_file *part)
{
    if (!part)
        return (ctf_file){0};
    return (ctf_file){.path = usp_arena_format(&found->grouping.arena, "%s/%s", path, part->name),
                      .bytes = part->bytes,
                      .size = part->size};
}

static unspool_status add_parts(search *found, const char *path, const ctf_memory_file *parts,
                                size_t count, ctf_data_files *files)
{
    unspool_error *error = found->grouping.opening->error;
    for (size_t i = 0; i < count; i++)
        if (!usp_name_map_put(&found->seen, parts[i].name, strlen(parts[i].name),
                              (void *)&parts[i]))
            return usp_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (!is_data_name(parts[i].name) || !parts[i].size)
            continue;
        const char *index = usp_arena_format(&found->grouping.arena, "index/%s.idx", parts[i].name);
        if (!index)
            return usp_fail_memory(error);
        ctf_data_file data = {
            .file = file_in_memory(found, path, &parts[i]),
            .index =
                file_in_memory(found, path, usp_name_map_get(&found->seen, index, strlen(index)))};
        if (found->grouping.arena.failed || !USP_PUSH(files, data))
            return usp_fail_memory(error);
    }
    const ctf_memory_file *metadata =
        usp_name_map_get(&found->seen, "metadata", strlen("metadata"));
    if (!metadata)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(path),
                        "the trace has no part named 'metadata'");
    return ctf_grouping_add(&found->grouping, (ctf_folder){.path = path, .relative_path = ""},
                            files, metadata->bytes, metadata->size);
}

unspool_status ctf_open_memory(const usp_opening *opening, const char *path,
                               const ctf_memory_file *parts, size_t count)
{
    search found = {.grouping.opening = opening};
    ctf_data_files files = {0};
    unspool_status status = add_parts(&found, path, parts, count, &files);
    free(files.items);
    return finish(&found, status);
}
