#include "state/open_syscalls.h"

#include "state/chosen.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "state/keeper.h"
#include "state/scheduling.h"
#include "state/syscall_numbers.h"

#define NAMED_NUMBERS 512
#define ARGUMENT_COUNT 6
#define MAX_NUMBER 0x100000 /* above any architecture's, so that junk cannot add names for ever */

struct usp_open_syscalls {
    usp_pass *pass;
    usp_slot slot; /* of usp_open_syscall */
    usp_syscall_listener *listeners;
    usp_map by_name;                       /* by the interned name's address */
    USP_VECTOR(const usp_syscall *) calls; /* by index */
    const usp_syscall *unknown;
    uint64_t ownerless; /* entries whose thread is not known */
    bool owned;         /* some entry's is */
};

typedef struct call_fields {
    const usp_syscall *call; /* NULL if the class does not name it */
    bool unnamed; /* `call` is NULL, or stands for every call that the tracer has no name for */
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

static const usp_syscall *syscall_named(usp_open_syscalls *tracker, usp_text text)
{
    const char *name = usp_intern(tracker->pass, text);
    usp_syscall *call = name ? usp_map_get(&tracker->by_name, (uintptr_t)name) : NULL;
    if (call || !name || !(call = usp_pass_alloc(tracker->pass, sizeof *call)))
        return call;
    *call = (usp_syscall){name, tracker->by_name.count, strncmp(name, "execve", 6) == 0};
    tracker->pass->out_of_memory |=
        !usp_map_put(&tracker->by_name, (uintptr_t)name, call) || !USP_PUSH(&tracker->calls, call);
    return call;
}

static const usp_syscall *syscall_numbered(usp_open_syscalls *tracker,
                                           const struct numbers *numbers, uint64_t number)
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
    usp_open_syscalls *tracker = state;
    const call_fields *fields = binding;
    usp_pass *pass = tracker->pass;
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    if (!thread || thread->idle) {
        tracker->ownerless++;
        return;
    }
    usp_open_syscall *open = usp_slot_in(pass, thread->slots, tracker->slot);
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
    usp_open_syscalls *tracker = state;
    const call_fields *fields = binding;
    usp_pass *pass = tracker->pass;
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    usp_open_syscall *open = thread ? thread->slots[tracker->slot.index] : NULL;
    if (!open || !open->call)
        return;
    /* A call that changes the registers, such as rt_sigreturn, returns with no name. */
    bool same = fields->unnamed || fields->call == open->call;
    if (same && !spans_gap(thread, open, pass->lane)) {
        open->result = usp_optional_integer(event, fields->result);
        if (fields->result_is_32_bits && (uint32_t)open->result >= (uint32_t)-USP_MAX_ERRNO)
            open->result = (int32_t)open->result;
        bool matched = open->matched || usp_matches(pass, event);
        open->counts = matched && event->time >= pass->begin && usp_selects_thread(pass, thread);
        for (usp_syscall_listener *listener = tracker->listeners; listener;
             listener = listener->next)
            listener->leave(listener, thread, open, event);
    }
    if (USP_UNLIKELY(open->meant->execs) && !usp_optional_integer(event, fields->result))
        open->task_bits = task_bits_after_exec(fields, event);
    open->call = NULL;
}

