/* Linked into the command around the two functions in which the calling thread does a worker's job
 * or waits for one. At exit it prints the processor time that only that thread could have spent,
 * and that of all threads, in seconds. */
#include <stdio.h>
#include <time.h>

typedef void step_fn(void *context, size_t index);

void real_help(void *pool) __asm__("__real_usp_pool_help");
void timed_help(void *pool) __asm__("__wrap_usp_pool_help");
void real_loop(size_t jobs, size_t count, step_fn *step,
               void *context) __asm__("__real_usp_parallel_for");
void timed_loop(size_t jobs, size_t count, step_fn *step,
                void *context) __asm__("__wrap_usp_parallel_for");

int idle_yield(void) __asm__("__wrap_sched_yield");

static _Thread_local double shared_seconds;

static double seconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void timed_help(void *pool)
{
    shared_seconds -= seconds_of(CLOCK_THREAD_CPUTIME_ID);
    real_help(pool);
    shared_seconds += seconds_of(CLOCK_THREAD_CPUTIME_ID);
}

void timed_loop(size_t jobs, size_t count, step_fn *step, void *context)
{
    shared_seconds -= seconds_of(CLOCK_THREAD_CPUTIME_ID);
    real_loop(jobs, count, step, context);
    shared_seconds += seconds_of(CLOCK_THREAD_CPUTIME_ID);
}

/* A thread that watches for work does none. Its spinning would make the share look smaller. */
int idle_yield(void)
{
    return nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

__attribute__((destructor)) static void report(void)
{
    fprintf(stderr, "%f %f\n", seconds_of(CLOCK_THREAD_CPUTIME_ID) - shared_seconds,
            seconds_of(CLOCK_PROCESS_CPUTIME_ID));
}
