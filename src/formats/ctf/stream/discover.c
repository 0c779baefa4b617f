/* Finding the traces in folders, and the files of each. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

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

static ctf_file file_on_disk(const char *path)
{
    struct stat about;
    bool is_file = path && stat(path, &about) == 0 && S_ISREG(about.st_mode);
    return (ctf_file){.path = path, .size = is_file ? (uint64_t)about.st_size : 0};
}

static unspool_status list_files(search *found, const char *folder, ctf_data_files *files)
{
    unspool_error *error = found->grouping.opening->error;
    DIR *listing = opendir(folder);
    if (!listing)
        return usp_fail_system(error, errno, folder, "list");
    unspool_status status = UNSPOOL_OK;
    for (const struct dirent *entry; status == UNSPOOL_OK && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!is_data_name(name))
            continue;
        ctf_data_file data = {
            .file = file_on_disk(usp_arena_format(&found->grouping.arena, "%s/%s", folder, name))};
        if (!data.file.size)
            continue;
        data.index =
            file_on_disk(usp_arena_format(&found->grouping.arena, "%s/index/%s.idx", folder, name));
        if (!USP_PUSH(files, data))
            status = usp_fail_memory(error);
        else if (++found->file_count > CTF_MAX_FILES)
            status = usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(folder),
                              "there are more stream files than the limit of %d", CTF_MAX_FILES);
    }
    closedir(listing);
    return status;
}

static unspool_status add_folder(search *found, const char *folder, const char *relative_path)
{
    unspool_error *error = found->grouping.opening->error;
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return usp_fail_system(error, errno, folder, "open");
    if (usp_name_map_get(&found->seen, real, strlen(real)))
        return UNSPOOL_OK;
    ctf_folder chunk = {.path = usp_arena_string(&found->grouping.arena, real),
                        .relative_path = usp_arena_string(&found->grouping.arena, relative_path)};
    const char *metadata_path = usp_arena_format(&found->grouping.arena, "%s/metadata", real);
    if (found->grouping.arena.failed || !usp_name_map_put(&found->seen, real, strlen(real), found))
        return usp_fail_memory(error);
    usp_buffer metadata = {0};
    ctf_data_files files = {0};
    unspool_status status = usp_file_load(metadata_path, CTF_MAX_METADATA_BYTES, &metadata, error);
    if (status == UNSPOOL_OK)
        status = list_files(found, chunk.path, &files);
    if (status == UNSPOOL_OK)
        status = ctf_grouping_add(&found->grouping, chunk, &files, metadata.data, metadata.size);
    free(files.items);
    usp_buffer_free(&metadata);
    return ctf_grouping_tolerate(&found->grouping, status);
}

static bool holds_metadata(const char *folder)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/metadata", folder) < (int)sizeof path &&
           usp_is_file(path);
}

/* What a killed writer leaves (see base/staging.h). It is read only if the user names it. */
static bool is_draft(const FTSENT *entry)
{
    return entry->fts_level && fnmatch("*.unspool-partial", entry->fts_name, 0) == 0;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static unspool_status search_folder(search *found, const char *root)
{
    unspool_error *error = found->grouping.opening->error;
    char *roots[] = {(char *)root, NULL};
    FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    if (!tree)
        return usp_fail_system(error, errno, root, "list");
    unspool_status status = UNSPOOL_OK;
    size_t traces = 0;
    for (FTSENT *entry; status == UNSPOOL_OK && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_DNR && !entry->fts_level) {
            status = usp_fail_system(error, entry->fts_errno, root, "list");
        } else if (entry->fts_info == FTS_DNR) {
            usp_notify(&found->grouping.opening->listener, UNSPOOL_NOTICE_WARNING,
                       USP_IN_FILE(entry->fts_path), "this folder cannot be searched for traces");
        } else if (entry->fts_info == FTS_D && is_draft(entry)) {
            fts_set(tree, entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_D && holds_metadata(entry->fts_path)) {
            const char *below = entry->fts_level ? entry->fts_path + strlen(root) : "";
            status = add_folder(found, entry->fts_path, below + strspn(below, "/"));
            fts_set(tree, entry, FTS_SKIP);
            traces++;
        }
    }
    fts_close(tree);
    if (status == UNSPOOL_OK && !traces)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(root),
                        "no trace was found here: a CTF trace is a folder with a 'metadata' file, "
                        "and a CoreSight snapshot one with a 'snapshot.ini'");
    return status;
}

static unspool_status search_path(search *found, const char *path)
{
    unspool_error *error = found->grouping.opening->error;
    struct stat about;
    if (stat(path, &about) != 0)
        return usp_fail_system(error, errno, path, "open");
    if (S_ISDIR(about.st_mode))
        return search_folder(found, path);
    const char *name = usp_file_name(path);
    const char *folder =
        usp_arena_format(&found->grouping.arena, "%.*s.", (int)(name - path), path);
    if (!folder)
        return usp_fail_memory(error);
    if (strcmp(name, "metadata") == 0)
        return add_folder(found, folder, "");
    return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(path), "%s",
                    holds_metadata(folder)
                        ? "this is one file of a CTF trace; name the folder that holds it"
                        : "this file is no trace of a known kind; a CTF trace is a folder, and a "
                          "raw CoreSight buffer needs its protocol to be named");
}

static unspool_status finish(search *found, unspool_status status)
{
    usp_name_map_free(&found->seen);
    return ctf_grouping_finish(&found->grouping, status);
}

unspool_status ctf_open_folders(const usp_opening *opening, const char *const *paths, size_t count)
{
    search found = {.grouping.opening = opening};
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; status == UNSPOOL_OK && i < count; i++)
        status = search_path(&found, paths[i]);
    return finish(&found, status);
}

static ctf_file file_in_memory(search *found, const char *path, const ctf_memory_file *part)
{
    if (!part)
        return (ctf_file){0};
    return (ctf_file){usp_arena_format(&found->grouping.arena, "%s/%s", path, part->name),
                      part->bytes, part->size};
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
