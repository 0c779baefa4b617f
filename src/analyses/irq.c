/* irq: hard and soft interrupts, by number and by CPU. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/analysis.h"
#include "state/interrupt_bundles.h"
#include "state/interrupts.h"

enum {
    IRQS,
    CPUS,
    HISTOGRAM
};

static const unspool_column irq_columns[] = {
    USP_TEXT_COLUMN("kind", USP_NAME(1)),
    USP_ID_COLUMN("number", USP_NAME(2)),
    USP_COUNT_COLUMN("count", 0),
    USP_NS_COLUMN("total_ns", 0),
    USP_TEXT_COLUMN("name", USP_NAME(2)),
    USP_LATENCY_COLUMNS,
    USP_NS_COLUMN("max_delay_ns", USP_LARGEST),
    USP_HOST_COLUMN,
};

static const unspool_column cpu_columns[] = {
    USP_ID_COLUMN("cpu", USP_NAME(1)),
    USP_COUNT_COLUMN("hard_count", 0),
    USP_NS_COLUMN("hard_ns", 0),
    USP_COUNT_COLUMN("soft_count", 0),
    USP_NS_COLUMN("soft_ns", 0),
    USP_PERCENT_COLUMN("percent", 0),
    USP_HOST_COLUMN,
};

#define KIND_COLUMNS USP_TEXT_COLUMN("kind", 0), USP_ID_COLUMN("number", 0)

static const unspool_column interval_columns[] = {
    USP_INTERVAL_COLUMNS,       USP_ID_COLUMN("cpu", 0),   KIND_COLUMNS,
    USP_TEXT_COLUMN("name", 0), USP_ID_COLUMN("depth", 0), USP_HOST_COLUMN,
};

static const unspool_table_info irq_table =
    USP_TABLE("irqs", "Interrupts", irq_columns, .order = "-total_ns");
static const unspool_table_info cpu_table = USP_TABLE(
    "cpus", "Interrupts by CPU", cpu_columns, .show = UNSPOOL_SHOW_ALL_ROWS, .order = "host");
static const unspool_table_info histogram_table =
    USP_TABLE("histogram", "Duration of all interrupts", usp_histogram_columns,
              .show = UNSPOOL_SHOW_ALL_ROWS);
static const unspool_table_info interval_table =
    USP_INTERVAL_TABLE("Each interrupt", interval_columns);
static const unspool_table_info *const all_tables[] = {&irq_table, &cpu_table, &histogram_table,
                                                       &usp_gaps_table, &interval_table};

static const unspool_column interrupt_values[] = {USP_TEXT_COLUMN("kind", UNSPOOL_SHOW_ON_REQUEST),
                                                  USP_ID_COLUMN("number", 0)};
static const usp_category interrupt_categories[] = {
    {"softirq", "soft interrupt", "soft-irq", "softirq"},
    {"irq", "hard interrupt", "hard-irq", "irq"},
};
static const usp_listing interrupt_listing = {"Interrupts", "name", "count", .order = 2};
static const usp_track interrupt_track = {"interrupts",
                                          "interrupts",
                                          USP_BY_CPU,
                                          USP_NESTED,
                                          USP_VALUES(interrupt_values),
                                          .counts_whole = true,
                                          .table = &interval_table,
                                          .label_column = "name",
                                          .noun = "interrupt",
                                          .group = "cpus",
                                          .heading = "CPUs",
                                          .order = 20,
                                          .listing = &interrupt_listing,
                                          USP_CATEGORIES(interrupt_categories)};
static const usp_track *const tracks[] = {&interrupt_track};

typedef struct interrupt_figures {
    const usp_interrupt *interrupt;
    uint64_t entries, untimed; /* the second are those whose entry has no time */
    usp_distribution durations;
    usp_delay delay;
} interrupt_figures;

/* Index 0 is for hard interrupts, and 1 for soft ones. */
typedef struct cpu_figures {
    uint64_t entries[2];
    uint64_t time[2]; /* without the interrupts inside them */
    bool has_exceptions, has_times;
} cpu_figures;

typedef struct irq_analysis {
    usp_pass *pass;
    usp_interrupt_listener listener;
    const usp_interrupts *interrupts;
    USP_VECTOR(interrupt_figures) figures; /* by the interrupt's index */
    usp_slot of_cpu;
} irq_analysis;

#define KIND_CELLS(interrupt)                                                                      \
    usp_text_cell((interrupt)->kind == USP_IRQ_SOFT ? "soft" : "hard"),                            \
        (interrupt)->kind == USP_IRQ_ISR ? usp_null_cell() : usp_integer_cell((interrupt)->number)

