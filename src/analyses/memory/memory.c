/* memory: what programs allocated, and what they never freed. */
#include "analyses/memory/heaps.h"
#include "state/keeper.h"
#include "state/mappings.h"

#define LEAK_COLUMNS                                                                               \
    USP_TEXT_COLUMN("function", USP_NAME(1)), USP_COUNT_COLUMN("blocks", 0),                       \
        USP_BYTES_COLUMN("bytes", 0)
#define UNCERTAIN_COLUMN USP_COUNT_COLUMN("uncertain_blocks", UNSPOOL_SHOW_IF_VARIED)
#define LEVEL_COLUMNS USP_BYTES_COLUMN("peak_bytes", USP_LARGEST), USP_BYTES_COLUMN("live_bytes", 0)
#define USAGE_COLUMNS                                                                              \
    USP_COUNT_COLUMN("live_blocks", 0), USP_COUNT_COLUMN("allocations", 0),                        \
        USP_BYTES_COLUMN("allocated_bytes", 0)

static const unspool_column leak_columns[] = {
    LEAK_COLUMNS,
    USP_COUNT_COLUMN("allocations", 0),
    UNCERTAIN_COLUMN,
    USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_IF_VARIED),
};

static const unspool_column stack_columns[] = {
    LEAK_COLUMNS,
    UNCERTAIN_COLUMN,
    USP_TEXT_COLUMN("source", 0),
    USP_TEXT_COLUMN("stack", USP_NAME(2)),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_IF_VARIED),
    USP_HOST_COLUMN,
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    LEVEL_COLUMNS,
    USAGE_COLUMNS,
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_ID_COLUMN("pid", UNSPOOL_SHOW_IF_VARIED),
    USP_HOST_COLUMN,
};

static const unspool_column process_columns[] = {
    USP_ID_COLUMN("pid", 0),
    LEVEL_COLUMNS,
    USAGE_COLUMNS,
    USP_COUNT_COLUMN("unknown_frees", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_HOST_COLUMN,
};

static const unspool_column function_columns[] = {
    USP_TEXT_COLUMN("function", USP_NAME(1)),
    USP_COUNT_COLUMN("allocations", 0),
    USP_BYTES_COLUMN("allocated_bytes", UNSPOOL_SHOW_BAR),
    USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_IF_VARIED),
};

static const unspool_column timeline_columns[] = {
    USP_ID_COLUMN("pid", 0),
    USP_TIME_COLUMN("begin", 0),
    USP_BYTES_COLUMN("peak_bytes", UNSPOOL_SHOW_BAR),
    USP_BYTES_COLUMN("live_bytes", 0),
    USP_HOST_COLUMN,
};

enum {
    LEAKS,
    STACKS,
    THREADS,
    PROCESSES,
    FUNCTIONS,
    TIMELINE
};

static const unspool_table_info own_tables[] = {
    [LEAKS] = USP_TABLE("leaks", "Blocks still live at the end", leak_columns, .order = "-bytes"),
    [STACKS] = USP_TABLE("stacks", "Where those were allocated", stack_columns, .order = "-bytes"),
    [THREADS] = USP_TABLE("threads", "Memory by thread", thread_columns, .order = "-peak_bytes"),
    [PROCESSES] =
        USP_TABLE("processes", "Memory by process", process_columns, .order = "-peak_bytes"),
    [FUNCTIONS] = USP_TABLE("functions", "All allocations, by function", function_columns,
                            .show = UNSPOOL_SHOW_ON_REQUEST, .order = "-allocated_bytes"),
    [TIMELINE] = USP_TABLE("timeline", "Memory over time", timeline_columns,
                           .show = UNSPOOL_SHOW_ON_REQUEST | UNSPOOL_SHOW_ALL_ROWS),
};

static const unspool_table_info *const table_list[] = {
    &own_tables[LEAKS],     &own_tables[STACKS],   &own_tables[THREADS], &own_tables[PROCESSES],
    &own_tables[FUNCTIONS], &own_tables[TIMELINE], &usp_gaps_table,
};

static const usp_track *const tracks[] = {&usp_heap_track};
static const unspool_parameter_info *const parameters[] = {&usp_elf_parameter};

