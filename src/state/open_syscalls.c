#include "state/open_syscalls.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#define NAMED_NUMBERS 512
#define ARGUMENT_COUNT 6
#define MAX_NUMBER 0x100000 /* above any architecture's, so that junk cannot add names for ever */

typedef struct syscall_tracker {
    usp_pass *pass;
    usp_syscall_listener *listeners;
    usp_map by_name; /* by the interned name's address */
    const usp_syscall *unknown;
    uint64_t ownerless; /* entries whose thread is not known */
    bool owned;         /* some entry's is */
} syscall_tracker;

typedef struct call_fields {
    const usp_syscall *call; /* NULL if the class does not name it */
    usp_thread_fields thread;
    const unspool_field *number, *result;
    bool result_is_32_bits; /* mmap2() has it unsigned, so an error looks like an address */
    /* The numbers of the machine's own tasks, and of 32-bit tasks on a 64-bit machine. */
    struct numbers {
        usp_numbering numbering;
        const usp_syscall **calls; /* the first NAMED_NUMBERS, as they are met */
    } native, narrow;
    const unspool_field *arguments[ARGUMENT_COUNT]; /* only if the class has both kinds of task */
} call_fields;

/* What follows the prefix of an entry or an exit, "" if that is all, or NULL. */
static const char *after_prefix(const unspool_class *event_class, bool exit)
{
    static const struct {
        const char *prefix;
        bool exit, whole;
    } layouts[] = {
        {"syscall_entry_", false, false}, {"syscall_exit_", true, false},
        {"sys_enter_", false, false},     {"sys_exit_", true, false},
        {"sys_enter", false, true},       {"sys_exit", true, true},
        {"exit_syscall", true, true},
    };
    const char *name = usp_kernel_name(event_class);
    bool from_perf = name != event_class->info.name;
    if (strncmp(name, "compat_", 7) == 0)
        name += 7;
    /* To LTTng 2.5 an entry was "sys_NAME", so that "sys_exit" is the entry of exit(). */
    if (!from_perf && strncmp(name, "sys_", 4) == 0) {
        const char *domain = usp_source_text(event_class->info.source, "domain");
        bool is_linux = domain ? strcmp(domain, "kernel") == 0
                               : usp_source_declares(event_class, "exit_syscall");
        return !exit && is_linux ? name + 4 : NULL;
    }
    for (size_t i = 0; i < USP_COUNT(layouts); i++) {
        size_t size = strlen(layouts[i].prefix);
        if (strncmp(name, layouts[i].prefix, size) == 0 && !name[size] == layouts[i].whole)
            return layouts[i].exit == exit ? name + size : NULL;
    }
    return NULL;
}

bool usp_is_syscall_entry(const unspool_class *event_class)
{
    return after_prefix(event_class, false);
}

bool usp_is_syscall_exit(const unspool_class *event_class)
{
    return after_prefix(event_class, true);
}

static const usp_syscall *syscall_named(syscall_tracker *tracker, usp_text text)
{
    const char *name = usp_intern(tracker->pass, text);
    usp_syscall *call = name ? usp_map_get(&tracker->by_name, (uintptr_t)name) : NULL;
    if (call || !name || !(call = usp_pass_alloc(tracker->pass, sizeof *call)))
        return call;
    *call = (usp_syscall){name, tracker->by_name.count, strncmp(name, "execve", 6) == 0};
    tracker->pass->out_of_memory |= !usp_map_put(&tracker->by_name, (uintptr_t)name, call);
    return call;
}

static const usp_syscall *syscall_numbered(syscall_tracker *tracker, const struct numbers *numbers,
                                           uint64_t number)
{
    if (number < NAMED_NUMBERS && numbers->calls[number])
        return numbers->calls[number];
    if (number > MAX_NUMBER)
        return tracker->unknown;
    char numbered[32];
    usp_text name = usp_syscall_name(numbers->numbering, number);
    if (!name.size)
        name = (usp_text){numbered,
                          (size_t)snprintf(numbered, sizeof numbered, "syscall_%" PRIu64, number)};
    const usp_syscall *call = syscall_named(tracker, name);
    if (number < NAMED_NUMBERS)
        numbers->calls[number] = call;
    return call;
}

