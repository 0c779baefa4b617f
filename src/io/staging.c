#include "io/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "io/file.h"

#define DRAFT_SUFFIX ".unspool-partial"

struct usp_staging {
    usp_arena arena;
    const char *shown;  /* the target as the user named it */
    const char *target; /* the same with its links resolved */
    const char *draft;  /* NULL until it is ours, and once there is nothing left to remove */
    char *parent;       /* of the target; its first `parent_kept` bytes were there before */
    size_t parent_kept;
    int lock; /* the draft, locked while we work on it */
    int file; /* the file last written to */
    usp_buffer file_name;
    bool is_folder, failed;
    bool draft_inside; /* the target is a folder that cannot be replaced */
};

bool usp_name_is_inside(const char *name)
{
    for (;;) {
        size_t length = strcspn(name, "/");
        if (length <= 2 && strspn(name, ".") >= length)
            return false;
        if (!name[length])
            return true;
        name += length + 1;
    }
}

static int remove_below(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind;
    return place->level ? remove(path) : 0;
}

static int empty_folder(const char *path)
{
    return nftw(path, remove_below, 8, FTW_DEPTH | FTW_PHYS);
}

static int is_content(const struct dirent *entry)
{
    return usp_name_is_inside(entry->d_name) && strcmp(entry->d_name, DRAFT_SUFFIX) != 0;
}

/* Makes the folders that lead to `path`, and gives how many of its bytes named existing ones. */
static size_t make_parents(int base, char *path)
{
    size_t kept = 0;
    bool made = false;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        made |= mkdirat(base, path, 0777) == 0;
        kept = made ? kept : (size_t)(slash - path);
        *slash = '/';
    }
    return made ? kept : SIZE_MAX;
}

static unspool_status begin(const char *path, bool is_folder, usp_staging **made,
                            unspool_error *error)
{
    *made = NULL;
    if (!path || !*path)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE, "the output has no name");
    usp_staging *staging = *made = calloc(1, sizeof *staging);
    if (!staging)
        return usp_fail_memory(error);
    *staging =
        (usp_staging){.lock = -1, .file = -1, .is_folder = is_folder, .parent_kept = SIZE_MAX};
    char *resolved = realpath(path, NULL);
    char *target = usp_arena_string(&staging->arena, resolved ? resolved : path);
    free(resolved);
    staging->shown = usp_arena_string(&staging->arena, path);
    if (staging->arena.failed)
        return usp_fail_memory(error);
    for (size_t end = strlen(target); is_folder && end > 1 && target[end - 1] == '/';)
        target[--end] = '\0';
    staging->target = target;
    staging->parent =
        usp_arena_text(&staging->arena, target, (size_t)(usp_file_name(target) - target));
    return staging->parent ? UNSPOOL_OK : usp_fail_memory(error);
}

/* The draft has a fixed name, and its lock tells a running process's from a dead one's. */
static unspool_status take_draft(usp_staging *staging, unspool_error *error)
{
    const char *draft = staging->draft_inside
                            ? usp_arena_format(&staging->arena, "%s/" DRAFT_SUFFIX, staging->target)
                            : usp_arena_format(&staging->arena, "%s.%.200s" DRAFT_SUFFIX,
                                               staging->parent, usp_file_name(staging->target));
    if (!draft)
        return usp_fail_memory(error);
    bool fresh = staging->is_folder && mkdir(draft, 0777) == 0;
    if (staging->is_folder && !fresh && errno != EEXIST)
        return usp_fail_system(error, errno, staging->shown, "create");
    int mode = staging->is_folder ? O_RDONLY | O_DIRECTORY : O_WRONLY | O_CREAT | O_EXCL;
    staging->lock = open(draft, mode | O_NOFOLLOW | O_CLOEXEC, 0666);
    fresh |= !staging->is_folder && staging->lock >= 0;
    if (staging->lock < 0 && errno == EEXIST)
        staging->lock = open(draft, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK);
    struct stat held, named;
    if (staging->lock < 0 || fstat(staging->lock, &held) != 0)
        return usp_fail_system(error, errno, staging->shown, "create");
    bool busy = flock(staging->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (busy || lstat(draft, &named) != 0 || named.st_ino != held.st_ino)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(staging->shown),
                        "another process is writing it");
    if (!fresh && (held.st_uid != geteuid() || (!staging->is_folder && held.st_nlink != 1)))
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(draft), "this is in the way");
    staging->draft = draft;
    if (!fresh && (staging->is_folder ? empty_folder(draft) : ftruncate(staging->lock, 0)) != 0)
        return usp_fail_system(error, errno, draft, "clear");
    return UNSPOOL_OK;
}

