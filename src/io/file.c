#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

unspool_status usp_file_open(const char *path, int *descriptor, unspool_error *error)
{
    /* O_NONBLOCK keeps a stray named pipe from hanging us, and means nothing for a file. */
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return *descriptor < 0 ? usp_fail_system(error, errno, path, "open") : UNSPOOL_OK;
}

unspool_status usp_file_read(int descriptor, const char *path, uint64_t offset, void *bytes,
                             size_t size, size_t *got, unspool_error *error)
{
    *got = 0;
    while (*got < size) {
        ssize_t count =
            pread(descriptor, (char *)bytes + *got, size - *got, (off_t)(offset + *got));
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return usp_fail_system(error, errno, path, "read");
    }
    return UNSPOOL_OK;
}

static unspool_status load(int descriptor, const char *path, size_t limit, usp_buffer *content,
                           unspool_error *error)
{
    struct stat about;
    if (fstat(descriptor, &about) != 0)
        return usp_fail_system(error, errno, path, "read");
    if ((uint64_t)about.st_size > limit)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(path),
                        "the file has %jd bytes, past the size limit of %zu",
                        (intmax_t)about.st_size, limit);
    char *room = usp_buffer_reserve(content, (size_t)about.st_size);
    if (!room)
        return usp_fail_memory(error);
    size_t got;
    USP_TRY(usp_file_read(descriptor, path, 0, room, (size_t)about.st_size, &got, error));
    content->size += got;
    return UNSPOOL_OK;
}

unspool_status usp_file_load(const char *path, size_t limit, usp_buffer *content,
                             unspool_error *error)
{
    int descriptor;
    USP_TRY(usp_file_open(path, &descriptor, error));
    unspool_status status = load(descriptor, path, limit, content, error);
    close(descriptor);
    return status;
}

bool usp_is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool usp_is_file(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

const char *usp_temporary_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

unspool_status usp_temporary_open(int *descriptor, unspool_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/unspool-XXXXXX", usp_temporary_folder());
    *descriptor = mkostemp(path, O_CLOEXEC);
    if (*descriptor < 0)
        return usp_fail_system(error, errno, usp_temporary_folder(), "make a temporary file");
    unlink(path);
    return UNSPOOL_OK;
}

unspool_status usp_temporary_write(int descriptor, const void *bytes, size_t size,
                                   unspool_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return usp_fail_system(error, errno, usp_temporary_folder(), "write a temporary file");
        done += (size_t)USP_MAX(written, 0);
    }
    return UNSPOOL_OK;
}

const char *usp_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* realpath(), which also takes ARCHIVE/MEMBER: whatever follows a file is kept as it is. */
static bool resolve(const char *path, char real[PATH_MAX])
{
    char head[PATH_MAX];
    size_t size = strlen(path);
    if (size >= sizeof head)
        return false;
    memcpy(head, path, size + 1);
    while (!realpath(head, real)) {
        char *slash = strrchr(head, '/');
        if (errno != ENOTDIR || !slash)
            return false;
        *slash = '\0';
    }
    size_t used = strlen(real), done = strlen(head);
    while (size > done && path[size - 1] == '/')
        size--;
    return snprintf(real + used, PATH_MAX - used, "%.*s", (int)(size - done), path + done) <
           (int)(PATH_MAX - used);
}

bool usp_is_within(const char *path, const char *folder)
{
    char real_path[PATH_MAX], real_folder[PATH_MAX];
    if (!resolve(path, real_path) || !resolve(folder, real_folder))
        return strcmp(path, folder) == 0;
    size_t size = strlen(real_folder);
    return strncmp(real_path, real_folder, size) == 0 &&
           (size == 1 || real_path[size] == '\0' || real_path[size] == '/');
}
