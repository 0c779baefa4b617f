/* cpu: who ran for how long, by thread, process and CPU. */
#include "state/fields.h"

enum {
    THREADS,
    PROCESSES,
    CPUS
};

static const unspool_column thread_columns[] = {
    USP_ID_COLUMN("tid", 0),
    USP_TEXT_COLUMN("comm", 0),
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
    USP_TEXT_COLUMN("comm", 0),
    USP_NS_COLUMN("cpu_ns", 0),
    USP_COUNT_COLUMN("threads", 0),
    USP_PERCENT_COLUMN("percent", UNSPOOL_SHOW_BAR),
    USP_HOST_COLUMN,
};

static const unspool_column cpu_columns[] = {
    USP_ID_COLUMN("cpu", 0),
    USP_NS_COLUMN("busy_ns", 0),
    USP_NS_COLUMN("idle_ns", 0),
    USP_NS_COLUMN("unknown_ns", 0),
    USP_COUNT_COLUMN("switches", 0),
    USP_PERCENT_COLUMN("percent", UNSPOOL_SHOW_BAR),
    USP_HOST_COLUMN,
};

static const unspool_table_info thread_table =
    USP_TABLE("threads", "CPU time by thread", thread_columns, 0);
static const unspool_table_info process_table =
    USP_TABLE("processes", "CPU time by process", process_columns, 0);
static const unspool_table_info cpu_table =
    USP_TABLE("cpus", "Use of each CPU", cpu_columns, UNSPOOL_SHOW_ALL_ROWS);
static const unspool_table_info *const all_tables[] = {&thread_table, &process_table, &cpu_table,
                                                       &usp_gaps_table};

/* Of a thread, a process or a CPU. */
typedef struct usage {
    uint64_t busy, idle;
    uint64_t threads;
} usage;

typedef struct cpu_analysis {
    usp_pass *pass;
} cpu_analysis;

static usage *usage_in(usp_pass *pass, void **parts)
{
    return usp_part(pass, parts, USP_PART_CPU, sizeof(usage));
}

static void on_run(void *state, const usp_interval *run)
{
    usp_pass *pass = ((cpu_analysis *)state)->pass;
    uint64_t time = usp_clip(pass, run->begin, run->end);
    usage *of_cpu = usage_in(pass, run->cpu->parts);
    usage *of_thread = usage_in(pass, run->thread->parts);
    if (!of_cpu || !of_thread)
        return;
    of_thread->busy += time;
    *(run->thread->idle ? &of_cpu->idle : &of_cpu->busy) += time;
}

/* Without switches, the kernel's own accounting still tells each thread's time. */
typedef struct runtime_fields {
    usp_subject subject;
    const unspool_field *runtime;
} runtime_fields;

static void on_runtime(void *state, void *binding, const unspool_event *event)
{
    usp_pass *pass = ((cpu_analysis *)state)->pass;
    const runtime_fields *fields = binding;
    usp_thread *thread = usp_read_subject(pass, &fields->subject, event);
    usage *used = thread ? usage_in(pass, thread->parts) : NULL;
    if (used && usp_counts(pass, event) && !pass->lane->origin->host->has_switches)
        used->busy += (uint64_t)usp_optional_integer(event, fields->runtime);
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

static void add_threads(usp_pass *pass, unspool_table *table)
{
    for (size_t i = 0; i < pass->tracker.threads.count; i++) {
        usp_thread *thread = pass->tracker.threads.items[i];
        const usage *used = thread->parts[USP_PART_CPU];
        uint64_t time = used ? used->busy : 0;
        if (thread->idle || (!time && !thread->active))
            continue;
        const usp_host *host = thread->host;
        USP_ADD_ROW(table, usp_tid_cell(thread), usp_comm_cell(thread), usp_amount_cell(time),
                    usp_amount_cell_if(host->has_switches, thread->switches_in),
                    usp_amount_cell_if(host->tells_preemption, thread->voluntary),
                    usp_amount_cell_if(host->tells_preemption, thread->involuntary),
                    usp_pid_cell(thread), usp_percent_cell(time, usp_host_span(host)),
                    usp_host_cell(host));
        usage *of_process = thread->process ? usage_in(pass, thread->process->parts) : NULL;
        if (of_process) {
            of_process->busy += time;
            of_process->threads++;
        }
    }
    usp_table_sort(table, "-cpu_ns");
}

static void add_processes(usp_pass *pass, unspool_table *table)
{
    for (size_t i = 0; i < pass->tracker.processes.count; i++) {
        const usp_process *process = pass->tracker.processes.items[i];
        const usage *used = process->parts[USP_PART_CPU];
        if (used)
            USP_ADD_ROW(table, usp_integer_cell(process->pid), usp_comm_cell(process->leader),
                        usp_amount_cell(used->busy), usp_amount_cell(used->threads),
                        usp_percent_cell(used->busy, usp_host_span(process->host)),
                        usp_host_cell(process->host));
    }
    usp_table_sort(table, "-cpu_ns");
}

static void add_cpus(usp_pass *pass, unspool_table *table)
{
    for (size_t i = 0; i < pass->tracker.cpus.count; i++) {
        usp_cpu *cpu = pass->tracker.cpus.items[i];
        const usage *used = cpu->lane ? usage_in(pass, cpu->parts) : NULL;
        if (!used)
            continue;
        uint64_t span = usp_host_span(cpu->host), known = used->busy + used->idle;
        USP_ADD_ROW(table, usp_integer_cell(cpu->number), usp_amount_cell(used->busy),
                    usp_amount_cell(used->idle), usp_amount_cell_if(span >= known, span - known),
                    usp_amount_cell(cpu->switches), usp_percent_cell(used->busy, known),
                    usp_host_cell(cpu->host));
    }
    usp_table_sort(table, "host");
}

static unspool_status finish(void *state, unspool_table *tables)
{
    usp_pass *pass = ((cpu_analysis *)state)->pass;
    add_threads(pass, &tables[THREADS]);
    add_processes(pass, &tables[PROCESSES]);
    add_cpus(pass, &tables[CPUS]);
    return UNSPOOL_OK;
}

static unspool_status start(void *state, usp_pass *pass)
{
    ((cpu_analysis *)state)->pass = pass;
    return UNSPOOL_OK;
}

const usp_analysis usp_cpu_analysis = {
    .info = {"cpu", "CPU time by thread, process and CPU", all_tables, USP_COUNT(all_tables)},
    .needs = "the scheduler's switches",
    .advice = USP_RECORD_SWITCHES,
    .loss_effect = "CPU time that spans a gap is charged to nobody, so times and switch counts "
                   "are too low",
    .follows = USP_FOLLOW_CPUS,
    .state_size = sizeof(cpu_analysis),
    .uses = uses,
    .start = start,
    .bind = bind_class,
    .interval_kinds = USP_INTERVAL_BIT(USP_INTERVAL_RUN),
    .interval = on_run,
    .finish = finish,
};
