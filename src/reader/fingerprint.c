#include "reader/fingerprint.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "formats/ctf/stream/source.h"
#include "io/file.h"

#define SMALLEST_TRACE ((uint64_t)32 << 20)

static bool is_worth_caching(const unspool_trace *trace)
{
    uint64_t bytes = 0, smallest = SMALLEST_TRACE;
    for (size_t i = 0; i < usp_list_count(&trace->feeds); i++)
        bytes += ((const usp_feed *)usp_list_at(&trace->feeds, i))->bytes;
    usp_cache_setting("UNSPOOL_TEST_CACHE_FROM", &smallest);
    bool worth = !trace->live && bytes >= smallest;
    for (size_t i = 0; worth && i < unspool_source_count(trace); i++)
        worth = usp_source_has(unspool_source_at(trace, i), USP_CAN_SEEK);
    return worth;
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * USP_NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

typedef enum file_standing {
    FILE_SETTLED,
    FILE_ABSENT,
    FILE_CHANGED /* at or after `since`, or it is no regular file */
} file_standing;

/* Appends what changes with the file. No program can set its time of change, so every write shows
 * in that. */
static file_standing append_stamp(const char *path, struct timespec since, usp_buffer *stamp)
{
    struct stat about;
    bool exists = stat(path, &about) == 0;
    usp_key_add_number(stamp, exists);
    if (!exists)
        return FILE_ABSENT;
    usp_key_add_number(stamp, about.st_ino);
    usp_key_add_number(stamp, (uint64_t)about.st_size);
    usp_key_add_number(stamp, (uint64_t)nanoseconds(about.st_mtim));
    usp_key_add_number(stamp, (uint64_t)nanoseconds(about.st_ctim));
    return S_ISREG(about.st_mode) && nanoseconds(about.st_ctim) < nanoseconds(since) ? FILE_SETTLED
                                                                                     : FILE_CHANGED;
}

/* A file that has changed since the trace was opened is not the one that the trace knows. */
static bool stamp_file(const unspool_trace *trace, const char *path, usp_buffer *stamp)
{
    file_standing standing = append_stamp(path, trace->opened, stamp);
    for (size_t i = 0; standing == FILE_ABSENT && i < trace->unpacked.archives.count; i++)
        if (usp_is_within(path, trace->unpacked.archives.items[i]))
            return true;
    return standing == FILE_SETTLED;
}

static bool stamp_ctf_file(const unspool_trace *trace, const ctf_file *file, usp_buffer *stamp)
{
    usp_key_add_text(stamp, file->path);
    usp_key_add_number(stamp, file->size);
    if (file->bytes)
        usp_key_add_number(stamp, usp_hash_bytes(file->bytes, file->size));
    return !file->size || file->bytes || file->stored_path || stamp_file(trace, file->path, stamp);
}

static bool stamp_source(const unspool_source *source, usp_buffer *stamp)
{
    const char *metadata = source->info.metadata;
    usp_key_add_number(stamp, metadata ? usp_hash_bytes(metadata, strlen(metadata)) : 0);
    const ctf_source *ctf = ctf_source_of(source);
    bool stamped = ctf || stamp_file(source->trace, source->info.path, stamp);
    for (size_t i = 0; ctf && stamped && i < ctf->file_count; i++)
        stamped = stamp_ctf_file(source->trace, &ctf->files[i].file, stamp) &&
                  stamp_ctf_file(source->trace, &ctf->files[i].index, stamp);
    return stamped;
}

static bool stamp_trace(const unspool_trace *trace, usp_buffer *stamp)
{
    bool stamped = true;
    for (size_t i = 0; stamped && i < trace->unpacked.archives.count; i++)
        stamped = stamp_file(trace, trace->unpacked.archives.items[i], stamp);
    for (size_t i = 0; stamped && i < unspool_source_count(trace); i++)
        stamped = stamp_source(unspool_source_at(trace, i), stamp);
    return stamped && !stamp->failed;
}

/* The cache's folder may not exist yet, so this asks about the nearest one that does. */
static bool holds_cache(const unspool_source *source, const usp_cache_key *key)
{
    char path[PATH_MAX];
    if (strlen(key->folder) >= sizeof path)
        return true;
    memcpy(path, key->folder, strlen(key->folder) + 1);
    for (char *slash; !usp_is_folder(path) && (slash = strrchr(path + 1, '/'));)
        *slash = '\0';
    return usp_is_within(path, source->info.path);
}

static void add_clock(usp_buffer *subject, const usp_clock *clock)
{
    int64_t line[] = {(int64_t)clock->frequency,     clock->offset_seconds,
                      (int64_t)clock->offset_cycles, clock->shift_ns,
                      clock->correction.anchor,      clock->correction.offset,
                      clock->correction.rate};
    usp_append(subject, line, sizeof line);
}

bool usp_trace_cache_key(const unspool_trace *trace, const char *kind, const usp_listener *listener,
                         usp_cache_key *key)
{
    *key = (usp_cache_key){0};
    if (!is_worth_caching(trace) || !usp_cache_key_init(key, kind, listener))
        return false;
    usp_key_add_text(&key->subject, trace->sysroot);
    for (size_t i = 0; i < unspool_source_count(trace); i++) {
        const unspool_source *source = unspool_source_at(trace, i);
        char real[PATH_MAX];
        if (holds_cache(source, key))
            return false;
        /* Notices name a file as the user did. */
        usp_key_add_text(&key->subject, source->info.path);
        usp_key_add_text(&key->subject, source->info.name);
        usp_key_add_text(&key->subject, realpath(source->info.path, real));
    }
    for (size_t i = 0; i < unspool_stream_count(trace); i++)
        if (unspool_stream_at(trace, i)->clock)
            add_clock(&key->subject, unspool_stream_at(trace, i)->clock);
    return stamp_trace(trace, &key->stamp);
}

bool usp_trace_matches_key(const unspool_trace *trace, const usp_cache_key *key)
{
    usp_buffer stamp = {0};
    bool matches = stamp_trace(trace, &stamp) && stamp.size == key->stamp.size &&
                   (!stamp.size || memcmp(stamp.data, key->stamp.data, stamp.size) == 0);
    usp_buffer_free(&stamp);
    return matches;
}

uint64_t usp_stamp_files(const usp_buffer *paths, struct timespec since)
{
    usp_buffer stamp = {0};
    bool is_settled = true;
    for (size_t at = 0; at < paths->size; at += strlen(paths->data + at) + 1)
        is_settled &= append_stamp(paths->data + at, since, &stamp) != FILE_CHANGED;
    uint64_t hash = is_settled && !stamp.failed ? usp_hash_bytes(stamp.data, stamp.size) | 1 : 0;
    usp_buffer_free(&stamp);
    return hash;
}