typedef struct memory {
    usp_pass *pass;
    const usp_heaps *heaps;
} memory;

static unspool_cell function_cell(const usp_allocator *allocator)
{
    return usp_text_cell(allocator->function ? allocator->function->name : "?");
}

static unspool_cell pid_cell(const usp_heap *heap)
{
    return heap->process ? usp_integer_cell(heap->process->pid) : usp_null_cell();
}

#define LEAK_CELLS(allocator)                                                                      \
    function_cell(allocator), usp_amount_cell((allocator)->leaked_blocks),                         \
        usp_amount_cell((allocator)->leaked_bytes)
#define USAGE_CELLS(usage)                                                                         \
    usp_amount_cell((usage).peak_bytes), usp_amount_cell((usage).live_bytes),                      \
        usp_amount_cell((usage).live_blocks), usp_amount_cell((usage).allocations),                \
        usp_amount_cell((usage).allocated_bytes)

static bool add_to_function(usp_pass *pass, usp_map *functions, const usp_allocator *allocator)
{
    uint64_t key = allocator->function ? allocator->function->index : UINT64_MAX;
    usp_allocator *sum = usp_map_get(functions, key);
    if (!sum) {
        sum = usp_pass_alloc(pass, sizeof *sum);
        if (!sum || !usp_map_put(functions, key, sum))
            return false;
        sum->function = allocator->function;
    }
    sum->allocations += allocator->allocations;
    sum->allocated_bytes = usp_add_saturating(sum->allocated_bytes, allocator->allocated_bytes);
    sum->leaked_blocks += allocator->leaked_blocks;
    sum->leaked_bytes = usp_add_saturating(sum->leaked_bytes, allocator->leaked_bytes);
    sum->uncertain_blocks += allocator->uncertain_blocks;
    return true;
}

static void fill_functions(const memory *self, unspool_table *tables)
{
    usp_map functions = {0};
    for (size_t i = 0; i < self->heaps->allocators.count; i++)
        if (!add_to_function(self->pass, &functions, self->heaps->allocators.items[i]))
            self->pass->out_of_memory = true;
    for (size_t at = 0; at < functions.capacity; at++) {
        const usp_allocator *sum = functions.entries[at].value;
        if (!sum)
            continue;
        USP_ADD_ROW(&tables[FUNCTIONS], function_cell(sum), usp_amount_cell(sum->allocations),
                    usp_amount_cell(sum->allocated_bytes), usp_binary_cell(sum->function));
        if (sum->leaked_blocks)
            USP_ADD_ROW(&tables[LEAKS], LEAK_CELLS(sum), usp_amount_cell(sum->allocations),
                        usp_amount_cell(sum->uncertain_blocks), usp_binary_cell(sum->function));
    }
    usp_map_free(&functions);
}

static void fill_stacks(const memory *self, unspool_table *table)
{
    usp_buffer path = {0};
    for (size_t i = 0; i < self->heaps->allocators.count; i++) {
        const usp_allocator *allocator = self->heaps->allocators.items[i];
        if (!allocator->leaked_blocks)
            continue;
        path.size = 0;
        if (allocator->frame)
            usp_append_call_path(&path, allocator->frame);
        USP_ADD_ROW(table, LEAK_CELLS(allocator), usp_amount_cell(allocator->uncertain_blocks),
                    usp_source_cell(self->heaps->stacks->mappings, allocator->site),
                    usp_text_cell(path.size ? usp_buffer_string(&path) : NULL),
                    pid_cell(allocator->largest.heap),
                    usp_host_cell(allocator->largest.heap->host));
    }
    self->pass->out_of_memory |= path.failed;
    usp_buffer_free(&path);
}

/* Memory held since before the time range belongs to it, but not to a filter's answer. */
static bool is_shown(const memory *self, const usp_heap_usage *usage)
{
    return usage->selected || (usage->peak_bytes && !self->pass->filtered && !self->pass->chosen);
}

