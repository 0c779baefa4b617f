#include "failing_heap.h"

#include <errno.h>
#include <execinfo.h>
#include <malloc.h>
#include <sqlite3.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_BLOCKS 65536
#define MAX_FRAMES 12
#define SITE_FRAMES 10

static void *blocks[MAX_BLOCKS], *frames[MAX_FRAMES];
static size_t block_count, countdown;
static int frame_count;
static bool has_failed, surveying;
static uintptr_t sites[MAX_BLOCKS];
static size_t site_count;

void heap_fail_at(size_t number)
{
    countdown = number;
}

bool heap_has_failed(void)
{
    return has_failed;
}

size_t heap_blocks_in_use(void)
{
    return block_count;
}

void heap_show_failure(void)
{
    backtrace_symbols_fd(frames, frame_count, STDERR_FILENO);
}

static uintptr_t hash_of_stack(void)
{
    void *stack[SITE_FRAMES];
    uintptr_t hash = 0;
    for (int i = backtrace(stack, SITE_FRAMES); i--;)
        hash = hash * 1000003 + (uintptr_t)stack[i];
    return hash;
}

void heap_start_survey(void)
{
    surveying = true;
    site_count = 0;
}

size_t heap_end_survey(void)
{
    surveying = false;
    return site_count;
}

bool heap_is_repeat(size_t number)
{
    for (size_t i = number - 1; i--;)
        if (sites[i] == sites[number - 1])
            return true;
    return false;
}

static bool fails(void)
{
    if (surveying && site_count == MAX_BLOCKS)
        abort();
    if (surveying)
        sites[site_count++] = hash_of_stack();
    if (!countdown || --countdown)
        return false;
    has_failed = true;
    frame_count = backtrace(frames, MAX_FRAMES);
    errno = ENOMEM;
    return true;
}

static void *remember(void *block)
{
    if (block_count == MAX_BLOCKS)
        abort();
    if (block)
        blocks[block_count++] = block;
    return block;
}

/* Blocks that another library made are not known. */
static void forget(void *block)
{
    for (size_t i = block_count; block && i--;)
        if (blocks[i] == block) {
            blocks[i] = blocks[--block_count];
            return;
        }
}

#define DECLARE(type, name, parameters) type __real_##name parameters, __wrap_##name parameters
#define WRAP(name, parameters, arguments)                                                          \
    typedef void *name##_result;                                                                   \
    DECLARE(name##_result, name, parameters);                                                      \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return fails() ? NULL : remember(__real_##name arguments);                                 \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, (const char *text), (text))
WRAP(strndup, (const char *text, size_t size), (text, size))

typedef void *pointer;
DECLARE(pointer, realloc, (void *block, size_t size));
DECLARE(pointer, reallocarray, (void *block, size_t count, size_t size));
DECLARE(void, free, (void *block));

void *__wrap_realloc(void *block, size_t size)
{
    if (fails())
        return NULL;
    forget(block);
    return remember(__real_realloc(block, size));
}

void *__wrap_reallocarray(void *block, size_t count, size_t size)
{
    return __wrap_realloc(block, count * size);
}

void __wrap_free(void *block)
{
    forget(block);
    __real_free(block);
}

static void *sqlite_allocate(int size)
{
    return __wrap_malloc((size_t)size);
}

static void *sqlite_resize(void *block, int size)
{
    return __wrap_realloc(block, (size_t)size);
}

static int sqlite_size(void *block)
{
    return (int)malloc_usable_size(block);
}

void heap_serve_sqlite(void)
{
    sqlite3_mem_methods methods;
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &methods);
    methods.xMalloc = sqlite_allocate;
    methods.xRealloc = sqlite_resize;
    methods.xFree = __wrap_free;
    methods.xSize = sqlite_size;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &methods);
    sqlite3_initialize();
}
