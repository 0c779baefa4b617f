/* Finding the traces in folders, and the files of each. */
#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "ctf/stream/source.h"

/* The packet tables of all the inputs have about this many spans at most. */
#define MOST_SPANS 100000
#define CTF_MAX_FILES 1000000

typedef USP_VECTOR(ctf_data_file) data_files;

typedef struct search {
    const usp_opening *opening;
    usp_arena arena;
    USP_VECTOR(ctf_chunk) chunks;
    usp_name_map seen; /* by real path, since arguments and links may lead to a folder twice */
    uint64_t bytes;
    size_t file_count;
} search;

static bool is_data_name(const char *name)
{
    return name[0] != '.' && strcmp(name, "metadata") != 0 && !strchr(name, '/');
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const ctf_data_file *)a)->file.path, ((const ctf_data_file *)b)->file.path);
}

static unspool_status add_chunk(search *found, ctf_chunk chunk, data_files *files,
                                const void *metadata, size_t size)
{
    const usp_opening *opening = found->opening;
    usp_sort(files->items, files->count, sizeof *files->items, compare_paths);
    chunk.files = usp_arena_copy(&found->arena, files->items, files->count * sizeof *files->items);
    chunk.file_count = files->count;
    for (size_t i = 0; i < files->count; i++)
        found->bytes += files->items[i].file.size;
    const char *path = usp_arena_format(&found->arena, "%s/metadata", chunk.path);
    if (found->arena.failed || !USP_PUSH(&found->chunks, chunk))
        return usp_fail_memory(opening->error);
    return ctf_schema_parse(metadata, size, path, &opening->listener,
                            &found->chunks.items[found->chunks.count - 1].schema, opening->error);
}

static ctf_file file_on_disk(const char *path)
{
    struct stat about;
    bool is_file = path && stat(path, &about) == 0 && S_ISREG(about.st_mode);
    return (ctf_file){.path = path, .size = is_file ? (uint64_t)about.st_size : 0};
}

static unspool_status list_files(search *found, const char *folder, data_files *files)
{
    unspool_error *error = found->opening->error;
    DIR *listing = opendir(folder);
    if (!listing)
        return usp_fail_system(error, errno, folder, "list");
    unspool_status status = UNSPOOL_OK;
    for (const struct dirent *entry; status == UNSPOOL_OK && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!is_data_name(name))
            continue;
        ctf_data_file data = {
            .file = file_on_disk(usp_arena_format(&found->arena, "%s/%s", folder, name))};
        if (!data.file.size)
            continue;
        data.index = file_on_disk(usp_arena_format(&found->arena, "%s/index/%s.idx", folder, name));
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
    unspool_error *error = found->opening->error;
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return usp_fail_system(error, errno, folder, "open");
    if (usp_name_map_get(&found->seen, real, strlen(real)))
        return UNSPOOL_OK;
    ctf_chunk chunk = {.path = usp_arena_string(&found->arena, real),
                       .relative_path = usp_arena_string(&found->arena, relative_path)};
    const char *metadata_path = usp_arena_format(&found->arena, "%s/metadata", real);
    if (found->arena.failed || !usp_name_map_put(&found->seen, real, strlen(real), found))
        return usp_fail_memory(error);
    usp_buffer metadata = {0};
    data_files files = {0};
    unspool_status status = usp_file_load(metadata_path, CTF_MAX_METADATA_BYTES, &metadata, error);
    if (status == UNSPOOL_OK)
        status = list_files(found, chunk.path, &files);
    if (status == UNSPOOL_OK)
        status = add_chunk(found, chunk, &files, metadata.data, metadata.size);
    free(files.items);
    usp_buffer_free(&metadata);
    return status;
}