static interrupt_figures *figures_of(irq_analysis *self, const usp_interrupt *interrupt)
{
    if (interrupt->index >= self->figures.count &&
        !USP_RESIZE(&self->figures, interrupt->index + 1)) {
        self->pass->out_of_memory = true;
        return NULL;
    }
    self->figures.items[interrupt->index].interrupt = interrupt;
    return &self->figures.items[interrupt->index];
}

static void on_enter(usp_interrupt_listener *listener, usp_cpu *cpu, const usp_served *served,
                     const unspool_event *event)
{
    irq_analysis *self = USP_CONTAINER(listener, irq_analysis, listener);
    if (!served->matched || event->time < self->pass->begin ||
        !usp_selects_thread(self->pass, cpu->current))
        return;
    interrupt_figures *figures = figures_of(self, served->interrupt);
    cpu_figures *of_cpu = usp_slot_in(self->pass, cpu->slots, self->of_cpu);
    if (!figures || !of_cpu)
        return;
    figures->entries++;
    figures->untimed += event->time == UNSPOOL_NO_TIME;
    of_cpu->has_exceptions |= served->interrupt->kind == USP_IRQ_EXCEPTION;
    of_cpu->entries[served->interrupt->kind == USP_IRQ_SOFT]++;
    usp_note_delay(&figures->delay, served->raised_at, event->time);
}

static void on_leave(usp_interrupt_listener *listener, usp_cpu *cpu, const usp_served *served,
                     const unspool_event *event)
{
    irq_analysis *self = USP_CONTAINER(listener, irq_analysis, listener);
    usp_pass *pass = self->pass;
    if (event->time < pass->begin || !(served->matched || usp_matches(pass, event)) ||
        !usp_selects_thread(pass, cpu->current))
        return;
    const usp_interrupt *interrupt = served->interrupt;
    interrupt_figures *figures = figures_of(self, interrupt);
    cpu_figures *of_cpu = usp_slot_in(pass, cpu->slots, self->of_cpu);
    if (!figures || !of_cpu)
        return;
    bool is_timed = served->begin != UNSPOOL_NO_TIME && event->time != UNSPOOL_NO_TIME;
    if (is_timed) {
        uint64_t time = usp_elapsed(served->begin, event->time);
        pass->out_of_memory |= !usp_distribution_add(&figures->durations, time);
        of_cpu->time[interrupt->kind == USP_IRQ_SOFT] += time - USP_MIN(time, served->inside);
        of_cpu->has_times = true;
    }
    int64_t begin = is_timed ? served->begin : UNSPOOL_NO_TIME;
    if (pass->wants_intervals)
        usp_emit(pass, &(usp_interval){&interrupt_track, begin, event->time, served->depth,
                                       interrupt->name, .cpu = cpu,
                                       .values = (unspool_cell[]){KIND_CELLS(interrupt)},
                                       .category = interrupt->kind != USP_IRQ_SOFT});
}

static void on_sum(usp_interrupt_listener *listener, usp_cpu *cpu, const usp_interrupt_sum *sum)
{
    irq_analysis *self = USP_CONTAINER(listener, irq_analysis, listener);
    interrupt_figures *figures = figures_of(self, sum->interrupt);
    cpu_figures *of_cpu = usp_slot_in(self->pass, cpu->slots, self->of_cpu);
    if (!figures || !of_cpu)
        return;
    figures->entries += sum->count;
    figures->delay.longest = USP_MAX(figures->delay.longest, sum->delay.longest);
    figures->delay.is_known |= sum->delay.is_known;
    for (size_t i = 0; i < sum->count; i++)
        self->pass->out_of_memory |= !usp_distribution_add(&figures->durations, sum->durations[i]);
    of_cpu->entries[sum->interrupt->kind == USP_IRQ_SOFT] += sum->count;
    of_cpu->time[sum->interrupt->kind == USP_IRQ_SOFT] += sum->own_ns;
    of_cpu->has_times = true;
}

static void add_interrupts(irq_analysis *self, unspool_table *tables)
{
    usp_histogram all = {0};
    for (size_t i = 0; i < self->figures.count; i++) {
        interrupt_figures *row = &self->figures.items[i];
        const usp_interrupt *interrupt = row->interrupt;
        if (!row->entries && !row->durations.total)
            continue;
        USP_ADD_ROW(&tables[IRQS], KIND_CELLS(interrupt), usp_amount_cell(row->entries),
                    usp_amount_cell_if(interrupt->kind != USP_IRQ_EXCEPTION || row->durations.count,
                                       row->durations.total),
                    usp_text_cell(interrupt->name), USP_LATENCY_CELLS(&row->durations),
                    usp_amount_cell_if(row->delay.is_known, row->delay.longest),
                    usp_host_cell(interrupt->host));
        usp_count_in_histogram(&all, &row->durations);
    }
    usp_add_histogram(&tables[HISTOGRAM], &all);
}