static usp_numbering numbering_of(const unspool_class *event_class)
{
    const char *machine = usp_source_text(event_class->info.source, "machine");
    if (machine) {
        bool generic = strcmp(machine, "aarch64") == 0 || strcmp(machine, "riscv64") == 0 ||
                       strcmp(machine, "loongarch64") == 0;
        return generic                                ? USP_NUMBERS_GENERIC
               : strcmp(machine, "x86_64") == 0       ? USP_NUMBERS_X86_64
               : fnmatch("i[3-6]86", machine, 0) == 0 ? USP_NUMBERS_I386
                                                      : USP_NUMBERS_UNKNOWN;
    }
    /* LTTng names no machine, but dumps the topology on x86 alone. */
    const unspool_field *argument = USP_INTEGER_FIELD(event_class, "fields.args[0]");
    return strncmp(event_class->info.name, "compat_", 7) != 0 && argument && argument->type &&
                   argument->type->bits == 64 &&
                   usp_source_declares(event_class, "lttng_statedump_cpu_topology")
               ? USP_NUMBERS_X86_64
               : USP_NUMBERS_UNKNOWN;
}

/* A 32-bit task has no argument of more than 32 bits, and its stack and libraries lie just below
 * 4 GiB, where a 64-bit task has nothing. Gives `known` if the arguments show neither. */
static uint8_t task_bits(const call_fields *fields, const unspool_event *event, uint8_t known)
{
    for (size_t i = 0; i < ARGUMENT_COUNT; i++) {
        uint64_t value = (uint64_t)usp_optional_integer(event, fields->arguments[i]);
        if (value > UINT32_MAX)
            return 64;
        if (value >= 0xF7000000 && value < 0xFFFF0000)
            known = 32;
    }
    return known;
}

/* On x86-64, a successful exec returns under the number that the new program has for execve. */
static uint8_t task_bits_after_exec(const call_fields *fields, const unspool_event *event)
{
    enum {
        I386_EXECVE = 11
    };
    return fields->native.numbering == USP_NUMBERS_X86_64 &&
                   usp_optional_integer(event, fields->number) == I386_EXECVE
               ? 32
               : 0;
}

static void on_entry(void *state, void *binding, const unspool_event *event)
{
    syscall_tracker *tracker = state;
    const call_fields *fields = binding;
    usp_pass *pass = tracker->pass;
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    if (!thread || thread->idle) {
        tracker->ownerless++;
        return;
    }
    usp_open_syscall *open = usp_part(pass, thread->parts, USP_PART_OPEN_SYSCALL, sizeof *open);
    if (!open)
        return;
    if (fields->arguments[0] && open->task_bits != 64)
        open->task_bits = task_bits(fields, event, open->task_bits);
    const struct numbers *numbers = open->task_bits == 32 ? &fields->narrow : &fields->native;
    const usp_syscall *meant =
        fields->number ? syscall_numbered(tracker, numbers, usp_read_integer(event, fields->number))
                       : fields->call;
    if (!meant)
        return;
    tracker->owned = true;
    *open = (usp_open_syscall){.call = fields->call ? fields->call : meant,
                               .meant = meant,
                               .begin = event->time,
                               .lane = pass->lane,
                               .matched = usp_matches(pass, event),
                               .task_bits = open->task_bits};
    for (usp_syscall_listener *listener = tracker->listeners; listener; listener = listener->next)
        if (listener->enter)
            listener->enter(listener, thread, open, event);
}

/* A thread that left its CPU may have gone on in the gap of any other. */
static bool spans_gap(const usp_thread *thread, const usp_open_syscall *open, const usp_lane *lane)
{
    if (USP_LIKELY(!usp_origin_lost_since(lane->origin, open->begin)))
        return false;
    const usp_cpu *cpu = thread->cpu;
    return !cpu || cpu->current != thread || cpu->since > open->begin ||
           usp_lane_lost_since(lane, open->begin) || usp_lane_lost_since(open->lane, open->begin);
}

