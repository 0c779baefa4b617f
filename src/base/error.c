#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

unspool_status usp_vfail(unspool_error *error, unspool_status code, usp_place place,
                         const char *format, va_list arguments)
{
    if (!error)
        return code;
    /* The error is built in a copy, since the arguments may point into `error`. */
    unspool_error made = {
        .code = code, .line = place.line, .column = place.column, .offset = place.offset};
    snprintf(made.file, sizeof made.file, "%s", place.file ? place.file : "");
    vsnprintf(made.message, sizeof made.message, format, arguments);
    *error = made;
    return code;
}

unspool_status usp_fail(unspool_error *error, unspool_status code, usp_place place,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    usp_vfail(error, code, place, format, arguments);
    va_end(arguments);
    return code;
}

unspool_status usp_fail_system(unspool_error *error, int system_error, const char *file,
                               const char *action)
{
    char reason[128];
    unspool_status code = system_error == ENOMEM ? UNSPOOL_ERROR_MEMORY : UNSPOOL_ERROR_IO;
    usp_fail(error, code, USP_IN_FILE(file), "cannot %s: %s", action,
             strerror_r(system_error, reason, sizeof reason));
    if (error)
        error->system_error = system_error;
    return code;
}

void usp_notify(const usp_listener *listener, unspool_notice_kind kind, usp_place place,
                const char *format, ...)
{
    if (!listener || !listener->function)
        return;
    char message[1024];
    int used = place.line ? snprintf(message, sizeof message, "line %" PRIu32 ": ", place.line) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - (size_t)used, format, arguments);
    va_end(arguments);
    unspool_notice notice = {.kind = kind,
                             .message = message,
                             .file = place.file,
                             .offset = place.offset,
                             .begin = UNSPOOL_NO_TIME,
                             .end = UNSPOOL_NO_TIME};
    listener->function(listener->context, &notice);
}

unspool_status usp_copy_options(void *ours, size_t our_size, const void *theirs,
                                unspool_error *error)
{
    memset(ours, 0, our_size);
    if (theirs) {
        size_t their_size = *(const size_t *)theirs;
        if (their_size < sizeof(size_t))
            return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                            "an option struct must start with its own size");
        for (size_t i = our_size; i < their_size; i++)
            if (((const char *)theirs)[i])
                return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                                "an option is set that needs a newer libunspool");
        memcpy(ours, theirs, USP_MIN(our_size, their_size));
    }
    *(size_t *)ours = our_size;
    return UNSPOOL_OK;
}

static char *describe(usp_place place, const char *message, char *text, size_t size)
{
    usp_buffer line = {0};
    if (place.file && *place.file) {
        usp_append_printable(&line, place.file, strlen(place.file));
        if (place.line)
            usp_append_format(&line, ":%" PRIu32 ":%" PRIu32, place.line, place.column);
        else if (place.offset >= 0)
            usp_append_format(&line, ": offset %" PRId64, place.offset);
        usp_append_string(&line, ": ");
    }
    usp_append_printable(&line, message, strlen(message));
    return usp_buffer_move_to(&line, text, size);
}

char *unspool_error_text(const unspool_error *error, char *text, size_t size)
{
    usp_place place = {error->file, error->offset, error->line, error->column};
    return describe(place, error->message, text, size);
}

char *unspool_notice_text(const unspool_notice *notice, char *text, size_t size)
{
    return describe(USP_AT_OFFSET(notice->file, notice->offset), notice->message, text, size);
}

const char *unspool_version(void)
{
    return USP_VERSION;
}
