#include "io/unpacked.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"

/* No signal may come between making the folder and telling the caller, who removes it on one. */
unspool_status usp_unpacked_make_folder(usp_unpacked *unpacked, const unspool_open_options *options,
                                        const char *action, unspool_error *error)
{
    const char *parent = usp_temporary_folder();
    char real[PATH_MAX];
    if (!realpath(parent, real))
        return usp_fail_system(error, errno, parent, action);
    char *folder = usp_arena_format(&unpacked->arena, "%s/unspool-XXXXXX", real[1] ? real : "");
    if (!folder)
        return usp_fail_memory(error);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    unpacked->folder = mkdtemp(folder);
    unpacked->owner = getpid();
    int cause = errno;
    if (unpacked->folder && options->on_unpack)
        options->on_unpack(options->context, folder);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return unpacked->folder ? UNSPOOL_OK : usp_fail_system(error, cause, parent, action);
}

unspool_status usp_unpacked_add(usp_unpacked *unpacked, const char *archive,
                                const unspool_open_options *options, const char **folder,
                                unspool_error *error)
{
    if (!unpacked->folder)
        USP_TRY(usp_unpacked_make_folder(unpacked, options, "unpack an archive here", error));
    *folder =
        usp_arena_format(&unpacked->arena, "%s/%zu", unpacked->folder, unpacked->archives.count);
    const char *kept = usp_arena_string(&unpacked->arena, archive);
    if (unpacked->arena.failed || !USP_PUSH(&unpacked->archives, kept))
        return usp_fail_memory(error);
    return mkdir(*folder, 0700) == 0 ? UNSPOOL_OK
                                     : usp_fail_system(error, errno, archive, "unpack");
}

/* nftw() would allocate, which a signal handler must not. Archives have a limit on their depth. */
static void remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return;
    struct dirent64 entries[2];
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const char *entry = (const char *)entries + at;
            const char *below = entry + offsetof(struct dirent64, d_name);
            unsigned short length;
            memcpy(&length, entry + offsetof(struct dirent64, d_reclen), sizeof length);
            if (strcmp(below, ".") != 0 && strcmp(below, "..") != 0)
                remove_tree(folder, below);
            at += length;
        }
    }
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void unspool_remove_unpacked(const char *folder)
{
    remove_tree(AT_FDCWD, folder);
}

void usp_unpacked_free(usp_unpacked *unpacked)
{
    if (unpacked->folder && unpacked->owner == getpid())
        unspool_remove_unpacked(unpacked->folder);
    free(unpacked->archives.items);
    usp_arena_free(&unpacked->arena);
}

const char *usp_unpacked_show(const usp_unpacked *unpacked, usp_arena *arena, const char *text)
{
    if (!text || !unpacked->folder)
        return text;
    const char *folder = strstr(text, unpacked->folder);
    if (!folder || folder[strlen(unpacked->folder)] != '/')
        return text;
    char *rest;
    size_t index = strtoul(folder + strlen(unpacked->folder) + 1, &rest, 10);
    if (index >= unpacked->archives.count)
        return text;
    const char *shown =
        usp_arena_format(arena, "%.*s%s%s", (int)(folder - text), text,
                         unpacked->archives.items[index], usp_unpacked_show(unpacked, arena, rest));
    return shown ? shown : text;
}

const char *usp_unpacked_rename(const usp_unpacked *unpacked, usp_arena *arena, const char **path)
{
    const char *stored = *path;
    *path = usp_unpacked_show(unpacked, arena, stored);
    return *path == stored ? NULL : stored;
}

void usp_unpacked_show_error(const usp_unpacked *unpacked, unspool_error *error)
{
    usp_arena arena = {0};
    unspool_error old = *error;
    snprintf(error->file, sizeof error->file, "%s", usp_unpacked_show(unpacked, &arena, old.file));
    snprintf(error->message, sizeof error->message, "%s",
             usp_unpacked_show(unpacked, &arena, old.message));
    usp_arena_free(&arena);
}

void usp_unpacked_relay_notice(void *context, const unspool_notice *notice)
{
    const usp_unpacked_relay *relay = context;
    usp_arena arena = {0};
    unspool_notice shown = *notice;
    shown.file = usp_unpacked_show(relay->unpacked, &arena, notice->file);
    shown.message = usp_unpacked_show(relay->unpacked, &arena, notice->message);
    if (relay->listener.function)
        relay->listener.function(relay->listener.context, &shown);
    usp_arena_free(&arena);
}