static void on_return(void *state, void *binding, const unspool_event *event)
{
    syscall_tracker *tracker = state;
    const call_fields *fields = binding;
    usp_pass *pass = tracker->pass;
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    usp_open_syscall *open = thread ? thread->parts[USP_PART_OPEN_SYSCALL] : NULL;
    if (!open || !open->call)
        return;
    /* A call that changes the registers, such as rt_sigreturn, returns as "unknown". */
    bool same = !fields->call || fields->call == open->call || fields->call == tracker->unknown;
    if (same && !spans_gap(thread, open, pass->lane)) {
        open->result = usp_optional_integer(event, fields->result);
        if (fields->result_is_32_bits && (uint32_t)open->result >= (uint32_t)-USP_MAX_ERRNO)
            open->result = (int32_t)open->result;
        bool matched = open->matched || usp_matches(pass, event);
        open->counts = matched && event->time >= pass->begin;
        for (usp_syscall_listener *listener = tracker->listeners; listener;
             listener = listener->next)
            listener->leave(listener, thread, open, event);
    }
    if (USP_UNLIKELY(open->meant->execs) && !usp_optional_integer(event, fields->result))
        open->task_bits = task_bits_after_exec(fields, event);
    open->call = NULL;
}

static void bind_numbers(usp_pass *pass, const unspool_class *event_class, call_fields *fields)
{
    const usp_syscall **calls = usp_pass_alloc(pass, sizeof(const usp_syscall *[2][NAMED_NUMBERS]));
    if (!calls)
        return;
    usp_numbering numbering = numbering_of(event_class);
    fields->native = (struct numbers){numbering, calls};
    fields->narrow =
        (struct numbers){numbering == USP_NUMBERS_X86_64 ? USP_NUMBERS_I386 : USP_NUMBERS_UNKNOWN,
                         calls + NAMED_NUMBERS};
    fields->number = USP_INTEGER_FIELD(event_class, "fields.id");
    bool has_both =
        !fields->call && (numbering == USP_NUMBERS_X86_64 || numbering == USP_NUMBERS_GENERIC);
    for (size_t i = 0; has_both && i < ARGUMENT_COUNT; i++) {
        char path[32];
        snprintf(path, sizeof path, "fields.args[%zu]", i);
        fields->arguments[i] = USP_INTEGER_FIELD(event_class, path);
    }
}

static void bind_class(void *state, const unspool_class *event_class)
{
    syscall_tracker *tracker = state;
    const char *name = after_prefix(event_class, false);
    bool entry = name;
    if (!entry && !(name = after_prefix(event_class, true)))
        return;
    call_fields *fields =
        usp_hook(tracker->pass, entry ? on_entry : on_return, tracker, sizeof *fields);
    if (!fields)
        return;
    fields->call = *name ? syscall_named(tracker, (usp_text){name, strlen(name)}) : NULL;
    fields->thread = usp_bind_thread(event_class);
    if (!entry) {
        fields->result = USP_INTEGER_FIELD(event_class, "fields.ret");
        const unspool_type *type = fields->result ? fields->result->type : NULL;
        fields->result_is_32_bits = type && type->bits == 32;
    }
    if (!fields->call || fields->call == tracker->unknown)
        bind_numbers(tracker->pass, event_class, fields);
}

static unspool_status start(void *state, usp_pass *pass)
{
    syscall_tracker *tracker = state;
    tracker->pass = pass;
    tracker->unknown = syscall_named(tracker, (usp_text){"unknown", 7});
    return UNSPOOL_OK;
}

static unspool_status finish(void *state, unspool_table *tables)
{
    (void)tables;
    syscall_tracker *tracker = state;
    if (tracker->listeners && tracker->ownerless && !tracker->owned)
        usp_warn(tracker->pass,
                 "the trace does not tell which threads made its %" PRIu64 " system calls; record "
                 "that with: lttng add-context --kernel --type tid --type pid --type procname, or "
                 "with: lttng enable-event --kernel sched_switch",
                 tracker->ownerless);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_map_free(&((syscall_tracker *)state)->by_name);
}

static const usp_analysis part = {
    .follows = USP_FOLLOW_CPUS,
    .state_size = sizeof(syscall_tracker),
    .start = start,
    .bind = bind_class,
    .finish = finish,
    .destroy = destroy,
};

bool usp_follow_syscalls(usp_pass *pass, usp_syscall_listener *listener)
{
    syscall_tracker *tracker = usp_require(pass, &part);
    if (tracker && listener) {
        listener->next = tracker->listeners;
        tracker->listeners = listener;
    }
    return tracker;
}

const char *usp_current_syscall(const usp_thread *thread)
{
    const usp_open_syscall *open = thread->parts[USP_PART_OPEN_SYSCALL];
    if (!open || !open->call || spans_gap(thread, open, open->lane))
        return NULL;
    return open->meant->name;
}
