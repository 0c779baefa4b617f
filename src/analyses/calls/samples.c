#include "analyses/calls/samples.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyses/calls/sampled_code.h"
#include "engine/analysis.h"
#include "state/chosen.h"
#include "state/dialects/coresight.h"

/* Without a call chain, only the address tells whose code it is. */
#define FIRST_KERNEL_ADDRESS ((uint64_t)1 << 63)

struct usp_samples {
    usp_pass *pass;
    usp_stacks *stacks;
    usp_map code;               /* a usp_sampled_code for each source, by its index */
    USP_VECTOR(uint64_t) chain; /* of the present sample, innermost first */
    uint64_t count;
    const char *counter, *other_counter; /* the first two that gave samples */
    bool has_chains, has_stack_copies;
};

typedef struct binding {
    usp_thread_fields thread;
    const unspool_field *ip, *chain, *kernel_frames, *counter;
    usp_sampled_code *code;
} binding;

/* Only a pass that monitors has this track. */
static const usp_listing sample_listing = {"Sampled functions", "function", "samples", .order = 4};
static const usp_track sample_track = {"samples", "samples", USP_BY_THREAD, USP_OVERLAPPING,
                                       .listing = &sample_listing};

static void list_sample(usp_pass *pass, const char *function)
{
    usp_emit(pass, &(usp_interval){&sample_track, UNSPOOL_NO_TIME, INT64_MAX, .label = function});
}

bool usp_is_sample(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_SAMPLE) && usp_bind_thread(event_class).tid;
}

static void add_address(void *context, const char *name, const unspool_value *value)
{
    (void)name;
    usp_samples *samples = context;
    if (value->kind <= UNSPOOL_SIGNED)
        samples->pass->out_of_memory |= !USP_PUSH(&samples->chain, value->as.u);
}

/* Gives how many of the frames are the kernel's. */
static size_t read_chain(usp_samples *samples, const binding *fields, const unspool_event *event)
{
    unspool_visitor visitor = {.size = sizeof visitor, .value = add_address, .context = samples};
    samples->chain.count = 0;
    if (fields->chain)
        unspool_visit_field(event, fields->chain, &visitor);
    size_t kernel_frames = (size_t)usp_optional_integer(event, fields->kernel_frames);
    uint64_t ip = usp_read_integer(event, fields->ip);
    bool is_in_kernel = ip >= FIRST_KERNEL_ADDRESS;
    samples->has_chains |= samples->chain.count > 0;
    /* A chain may leave out the kernel's frames or the program's, and with them the sample's own.
     */
    if (samples->chain.count && (kernel_frames || !is_in_kernel))
        return kernel_frames;
    if (!USP_PUSH(&samples->chain, ip)) {
        samples->pass->out_of_memory = true;
        return 0;
    }
    memmove(samples->chain.items + 1, samples->chain.items, (samples->chain.count - 1) * sizeof ip);
    samples->chain.items[0] = ip;
    return is_in_kernel;
}

static void note_counter(usp_samples *samples, usp_text name)
{
    if (samples->other_counter ||
        (samples->counter && strlen(samples->counter) == name.size &&
         (!name.size || memcmp(samples->counter, name.bytes, name.size) == 0)))
        return;
    *(samples->counter ? &samples->other_counter : &samples->counter) =
        usp_intern(samples->pass, name.size ? name : (usp_text){"", 0});
}

/* What was written as CTF has no history, but --elf may say where its code lies. */
static const usp_symbol *function_at(usp_samples *samples, usp_sampled_code *code,
                                     usp_thread *thread, uint32_t process, uint64_t address)
{
    if (code->history->changes.count)
        return usp_sampled_function(code, process, address);
    usp_mappings *mappings = samples->stacks->mappings;
    const usp_image *image = usp_image_of(mappings, thread->host, thread->process);
    const usp_symbol *symbol = image ? usp_function_in(mappings, image, address) : NULL;
    return symbol && !symbol->size ? usp_sampled_function(code, process, address) : symbol;
}

static void on_sample(void *state, void *bound, const unspool_event *event)
{
    usp_samples *samples = state;
    const binding *fields = bound;
    usp_pass *pass = samples->pass;
    usp_call_tree *tree = &samples->stacks->tree;
    usp_thread *thread =
        usp_counts(pass, event) ? usp_event_thread(pass, &fields->thread, event) : NULL;
    if (!thread || !usp_selects_thread(pass, thread))
        return;
    usp_sampled_code_advance(fields->code, event->cycles);
    note_counter(samples, usp_optional_text(event, fields->counter));
    uint32_t process = (uint32_t)usp_optional_integer(event, fields->thread.pid);
    size_t kernel_frames = read_chain(samples, fields, event);
    if (pass->monitors && samples->chain.count) {
        uint64_t ip = samples->chain.items[0];
        const usp_symbol *function = kernel_frames
                                         ? usp_sampled_kernel_function(fields->code, ip)
                                         : function_at(samples, fields->code, thread, process, ip);
        if (function)
            list_sample(pass, function->name);
        pass->out_of_memory |= !function;
        return;
    }
    usp_call_node *node = &tree->root;
    usp_callee *callee = NULL;
    samples->count++;
    for (size_t i = samples->chain.count; i--;) {
        /* All but the innermost of each side are return addresses, which may lie past their
         * function's end. */
        uint64_t address = samples->chain.items[i] - (i && i != kernel_frames);
        const usp_symbol *function =
            i < kernel_frames ? usp_sampled_kernel_function(fields->code, address)
                              : function_at(samples, fields->code, thread, process, address);
        if (callee && function == callee->function && !function->address && !function->size)
            continue;
        callee = function ? usp_callee_of(samples->stacks, thread, function, event->time) : NULL;
        node = callee ? usp_call_child(tree, node, function) : NULL;
        if (!node) {
            pass->out_of_memory = true;
            return;
        }
        callee->samples += callee->last_sample != samples->count;
        callee->last_sample = samples->count;
    }
    if (!callee)
        return;
    callee->self_samples++;
    node->self_samples++;
}

