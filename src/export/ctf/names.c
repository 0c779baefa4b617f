#include "export/ctf/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "io/file.h"

#define MAX_LABEL 100

/* What follows the host name in a source's name. */
static const char *path_below_argument(const unspool_source *source)
{
    const char *name = source->info.name, *host = usp_source_text(source, "hostname");
    size_t length = host ? strlen(host) : 0;
    if (!host || strncmp(name, host, length) != 0)
        return name;
    return name + length + (name[length] == '/');
}

/* Whether each source can lie at the same path below the output as it did below the input. */
static bool paths_are_apart(usp_target *const *targets, size_t count)
{
    usp_name_map paths = {0};
    bool apart = true;
    for (size_t i = 0; apart && i < count; i++) {
        const char *path = path_below_argument(targets[i]->source);
        apart = usp_name_is_inside(path) && !usp_name_map_get(&paths, path, strlen(path)) &&
                usp_name_map_put(&paths, path, strlen(path), targets[i]);
    }
    for (size_t i = 0; apart && i < count; i++) {
        const char *path = path_below_argument(targets[i]->source);
        for (const char *slash = path; apart && (slash = strchr(slash + 1, '/'));)
            apart = !usp_name_map_get(&paths, path, (size_t)(slash - path));
    }
    usp_name_map_free(&paths);
    return apart;
}

/* The last part of a path, cut short, with anything but plain ASCII as `_`. */
static void make_label(const char *path, char label[MAX_LABEL])
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-";
    snprintf(label, MAX_LABEL, "%s", usp_file_name(path));
    for (char *at = label; *(at += strspn(at, plain));)
        *at++ = '_';
}

static const char *numbered(usp_arena *arena, int digits, uint64_t number, const char *path)
{
    char label[MAX_LABEL];
    make_label(path, label);
    return usp_arena_format(arena, "%0*" PRIu64 "%s%s", digits, number, *label ? "-" : "", label);
}

static int compare_targets(const void *a, const void *b)
{
    const unspool_source *left = (*(usp_target *const *)a)->source;
    const unspool_source *right = (*(usp_target *const *)b)->source;
    int order = usp_compare_optional(left->info.name, right->info.name);
    order = order ? order : usp_compare_optional(left->info.uid, right->info.uid);
    return order ? order : USP_COMPARE(left->index, right->index);
}

static bool same_folder(const char *a, const char *b)
{
    size_t length = (size_t)(usp_file_name(a) - a);
    return length == (size_t)(usp_file_name(b) - b) && strncmp(a, b, length) == 0;
}

bool usp_name_targets(const unspool_trace *trace, usp_target *const *targets, size_t count)
{
    usp_arena *arena = &targets[0]->conversion->arena;
    usp_target **sorted = usp_arena_copy(arena, targets, count * sizeof(usp_target *));
    const char **first_files = USP_NEW_ARRAY(arena, const char *, count);
    if (arena->failed)
        return false;
    usp_sort(sorted, count, sizeof(usp_target *), compare_targets);
    bool apart = paths_are_apart(targets, count);
    int digits = snprintf(NULL, 0, "%zu", count);
    for (size_t i = 0; i < count; i++) {
        const unspool_source *source = sorted[i]->source;
        sorted[i]->folder = count == 1 ? ""
                            : apart    ? path_below_argument(source)
                                       : numbered(arena, digits, i + 1, source->info.path);
    }
    for (size_t i = 0; i < unspool_stream_count(trace); i++) {
        const unspool_stream_info *stream = &unspool_stream_at(trace, i)->info;
        size_t source = stream->source->index;
        if (!first_files[source])
            first_files[source] = stream->name;
        targets[source]->numbers_streams |= !same_folder(first_files[source], stream->name);
    }
    return !arena->failed;
}

const char *usp_live_folder(const usp_target *target)
{
    return numbered(&target->conversion->arena, 4, target->source->index + 1,
                    target->source->info.name);
}

const char *usp_stream_file_name(usp_target *target, const unspool_stream *stream)
{
    usp_arena *arena = &target->conversion->arena;
    const char *name = usp_file_name(stream->info.name);
    if (target->numbers_streams || !ctf_is_stream_name(name))
        name = numbered(arena, 6, stream->info.id, name);
    const char *unique = name;
    for (size_t i = stream->info.index;
         unique && usp_name_map_get(&target->file_names, unique, strlen(unique)); i++)
        unique = usp_arena_format(arena, "%.*s.%06zu", MAX_LABEL, name, i);
    return unique && usp_name_map_put(&target->file_names, unique, strlen(unique), target) ? unique
                                                                                           : NULL;
}
