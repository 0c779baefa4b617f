/* Writes the LTTng kernel trace of a busy server: generate FOLDER EVENTS [THREADS].
 *
 * The CPU whose clock is earliest takes the next step, which is a few events. The same arguments
 * give the same events. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <unspool/write.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CPUS 8
#define THREADS_IN_PROCESS 10
#define MOST_REQUESTS 32
#define DISK (259 << 20)

/* ---- The classes ---- */

/* clang-format off */
#define INT(name) {name, UNSPOOL_SIGNED, 32}
#define LONG(name) {name, UNSPOOL_SIGNED, 64}
#define ADDRESS(name) {name, UNSPOOL_UNSIGNED, 64, 16}
#define TEXT(name) {name, UNSPOOL_STRING}
#define WAKE_FIELDS TEXT("comm"), INT("tid"), INT("prio"), INT("target_cpu")
#define BLOCK_FIELDS INT("dev"), LONG("sector"), INT("nr_sector"), INT("rwbs")
#define CLASSES(X)                                                                                 \
    X(lttng_statedump_process_state, INT("tid"), INT("pid"), TEXT("name"), INT("status"))          \
    X(lttng_statedump_file_descriptor, INT("pid"), INT("fd"), INT("flags"), TEXT("filename"))      \
    X(lttng_statedump_block_device, INT("dev"), TEXT("diskname"))                                  \
    X(sched_switch, TEXT("prev_comm"), INT("prev_tid"), INT("prev_prio"), LONG("prev_state"),      \
      TEXT("next_comm"), INT("next_tid"), INT("next_prio"))                                        \
    X(sched_waking, WAKE_FIELDS)                                                                   \
    X(sched_wakeup, WAKE_FIELDS)                                                                   \
    X(sched_wakeup_new, WAKE_FIELDS)                                                               \
    X(sched_process_fork, TEXT("parent_comm"), INT("parent_tid"), INT("parent_pid"),               \
      TEXT("child_comm"), INT("child_tid"), INT("child_pid"))                                      \
    X(sched_process_exit, TEXT("comm"), INT("tid"), INT("prio"))                                   \
    X(syscall_entry_read, INT("fd"), LONG("count"))                                                \
    X(syscall_exit_read, LONG("ret"))                                                              \
    X(syscall_entry_write, INT("fd"), LONG("count"))                                               \
    X(syscall_exit_write, LONG("ret"))                                                             \
    X(syscall_entry_openat, INT("dfd"), TEXT("filename"), INT("flags"))                            \
    X(syscall_exit_openat, LONG("ret"))                                                            \
    X(syscall_entry_close, INT("fd"))                                                              \
    X(syscall_exit_close, LONG("ret"))                                                             \
    X(syscall_entry_futex, ADDRESS("uaddr"), INT("op"), INT("val"))                                \
    X(syscall_exit_futex, LONG("ret"))                                                             \
    X(syscall_entry_epoll_wait, INT("epfd"), INT("timeout"))                                       \
    X(syscall_exit_epoll_wait, LONG("ret"))                                                        \
    X(irq_handler_entry, INT("irq"), TEXT("name"))                                                 \
    X(irq_handler_exit, INT("irq"), INT("ret"))                                                    \
    X(irq_softirq_raise, INT("vec"))                                                               \
    X(irq_softirq_entry, INT("vec"))                                                               \
    X(irq_softirq_exit, INT("vec"))                                                                \
    X(block_rq_issue, BLOCK_FIELDS, INT("tid"), TEXT("comm"))                                      \
    X(block_rq_complete, BLOCK_FIELDS, INT("error"))
#define NUMBER(name, ...) name,
#define SPEC(name, ...)                                                                            \
    {sizeof(unspool_class_spec), #name, (const unspool_field_spec[]){__VA_ARGS__},                 \
     COUNT(((const unspool_field_spec[]){__VA_ARGS__}))},
enum { CLASSES(NUMBER) };
static const unspool_class_spec classes[] = {CLASSES(SPEC)};
/* clang-format on */

/* ---- The machine ---- */

enum {
    RUNNABLE = 0,
    ASLEEP = 1,
    BLOCKED = 2,
    DEAD = 16
};

typedef struct thread {
    int tid, pid, state;
    char name[16];
    uint64_t since; /* of its last event */
    size_t returns; /* the class that ends the call which it sleeps in, or 0 */
    int64_t result;
    struct thread *next; /* in a run queue */
} thread;

typedef struct cpu {
    uint64_t now;
    thread idle, *current, *first, *last;
} cpu;

typedef struct request {
    thread *waiter;
    int64_t sector;
    uint64_t due;
} request;

static unspool_writer *writer;
static unspool_error error;
static uint64_t written, seed = 1;
static cpu cpus[CPUS];
static thread *threads;
static size_t thread_count = 2000;
static int last_tid = 1000;
static request requests[MOST_REQUESTS];
static size_t issued, completed;

static void check(unspool_status status)
{
    if (status >= 0)
        return;
    fprintf(stderr, "generate: %s: %s\n", error.file, error.message);
    unspool_writer_close(writer);
    exit(1);
}

