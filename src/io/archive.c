#include "io/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/library.h"
#include "io/file.h"
#include "io/members.h"

#define READ_BYTES (64 << 10)
#define TAR_BLOCK 512
#define MAX_TAR_PADDING (1 << 20)

/* clang-format off */
#define FUNCTIONS(X) \
    X(archive_read_new) X(archive_read_free) X(archive_read_open) X(archive_read_open_fd) \
    X(archive_read_support_format_tar) X(archive_read_support_format_zip) \
    X(archive_read_support_filter_xz) X(archive_read_support_filter_zstd) \
    X(archive_read_support_filter_bzip2) X(archive_read_next_header) X(archive_read_data_block) \
    X(archive_read_header_position) X(archive_filter_bytes) X(archive_format) \
    X(archive_error_string) X(archive_entry_pathname) X(archive_entry_filetype) \
    X(archive_entry_size) X(archive_entry_hardlink) X(archive_entry_symlink) \
    X(archive_entry_is_encrypted)
/* clang-format on */

typedef struct libarchive {
    FUNCTIONS(USP_LIBRARY_MEMBER)
} libarchive;

typedef enum packing {
    NOT_PACKED,
    SEEKABLE, /* zip, and plain tar */
    GZIP,
    OTHER_COMPRESSION
} packing;

typedef struct unpacker {
    libarchive library;
    struct archive *reader;
    int descriptor;
    gzFile gzip;
    usp_members members;
    uint64_t bytes;
    char block[READ_BYTES];
} unpacker;

static packing packing_of(const char *path)
{
    static const struct {
        size_t offset, size;
        const char *magic;
        packing kind;
    } signs[] = {
        {0, 3, "\x1F\x8B\x08", GZIP},
        {0, 6, "\xFD\x37zXZ\0", OTHER_COMPRESSION},
        {0, 4, "\x28\xB5\x2F\xFD", OTHER_COMPRESSION},
        {0, 4, "\x50\x2A\x4D\x18", OTHER_COMPRESSION}, /* pzstd's skippable frame */
        {4, 6, "1AY&SY", OTHER_COMPRESSION},           /* bzip2's first block */
        {0, 4, "PK\3\4", SEEKABLE},
        {0, 4, "PK\5\6", SEEKABLE},
        {257, 5, "ustar", SEEKABLE},
    };
    char head[TAR_BLOCK] = {0};
    size_t got;
    int descriptor;
    if (!usp_is_file(path) || usp_file_open(path, &descriptor, NULL) != UNSPOOL_OK)
        return NOT_PACKED;
    usp_file_read(descriptor, path, 0, head, sizeof head, &got, NULL);
    close(descriptor);
    for (size_t i = 0; i < USP_COUNT(signs); i++)
        if (memcmp(head + signs[i].offset, signs[i].magic, signs[i].size) == 0)
            return signs[i].kind;
    const char *extension = strrchr(path, '.'); /* the oldest tar has no magic number */
    return extension && strcmp(extension, ".tar") == 0 ? SEEKABLE : NOT_PACKED;
}

bool usp_is_archive(const char *path)
{
    return packing_of(path) != NOT_PACKED;
}

/* libarchive's own gzip filter checks no checksum, and drops the last 64 KiB before a cut. */
static la_ssize_t read_gzip(struct archive *reader, void *context, const void **bytes)
{
    (void)reader;
    unpacker *work = context;
    *bytes = work->block;
    return gzread(work->gzip, work->block, sizeof work->block);
}

/* What zlib has found wrong, or NULL. */
static const char *gzip_problem(const unpacker *work)
{
    int code = Z_OK;
    if (work->gzip)
        gzerror(work->gzip, &code);
    if (code == Z_OK)
        return NULL;
    return code == Z_BUF_ERROR ? "its gzip data is cut short" : "its gzip data is corrupt";
}

static const char *problem(const unpacker *work)
{
    const char *text = gzip_problem(work);
    if (!text)
        text = work->library.archive_error_string(work->reader);
    return text && *text ? text : "its data is cut short or corrupt";
}

