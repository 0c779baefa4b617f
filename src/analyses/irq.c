/* irq: hard and soft interrupts, by number and by CPU. */
#include "state/interrupts.h"

enum {
    IRQS,
    CPUS,
    HISTOGRAM
};

static const unspool_column irq_columns[] = {
    USP_TEXT_COLUMN("kind", 0),       USP_ID_COLUMN("number", 0),
    USP_COUNT_COLUMN("count", 0),     USP_NS_COLUMN("total_ns", 0),
    USP_TEXT_COLUMN("name", 0),       USP_LATENCY_COLUMNS,
    USP_NS_COLUMN("max_delay_ns", 0), USP_HOST_COLUMN,
};

static const unspool_column cpu_columns[] = {
    USP_ID_COLUMN("cpu", 0),
    USP_COUNT_COLUMN("hard_count", 0),
    USP_NS_COLUMN("hard_ns", 0),
    USP_COUNT_COLUMN("soft_count", 0),
    USP_NS_COLUMN("soft_ns", 0),
    USP_PERCENT_COLUMN("percent", 0),
    USP_HOST_COLUMN,
};

static const unspool_table_info irq_table = USP_TABLE("irqs", "Interrupts", irq_columns, 0);
static const unspool_table_info cpu_table =
    USP_TABLE("cpus", "Interrupts by CPU", cpu_columns, UNSPOOL_SHOW_ALL_ROWS);
static const unspool_table_info histogram_table = USP_TABLE(
    "histogram", "Duration of all interrupts", usp_histogram_columns, UNSPOOL_SHOW_ALL_ROWS);
static const unspool_table_info *const all_tables[] = {&irq_table, &cpu_table, &histogram_table,
                                                       &usp_gaps_table};

typedef struct irq_analysis {
    usp_pass *pass;
    usp_interrupts *interrupts;
} irq_analysis;

static void add_interrupts(irq_analysis *analysis, unspool_table *tables)
{
    const usp_map *map = &analysis->interrupts->interrupts;
    usp_distribution all = {0};
    for (size_t i = 0; i < map->capacity; i++) {
        usp_interrupt *irq = map->entries[i].value;
        if (!irq || (!irq->entries && !irq->total))
            continue;
        USP_ADD_ROW(&tables[IRQS], usp_text_cell(irq->kind == USP_IRQ_SOFT ? "soft" : "hard"),
                    irq->kind == USP_IRQ_ISR ? usp_null_cell() : usp_integer_cell(irq->number),
                    usp_amount_cell(irq->entries), usp_amount_cell(irq->total),
                    usp_text_cell(irq->name), USP_LATENCY_CELLS(&irq->durations),
                    usp_amount_cell_if(irq->has_delay, irq->max_delay), usp_host_cell(irq->host));
        analysis->pass->out_of_memory |= !usp_distribution_merge(&all, &irq->durations);
    }
    usp_table_sort(&tables[IRQS], "-total_ns");
    usp_add_histogram(&tables[HISTOGRAM], &all);
    usp_distribution_free(&all);
}

static unspool_status finish(void *state, unspool_table *tables)
{
    irq_analysis *analysis = state;
    add_interrupts(analysis, tables);
    const usp_tracker *tracker = &analysis->pass->tracker;
    for (size_t i = 0; i < tracker->cpus.count; i++) {
        const usp_cpu *cpu = tracker->cpus.items[i];
        const usp_cpu_interrupts *served = cpu->parts[USP_PART_OPEN_INTERRUPTS];
        if (served)
            USP_ADD_ROW(
                &tables[CPUS], usp_integer_cell(cpu->number), usp_amount_cell(served->hard_entries),
                usp_amount_cell(served->hard_time), usp_amount_cell(served->soft_entries),
                usp_amount_cell(served->soft_time),
                usp_percent_cell(served->hard_time + served->soft_time, usp_host_span(cpu->host)),
                usp_host_cell(cpu->host));
    }
    usp_table_sort(&tables[CPUS], "host");
    return UNSPOOL_OK;
}

static void bind_class(void *state, const unspool_class *event_class)
{
    if (usp_is_interrupt_entry(event_class) || usp_is_interrupt_exit(event_class))
        usp_mark_drawn(((irq_analysis *)state)->pass);
}

static unspool_status start(void *state, usp_pass *pass)
{
    *(irq_analysis *)state = (irq_analysis){pass, usp_require(pass, &usp_interrupts_part)};
    return UNSPOOL_OK;
}

const usp_analysis usp_irq_analysis = {
    .info = {"irq", "hard and soft interrupts: counts and durations", all_tables,
             USP_COUNT(all_tables)},
    .needs = "interrupt entries and exits",
    .advice = USP_RECORD_INTERRUPTS,
    .loss_effect = "interrupts that span a gap are not timed, and counts and times are too low",
    .state_size = sizeof(irq_analysis),
    .uses = usp_is_interrupt_entry,
    .start = start,
    .bind = bind_class,
    .finish = finish,
};
