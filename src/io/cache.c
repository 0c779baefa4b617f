#include "io/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/build_id.h"
#include "base/map.h"
#include "io/file.h"
#include "io/staging.h"

#define DEFAULT_LIMIT ((uint64_t)1 << 30)
#define FORMAT "unspool cache 1\n"
#define HASH_DIGITS 16

/* The last bytes of an entry. */
typedef struct trailer {
    usp_cache_block identity, root;
    char format[sizeof FORMAT - 1];
} trailer;

struct usp_cache_entry {
    int descriptor;
    uint64_t size;
    char path[PATH_MAX];
};

struct usp_cache_draft {
    const usp_cache_key *key;
    usp_staging *staging;
    uint64_t size;
    uint64_t largest; /* a write past the process's limit on a file's size would end it */
};

/* ---- Keys ---- */

bool usp_cache_setting(const char *name, uint64_t *number)
{
    static const char units[] = "KMG";
    const char *text = secure_getenv(name);
    if (!text || !*text)
        return true;
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (*text < '0' || *text > '9' || end[unit != NULL])
        return false;
    *number = usp_multiply_saturating(value, unit ? (uint64_t)1024 << 10 * (unit - units) : 1);
    return true;
}

void usp_key_add_number(usp_buffer *part, uint64_t number)
{
    usp_append(part, &number, sizeof number);
}

void usp_key_add_text(usp_buffer *part, const char *text)
{
    usp_append_char(part, (char)(text != NULL));
    usp_append(part, text, text ? strlen(text) + 1 : 0);
}

/* By the XDG rules, a relative path counts as none. */
static char *find_folder(void)
{
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    char *folder = NULL;
    int size = cache && *cache == '/' ? asprintf(&folder, "%s/unspool", cache)
               : home && *home == '/' ? asprintf(&folder, "%s/.cache/unspool", home)
                                      : -1;
    return size < 0 ? NULL : folder;
}

bool usp_cache_key_init(usp_cache_key *key, const char *kind, const usp_listener *listener)
{
    *key = (usp_cache_key){.kind = kind, .limit = DEFAULT_LIMIT};
    const char *setting = secure_getenv("UNSPOOL_CACHE");
    if (setting && strcmp(setting, "off") == 0)
        return false;
    if (!usp_cache_setting("UNSPOOL_CACHE", &key->limit)) {
        usp_notify(listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                   "UNSPOOL_CACHE is neither 'off' nor a size such as 500M, so no cache is used");
        return false;
    }
    usp_key_add_text(&key->subject, USP_VERSION);
    return key->limit && usp_append_build_id(&key->subject) && (key->folder = find_folder());
}

void usp_cache_key_free(usp_cache_key *key)
{
    free(key->folder);
    usp_buffer_free(&key->subject);
    usp_buffer_free(&key->stamp);
    key->folder = NULL;
}

static bool path_of(const usp_cache_key *key, char path[PATH_MAX])
{
    return key->folder && !key->subject.failed && !key->stamp.failed &&
           snprintf(path, PATH_MAX, "%s/%0*" PRIx64 ".%s", key->folder, HASH_DIGITS,
                    usp_hash_bytes(key->subject.data, key->subject.size), key->kind) < PATH_MAX;
}

static void append_identity(usp_buffer *identity, const usp_cache_key *key)
{
    usp_key_add_number(identity, key->subject.size);
    usp_append(identity, key->subject.data, key->subject.size);
    usp_append(identity, key->stamp.data, key->stamp.size);
}

/* ---- Reading ---- */

static bool read_at(const usp_cache_entry *entry, uint64_t offset, void *bytes, size_t size)
{
    size_t got;
    return usp_file_read(entry->descriptor, entry->path, offset, bytes, size, &got, NULL) >= 0 &&
           got == size;
}

bool usp_cache_read(const usp_cache_entry *entry, usp_cache_block block, usp_buffer *bytes)
{
    bytes->size = 0;
    bool fits = block.offset <= entry->size && block.size <= entry->size - block.offset;
    if (fits && !usp_buffer_reserve(bytes, block.size))
        return false;
    if (fits && read_at(entry, block.offset, bytes->data, block.size) &&
        usp_hash_bytes(bytes->data, block.size) == block.checksum) {
        bytes->size = block.size;
        return true;
    }
    unlink(entry->path);
    return false;
}

static bool read_root(usp_cache_entry *entry, const usp_cache_key *key, usp_buffer *root)
{
    struct stat about;
    trailer last;
    if (fstat(entry->descriptor, &about) != 0 || !S_ISREG(about.st_mode) ||
        about.st_uid != geteuid() || (entry->size = (uint64_t)about.st_size) < sizeof last ||
        !read_at(entry, entry->size - sizeof last, &last, sizeof last) ||
        memcmp(last.format, FORMAT, sizeof last.format) != 0 ||
        !usp_cache_read(entry, last.identity, root))
        return false;
    usp_buffer identity = {0};
    append_identity(&identity, key);
    bool is_current = !identity.failed && identity.size == root->size &&
                      memcmp(identity.data, root->data, root->size) == 0;
    usp_buffer_free(&identity);
    return is_current && usp_cache_read(entry, last.root, root);
}