static unspool_status refuse(const unpacker *work)
{
    return usp_fail(work->members.error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(work->members.archive),
                    "this cannot be read as a tar or zip archive (%s); a compressed file that is "
                    "no archive must be decompressed first",
                    problem(work));
}

static unspool_status open_reader(unpacker *work, packing kind)
{
    const libarchive *library = &work->library;
    work->members.count = work->bytes = 0;
    USP_TRY(usp_file_open(work->members.archive, &work->descriptor, work->members.error));
    work->reader = library->archive_read_new();
    work->gzip = kind == GZIP ? gzdopen(work->descriptor, "rb") : NULL;
    if (!work->reader || (kind == GZIP && !work->gzip))
        return usp_fail_memory(work->members.error);
    library->archive_read_support_format_tar(work->reader);
    library->archive_read_support_format_zip(work->reader);
    if (kind == OTHER_COMPRESSION) {
        library->archive_read_support_filter_xz(work->reader);
        library->archive_read_support_filter_zstd(work->reader);
        library->archive_read_support_filter_bzip2(work->reader);
    }
    int result = work->gzip
                     ? library->archive_read_open(work->reader, work, NULL, read_gzip, NULL)
                     : library->archive_read_open_fd(work->reader, work->descriptor, READ_BYTES);
    return result < ARCHIVE_WARN ? refuse(work) : UNSPOOL_OK;
}

static void close_reader(unpacker *work)
{
    if (work->reader)
        work->library.archive_read_free(work->reader);
    if (work->gzip)
        gzclose(work->gzip);
    else if (work->descriptor >= 0)
        close(work->descriptor);
    work->reader = NULL;
    work->gzip = NULL;
    work->descriptor = -1;
}

static unspool_status count_bytes(unpacker *work, uint64_t bytes)
{
    work->bytes = usp_add_saturating(work->bytes, bytes);
    if (work->bytes <= (uint64_t)USP_MAX_UNPACKED_GIB << 30)
        return UNSPOOL_OK;
    return usp_fail(work->members.error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(work->members.archive),
                    "the archive unpacks to more than the limit of %d GiB; unpack it yourself",
                    USP_MAX_UNPACKED_GIB);
}

static unspool_status admit(unpacker *work, struct archive_entry *entry)
{
    if (work->library.archive_entry_is_encrypted(entry))
        return usp_fail(work->members.error, UNSPOOL_ERROR_UNSUPPORTED,
                        USP_IN_FILE(work->members.archive),
                        "the archive is encrypted; unpack it yourself");
    USP_TRY(usp_members_count(&work->members));
    return count_bytes(work, (uint64_t)work->library.archive_entry_size(entry));
}

/* Refuses an archive that is past a limit before anything is written. Damage is found later. */
static unspool_status measure(unpacker *work)
{
    struct archive_entry *entry;
    for (;;) {
        int result = work->library.archive_read_next_header(work->reader, &entry);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return UNSPOOL_OK;
        USP_TRY(admit(work, entry));
    }
}

static unspool_status fail_writing(const unpacker *work)
{
    return usp_fail_system(work->members.error, errno, work->members.path.data,
                           "unpack into the temporary folder, which TMPDIR names");
}

/* `counted` is the size that the header states, which a zip member may exceed. */
static unspool_status copy_data(unpacker *work, int file, uint64_t counted)
{
    const void *bytes;
    size_t size;
    la_int64_t offset = 0;
    uint64_t stated = counted, end = 0;
    int result;
    while ((result = work->library.archive_read_data_block(work->reader, &bytes, &size, &offset)) ==
           ARCHIVE_OK) {
        end = (uint64_t)offset + size;
        USP_TRY(count_bytes(work, end - USP_MIN(end, counted)));
        counted = USP_MAX(end, counted);
        for (size_t done = 0; done < size;) {
            ssize_t count =
                pwrite(file, (const char *)bytes + done, size - done, offset + (off_t)done);
            if (count < 0 && errno != EINTR)
                return fail_writing(work);
            done += (size_t)USP_MAX(count, 0);
        }
    }
    if (result != ARCHIVE_EOF)
        usp_notify(work->members.listener, UNSPOOL_NOTICE_FAULT,
                   USP_AT_OFFSET(work->members.path.data, end),
                   "the archive is damaged at or before this place: %s", problem(work));
    else if (end < stated && ftruncate(file, (off_t)stated) != 0) /* it ends in a hole */
        return fail_writing(work);
    return UNSPOOL_OK;
}

