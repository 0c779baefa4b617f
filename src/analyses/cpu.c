/* cpu: who ran for how long, by thread, process and CPU. */
#include "engine/analysis.h"
#include "state/scheduling.h"

enum {
    THREADS,
    PROCESSES,
    CPUS
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_NS_COLUMN("cpu_ns", 0),
    USP_COUNT_COLUMN("switches_in", 0),
    USP_COUNT_COLUMN("voluntary", 0),
    USP_COUNT_COLUMN("involuntary", 0),
    USP_ID_COLUMN("pid", 0),
    USP_PERCENT_COLUMN("percent", UNSPOOL_SHOW_BAR),
    USP_HOST_COLUMN,
};

static const unspool_column process_columns[] = {
    USP_ID_COLUMN("pid", 0),
    USP_TEXT_COLUMN("comm", USP_NAME(1)),
    USP_NS_COLUMN("cpu_ns", 0),
    USP_COUNT_COLUMN("threads", 0),
    USP_PERCENT_COLUMN("percent", UNSPOOL_SHOW_BAR),
    USP_HOST_COLUMN,
};

static const unspool_column cpu_columns[] = {
    USP_ID_COLUMN("cpu", USP_NAME(1)),
    USP_NS_COLUMN("busy_ns", 0),
    USP_NS_COLUMN("idle_ns", 0),
    USP_NS_COLUMN("unknown_ns", 0),
    USP_COUNT_COLUMN("switches", 0),
    USP_PERCENT_COLUMN("percent", UNSPOOL_SHOW_BAR),
    USP_HOST_COLUMN,
};

static const unspool_column interval_columns[] = {
    USP_INTERVAL_COLUMNS,       USP_ID_COLUMN("cpu", 0), USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0), USP_ID_COLUMN("pid", 0), USP_HOST_COLUMN,
};

static const unspool_table_info thread_table =
    USP_TABLE("threads", "CPU time by thread", thread_columns, .order = "-cpu_ns");
static const unspool_table_info process_table =
    USP_TABLE("processes", "CPU time by process", process_columns, .order = "-cpu_ns");
static const unspool_table_info cpu_table = USP_TABLE(
    "cpus", "Use of each CPU", cpu_columns, .show = UNSPOOL_SHOW_ALL_ROWS, .order = "host");
static const unspool_table_info interval_table =
    USP_INTERVAL_TABLE("Each run of a thread", interval_columns);
static const unspool_table_info *const all_tables[] = {&thread_table, &process_table, &cpu_table,
                                                       &usp_gaps_table, &interval_table};

static const usp_listing run_listing = {"Threads", "comm", "runs", 1, .by_thread = true};
static const usp_track run_track = {"runs",
                                    "running",
                                    USP_BY_CPU,
                                    USP_NESTED,
                                    .table = &interval_table,
                                    .noun = "run",
                                    .group = "cpus",
                                    .heading = "CPUs",
                                    .order = 21,
                                    .colour = USP_COLOUR_BY_THREAD,
                                    .is_main = true,
                                    .scheduler = USP_SCHEDULER_RUNS,
                                    .listing = &run_listing};
static const usp_track *const tracks[] = {&run_track};

/* Of a thread, a process or a CPU. */
typedef struct usage {
    uint64_t busy, idle;
    uint64_t others; /* the time of the threads that are not selected */
    uint64_t threads;
} usage;

typedef struct cpu_analysis {
    usp_pass *pass;
    usp_scheduling_listener listener;
    usp_slot of_thread, of_process, of_cpu;
} cpu_analysis;

