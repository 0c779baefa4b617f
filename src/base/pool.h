/* A pool of worker threads. The thread that owns the pool also runs tasks while it waits, so a pool
 * of size 1 starts no thread. Threads start only once there is work for them. */
#ifndef USP_BASE_POOL_H
#define USP_BASE_POOL_H

#include "base/compiler.h"

#define USP_MAX_JOBS 256

typedef struct usp_pool usp_pool;

/* The caller embeds a task in its own struct. `worker` is the index of the thread that runs it, and
 * is 0 for the pool's owner. */
typedef struct usp_task {
    void (*run)(struct usp_task *task, size_t worker);
    /* Optional. Runs after run() with the pool's lock held, to publish the result. */
    void (*finish)(struct usp_task *task);
    struct usp_task *next;
} usp_task;

/* How many processors this process may use. */
size_t usp_processor_count(void);

usp_pool *usp_pool_create(size_t jobs);
/* Waits for the running tasks, and drops the queued ones. Takes NULL. */
void usp_pool_destroy(usp_pool *pool);

/* The lock also guards whatever tasks share with their owner. */
void usp_pool_lock(usp_pool *pool);
void usp_pool_unlock(usp_pool *pool);

/* These need the lock. An urgent task goes to the front of the queue. */
void usp_pool_submit(usp_pool *pool, usp_task *task, bool urgent);
/* For the owner: runs one queued task, or else waits until a running one has finished. */
void usp_pool_help(usp_pool *pool);

/* Calls `function` for each index below `count`, on up to `jobs` threads, and waits for all. */
void usp_parallel_for(size_t jobs, size_t count, void (*function)(void *context, size_t index),
                      void *context);

#endif