static uint32_t below(size_t bound)
{
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((seed >> 32) * bound >> 32);
}

static void emit(cpu *on, size_t event_class, const unspool_datum *data)
{
    on->now += 200 + below(below(64) ? 6000 : 200000);
    check(unspool_writer_event(writer, (size_t)(on - cpus), event_class, on->now, data,
                               classes[event_class].field_count, &error));
    written++;
}

#define EMIT(on, event_class, ...) emit(on, event_class, (const unspool_datum[]){__VA_ARGS__})
/* clang-format off */
#define N(number) {.i = (int64_t)(number)}
#define S(string) {.text = (string)}
/* clang-format on */

/* Another CPU's clock may be ahead, and a thread's events must keep their order. */
static void catch_up(cpu *on, const thread *with)
{
    on->now = on->now > with->since ? on->now : with->since;
}

static void enqueue(cpu *on, thread *ready)
{
    ready->state = RUNNABLE;
    ready->next = NULL;
    *(on->first ? &on->last->next : &on->first) = ready;
    on->last = ready;
}

static void wake(cpu *on, thread *sleeper, size_t event_class)
{
    cpu *target = &cpus[below(CPUS)];
    catch_up(on, sleeper);
    if (event_class == sched_wakeup)
        EMIT(on, sched_waking, S(sleeper->name), N(sleeper->tid), N(20), N(target - cpus));
    EMIT(on, event_class, S(sleeper->name), N(sleeper->tid), N(20), N(target - cpus));
    sleeper->since = on->now;
    enqueue(target, sleeper);
}

static void switch_out(cpu *on, int state)
{
    thread *from = on->current, *to = on->first ? on->first : &on->idle;
    on->first = to->next;
    catch_up(on, to);
    EMIT(on, sched_switch, S(from->name), N(from->tid), N(20), N(state), S(to->name), N(to->tid),
         N(20));
    from->state = state;
    from->since = on->now;
    if (state == RUNNABLE && from != &on->idle)
        enqueue(on, from);
    on->current = to;
    if (to->returns)
        EMIT(on, to->returns, N(to->result));
    to->returns = 0;
}

static void sleep_in_call(cpu *on, int state, size_t returns, int64_t result)
{
    on->current->returns = returns;
    on->current->result = result;
    switch_out(on, state);
}

/* A few threads do most of the work. */
static thread *some_thread(void)
{
    return &threads[below(below(below(thread_count) + 1) + 1)];
}

static thread *sibling(const thread *of)
{
    size_t leader = (size_t)(of - threads) / THREADS_IN_PROCESS * THREADS_IN_PROCESS;
    return &threads[leader + below(THREADS_IN_PROCESS)];
}

static void interrupt(cpu *on)
{
    const request *done = &requests[completed % MOST_REQUESTS];
    bool is_disk = completed < issued && done->due <= on->now;
    int number = is_disk ? 41 : 57, vector = is_disk ? 4 : 3;
    EMIT(on, irq_handler_entry, N(number), S(is_disk ? "nvme0q1" : "eth0"));
    EMIT(on, irq_softirq_raise, N(vector));
    EMIT(on, irq_handler_exit, N(number), N(1));
    EMIT(on, irq_softirq_entry, N(vector));
    thread *sleeper = is_disk ? done->waiter : some_thread();
    if (is_disk)
        EMIT(on, block_rq_complete, N(DISK), N(done->sector), N(8), N(4), N(0));
    completed += is_disk;
    if (is_disk || (sleeper->state == ASLEEP && sleeper->returns != syscall_exit_futex))
        wake(on, sleeper, sched_wakeup);
    EMIT(on, irq_softirq_exit, N(vector));
}

static void read_disk(cpu *on)
{
    thread *self = on->current;
    int64_t sector = (int64_t)below(1 << 26) * 8;
    EMIT(on, syscall_entry_read, N(5), N(4096));
    EMIT(on, block_rq_issue, N(DISK), N(sector), N(8), N(4), N(self->tid), S(self->name));
    requests[issued++ % MOST_REQUESTS] = (request){self, sector, on->now + 50000 + below(400000)};
    sleep_in_call(on, BLOCKED, syscall_exit_read, 4096);
}

static void reopen_file(cpu *on)
{
    char path[32];
    snprintf(path, sizeof path, "/srv/data/%02u.db", below(24));
    EMIT(on, syscall_entry_close, N(5));
    EMIT(on, syscall_exit_close, N(0));
    EMIT(on, syscall_entry_openat, N(-100), S(path), N(0));
    EMIT(on, syscall_exit_openat, N(5));
}

static void transfer(cpu *on)
{
    bool writes = below(2);
    EMIT(on, writes ? syscall_entry_write : syscall_entry_read, N(3 + below(2)), N(8192));
    EMIT(on, writes ? syscall_exit_write : syscall_exit_read,
         N(below(20) ? 1L + below(8192) : -11));
}

