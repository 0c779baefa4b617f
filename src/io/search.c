#include "io/search.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/archive.h"
#include "io/file.h"
#include "io/signatures.h"

/* The search below one argument. */
typedef struct walk {
    usp_search *search;
    const char *root;
    long traces;                         /* also those that an earlier argument gave */
    USP_VECTOR(const char *) recordings; /* files, which count only if no folder is a trace */
    USP_VECTOR(const char *) dead_links; /* in the folders that are being walked */
    usp_name_map visited;
    const char *archive; /* the first one met */
} walk;

/* A link that leads nowhere counts, so that its trace is reported and not passed over. */
static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat about;
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path &&
           lstat(path, &about) == 0 && (stat(path, &about) != 0 || S_ISREG(about.st_mode));
}

/* Gives UNSPOOL_END if the file or folder was noted before. */
static unspool_status note(usp_search *search, usp_name_map *seen, const struct stat *about)
{
    uint64_t key[] = {about->st_dev, about->st_ino};
    if (usp_name_map_get(seen, key, sizeof key))
        return UNSPOOL_END;
    return usp_name_map_put(seen, key, sizeof key, search) ? UNSPOOL_OK
                                                           : usp_fail_memory(search->error);
}

static unspool_status add(usp_search *search, const char *path, const char *below, bool is_ctf)
{
    usp_input input = {usp_arena_string(&search->arena, path),
                       usp_arena_string(&search->arena, below), is_ctf};
    return !search->arena.failed && USP_PUSH(&search->inputs, input)
               ? UNSPOOL_OK
               : usp_fail_memory(search->error);
}

/* Gives UNSPOOL_END for a folder that is not to be walked. */
static unspool_status enter(walk *tree, FTSENT *entry)
{
    usp_search *search = tree->search;
    entry->fts_number = tree->traces;
    /* What a killed writer leaves (see staging.h) is read only if the user names it. */
    if (entry->fts_level && fnmatch("*.unspool-partial", entry->fts_name, 0) == 0)
        return UNSPOOL_END;
    unspool_status status = note(search, &tree->visited, entry->fts_statp);
    if (status != UNSPOOL_OK)
        return status;
    bool is_snapshot = holds(entry->fts_path, "snapshot.ini");
    if (!is_snapshot && !holds(entry->fts_path, "metadata"))
        return UNSPOOL_OK;
    tree->traces++;
    const char *below = entry->fts_level ? entry->fts_path + strlen(tree->root) : "";
    status = note(search, &search->seen, entry->fts_statp);
    if (status == UNSPOOL_OK)
        status = add(search, entry->fts_path, below + strspn(below, "/"), !is_snapshot);
    return status < 0 ? status : UNSPOOL_END;
}

/* A dead link beside a trace is most likely a lost trace. Elsewhere, as in a sysroot, it is not. */
static void leave(walk *tree, const FTSENT *folder)
{
    while (tree->dead_links.count) {
        const char *link = tree->dead_links.items[tree->dead_links.count - 1];
        if (strncmp(link, folder->fts_path, folder->fts_pathlen) != 0 ||
            usp_file_name(link) - link > folder->fts_pathlen + 1 ||
            usp_file_name(link) - link < folder->fts_pathlen)
            return;
        tree->dead_links.count--;
        bool is_lost = tree->traces > folder->fts_number;
        usp_notify(tree->search->listener, is_lost ? UNSPOOL_NOTICE_FAULT : UNSPOOL_NOTICE_WARNING,
                   USP_IN_FILE(link), "this link leads nowhere, so it cannot be searched");
    }
}

static bool has_signature(const char *path)
{
    char head[USP_TRACING_SIGNATURE_BYTES];
    size_t got = 0;
    int descriptor;
    if (usp_file_open(path, &descriptor, NULL) != UNSPOOL_OK)
        return false;
    unspool_status status = usp_file_read(descriptor, path, 0, head, sizeof head, &got, NULL);
    close(descriptor);
    return status == UNSPOOL_OK && got == sizeof head &&
           (usp_has_tracing_signature(head, got) || usp_starts_like_perf(head, got));
}

/* The usual names count whatever the file holds, so that a damaged one is reported. With --kcore or
 * --threads, `perf record` makes a folder, with the recording in `data`. */
static bool is_recording(const FTSENT *file)
{
    char kcore[PATH_MAX], first_thread[PATH_MAX];
    snprintf(first_thread, sizeof first_thread, "%s.0", file->fts_path);
    snprintf(kcore, sizeof kcore, "%.*skcore_dir", file->fts_pathlen - file->fts_namelen,
             file->fts_path);
    return fnmatch("*perf*.data", file->fts_name, FNM_PERIOD) == 0 ||
           fnmatch("trace*.dat", file->fts_name, 0) == 0 ||
           ((fnmatch("*.dat", file->fts_name, FNM_PERIOD) == 0 ||
             fnmatch("*.data", file->fts_name, FNM_PERIOD) == 0) &&
            has_signature(file->fts_path)) ||
           (strcmp(file->fts_name, "data") == 0 &&
            (usp_is_folder(kcore) || usp_is_file(first_thread)));
}