static bool holds_metadata(const char *folder)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/metadata", folder) < (int)sizeof path &&
           usp_is_file(path);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static unspool_status search_folder(search *found, const char *root)
{
    unspool_error *error = found->opening->error;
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
            usp_notify(&found->opening->listener, UNSPOOL_NOTICE_WARNING,
                       USP_IN_FILE(entry->fts_path), "this folder cannot be searched for traces");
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
    unspool_error *error = found->opening->error;
    struct stat about;
    if (stat(path, &about) != 0)
        return usp_fail_system(error, errno, path, "open");
    if (S_ISDIR(about.st_mode))
        return search_folder(found, path);
    const char *name = usp_file_name(path);
    const char *folder = usp_arena_format(&found->arena, "%.*s.", (int)(name - path), path);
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

static bool has_identity(const ctf_chunk *chunk)
{
    return chunk->schema->identity.name && chunk->schema->identity.uid;
}

static int compare_identities(const ctf_chunk *a, const ctf_chunk *b)
{
    if (!has_identity(a) || !has_identity(b))
        return has_identity(b) - has_identity(a);
    const usp_identity *first = &a->schema->identity, *second = &b->schema->identity;
    int order = usp_compare_optional(first->name_space, second->name_space);
    if (!order)
        order = strcmp(first->name, second->name);
    return order ? order : strcmp(first->uid, second->uid);
}

static int compare_chunks(const void *left, const void *right)
{
    const ctf_chunk *a = left, *b = right;
    int order = compare_identities(a, b);
    return order ? order : strcmp(a->path, b->path);
}

typedef struct group {
    ctf_chunk *chunks;
    size_t count;
} group;

static int compare_groups(const void *a, const void *b)
{
    return strcmp(((const group *)a)->chunks->path, ((const group *)b)->chunks->path);
}

/* Folders with one identity are chunks of one trace. */
static unspool_status add_traces(search *found)
{
    ctf_chunk *chunks = found->chunks.items;
    size_t count = found->chunks.count, group_count = 0;
    group *groups = USP_NEW_ARRAY(&found->arena, group, count);
    if (!groups)
        return usp_fail_memory(found->opening->error);
    usp_sort(chunks, count, sizeof *chunks, compare_chunks);
    for (size_t i = 0; i < count; i++) {
        if (!i || !has_identity(&chunks[i]) || compare_identities(&chunks[i - 1], &chunks[i]))
            groups[group_count++].chunks = &chunks[i];
        groups[group_count - 1].count++;
    }
    usp_sort(groups, group_count, sizeof *groups, compare_groups);
    for (size_t i = 0; i < group_count; i++)
        USP_TRY(ctf_source_add(found->opening, groups[i].chunks, groups[i].count,
                               found->bytes / MOST_SPANS));
    return UNSPOOL_OK;
}

static unspool_status finish(search *found, unspool_status status)
{
    if (status == UNSPOOL_OK)
        status = add_traces(found);
    for (size_t i = 0; i < found->chunks.count; i++)
        ctf_schema_free(found->chunks.items[i].schema);
    free(found->chunks.items);
    usp_name_map_free(&found->seen);
    usp_arena_free(&found->arena);
    return status;
}

unspool_status ctf_open_folders(const usp_opening *opening, const char *const *paths, size_t count)
{
    search found = {.opening = opening};
    unspool_status status = UNSPOOL_OK;
    for (size_t i = 0; status == UNSPOOL_OK && i < count; i++)
        status = search_path(&found, paths[i]);
    return finish(&found, status);
}

static ctf_file file_in_memory(search *found, const char *path, const ctf_part *part)
{
    if (!part)
        return (ctf_file){0};
    return (ctf_file){usp_arena_format(&found->arena, "%s/%s", path, part->name), part->bytes,
                      part->size};
}

static unspool_status add_parts(search *found, const char *path, const ctf_part *parts,
                                size_t count, data_files *files)
{
    unspool_error *error = found->opening->error;
    for (size_t i = 0; i < count; i++)
        if (!usp_name_map_put(&found->seen, parts[i].name, strlen(parts[i].name),
                              (void *)&parts[i]))
            return usp_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (!is_data_name(parts[i].name) || !parts[i].size)
            continue;
        const char *index = usp_arena_format(&found->arena, "index/%s.idx", parts[i].name);
        if (!index)
            return usp_fail_memory(error);
        ctf_data_file data = {
            .file = file_in_memory(found, path, &parts[i]),
            .index =
                file_in_memory(found, path, usp_name_map_get(&found->seen, index, strlen(index)))};
        if (found->arena.failed || !USP_PUSH(files, data))
            return usp_fail_memory(error);
    }
    const ctf_part *metadata = usp_name_map_get(&found->seen, "metadata", strlen("metadata"));
    if (!metadata)
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(path),
                        "the trace has no part named 'metadata'");
    return add_chunk(found, (ctf_chunk){.path = path, .relative_path = ""}, files, metadata->bytes,
                     metadata->size);
}

unspool_status ctf_open_memory(const usp_opening *opening, const char *path, const ctf_part *parts,
                               size_t count)
{
    search found = {.opening = opening};
    data_files files = {0};
    unspool_status status = add_parts(&found, path, parts, count, &files);
    free(files.items);
    return finish(&found, status);
}
