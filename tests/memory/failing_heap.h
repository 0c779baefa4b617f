/* A heap that fails one allocation on request, and knows which blocks are in use. The linker puts
 * it between the library and the C library, so it works under a sanitizer too. One thread only. */
#ifndef TESTS_MEMORY_FAILING_HEAP_H
#define TESTS_MEMORY_FAILING_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* Call it before SQLite is first used, so that its allocations fail too. */
void heap_serve_sqlite(void);
/* A survey notes the call stack of each allocation, and ends by giving their number. */
void heap_start_survey(void);
size_t heap_end_survey(void);
/* Whether an earlier allocation of the survey had the same stack as the `number`th. */
bool heap_is_repeat(size_t number);
/* Fails the `number`th allocation from here on, counting from 1. With 0, none fails. */
void heap_fail_at(size_t number);
bool heap_has_failed(void);
size_t heap_blocks_in_use(void);
/* Writes the stack of the allocation that failed to standard error, for addr2line. */
void heap_show_failure(void);

#endif
