#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/now.h"

#define STACK_BYTES ((size_t)2 << 20)
/* About as long as one task. To sleep and be woken costs both threads a good part of that. */
#define WATCH_NS 100000

typedef struct worker {
    usp_pool *pool;
    pthread_t thread;
} worker;

struct usp_pool {
    pthread_mutex_t lock;
    pthread_cond_t queued, finished;
    usp_task *first, *last;
    size_t jobs, started, idle;
    bool owner_waits, closing;
    bool has_watcher;          /* an idle worker that is awake; there is at most one */
    atomic_uint submits, ends; /* change under the lock, for those who watch without it */
    worker workers[];
};

size_t usp_processor_count(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    return (size_t)USP_CLAMP(CPU_COUNT(&allowed), 1, USP_MAX_JOBS);
}

usp_pool *usp_pool_create(size_t jobs)
{
    usp_pool *pool = calloc(1, sizeof *pool + jobs * sizeof(worker));
    if (!pool)
        return NULL;
    pool->jobs = jobs;
    pool->started = 1;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->queued, NULL);
    pthread_cond_init(&pool->finished, NULL);
    return pool;
}

void usp_pool_destroy(usp_pool *pool)
{
    if (!pool)
        return;
    usp_pool_lock(pool);
    pool->closing = true;
    pthread_cond_broadcast(&pool->queued);
    usp_pool_unlock(pool);
    for (size_t i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->finished);
    pthread_cond_destroy(&pool->queued);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void usp_pool_lock(usp_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
}

void usp_pool_unlock(usp_pool *pool)
{
    pthread_mutex_unlock(&pool->lock);
}

static void run_first(usp_pool *pool, size_t index)
{
    usp_task *task = pool->first;
    pool->first = task->next;
    usp_pool_unlock(pool);
    task->run(task, index);
    usp_pool_lock(pool);
    if (task->finish)
        task->finish(task);
    atomic_fetch_add_explicit(&pool->ends, 1, memory_order_relaxed);
    if (pool->owner_waits)
        pthread_cond_signal(&pool->finished);
}

/* Waits a moment for a counter to change, awake and without the lock. Gives whether it did. */
static bool watch(usp_pool *pool, const atomic_uint *counter)
{
    unsigned before = atomic_load_explicit(counter, memory_order_relaxed);
    usp_pool_unlock(pool);
    for (int64_t end = usp_now_ns() + WATCH_NS;
         atomic_load_explicit(counter, memory_order_relaxed) == before && usp_now_ns() < end;)
        sched_yield();
    usp_pool_lock(pool);
    return atomic_load_explicit(counter, memory_order_relaxed) != before;
}

static void await_task(usp_pool *pool)
{
    if (!pool->has_watcher) {
        pool->has_watcher = true;
        bool has_news = watch(pool, &pool->submits);
        pool->has_watcher = false;
        if (has_news || pool->closing)
            return;
    }
    pool->idle++;
    pthread_cond_wait(&pool->queued, &pool->lock);
    pool->idle--;
}

static void *work(void *argument)
{
    worker *self = argument;
    usp_pool *pool = self->pool;
    usp_pool_lock(pool);
    while (!pool->closing) {
        if (pool->first)
            run_first(pool, (size_t)(self - pool->workers));
        else
            await_task(pool);
    }
    usp_pool_unlock(pool);
    return NULL;
}

/* Linux often starts a thread on its creator's processor, and takes milliseconds to move it. */
static void move_away(pthread_t thread)
{
    cpu_set_t allowed;
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)own, &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

/* Our threads block all signals, so that the program's handlers run on the program's own
 * threads. */
static bool start_thread(pthread_t *thread, void *(*function)(void *), void *argument)
{
    sigset_t all, before;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool started = pthread_create(thread, &attributes, function, argument) == 0;
    if (started)
        move_away(*thread);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void usp_pool_submit(usp_pool *pool, usp_task *task, bool urgent)
{
    bool backlog = pool->first != NULL;
    task->next = urgent ? pool->first : NULL;
    if (backlog && !urgent)
        pool->last->next = task;
    else
        pool->first = task;
    if (!task->next)
        pool->last = task;

    atomic_fetch_add_explicit(&pool->submits, 1, memory_order_relaxed);
    if (pool->has_watcher && !backlog)
        return;
    if (pool->idle) {
        pthread_cond_signal(&pool->queued);
    } else if (backlog && pool->started < pool->jobs && !pool->closing) {
        worker *added = &pool->workers[pool->started];
        added->pool = pool;
        /* A thread that fails to start is no error, since the others do its work. */
        pool->started += start_thread(&added->thread, work, added);
    }
}

void usp_pool_help(usp_pool *pool)
{
    if (pool->first) {
        run_first(pool, 0);
    } else if (!watch(pool, &pool->ends)) {
        pool->owner_waits = true;
        pthread_cond_wait(&pool->finished, &pool->lock);
        pool->owner_waits = false;
    }
}

typedef struct loop {
    void (*function)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} loop;

static void *run_loop(void *argument)
{
    loop *shared = argument;
    for (size_t index; (index = atomic_fetch_add(&shared->next, 1)) < shared->count;)
        shared->function(shared->context, index);
    return NULL;
}

void usp_parallel_for(size_t jobs, size_t count, void (*function)(void *context, size_t index),
                      void *context)
{
    loop shared = {.function = function, .context = context, .count = count};
    pthread_t threads[USP_MAX_JOBS];
    size_t started = 0;
    while (started + 1 < USP_MIN(USP_MIN(jobs, count), USP_MAX_JOBS) &&
           start_thread(&threads[started], run_loop, &shared))
        started++;
    run_loop(&shared);
    while (started)
        pthread_join(threads[--started], NULL);
}
