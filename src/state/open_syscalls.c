#include "state/open_syscalls.h"

#include <inttypes.h>
#include <stdio.h>

#define NAMED_NUMBERS 512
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
    usp_numbering numbering;
    const usp_syscall **by_number; /* the first NAMED_NUMBERS, as they are met */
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
    *call = (usp_syscall){name, tracker->by_name.count};
    tracker->pass->out_of_memory |= !usp_map_put(&tracker->by_name, (uintptr_t)name, call);
    return call;
}

static const usp_syscall *syscall_numbered(syscall_tracker *tracker, const call_fields *fields,
                                           uint64_t number)
{
    if (number < NAMED_NUMBERS && fields->by_number[number])
        return fields->by_number[number];
    if (number > MAX_NUMBER)
        return tracker->unknown;
    char numbered[32];
    usp_text name = usp_syscall_name(fields->numbering, number);
    if (!name.size)
        name = (usp_text){numbered,
                          (size_t)snprintf(numbered, sizeof numbered, "syscall_%" PRIu64, number)};
    const usp_syscall *call = syscall_named(tracker, name);
    if (number < NAMED_NUMBERS)
        fields->by_number[number] = call;
    return call;
}

static usp_numbering numbering_of(const unspool_class *event_class)
{
    const char *machine = usp_source_text(event_class->info.source, "machine");
    if (machine) {
        bool generic = strcmp(machine, "aarch64") == 0 || strcmp(machine, "riscv64") == 0 ||
                       strcmp(machine, "loongarch64") == 0;
        return generic                          ? USP_NUMBERS_GENERIC
               : strcmp(machine, "x86_64") == 0 ? USP_NUMBERS_X86_64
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
    const usp_syscall *meant =
        fields->number ? syscall_numbered(tracker, fields, usp_read_integer(event, fields->number))
                       : fields->call;
    if (!open || !meant)
        return;
    tracker->owned = true;
    *open = (usp_open_syscall){.call = fields->call ? fields->call : meant,
                               .meant = meant,
                               .begin = event->time,
                               .lane = pass->lane,
                               .matched = usp_matches(pass, event)};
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
    open->call = NULL;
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
    } else if (!fields->call || fields->call == tracker->unknown) {
        fields->numbering = numbering_of(event_class);
        fields->by_number =
            usp_pass_alloc(tracker->pass, NAMED_NUMBERS * sizeof(const usp_syscall *));
        fields->number = fields->by_number ? USP_INTEGER_FIELD(event_class, "fields.id") : NULL;
    }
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
