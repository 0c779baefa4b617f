/* The tables by function. */
#include "analyses/calls/crash.h"
#include "analyses/calls/profile.h"

/* Samples tell neither calls nor times. */
static bool was_traced(const usp_callee *callee)
{
    return callee->calls || callee->max_ns || callee->dropped;
}

/* What a function did in one thread, or in all. */
typedef struct figures {
    const usp_symbol *function;
    uint64_t calls, max_ns, dropped, samples, self_samples;
    usp_cost total, self;
    bool has_calls, has_time, has_drops, has_instructions, has_cycles;
} figures;

typedef struct function_sums {
    const usp_calls *self;
    unspool_table *threads;
    usp_map by_function;
    usp_cost all;
} function_sums;

static void add_to_function(function_sums *sums, const figures *more)
{
    figures *sum =
        usp_entry(sums->self->pass, &sums->by_function, more->function->index, sizeof *sum);
    if (!sum)
        return;
    sum->function = more->function;
    sum->calls += more->calls;
    usp_add_cost(&sum->total, more->total);
    usp_add_cost(&sum->self, more->self);
    usp_add_cost(&sums->all, more->self);
    sum->max_ns = USP_MAX(sum->max_ns, more->max_ns);
    sum->dropped += more->dropped;
    sum->samples += more->samples;
    sum->self_samples += more->self_samples;
    sum->has_calls |= more->has_calls;
    sum->has_time |= more->has_time;
    sum->has_drops |= more->has_drops;
    sum->has_instructions |= more->has_instructions;
    sum->has_cycles |= more->has_cycles;
}

#define CALL_CELLS(row)                                                                            \
    usp_text_cell((row)->function->name), usp_amount_cell_if((row)->has_calls, (row)->calls),      \
        usp_amount_cell_if((row)->has_time, (row)->total.ns),                                      \
        usp_amount_cell_if((row)->has_time, (row)->self.ns)
#define LONGEST_CELLS(row)                                                                         \
    usp_amount_cell_if((row)->has_time, (row)->max_ns),                                            \
        usp_amount_cell_if((row)->has_drops, (row)->dropped)
#define COUNT_CELLS(row)                                                                           \
    usp_samples_cell(sums->self, (row)->samples),                                                  \
        usp_samples_cell(sums->self, (row)->self_samples),                                         \
        usp_amount_cell_if((row)->has_instructions, (row)->total.instructions),                    \
        usp_amount_cell_if((row)->has_instructions, (row)->self.instructions),                     \
        usp_amount_cell_if((row)->has_cycles, (row)->total.cycles),                                \
        usp_amount_cell_if((row)->has_cycles, (row)->self.cycles)

static void add_callee(function_sums *sums, const usp_thread *thread, const usp_callee *callee)
{
    bool traced = was_traced(callee);
    if (!traced && !callee->samples)
        return;
    figures row = {callee->function,
                   callee->calls,
                   callee->max_ns,
                   callee->dropped,
                   callee->samples,
                   callee->self_samples,
                   .total.ns = callee->total_ns,
                   .self.ns = callee->self_ns,
                   .has_calls = traced,
                   .has_time = traced,
                   .has_drops = traced};
    USP_ADD_ROW(sums->threads, usp_known_tid_cell(thread), usp_comm_cell(thread), CALL_CELLS(&row),
                LONGEST_CELLS(&row), usp_pid_cell(thread), usp_binary_cell(row.function),
                usp_host_cell(thread->host), COUNT_CELLS(&row), usp_null_cell());
    add_to_function(sums, &row);
}

static void add_usage(function_sums *sums, const usp_usage *usage)
{
    const usp_thread *thread = usage->runner->thread;
    const usp_core *core = usage->runner->core;
    if (!usage->calls && !usage->total.instructions && !usage->total.cycles && !usage->total.ns)
        return;
    figures row = {&usage->function->symbol,
                   usage->calls,
                   usage->max_ns,
                   .total = usage->total,
                   .self = usage->self,
                   .has_calls = true,
                   .has_time = core->has_time,
                   .has_instructions = true,
                   .has_cycles = core->has_cycles};
    USP_ADD_ROW(sums->threads, usp_tid_cell(thread), usp_comm_cell(thread), CALL_CELLS(&row),
                LONGEST_CELLS(&row), usp_pid_cell(thread), usp_binary_cell(row.function),
                usp_host_cell(core->host), COUNT_CELLS(&row), usp_source_id_cell(core));
    add_to_function(sums, &row);
}

/* Of the best measure that the trace has. */
static unspool_cell self_percent_cell(const function_sums *sums, const figures *row)
{
    if (sums->all.ns)
        return usp_percent_cell(row->self.ns, row->has_time ? sums->all.ns : 0);
    if (sums->all.instructions)
        return usp_percent_cell(row->self.instructions,
                                row->has_instructions ? sums->all.instructions : 0);
    return usp_percent_cell(row->self_samples, usp_sample_count(sums->self->samples));
}

void usp_fill_functions(const usp_calls *self, unspool_table *functions, unspool_table *threads)
{
    function_sums *sums = &(function_sums){.self = self, .threads = threads};
    for (size_t i = 0; i < self->stacks->threads.count; i++) {
        const usp_stack *stack = self->stacks->threads.items[i];
        for (size_t at = 0; at < stack->by_symbol.capacity; at++)
            if (stack->by_symbol.entries[at].value)
                add_callee(sums, stack->thread, stack->by_symbol.entries[at].value);
    }
    for (size_t i = 0; i < self->flow->usages.count; i++)
        add_usage(sums, self->flow->usages.items[i]);
    for (size_t at = 0; at < sums->by_function.capacity; at++) {
        const figures *sum = sums->by_function.entries[at].value;
        if (sum)
            USP_ADD_ROW(functions, CALL_CELLS(sum), self_percent_cell(sums, sum),
                        LONGEST_CELLS(sum), usp_binary_cell(sum->function),
                        sum->function->address || sum->function->size
                            ? usp_address_cell(sum->function->address)
                            : usp_null_cell(),
                        COUNT_CELLS(sum));
    }
    usp_map_free(&sums->by_function);
}