static unspool_status take_member(unpacker *work, struct archive_entry *entry)
{
    const libarchive *library = &work->library;
    usp_members *members = &work->members;
    USP_TRY(admit(work, entry));
    mode_t type = library->archive_entry_filetype(entry);
    const char *name = library->archive_entry_pathname(entry);
    unspool_status status = usp_members_begin(members, name ? name : "", S_ISDIR(type));
    if (status != UNSPOOL_OK || S_ISDIR(type))
        return status;
    if (library->archive_entry_hardlink(entry))
        return usp_members_add_hard_link(members, library->archive_entry_hardlink(entry));
    if (S_ISLNK(type))
        return usp_members_add_link(members, library->archive_entry_symlink(entry));
    if (!S_ISREG(type)) {
        usp_notify(members->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(members->path.data),
                   "this member is a pipe, a socket or a device, so it is left out");
        return UNSPOOL_OK;
    }
    int file;
    status = usp_members_add_file(members, &file);
    if (status != UNSPOOL_OK)
        return status;
    status = copy_data(work, file, (uint64_t)library->archive_entry_size(entry));
    return close(file) != 0 && status >= 0 ? fail_writing(work) : status;
}

/* libarchive takes a tar file that is cut between two members for a whole one. */
static const char *problem_at_end(unpacker *work)
{
    const libarchive *library = &work->library;
    for (size_t read = 0; work->gzip && read < MAX_TAR_PADDING; read += sizeof work->block)
        if (gzread(work->gzip, work->block, sizeof work->block) <= 0)
            break; /* the checksum has been seen */
    bool is_tar =
        (library->archive_format(work->reader) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    la_int64_t marker = library->archive_filter_bytes(work->reader, 0) -
                        library->archive_read_header_position(work->reader);
    return is_tar && marker < TAR_BLOCK ? "it is cut short" : gzip_problem(work);
}

static unspool_status take_members(unpacker *work)
{
    struct archive_entry *entry;
    int result;
    while ((result = work->library.archive_read_next_header(work->reader, &entry)) == ARCHIVE_OK ||
           result == ARCHIVE_WARN)
        USP_TRY(take_member(work, entry));
    if (result != ARCHIVE_EOF && !work->members.count)
        return refuse(work);
    const char *cause = result == ARCHIVE_EOF ? problem_at_end(work) : problem(work);
    if (cause)
        usp_notify(work->members.listener, UNSPOOL_NOTICE_FAULT, USP_IN_FILE(work->members.archive),
                   "the archive is damaged, and members may be missing: %s", cause);
    return UNSPOOL_OK;
}

static unspool_status read_through(unpacker *work, packing kind, unspool_status pass(unpacker *))
{
    unspool_status status = open_reader(work, kind);
    if (status == UNSPOOL_OK)
        status = pass(work);
    close_reader(work);
    return status;
}

unspool_status usp_archive_unpack(const char *path, const char *folder,
                                  const usp_listener *listener, unspool_error *error)
{
    static const char *const names[] = {FUNCTIONS(USP_LIBRARY_NAME) NULL};
    unpacker *work = calloc(1, sizeof *work);
    if (!work)
        return usp_fail_memory(error);
    work->members =
        (usp_members){.archive = path, .folder = folder, .listener = listener, .error = error};
    /* libarchive gives names in the thread's locale, and none where that lacks a letter. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    packing kind = packing_of(path);
    unspool_status status =
        usp_library_load("libarchive.so.13", "to read an archive", names, &work->library, error);
    if (status == UNSPOOL_OK && kind == SEEKABLE)
        status = read_through(work, kind, measure);
    if (status == UNSPOOL_OK)
        status = read_through(work, kind, take_members);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    status = usp_members_finish(&work->members, status);
    free(work);
    return status;
}