static unspool_status check_empty(const usp_staging *staging, unspool_error *error)
{
    DIR *folder = opendir(staging->target);
    if (!folder)
        return usp_fail_system(error, errno, staging->shown, "use it as the output folder");
    const struct dirent *entry;
    while ((entry = readdir(folder)) && !is_content(entry))
        continue;
    bool empty = !entry;
    closedir(folder);
    return empty ? UNSPOOL_OK
                 : usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(staging->shown),
                            "the output folder is not empty; name a new or an empty one");
}

/* A mount point and a folder in a read-only one cannot be replaced, and the working folder would
 * vanish under the user's shell. */
static bool is_replaceable(const usp_staging *staging, const struct stat *about)
{
    struct stat parent, working;
    if (stat(".", &working) == 0 && working.st_dev == about->st_dev &&
        working.st_ino == about->st_ino)
        return false;
    return stat(staging->parent, &parent) == 0 && parent.st_dev == about->st_dev &&
           about->st_uid == geteuid() && access(staging->parent, W_OK) == 0;
}

static unspool_status prepare_folder(usp_staging *staging, unspool_error *error)
{
    struct stat about;
    if (lstat(staging->target, &about) != 0) {
        if (*staging->parent)
            staging->parent_kept = make_parents(AT_FDCWD, staging->parent);
        return take_draft(staging, error);
    }
    USP_TRY(check_empty(staging, error));
    staging->draft_inside = !is_replaceable(staging, &about);
    USP_TRY(take_draft(staging, error));
    if (!staging->draft_inside)
        fchmod(staging->lock, about.st_mode & 07777);
    return UNSPOOL_OK;
}

static unspool_status prepare_file(usp_staging *staging, unspool_error *error)
{
    struct stat about;
    bool exists = stat(staging->shown, &about) == 0;
    if (exists && !S_ISREG(about.st_mode)) {
        staging->file = open(staging->shown, O_WRONLY | O_CLOEXEC);
    } else {
        USP_TRY(take_draft(staging, error));
        if (exists)
            fchmod(staging->lock, about.st_mode & 0777);
        staging->file = fcntl(staging->lock, F_DUPFD_CLOEXEC, 0);
    }
    return staging->file < 0 ? usp_fail_system(error, errno, staging->shown, "write") : UNSPOOL_OK;
}

static unspool_status stage(const char *path, bool is_folder, usp_staging **staging,
                            unspool_error *error)
{
    unspool_status status = begin(path, is_folder, staging, error);
    if (status == UNSPOOL_OK)
        status = is_folder ? prepare_folder(*staging, error) : prepare_file(*staging, error);
    if (status < 0) {
        usp_staging_close(*staging);
        *staging = NULL;
    }
    return status;
}

unspool_status usp_stage_folder(const char *path, usp_staging **staging, unspool_error *error)
{
    return stage(path, true, staging, error);
}

unspool_status usp_stage_file(const char *path, usp_staging **staging, unspool_error *error)
{
    return stage(path, false, staging, error);
}

static unspool_status fail_file(usp_staging *staging, const char *action, unspool_error *error)
{
    int cause = errno;
    char path[sizeof error->file];
    snprintf(path, sizeof path, "%s%s%s", staging->shown, staging->file_name.size ? "/" : "",
             usp_buffer_string(&staging->file_name));
    staging->failed = true;
    return usp_fail_system(error, cause, path, action);
}

/* Some file systems report a full disk only here. */
static unspool_status close_file(usp_staging *staging, unspool_error *error)
{
    int file = staging->file;
    staging->file = -1;
    return file >= 0 && close(file) != 0 ? fail_file(staging, "write", error) : UNSPOOL_OK;
}