/* A core drops packets when its port is busy, and sends timestamps only if it is told to. */
static void explain_untimed_exceptions(irq_analysis *self)
{
    uint64_t entries = 0, untimed = 0, timed = 0;
    for (size_t i = 0; i < self->figures.count; i++) {
        const interrupt_figures *row = &self->figures.items[i];
        if (row->interrupt && row->interrupt->kind == USP_IRQ_EXCEPTION) {
            entries += row->entries;
            untimed += row->untimed;
            timed += row->durations.count;
        }
    }
    if (entries && untimed == entries)
        usp_advise(self->pass, "the exceptions have no time, so they are only counted; durations "
                               "need ITM's local timestamps (TSENA in ITM_TCR) and --cpu-hz");
    else if (timed < entries)
        usp_advise(self->pass,
                   "%" PRIu64 " of %" PRIu64 " exceptions lack their exit or a timestamp; they are "
                   "counted, but not timed",
                   entries - timed, entries);
}

static unspool_status fill(void *state, unspool_table *tables)
{
    irq_analysis *self = state;
    if (self->pass->wants_tables)
        explain_untimed_exceptions(self);
    add_interrupts(self, tables);
    const usp_tracker *tracker = &self->pass->tracker;
    for (size_t i = 0; i < tracker->cpus.count; i++) {
        usp_cpu *cpu = tracker->cpus.items[i];
        const cpu_figures *row = usp_cpu_has_interrupts(self->interrupts, cpu)
                                     ? usp_slot_in(self->pass, cpu->slots, self->of_cpu)
                                     : NULL;
        if (!row)
            continue;
        bool is_timed = row->has_times || !row->has_exceptions;
        USP_ADD_ROW(
            &tables[CPUS], usp_integer_cell(cpu->number), usp_amount_cell(row->entries[0]),
            usp_amount_cell_if(is_timed, row->time[0]), usp_amount_cell(row->entries[1]),
            usp_amount_cell_if(is_timed, row->time[1]),
            usp_percent_cell(row->time[0] + row->time[1], is_timed ? usp_host_span(cpu->host) : 0),
            usp_host_cell(cpu->host));
    }
    return UNSPOOL_OK;
}

static void bind_class(void *state, const unspool_class *event_class)
{
    const unspool_source *source = event_class->info.source;
    /* Without time there is no interval to draw in their place. */
    if (usp_source_has(source, USP_HAS_INSTRUCTIONS) && !usp_source_has(source, USP_HAS_ROUGH_TIME))
        return;
    if (usp_is_interrupt_entry(event_class) || usp_is_interrupt_exit(event_class))
        usp_mark_drawn(((irq_analysis *)state)->pass);
}

static unspool_status start(void *state, usp_pass *pass)
{
    irq_analysis *self = state;
    self->pass = pass;
    self->listener =
        (usp_interrupt_listener){.enter = on_enter, .leave = on_leave, .add_sum = on_sum};
    self->interrupts = usp_follow_interrupts(pass, &self->listener);
    usp_require(pass, &usp_interrupt_bundles_part);
    self->of_cpu = usp_add_slot(pass, USP_OF_CPU, (usp_slot_kind){.size = sizeof(cpu_figures)});
    return UNSPOOL_OK;
}

static void destroy(void *state)
{
    irq_analysis *self = state;
    for (size_t i = 0; i < self->figures.count; i++)
        usp_distribution_free(&self->figures.items[i].durations);
    free(self->figures.items);
}

static USP_KEEPER(keep, irq_analysis, USP_SETUP(pass), USP_SETUP(listener), USP_SETUP(interrupts),
                  USP_FIGURE(figures), USP_FIGURE(of_cpu));

const usp_analysis usp_irq_analysis = {
    .info = {.name = "irq",
             .summary = "hard and soft interrupts: counts and durations",
             .purpose = "count and time the interrupts",
             .description =
                 "Gives counts and durations of hard and soft interrupts, by number and by CPU. On "
                 "Cortex-M it reads the exception trace of SWO, and needs --cpu-hz for durations.",
             USP_TABLES(all_tables)},
    USP_TRACKS(tracks),
    .needs = "interrupt entries and exits",
    .advice = USP_RECORD_INTERRUPTS,
    .loss_effect = "interrupts that span a gap are not timed, and counts and times are too low",
    .narrows = true,
    .keeps_all_threads = true,
    .uses = usp_is_interrupt_entry,
    .part = {.state_size = sizeof(irq_analysis),
             .lets_threads_go = true,
             .start = start,
             .keep = keep,
             .bind = bind_class,
             .destroy = destroy},
    .fill = fill,
};