static void on_run(usp_scheduling_listener *listener, usp_cpu *cpu, int64_t end)
{
    const cpu_analysis *self = USP_CONTAINER(listener, cpu_analysis, listener);
    usp_pass *pass = self->pass;
    usp_thread *thread = cpu->current;
    if (pass->wants_intervals && !thread->idle)
        usp_emit(pass, &(usp_interval){&run_track, cpu->since, end, .thread = thread, .cpu = cpu});
    if (!pass->wants_tables)
        return;
    uint64_t time = usp_clip(pass, cpu->since, end);
    usage *of_cpu = usp_slot_in(pass, cpu->slots, self->of_cpu);
    usage *of_thread = usp_slot_in(pass, thread->slots, self->of_thread);
    if (!of_cpu || !of_thread)
        return;
    of_thread->busy += time;
    *(thread->idle                       ? &of_cpu->idle
      : usp_selects_thread(pass, thread) ? &of_cpu->busy
                                         : &of_cpu->others) += time;
}

/* Without switches, the kernel's own accounting still tells each thread's time. */
typedef struct runtime_fields {
    usp_subject subject;
    const unspool_field *runtime;
} runtime_fields;

static void on_runtime(void *state, void *binding, const unspool_event *event)
{
    const cpu_analysis *self = state;
    usp_pass *pass = self->pass;
    const runtime_fields *fields = binding;
    usp_thread *thread = usp_read_subject(pass, &fields->subject, event);
    usage *used = thread ? usp_slot_in(pass, thread->slots, self->of_thread) : NULL;
    if (used && usp_counts(pass, event) && !pass->lane->origin->host->has_switches)
        used->busy += (uint64_t)usp_optional_integer(event, fields->runtime);
}

static bool has_open(void *state, int64_t time)
{
    const usp_tracker *tracker = &((cpu_analysis *)state)->pass->tracker;
    for (size_t i = 0; i < tracker->cpus.count; i++) {
        const usp_cpu *cpu = tracker->cpus.items[i];
        if (cpu->current && !cpu->current->idle && cpu->since <= time)
            return true;
    }
    return false;
}

/* Only the switch that ends a run tells whether it passes a filter. */
static void emit_open(void *state, int64_t now)
{
    usp_pass *pass = ((cpu_analysis *)state)->pass;
    for (size_t i = 0; !pass->filtered && i < pass->tracker.cpus.count; i++) {
        usp_cpu *cpu = pass->tracker.cpus.items[i];
        if (cpu->current && !cpu->current->idle)
            usp_emit(pass,
                     &(usp_interval){&run_track, cpu->since,
                                     cpu->leaving ? cpu->leaving_at : USP_MAX(now, cpu->since),
                                     .thread = cpu->current, .cpu = cpu, .is_open = true});
    }
}

static bool uses(const unspool_class *event_class)
{
    return usp_means(event_class, USP_MEANS_SWITCH) ||
           usp_means(event_class, USP_MEANS_SWITCH_IN) || usp_means(event_class, USP_MEANS_RUNTIME);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_meaning meaning = usp_meaning_of(event_class);
    if (meaning.kind != USP_MEANS_RUNTIME || usp_source_tells(event_class, USP_MEANS_SWITCH))
        return;
    runtime_fields *fields =
        usp_hook(((cpu_analysis *)state)->pass, on_runtime, state, sizeof *fields);
    if (fields)
        *fields =
            (runtime_fields){usp_bind_subject(&meaning), usp_role_field(&meaning, USP_AS_RUNTIME)};
}

static void add_threads(const cpu_analysis *self, unspool_table *table)
{
    usp_pass *pass = self->pass;
    for (usp_thread *thread = pass->tracker.first_thread; thread; thread = thread->next) {
        const usage *used = thread->slots[self->of_thread.index];
        uint64_t time = used ? used->busy : 0;
        if (thread->idle || (!time && !thread->active) || !usp_selects_thread(pass, thread))
            continue;
        const usp_host *host = thread->host;
        USP_ADD_ROW(table, usp_tid_cell(thread), usp_comm_cell(thread), usp_amount_cell(time),
                    usp_amount_cell_if(host->has_switches, thread->switches_in),
                    usp_amount_cell_if(host->tells_preemption, thread->voluntary),
                    usp_amount_cell_if(host->tells_preemption, thread->involuntary),
                    usp_pid_cell(thread), usp_percent_cell(time, usp_host_span(host)),
                    usp_host_cell(host));
        usage *of_process =
            thread->process ? usp_slot_in(pass, thread->process->slots, self->of_process) : NULL;
        if (of_process) {
            of_process->busy += time;
            of_process->threads++;
        }
    }
}