static void bind_numbers(usp_pass *pass, const usp_meaning *meaning, call_fields *fields)
{
    const usp_syscall **calls = usp_pass_alloc(pass, sizeof(const usp_syscall *[2][NAMED_NUMBERS]));
    if (!calls)
        return;
    usp_numbering numbering = meaning->dialect->syscall_numbering
                                  ? meaning->dialect->syscall_numbering(meaning->event_class)
                                  : USP_NUMBERS_UNKNOWN;
    fields->native = (struct numbers){numbering, calls};
    fields->narrow =
        (struct numbers){numbering == USP_NUMBERS_X86_64 ? USP_NUMBERS_I386 : USP_NUMBERS_UNKNOWN,
                         calls + NAMED_NUMBERS};
    fields->number = usp_role_field(meaning, USP_AS_SYSCALL_NUMBER);
    bool has_both =
        !fields->call && (numbering == USP_NUMBERS_X86_64 || numbering == USP_NUMBERS_GENERIC);
    for (size_t i = 0; has_both && i < ARGUMENT_COUNT; i++)
        fields->arguments[i] = usp_role_field(meaning, USP_AS_ARGUMENT_0 + i);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_open_syscalls *tracker = state;
    usp_meaning meaning = usp_meaning_of(event_class);
    bool entry = meaning.kind == USP_MEANS_SYSCALL_ENTRY;
    if (!entry && meaning.kind != USP_MEANS_SYSCALL_EXIT)
        return;
    call_fields *fields =
        usp_hook(tracker->pass, entry ? on_entry : on_return, tracker, sizeof *fields);
    if (!fields)
        return;
    fields->call = meaning.name.size ? syscall_named(tracker, meaning.name) : NULL;
    const char *unnamed = meaning.dialect->unnamed_syscall;
    fields->unnamed = !fields->call || (unnamed && strcmp(fields->call->name, unnamed) == 0);
    fields->thread = usp_bind_thread(event_class);
    if (!entry) {
        fields->result = usp_role_field(&meaning, USP_AS_RESULT);
        const unspool_type *type = fields->result ? fields->result->type : NULL;
        fields->result_is_32_bits = type && type->bits == 32;
    }
    if (fields->unnamed)
        bind_numbers(tracker->pass, &meaning, fields);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_open_syscalls *tracker = state;
    tracker->pass = pass;
    tracker->slot =
        usp_add_slot(pass, USP_OF_THREAD, (usp_slot_kind){.size = sizeof(usp_open_syscall)});
    usp_follow_scheduling(pass, USP_FOLLOW_CPUS, NULL);
    tracker->unknown = syscall_named(tracker, (usp_text){"unknown", 7});
    return UNSPOOL_OK;
}

static unspool_status finish(void *state)
{
    usp_open_syscalls *tracker = state;
    if (tracker->listeners && tracker->ownerless && !tracker->owned)
        usp_warn(tracker->pass,
                 "the trace does not tell which threads made its %" PRIu64 " system calls%s",
                 tracker->ownerless, usp_advice(tracker->pass->trace, USP_RECORD_KERNEL_THREADS));
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_map_free(&((usp_open_syscalls *)state)->by_name);
    free(((usp_open_syscalls *)state)->calls.items);
}

/* A call follows from its name, and its index from its place in the list. */
static void keep_calls(usp_keeper *keeper, usp_open_syscalls *tracker)
{
    size_t count = usp_keep_number(keeper, tracker->calls.count);
    for (size_t i = 0; i < count && !keeper->failed; i++) {
        const char *name = keeper->restoring ? "" : tracker->calls.items[i]->name;
        usp_text text = usp_keep_text(keeper, (usp_text){name, strlen(name)});
        const usp_syscall *call =
            keeper->restoring ? syscall_named(tracker, text) : tracker->calls.items[i];
        if (usp_keeper_check(keeper, call))
            usp_number_object(keeper, call);
    }
}

static USP_KEEPER(keep_open, usp_open_syscall, USP_KEPT(call), USP_KEPT(meant), USP_KEPT(begin),
                  USP_KEPT(lane), USP_KEPT(matched), USP_KEPT(task_bits), USP_SETUP(result),
                  USP_SETUP(counts));

static void keep_open_calls(usp_keeper *keeper, usp_open_syscalls *tracker)
{
    keep_calls(keeper, tracker);
    usp_keep_slot(keeper, tracker->slot, keep_open);
}

static USP_KEEPER(keep, usp_open_syscalls, USP_SETUP(pass), USP_KEPT_BY(slot, keep_open_calls),
                  USP_SETUP(listeners), USP_SETUP(by_name), USP_SETUP(calls), USP_SETUP(unknown),
                  USP_KEPT(ownerless), USP_KEPT(owned));

static const usp_part part = {
    .lets_threads_go = true,
    .state_size = sizeof(usp_open_syscalls),
    .start = start,
    .bind = bind_class,
    .finish = finish,
    .destroy = destroy,
    .keep = keep,
};

const usp_open_syscalls *usp_follow_syscalls(usp_pass *pass, usp_syscall_listener *listener)
{
    usp_open_syscalls *tracker = usp_require(pass, &part);
    if (tracker && listener) {
        listener->next = tracker->listeners;
        tracker->listeners = listener;
    }
    return tracker;
}

const usp_open_syscall *usp_open_syscall_of(const usp_open_syscalls *calls,
                                            const usp_thread *thread)
{
    const usp_open_syscall *open = thread->slots[calls->slot.index];
    return open && open->call && !spans_gap(thread, open, open->lane) ? open : NULL;
}

const char *usp_current_syscall(const usp_open_syscalls *calls, const usp_thread *thread)
{
    const usp_open_syscall *open = usp_open_syscall_of(calls, thread);
    return open ? open->meant->name : NULL;
}