/* A core that samples itself names no thread, and its events name their function themselves. */
typedef struct core_fields {
    const unspool_field *address, *function, *action;
} core_fields;

static void on_core_sample(void *state, void *bound, const unspool_event *event)
{
    usp_pass *pass = ((usp_samples *)state)->pass;
    const core_fields *fields = bound;
    if (!usp_counts(pass, event) || !usp_selects_thread(pass, NULL))
        return;
    usp_text function = usp_optional_text(event, fields->function);
    char name[256];
    if (usp_read_action(event, fields->action) == USP_ACTION_SLEEP)
        strcpy(name, "[asleep]");
    else if (function.size)
        snprintf(name, sizeof name, "%.*s", (int)USP_MIN(function.size, sizeof name - 1),
                 function.bytes);
    else if (fields->address)
        snprintf(name, sizeof name, "0x%" PRIx64, usp_read_integer(event, fields->address));
    else
        return;
    list_sample(pass, name);
}

static void bind_core_sample(usp_samples *samples, const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    core_fields *fields = usp_hook(samples->pass, on_core_sample, samples, sizeof *fields);
    if (fields)
        *fields = (core_fields){usp_role_field(&meaning, USP_AS_SAMPLED_ADDRESS),
                                usp_role_field(&meaning, USP_AS_FUNCTION_NAME),
                                usp_role_field(&meaning, USP_AS_ACTION)};
}

static void bind(void *state, const unspool_class *event_class)
{
    usp_samples *samples = state;
    usp_pass *pass = samples->pass;
    const unspool_source *source = event_class->info.source;
    if (pass->monitors && usp_means(event_class, USP_MEANS_CORE_SAMPLE))
        bind_core_sample(samples, event_class);
    if (!(pass->wants_tables || pass->monitors) || !usp_is_sample(event_class))
        return;
    usp_sampled_code *code = usp_sampled_code_of(
        &samples->code, pass, usp_binaries_of(samples->stacks->mappings), source);
    binding *bound = code ? usp_hook(pass, on_sample, samples, sizeof *bound) : NULL;
    if (!bound)
        return;
    samples->has_stack_copies |= code->history->has_stack_copies;
    usp_meaning meaning = usp_meaning_of(event_class);
    *bound = (binding){usp_bind_thread(event_class),
                       usp_role_field(&meaning, USP_AS_SAMPLED_ADDRESS),
                       usp_role_field(&meaning, USP_AS_CALL_CHAIN),
                       usp_role_field(&meaning, USP_AS_KERNEL_FRAMES),
                       usp_role_field(&meaning, USP_AS_COUNTER),
                       code};
}

uint64_t usp_sample_count(const usp_samples *samples)
{
    return samples->count;
}

void usp_advise_on_samples(const usp_samples *samples)
{
    usp_pass *pass = samples->pass;
    if (!samples->count)
        return;
    if (samples->has_stack_copies)
        usp_advise(pass, "copies of the stack are not unwound, so the programs' callers are "
                         "missing; record with frame pointers: perf record --call-graph fp");
    else if (!samples->has_chains)
        usp_advise(pass, "the samples have no call chains, so each counts only for its own "
                         "function; record them with: perf record -g");
    if (samples->other_counter)
        usp_advise(pass,
                   "the samples of several counters, such as %s and %s, are added up; choose one "
                   "with --where 'counter == \"%s\"'",
                   samples->counter, samples->other_counter, samples->counter);
    if (usp_lacks_kernel_names(&samples->code))
        usp_advise(pass, "the kernel's functions have no names; record with perf record --kcore, "
                         "or put a copy of /proc/kallsyms under --sysroot, as plain text with the "
                         "addresses that root sees");
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_samples *samples = state;
    samples->pass = pass;
    samples->stacks = usp_require(pass, &usp_stacks_part);
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    usp_samples *samples = state;
    usp_free_sampled_code(&samples->code);
    free(samples->chain.items);
}

const usp_part usp_samples_part = {
    .state_size = sizeof(usp_samples),
    .lets_threads_go = true,
    .start = start,
    .bind = bind,
    .destroy = destroy,
    .keep = usp_keep_if_unhooked,
};