usp_cache_entry *usp_cache_open(const usp_cache_key *key, usp_buffer *root)
{
    usp_cache_entry *entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    entry->descriptor = path_of(key, entry->path)
                            ? open(entry->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
                            : -1;
    if (entry->descriptor >= 0 && read_root(entry, key, root)) {
        futimens(entry->descriptor, NULL);
        return entry;
    }
    usp_cache_close(entry);
    return NULL;
}

void usp_cache_close(usp_cache_entry *entry)
{
    if (entry && entry->descriptor >= 0)
        close(entry->descriptor);
    free(entry);
}

/* ---- Keeping to the limit ---- */

typedef struct stored_file {
    char name[64];
    struct timespec used;
    uint64_t size;
} stored_file;

static int compare_newest_first(const void *left, const void *right)
{
    const struct timespec *a = &((const stored_file *)left)->used,
                          *b = &((const stored_file *)right)->used;
    return a->tv_sec != b->tv_sec ? USP_COMPARE(b->tv_sec, a->tv_sec)
                                  : USP_COMPARE(b->tv_nsec, a->tv_nsec);
}

static bool is_entry_name(const char *name)
{
    return strspn(name, "0123456789abcdef") == HASH_DIGITS && name[HASH_DIGITS] == '.';
}

/* A draft is locked for as long as its writer lives. */
static void remove_if_abandoned(int folder, const char *name)
{
    int draft = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (draft < 0)
        return;
    if (flock(draft, LOCK_EX | LOCK_NB) == 0)
        unlinkat(folder, name, 0);
    close(draft);
}

static void evict(const usp_cache_key *key)
{
    DIR *folder = opendir(key->folder);
    if (!folder)
        return;
    USP_VECTOR(stored_file) files = {0};
    for (const struct dirent *each; (each = readdir(folder));) {
        const char *name = each->d_name;
        stored_file file;
        struct stat about;
        if (*name == '.' && is_entry_name(name + 1))
            remove_if_abandoned(dirfd(folder), name);
        if (!is_entry_name(name) || strlen(name) >= sizeof file.name ||
            fstatat(dirfd(folder), name, &about, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        file = (stored_file){.used = about.st_mtim, .size = (uint64_t)about.st_size};
        memcpy(file.name, name, strlen(name));
        if (!USP_PUSH(&files, file))
            break;
    }
    usp_sort(files.items, files.count, sizeof *files.items, compare_newest_first);
    uint64_t total = 0;
    for (size_t i = 0; i < files.count; i++)
        if ((total += files.items[i].size) > key->limit)
            unlinkat(dirfd(folder), files.items[i].name, 0);
    free(files.items);
    closedir(folder);
}

/* ---- Writing ---- */

/* What a trace holds may be private, so only the user may look inside. Under sudo, HOME may still
 * be another's, who could not remove what is left there. */
static bool make_folder(char *path)
{
    struct stat about;
    char *slash = strrchr(path, '/');
    if (stat(path, &about) == 0)
        return about.st_uid == geteuid() || about.st_mode & S_ISVTX;
    if (slash == path)
        return false;
    *slash = '\0';
    bool has_parent = make_folder(path);
    *slash = '/';
    return has_parent && (mkdir(path, 0700) == 0 || usp_is_folder(path));
}

usp_cache_draft *usp_cache_begin(const usp_cache_key *key)
{
    char path[PATH_MAX];
    struct rlimit files;
    struct stat about;
    if (!path_of(key, path) || !make_folder(key->folder) || getrlimit(RLIMIT_FSIZE, &files) != 0)
        return NULL;
    /* Staging would write through a link, or into a pipe. */
    if (lstat(path, &about) == 0 && !S_ISREG(about.st_mode) && unlink(path) != 0)
        return NULL;
    usp_cache_draft *draft = malloc(sizeof *draft);
    if (!draft)
        return NULL;
    *draft = (usp_cache_draft){.key = key, .largest = files.rlim_cur};
    if (usp_stage_file(path, &draft->staging, NULL) == UNSPOOL_OK)
        return draft;
    free(draft);
    return NULL;
}

static bool append(usp_cache_draft *draft, const void *bytes, size_t size, usp_cache_block *block)
{
    if (draft->size + size > draft->largest)
        return false;
    *block = (usp_cache_block){draft->size, size, usp_hash_bytes(bytes, size)};
    draft->size += size;
    return usp_staging_append(draft->staging, NULL, bytes, size, NULL) == UNSPOOL_OK;
}

bool usp_cache_add(usp_cache_draft *draft, const void *bytes, size_t size, usp_cache_block *block)
{
    return draft->size + size <= draft->key->limit && append(draft, bytes, size, block);
}

void usp_cache_commit(usp_cache_draft *draft, const void *root, size_t size)
{
    if (!draft)
        return;
    const usp_cache_key *key = draft->key;
    usp_buffer identity = {0};
    append_identity(&identity, key);
    trailer last;
    usp_cache_block place;
    memcpy(last.format, FORMAT, sizeof last.format);
    if (!identity.failed && append(draft, identity.data, identity.size, &last.identity) &&
        append(draft, root, size, &last.root) && usp_cache_add(draft, &last, sizeof last, &place))
        usp_staging_commit(draft->staging, NULL);
    usp_buffer_free(&identity);
    usp_cache_abandon(draft);
    evict(key);
}

void usp_cache_abandon(usp_cache_draft *draft)
{
    if (draft)
        usp_staging_close(draft->staging);
    free(draft);
}