static unspool_status select_file(usp_staging *staging, const char *name, unspool_error *error)
{
    if (!name || (staging->file >= 0 && strcmp(name, usp_buffer_string(&staging->file_name)) == 0))
        return UNSPOOL_OK;
    if (!usp_name_is_inside(name))
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(staging->shown),
                        "`%s` is not the name of a file inside the output folder", name);
    USP_TRY(close_file(staging, error));
    staging->file_name.size = 0;
    usp_append_string(&staging->file_name, name);
    usp_buffer_string(&staging->file_name);
    if (staging->file_name.failed)
        return usp_fail_memory(error);
    int mode = O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    staging->file = openat(staging->lock, name, mode, 0666);
    if (staging->file < 0 && errno == ENOENT) {
        make_parents(staging->lock, staging->file_name.data);
        staging->file = openat(staging->lock, name, mode, 0666);
    }
    return staging->file < 0 ? fail_file(staging, "create", error) : UNSPOOL_OK;
}

static unspool_status write_all(usp_staging *staging, const char *bytes, size_t size,
                                unspool_error *error)
{
    while (size) {
        ssize_t count = write(staging->file, bytes, size);
        if (count < 0 && errno != EINTR)
            return fail_file(staging, "write", error);
        bytes += USP_MAX(count, 0);
        size -= (size_t)USP_MAX(count, 0);
    }
    return UNSPOOL_OK;
}

unspool_status usp_staging_append(usp_staging *staging, const char *name, const void *bytes,
                                  size_t size, unspool_error *error)
{
    USP_TRY(select_file(staging, name, error));
    if ((staging->draft || staging->is_folder) && lseek(staging->file, 0, SEEK_END) < 0)
        return fail_file(staging, "write", error);
    return write_all(staging, bytes, size, error);
}

unspool_status usp_staging_write_at(usp_staging *staging, const char *name, uint64_t offset,
                                    const void *bytes, size_t size, unspool_error *error)
{
    USP_TRY(select_file(staging, name, error));
    if (lseek(staging->file, (off_t)offset, SEEK_SET) < 0)
        return fail_file(staging, "write", error);
    return write_all(staging, bytes, size, error);
}

/* A folder is no trace without its metadata, so that moves last. */
static int metadata_last(const struct dirent **a, const struct dirent **b)
{
    return (strcmp((*a)->d_name, "metadata") == 0) - (strcmp((*b)->d_name, "metadata") == 0);
}

static int move_out_of_draft(const usp_staging *staging)
{
    struct dirent **entries;
    int count = scandir(staging->draft, &entries, is_content, metadata_last);
    if (count < 0)
        return errno;
    int cause = 0;
    for (int i = 0; i < count; i++) {
        char outside[sizeof entries[i]->d_name + 3];
        snprintf(outside, sizeof outside, "../%s", entries[i]->d_name);
        if (!cause && renameat(staging->lock, entries[i]->d_name, staging->lock, outside) != 0)
            cause = errno;
        free(entries[i]);
    }
    free(entries);
    return cause;
}

unspool_status usp_staging_commit(usp_staging *staging, unspool_error *error)
{
    USP_TRY(close_file(staging, error));
    if (staging->failed)
        return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(staging->shown),
                        "not written, since a part of it failed");
    int cause = 0;
    if (staging->draft_inside) {
        USP_TRY(check_empty(staging, error));
        cause = move_out_of_draft(staging);
    } else if (staging->draft) {
        cause = rename(staging->draft, staging->target) == 0 ? 0 : errno;
        staging->draft = cause ? staging->draft : NULL;
    }
    if (cause)
        return usp_fail_system(error, cause, staging->shown, "create");
    staging->parent_kept = SIZE_MAX;
    return UNSPOOL_OK;
}

void usp_staging_close(usp_staging *staging)
{
    if (!staging)
        return;
    close_file(staging, NULL);
    if (staging->draft && staging->is_folder)
        empty_folder(staging->draft);
    if (staging->draft)
        remove(staging->draft);
    if (staging->lock >= 0)
        close(staging->lock);
    for (char *slash; staging->parent && (slash = strrchr(staging->parent, '/')) &&
                      (size_t)(slash - staging->parent) > staging->parent_kept;) {
        *slash = '\0';
        rmdir(staging->parent);
    }
    usp_buffer_free(&staging->file_name);
    usp_arena_free(&staging->arena);
    free(staging);
}
