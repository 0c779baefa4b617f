#include "io/members.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/archive_limits.h"
#include "io/file.h"

/* The target of a link that must lead nowhere. No member has this name, since it is litter. */
#define NOWHERE "._nowhere"

typedef enum verdict {
    NAME_IS_SOUND,
    NAME_IS_LITTER,
    NAME_IS_UNSAFE
} verdict;

static bool part_is(const char *part, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(part, word, length) == 0;
}

/* As tar does, drops the "/" and "../" at the start of a name. */
static verdict locate(const usp_members *members, const char *name, usp_buffer *path)
{
    size_t depth = 0;
    path->size = 0;
    usp_append_string(path, members->folder);
    for (size_t length; *(name += strspn(name, "/")); name += length) {
        length = strcspn(name, "/");
        bool goes_up = part_is(name, length, "..");
        if (part_is(name, length, ".") || (goes_up && !depth))
            continue;
        if (goes_up || ++depth > USP_MAX_MEMBER_DEPTH)
            return NAME_IS_UNSAFE;
        if (strncmp(name, "._", 2) == 0 || part_is(name, length, "__MACOSX") ||
            part_is(name, length, ".DS_Store"))
            return NAME_IS_LITTER;
        usp_append_string(path, "/");
        usp_append(path, name, length);
    }
    usp_buffer_string(path);
    return depth ? NAME_IS_SOUND : NAME_IS_UNSAFE;
}

unspool_status usp_members_count(usp_members *members)
{
    if (++members->count <= USP_MAX_MEMBERS)
        return UNSPOOL_OK;
    return usp_fail(members->error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(members->archive),
                    "the archive has more members than the limit of %d; unpack it yourself",
                    USP_MAX_MEMBERS);
}

/* What the member itself causes is damage. The rest, such as a full disk, is a failure. */
static unspool_status give_up(const usp_members *members, const char *path, int cause)
{
    if (cause != EEXIST && cause != EISDIR && cause != ENOTDIR && cause != ENAMETOOLONG &&
        cause != ENOENT)
        return usp_fail_system(members->error, cause, path, "unpack into the temporary folder");
    usp_notify(members->listener, UNSPOOL_NOTICE_FAULT, USP_IN_FILE(path),
               "this member is left out, since its name is too long or clashes with another");
    return UNSPOOL_END;
}

unspool_status usp_members_begin(usp_members *members, const char *name, bool is_folder)
{
    verdict found = locate(members, name, &members->path);
    if (members->path.failed)
        return usp_fail_memory(members->error);
    if (found == NAME_IS_UNSAFE && !is_folder)
        usp_notify(members->listener, UNSPOOL_NOTICE_FAULT, USP_IN_FILE(members->archive),
                   "the member '%.200s' is left out, since its name is empty, has '..' in it or "
                   "lies more than %d deep",
                   name, USP_MAX_MEMBER_DEPTH);
    if (found != NAME_IS_SOUND)
        return UNSPOOL_END;
    char *path = members->path.data;
    for (char *slash = path + strlen(members->folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        int cause = mkdir(path, 0700) == 0 ? 0 : errno;
        *slash = '/';
        if (!cause)
            USP_TRY(usp_members_count(members));
        else if (cause != EEXIST)
            return give_up(members, path, cause);
    }
    if (is_folder && mkdir(path, 0700) != 0 && errno != EEXIST)
        return give_up(members, path, errno);
    return UNSPOOL_OK;
}

unspool_status usp_members_add_file(usp_members *members, int *descriptor)
{
    const char *path = members->path.data;
    unlink(path); /* a later member replaces an earlier one */
    *descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return *descriptor >= 0 ? UNSPOOL_OK : give_up(members, path, errno);
}

unspool_status usp_members_add_hard_link(usp_members *members, const char *target)
{
    const char *path = members->path.data;
    usp_buffer other = {0};
    bool is_linked = false;
    if (locate(members, target, &other) == NAME_IS_SOUND && !other.failed) {
        is_linked = strcmp(other.data, path) == 0;
        if (!is_linked) {
            unlink(path);
            is_linked = link(other.data, path) == 0;
        }
    }
    usp_buffer_free(&other);
    return is_linked ? UNSPOOL_OK : usp_members_add_link(members, NOWHERE);
}

unspool_status usp_members_add_link(usp_members *members, const char *target)
{
    bool may_be_inside = target && *target && *target != '/';
    usp_member_link link = {usp_arena_string(&members->arena, members->path.data),
                            usp_arena_string(&members->arena, may_be_inside ? target : NOWHERE)};
    return !members->arena.failed && USP_PUSH(&members->links, link)
               ? UNSPOOL_OK
               : usp_fail_memory(members->error);
}

/* The parents of every link are real folders already, so a link cannot take the place of one. */
static unspool_status make_links(usp_members *members)
{
    usp_member_link *links = members->links.items;
    for (size_t i = 0; i < members->links.count; i++) {
        if (symlink(links[i].target, links[i].path) != 0) {
            USP_TRY(give_up(members, links[i].path, errno));
            links[i].path = NULL;
        }
    }
    for (size_t i = 0; i < members->links.count; i++) {
        const char *path = links[i].path;
        char real[PATH_MAX];
        if (!path || (realpath(path, real) && usp_is_within(real, members->folder)))
            continue;
        if (unlink(path) != 0 || symlink(NOWHERE, path) != 0)
            return usp_fail_system(members->error, errno, path, "unpack");
    }
    return UNSPOOL_OK;
}

unspool_status usp_members_finish(usp_members *members, unspool_status status)
{
    if (status >= 0)
        status = make_links(members);
    free(members->links.items);
    usp_buffer_free(&members->path);
    usp_arena_free(&members->arena);
    return status;
}
