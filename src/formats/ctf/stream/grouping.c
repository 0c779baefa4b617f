#include "formats/ctf/stream/grouping.h"
#include "formats/ctf/metadata/load.h"

#include <stdlib.h>

typedef struct ctf_group {
    ctf_schema *schema;
    const char *schema_folder;
    USP_VECTOR(ctf_folder) folders;
} ctf_group;

static size_t class_count(const ctf_schema *schema)
{
    size_t count = schema->stream_count;
    for (size_t i = 0; i < schema->stream_count; i++)
        count += schema->streams[i].event_count;
    return count;
}

/* Metadata only grows, so the schema with the most classes can decode all the folders. This keeps
 * that one, and frees the other. */
static void keep_fuller_schema(ctf_group *group, ctf_schema *schema, const char *path)
{
    int order = group->schema ? USP_COMPARE(class_count(schema), class_count(group->schema)) : 1;
    if (order < 0 || (order == 0 && strcmp(path, group->schema_folder) > 0)) {
        ctf_schema_free(schema);
        return;
    }
    ctf_schema_free(group->schema);
    group->schema = schema;
    group->schema_folder = path;
}

static ctf_group *find_group(ctf_grouping *grouping, const usp_identity *identity)
{
    usp_buffer key = {0};
    if (identity->name && identity->uid)
        usp_append_format(&key, "%s%c%s%c%s", identity->name_space ? identity->name_space : "", 0,
                          identity->name, 0, identity->uid);
    ctf_group *group =
        key.size ? usp_name_map_get(&grouping->by_identity, key.data, key.size) : NULL;
    if (!group) {
        group = key.failed ? NULL : USP_NEW(&grouping->arena, ctf_group);
        if (!group || !USP_PUSH(&grouping->groups, group) ||
            (key.size && !usp_name_map_put(&grouping->by_identity, key.data, key.size, group)))
            group = NULL;
    }
    usp_buffer_free(&key);
    return group;
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const ctf_data_file *)a)->file.path, ((const ctf_data_file *)b)->file.path);
}

unspool_status ctf_grouping_add(ctf_grouping *grouping, ctf_folder folder, ctf_data_files *files,
                                const void *metadata, size_t size)
{
    const usp_opening *opening = grouping->opening;
    usp_sort(files->items, files->count, sizeof *files->items, compare_files);
    folder.files =
        usp_arena_copy(&grouping->arena, files->items, files->count * sizeof *files->items);
    folder.file_count = files->count;
    for (size_t i = 0; i < files->count; i++)
        grouping->bytes += files->items[i].file.size;
    const char *path = usp_arena_format(&grouping->arena, "%s/metadata", folder.path);
    if (grouping->arena.failed)
        return usp_fail_memory(opening->error);
    ctf_schema *schema;
    USP_TRY(ctf_schema_parse(metadata, size, path, &opening->listener, &schema, opening->error));
    ctf_group *group = find_group(grouping, &schema->identity);
    if (!group || !USP_PUSH(&group->folders, folder)) {
        ctf_schema_free(schema);
        return usp_fail_memory(opening->error);
    }
    keep_fuller_schema(group, schema, folder.path);
    return UNSPOOL_OK;
}

unspool_status ctf_grouping_tolerate(ctf_grouping *grouping, unspool_status status)
{
    unspool_error *error = grouping->opening->error;
    if (status >= 0 || status == UNSPOOL_ERROR_MEMORY || status == UNSPOOL_ERROR_LIMIT)
        return status;
    return USP_PUSH(&grouping->failures, *error) ? UNSPOOL_OK : usp_fail_memory(error);
}

static int compare_folders(const void *a, const void *b)
{
    return strcmp(((const ctf_folder *)a)->path, ((const ctf_folder *)b)->path);
}

static int compare_groups(const void *a, const void *b)
{
    return compare_folders((*(ctf_group *const *)a)->folders.items,
                           (*(ctf_group *const *)b)->folders.items);
}

static unspool_status add_sources(ctf_grouping *grouping)
{
    const usp_opening *opening = grouping->opening;
    ctf_group **groups = grouping->groups.items;
    if (!grouping->groups.count && grouping->failures.count &&
        !unspool_source_count(opening->trace)) {
        *opening->error = grouping->failures.items[0];
        return opening->error->code;
    }
    for (size_t i = 0; i < grouping->failures.count; i++) {
        const unspool_error *failure = &grouping->failures.items[i];
        usp_notify(&opening->listener, UNSPOOL_NOTICE_FAULT,
                   (usp_place){failure->file, failure->offset, failure->line, failure->column},
                   "%s; the folder is left out", failure->message);
    }
    for (size_t i = 0; i < grouping->groups.count; i++)
        usp_sort(groups[i]->folders.items, groups[i]->folders.count, sizeof(ctf_folder),
                 compare_folders);
    usp_sort(groups, grouping->groups.count, sizeof(ctf_group *), compare_groups);
    for (size_t i = 0; i < grouping->groups.count; i++) {
        ctf_schema *schema = groups[i]->schema;
        groups[i]->schema = NULL;
        USP_TRY(ctf_source_add(opening, schema, groups[i]->folders.items, groups[i]->folders.count,
                               grouping->bytes / CTF_MOST_SPANS));
    }
    return UNSPOOL_OK;
}

unspool_status ctf_grouping_finish(ctf_grouping *grouping, unspool_status status)
{
    if (status == UNSPOOL_OK)
        status = add_sources(grouping);
    for (size_t i = 0; i < grouping->groups.count; i++) {
        ctf_schema_free(grouping->groups.items[i]->schema);
        free(grouping->groups.items[i]->folders.items);
    }
    free(grouping->groups.items);
    free(grouping->failures.items);
    usp_name_map_free(&grouping->by_identity);
    usp_arena_free(&grouping->arena);
    return status;
}
