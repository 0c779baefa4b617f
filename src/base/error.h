/* Functions that fill in an unspool_error. Each returns the error's code, and accepts NULL as the
 * error. */
#ifndef USP_BASE_ERROR_H
#define USP_BASE_ERROR_H

#include <stdarg.h>
#include <unspool/unspool.h>

#include "base/compiler.h"

/* Where something is wrong. `file` may be NULL. */
typedef struct usp_place {
    const char *file;
    int64_t offset;
    uint32_t line, column;
} usp_place;

#define USP_NOWHERE ((usp_place){NULL, -1, 0, 0})
#define USP_IN_FILE(file) ((usp_place){(file), -1, 0, 0})
#define USP_AT_OFFSET(file, offset) ((usp_place){(file), (int64_t)(offset), 0, 0})
#define USP_AT_LINE(file, line, column) ((usp_place){(file), -1, (line), (column)})

unspool_status usp_fail(unspool_error *error, unspool_status code, usp_place place,
                        const char *format, ...) USP_PRINTF(4, 5);
unspool_status usp_vfail(unspool_error *error, unspool_status code, usp_place place,
                         const char *format, va_list arguments) USP_PRINTF(4, 0);
/* "cannot ACTION: the system's reason", from an errno value. */
unspool_status usp_fail_system(unspool_error *error, int system_error, const char *file,
                               const char *action);

static inline unspool_status usp_fail_memory(unspool_error *error)
{
    usp_fail(error, UNSPOOL_ERROR_MEMORY, USP_NOWHERE, "out of memory");
    return UNSPOOL_ERROR_MEMORY;
}

/* Returns from the function if `call` fails. */
#define USP_TRY(call)                                                                              \
    do {                                                                                           \
        unspool_status tried_ = (call);                                                            \
        if (tried_ < 0)                                                                            \
            return tried_;                                                                         \
    } while (0)

/* Where notices go. `function` may be NULL. */
typedef struct usp_listener {
    unspool_notice_fn *function;
    void *context;
} usp_listener;

void usp_notify(const usp_listener *listener, unspool_notice_kind kind, usp_place place,
                const char *format, ...) USP_PRINTF(4, 5);

/* Copies a caller's option struct into ours. The caller's may be NULL, or have the size of an older
 * or a newer version. Fails if it sets members that this version lacks. */
unspool_status usp_copy_options(void *ours, size_t our_size, const void *theirs,
                                unspool_error *error);

#endif