/* Each process has one lock, and replaces its threads that have ended. */
static void help_sibling(cpu *on)
{
    thread *self = on->current, *other = sibling(self);
    if (other->state == DEAD) {
        catch_up(on, other);
        other->tid = ++last_tid;
        EMIT(on, sched_process_fork, S(self->name), N(self->tid), N(self->pid), S(other->name),
             N(other->tid), N(other->pid));
        wake(on, other, sched_wakeup_new);
    } else if (other->state == ASLEEP && other->returns == syscall_exit_futex) {
        EMIT(on, syscall_entry_futex, N(0x55d0c0de4040), N(129), N(1));
        wake(on, other, sched_wakeup);
        EMIT(on, syscall_exit_futex, N(1));
    }
}

static void step(cpu *on)
{
    thread *self = on->current;
    if (self == &on->idle) {
        if (on->first)
            switch_out(on, RUNNABLE);
        else if (below(4))
            on->now += 10000;
        else
            interrupt(on);
        return;
    }
    uint32_t choice = below(100);
    bool is_leader = self->tid == self->pid;
    if (choice < 38) {
        transfer(on);
    } else if (choice < 72) {
        help_sibling(on);
    } else if (choice < 80) {
        interrupt(on);
    } else if (choice < 82) {
        reopen_file(on);
    } else if (choice < 85 && on->first) {
        switch_out(on, RUNNABLE);
    } else if (choice < 86 && issued - completed < MOST_REQUESTS) {
        read_disk(on);
    } else if (choice < 89 && !is_leader) {
        EMIT(on, syscall_entry_futex, N(0x55d0c0de4040), N(128), N(2));
        sleep_in_call(on, ASLEEP, syscall_exit_futex, 0);
    } else if (!is_leader && !below(2000)) {
        EMIT(on, sched_process_exit, S(self->name), N(self->tid), N(20));
        switch_out(on, DEAD);
    } else {
        EMIT(on, syscall_entry_epoll_wait, N(6), N(-1));
        sleep_in_call(on, ASLEEP, syscall_exit_epoll_wait, 1);
    }
}

static void boot(void)
{
    static const char *const programs[] = {"nginx", "postgres", "redis", "java", "envoy", "node"};
    for (size_t i = 0; i < CPUS; i++) {
        char stream[16];
        snprintf(stream, sizeof stream, "channel0_%zu", i);
        check(unspool_writer_add_stream(writer, stream, &(unspool_datum){i}, 1, NULL, &error));
        snprintf(cpus[i].idle.name, sizeof cpus[i].idle.name, "swapper/%zu", i);
        cpus[i].current = &cpus[i].idle;
    }
    EMIT(cpus, lttng_statedump_block_device, N(DISK), S("nvme0n1"));
    for (size_t i = 0; i < thread_count; i++) {
        thread *each = &threads[i];
        int place = (int)(i % THREADS_IN_PROCESS), tid = ++last_tid;
        *each = (thread){tid, tid - place, ASLEEP};
        snprintf(each->name, sizeof each->name, place ? "%s-%d" : "%s",
                 programs[i / THREADS_IN_PROCESS % COUNT(programs)], place);
        EMIT(cpus, lttng_statedump_process_state, N(tid), N(each->pid), S(each->name), N(5));
        for (int fd = 3; !place && fd < 6; fd++)
            EMIT(cpus, lttng_statedump_file_descriptor, N(tid), N(fd), N(2),
                 S(fd == 5 ? "/srv/data/00.db" : "socket"));
        each->since = cpus->now;
    }
}

int main(int count, char **arguments)
{
    if (count == 4)
        thread_count = strtoul(arguments[3], NULL, 10) / THREADS_IN_PROCESS * THREADS_IN_PROCESS;
    if (count < 3 || count > 4 || !thread_count ||
        !(threads = calloc(thread_count, sizeof *threads))) {
        fputs("usage: generate FOLDER EVENTS [THREADS]\n", stderr);
        return 2;
    }
    static const unspool_env_entry env[] = {
        {"hostname", "server"},
        {"domain", "kernel"},
        {"sysname", "Linux"},
        {"kernel_release", "6.1.0"},
        {"tracer_name", "lttng-modules"},
        {"tracer_major", NULL, 2},
        {"tracer_minor", NULL, 13},
    };
    unspool_writer_options options = {.size = sizeof options,
                                      .env = env,
                                      .env_count = COUNT(env),
                                      .packet_fields =
                                          &(unspool_field_spec){"cpu_id", UNSPOOL_UNSIGNED, 32},
                                      .packet_field_count = 1,
                                      .clock_offset_ns = 1700000000 * INT64_C(1000000000)};
    check(unspool_writer_create(arguments[1], &options, &writer, &error));
    for (size_t i = 0; i < COUNT(classes); i++)
        check(unspool_writer_add_class(writer, &classes[i], NULL, &error));
    boot();
    for (uint64_t wanted = strtoull(arguments[2], NULL, 10); written < wanted;) {
        cpu *earliest = cpus;
        for (cpu *each = cpus + 1; each < cpus + CPUS; each++)
            earliest = each->now < earliest->now ? each : earliest;
        step(earliest);
    }
    check(unspool_writer_commit(writer, &error));
    unspool_writer_close(writer);
    free(threads);
    return 0;
}