static unspool_status visit(walk *tree, FTSENT *entry)
{
    usp_search *search = tree->search;
    struct stat about;
    bool is_kept = true;
    if (entry->fts_info == FTS_D)
        return enter(tree, entry);
    if (entry->fts_info == FTS_DP) {
        leave(tree, entry);
    } else if (entry->fts_info == FTS_F) {
        if (is_recording(entry))
            is_kept =
                USP_PUSH(&tree->recordings, usp_arena_string(&search->arena, entry->fts_path));
        else if (!tree->archive && !tree->traces && usp_is_archive(entry->fts_path))
            tree->archive = usp_arena_string(&search->arena, entry->fts_path);
    } else if (entry->fts_info != FTS_DNR && entry->fts_info != FTS_NS &&
               entry->fts_info != FTS_ERR && entry->fts_info != FTS_SLNONE) {
        return UNSPOOL_OK;
    } else if (!entry->fts_level) {
        return usp_fail_system(search->error, entry->fts_errno, tree->root, "list");
    } else if (entry->fts_info != FTS_DNR && lstat(entry->fts_path, &about) == 0 &&
               S_ISLNK(about.st_mode)) {
        if (entry->fts_name[0] != '.')
            is_kept =
                USP_PUSH(&tree->dead_links, usp_arena_string(&search->arena, entry->fts_path));
    } else {
        unspool_error cause;
        usp_fail_system(&cause, entry->fts_errno, NULL, "search this for traces");
        usp_notify(search->listener, UNSPOOL_NOTICE_FAULT, USP_IN_FILE(entry->fts_path), "%s",
                   cause.message);
    }
    return is_kept && !search->arena.failed ? UNSPOOL_OK : usp_fail_memory(search->error);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static unspool_status conclude(const walk *tree)
{
    usp_search *search = tree->search;
    for (size_t i = 0; i < tree->recordings.count; i++) {
        if (tree->traces)
            usp_notify(search->listener, UNSPOOL_NOTICE_WARNING,
                       USP_IN_FILE(tree->recordings.items[i]),
                       "a recording beside other traces is read only if it is named");
        else
            USP_TRY(add(search, tree->recordings.items[i], "", false));
    }
    if (tree->traces || tree->recordings.count)
        return UNSPOOL_OK;
    if (tree->archive)
        return usp_fail(search->error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(tree->root),
                        "no trace was found here; an archive, such as %s, is read only if it is "
                        "itself an argument",
                        tree->archive);
    return usp_fail(search->error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(tree->root),
                    "no trace was found here: no 'metadata' of CTF, 'snapshot.ini' of CoreSight, "
                    "trace.dat or perf.data");
}

static unspool_status search_folder(usp_search *search, const char *root)
{
    char *roots[] = {(char *)root, NULL};
    FTS *entries = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    if (!entries)
        return usp_fail_system(search->error, errno, root, "list");
    walk tree = {.search = search, .root = root};
    unspool_status status = UNSPOOL_OK;
    for (FTSENT *entry; status >= 0 && (entry = fts_read(entries));)
        if ((status = visit(&tree, entry)) == UNSPOOL_END)
            fts_set(entries, entry, FTS_SKIP);
    fts_close(entries);
    if (status >= 0)
        status = conclude(&tree);
    free(tree.recordings.items);
    free(tree.dead_links.items);
    usp_name_map_free(&tree.visited);
    return status;
}

/* An archive of one folder or file stands for that, so that its traces have the same names. */
static const char *sole_member(usp_search *search, const char *folder)
{
    DIR *listing = opendir(folder);
    const char *member = folder;
    size_t count = 0;
    for (const struct dirent *entry; listing && count < 2 && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && !count++)
            member = usp_arena_format(&search->arena, "%s/%s", folder, entry->d_name);
    if (listing)
        closedir(listing);
    return count == 1 ? member : folder;
}

static unspool_status search_archive(usp_search *search, const char *path)
{
    char real[PATH_MAX];
    struct stat about;
    if (!realpath(path, real) || stat(real, &about) != 0)
        return usp_fail_system(search->error, errno, path, "open");
    unspool_status status = note(search, &search->seen, &about);
    if (status != UNSPOOL_OK)
        return status < 0 ? status : UNSPOOL_OK;
    const char *folder;
    USP_TRY(usp_unpacked_add(search->unpacked, real, search->options, &folder, search->error));
    USP_TRY(usp_archive_unpack(real, folder, search->listener, search->error));
    const char *top = sole_member(search, folder);
    if (!top)
        return usp_fail_memory(search->error);
    return usp_is_folder(top) ? search_folder(search, top) : add(search, top, "", false);
}

unspool_status usp_search_path(usp_search *search, const char *path)
{
    if (strcmp(path, "-") == 0)
        return add(search, path, "", false);
    if (usp_is_folder(path))
        return search_folder(search, path);
    return usp_is_archive(path) ? search_archive(search, path) : add(search, path, "", false);
}

void usp_search_free(usp_search *search)
{
    free(search->inputs.items);
    usp_name_map_free(&search->seen);
    usp_arena_free(&search->arena);
}
