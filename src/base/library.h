/* Shared libraries that few runs need are loaded on first use, which keeps the start quick. List
 * the functions once, and take only the headers in meson.build:
 *
 *     #define FUNCTIONS(X) X(foo_new) X(foo_free)
 *     typedef struct foo_library { FUNCTIONS(USP_LIBRARY_MEMBER) } foo_library;
 *     static const char *const names[] = {FUNCTIONS(USP_LIBRARY_NAME) NULL};
 *
 *     foo_library foo;
 *     USP_TRY(usp_library_load("libfoo.so.1", "to read a foo", names, &foo, error));
 *
 * packaging/build-deb must name the library's package, since no tool can see the need. */
#ifndef USP_BASE_LIBRARY_H
#define USP_BASE_LIBRARY_H

#include "base/error.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define USP_LIBRARY_MEMBER(name) __typeof__(name) *name;
#define USP_LIBRARY_NAME(name) #name,

/* Fills `functions` with one pointer for each name. The library stays loaded, so there is nothing
 * to close, and a second call is cheap. */
unspool_status usp_library_load(const char *soname, const char *purpose, const char *const *names,
                                void *functions, unspool_error *error);

#endif
