/* clocks: each host's offset and drift against a reference, from the TCP segments between them. */
#include "engine/analysis.h"
#include "reader/align/align.h"
#include "reader/segment.h"

/* As a duration, the text would round the offset by far more than its error. */
static const unspool_column host_columns[] = {
    USP_TEXT_COLUMN("host", 0),         USP_TEXT_COLUMN("reference", 0),
    USP_COUNT_COLUMN("offset_ns", 0),   USP_COUNT_COLUMN("drift_ppb", 0),
    USP_COUNT_COLUMN("matches", 0),     USP_NS_COLUMN("error_ns", 0),
    USP_NS_COLUMN("trace_error_ns", 0), USP_COUNT_COLUMN("drift_error_ppb", 0),
};

static const unspool_table_info host_table =
    USP_TABLE("hosts", "Clocks against the reference", host_columns, .show = UNSPOOL_SHOW_ALL_ROWS,
              .order = "host");
static const unspool_table_info *const all_tables[] = {&host_table, &usp_gaps_table};

typedef struct clocks_analysis {
    usp_pass *pass;
} clocks_analysis;

static unspool_cell figure(const usp_host_clock *host, int64_t value)
{
    return host->is_placed ? usp_integer_cell(value) : usp_null_cell();
}

static unspool_status fill(void *state, unspool_table *tables)
{
    usp_pass *pass = ((clocks_analysis *)state)->pass;
    if (pass->begin != INT64_MIN || pass->end != INT64_MAX || pass->filtered)
        usp_advise(pass, "the whole traces are measured, whatever events are selected; to measure "
                         "a part, cut it out with `convert`");
    const usp_host_clocks *clocks;
    unspool_status status =
        usp_measure_clocks(pass->trace, &pass->arena, &pass->listener, &clocks, pass->error);
    if (status != UNSPOOL_OK)
        return status;
    for (size_t i = 0; i < clocks->count; i++) {
        const usp_host_clock *host = &clocks->hosts[i];
        if (i != clocks->reference)
            USP_ADD_ROW(tables, usp_text_cell(host->name),
                        usp_text_cell(clocks->hosts[clocks->reference].name),
                        figure(host, host->offset_ns), figure(host, host->drift_ppb),
                        usp_amount_cell(host->matches), figure(host, host->error_ns),
                        figure(host, host->trace_error_ns), figure(host, host->drift_error_ppb));
    }
    return UNSPOOL_OK;
}

static bool records_segments(const unspool_class *event_class)
{
    usp_segment_class bound;
    return usp_segment_bind(event_class, &bound);
}

static void pass_over(void *state, void *binding, const unspool_event *event)
{
    (void)state;
    (void)binding;
    (void)event;
}

/* The segments are measured by a cursor of their own, as they are for --align. The hook has the
 * pass report their streams' losses. */
static void bind_class(void *state, const unspool_class *event_class)
{
    if (records_segments(event_class))
        usp_hook(((clocks_analysis *)state)->pass, pass_over, state, 1);
}

static unspool_status start(void *state, usp_pass *pass)
{
    ((clocks_analysis *)state)->pass = pass;
    return UNSPOOL_OK;
}

const usp_analysis usp_clocks_analysis = {
    .info = {.name = "clocks",
             .summary = "offset and drift between hosts, from their TCP segments",
             .purpose = "see how the hosts' clocks differ",
             .description =
                 "Gives each host's offset and drift against a reference, with bounds on "
                 "their errors. --align network applies them in any command.",
             USP_TABLES(all_tables)},
    .needs = "the TCP segments that hosts sent and received",
    .advice = USP_RECORD_SEGMENTS,
    .loss_effect = "fewer segments are matched",
    .unordered = true,
    .has_no_threads = true,
    .reads_twice = true,
    .joins_sources = true,
    .uses = records_segments,
    .part = {.state_size = sizeof(clocks_analysis),
             .lets_threads_go = true,
             .start = start,
             .bind = bind_class,
             .keep = usp_keep_nothing},
    .fill = fill,
};