static void fill_threads(const memory *self, unspool_table *table)
{
    for (size_t i = 0; i < self->heaps->owners.count; i++) {
        const usp_owner *owner = self->heaps->owners.items[i];
        if (is_shown(self, &owner->usage))
            USP_ADD_ROW(table, usp_tid_cell(owner->thread), USAGE_CELLS(owner->usage),
                        usp_comm_cell(owner->thread), pid_cell(owner->heap),
                        usp_host_cell(owner->heap->host));
    }
}

/* Leaves out the steps before the process held anything. */
static void add_history(const memory *self, const usp_heap *heap, unspool_table *table)
{
    const usp_history *history = &heap->history;
    size_t at = 0;
    while (at < history->count && !history->steps[at].peak)
        at++;
    for (; at < history->count; at++) {
        uint64_t begin = (uint64_t)self->heaps->first_time + ((uint64_t)at << history->shift);
        USP_ADD_ROW(table, pid_cell(heap), usp_time_cell((int64_t)begin),
                    usp_amount_cell(history->steps[at].peak),
                    usp_amount_cell(history->steps[at].last), usp_host_cell(heap->host));
    }
}

static void fill_processes(const memory *self, unspool_table *tables)
{
    for (size_t i = 0; i < self->heaps->heaps.count; i++) {
        const usp_heap *heap = self->heaps->heaps.items[i];
        if (!is_shown(self, &heap->usage))
            continue;
        USP_ADD_ROW(&tables[PROCESSES], pid_cell(heap), USAGE_CELLS(heap->usage),
                    usp_amount_cell(heap->unknown_frees),
                    usp_comm_cell(heap->process ? heap->process->leader : NULL),
                    usp_host_cell(heap->host));
        if (tables[TIMELINE].wanted)
            add_history(self, heap, &tables[TIMELINE]);
    }
}

static void warn_of_what_is_missing(const memory *self)
{
    const usp_heaps *heaps = self->heaps;
    if (heaps->owners.count && !heaps->has_frees)
        usp_warn(self->pass, "the trace has no free events, so every block looks leaked%s",
                 usp_advice(self->pass->trace, USP_RECORD_FREES));
    if (heaps->shared_heaps.count)
        usp_warn(self->pass,
                 "the trace does not tell processes apart, and they may use the same "
                 "addresses%s",
                 usp_advice(self->pass->trace, USP_RECORD_PROCESSES));
    if (heaps->allocators.count == 1 && !heaps->allocators.items[0]->function)
        usp_warn(self->pass, "the trace does not say which functions allocate%s",
                 usp_advice(self->pass->trace, USP_RECORD_ALLOCATORS));
}

static unspool_status start(void *state, usp_pass *pass)
{
    memory *self = state;
    self->pass = pass;
    self->heaps = usp_require(pass, &usp_heaps_part);
    return UNSPOOL_OK;
}

static unspool_status fill(void *state, unspool_table *tables)
{
    const memory *self = state;
    fill_functions(self, tables);
    if (tables[STACKS].wanted)
        fill_stacks(self, &tables[STACKS]);
    fill_threads(self, &tables[THREADS]);
    fill_processes(self, tables);
    warn_of_what_is_missing(self);
    return usp_mappings_status(self->heaps->stacks->mappings);
}

static USP_KEEPER(keep, memory, USP_SETUP(pass), USP_SETUP(heaps));

const usp_analysis usp_memory_analysis = {
    .info = {.name = "memory",
             .summary = "heap use and leaks of a program",
             .purpose = "show heap use and leaks",
             .description = "Gives live and peak bytes, and the blocks that were never freed by "
                            "the function that allocated them, from a program that was traced with "
                            "liblttng-ust-libc-wrapper. Text shows the tables 'timeline' (use over "
                            "time) and 'functions' (all allocations) only with --table.",
             USP_TABLES(table_list),
             USP_PARAMETERS(parameters)},
    USP_TRACKS(tracks),
    .needs = "allocations and frees",
    .advice = USP_RECORD_ALLOCATIONS,
    .loss_effect = "allocations in the gaps are not counted, and a block whose free was lost "
                   "looks leaked (see uncertain_blocks)",
    .uses = usp_is_allocation,
    .part = {.state_size = sizeof(memory), .lets_threads_go = true, .keep = keep, .start = start},
    .fill = fill,
};