static void add_processes(const cpu_analysis *self, unspool_table *table)
{
    usp_pass *pass = self->pass;
    for (const usp_process *process = pass->tracker.first_process; process;
         process = process->next) {
        const usage *used = process->slots[self->of_process.index];
        if (used)
            USP_ADD_ROW(table, usp_integer_cell(process->pid), usp_comm_cell(process->leader),
                        usp_amount_cell(used->busy), usp_amount_cell(used->threads),
                        usp_percent_cell(used->busy, usp_host_span(process->host)),
                        usp_host_cell(process->host));
    }
}

static void add_cpus(const cpu_analysis *self, unspool_table *table)
{
    usp_pass *pass = self->pass;
    for (size_t i = 0; i < pass->tracker.cpus.count; i++) {
        usp_cpu *cpu = pass->tracker.cpus.items[i];
        const usage *used = cpu->lane ? usp_slot_in(pass, cpu->slots, self->of_cpu) : NULL;
        if (!used)
            continue;
        uint64_t span = usp_host_span(cpu->host), known = used->busy + used->idle + used->others;
        USP_ADD_ROW(table, usp_integer_cell(cpu->number), usp_amount_cell(used->busy),
                    usp_amount_cell(used->idle), usp_amount_cell_if(span >= known, span - known),
                    usp_amount_cell(cpu->switches), usp_percent_cell(used->busy, known),
                    usp_host_cell(cpu->host));
    }
}

static unspool_status fill(void *state, unspool_table *tables)
{
    add_threads(state, &tables[THREADS]);
    add_processes(state, &tables[PROCESSES]);
    add_cpus(state, &tables[CPUS]);
    return UNSPOOL_OK;
}

static unspool_status start(void *state, usp_pass *pass)
{
    cpu_analysis *self = state;
    usp_slot_kind figures = {sizeof(usage), .lasts = true};
    self->pass = pass;
    self->of_thread = usp_add_slot(pass, USP_OF_THREAD, figures);
    self->of_process = usp_add_slot(pass, USP_OF_PROCESS, figures);
    self->of_cpu = usp_add_slot(pass, USP_OF_CPU, figures);
    self->listener.ran = on_run;
    usp_follow_scheduling(pass, USP_FOLLOW_CPUS, &self->listener);
    return UNSPOOL_OK;
}

static USP_KEEPER(keep, cpu_analysis, USP_SETUP(pass), USP_SETUP(listener), USP_FIGURE(of_thread),
                  USP_FIGURE(of_process), USP_FIGURE(of_cpu));

const usp_analysis usp_cpu_analysis = {
    .info = {.name = "cpu",
             .summary = "CPU time by thread, process and CPU",
             .purpose = "show who used the CPUs",
             .description = "Gives the CPU time of each thread and process, and how busy each CPU "
                            "was, from the switches in a trace of Linux or Zephyr.",
             USP_TABLES(all_tables)},
    USP_TRACKS(tracks),
    .needs = "the scheduler's switches",
    .advice = USP_RECORD_SWITCHES,
    .loss_effect = "CPU time that spans a gap is charged to nobody, so times and switch counts "
                   "are too low",
    .narrows = true,
    .keeps_all_threads = true,
    .uses = uses,
    .part = {.state_size = sizeof(cpu_analysis),
             .lets_threads_go = true,
             .start = start,
             .keep = keep,
             .bind = bind_class},
    .has_open = has_open,
    .emit_open = emit_open,
    .fill = fill,
};
