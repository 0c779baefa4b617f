#include "analyses/calls/crash.h"

#include <inttypes.h>

#include "state/flow/snapshots.h"
#include "state/mappings.h"

#define DEFAULT_HISTORY 32

#define FRAME_COLUMNS                                                                              \
    USP_ID_COLUMN("depth", 0), USP_TEXT_COLUMN("function", UNSPOOL_SHOW_INDENTED),                 \
        USP_ADDRESS_COLUMN("address", 0), USP_TEXT_COLUMN("file", 0), USP_ID_COLUMN("line", 0),    \
        USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_IF_VARIED)
#define RUNNER_COLUMNS USP_ID_COLUMN("tid", 0), USP_ID_COLUMN("cpu", UNSPOOL_SHOW_IF_VARIED)

static const unspool_column last_columns[] = {USP_ID_COLUMN("source", 0), FRAME_COLUMNS,
                                              RUNNER_COLUMNS};

static const unspool_column fault_columns[] = {
    USP_ID_COLUMN("source", 0),
    USP_ID_COLUMN("fault", 0),
    USP_TEXT_COLUMN("name", 0),
    FRAME_COLUMNS,
    RUNNER_COLUMNS,
    USP_TIME_COLUMN("time", 0),
};

static const unspool_column history_columns[] = {
    USP_ID_COLUMN("source", 0),
    USP_ID_COLUMN("fault", 0),
    USP_ID_COLUMN("back", 0),
    USP_ADDRESS_COLUMN("address", 0),
    USP_TEXT_COLUMN("function", 0),
    USP_TEXT_COLUMN("file", 0),
    USP_ID_COLUMN("line", 0),
    USP_TEXT_COLUMN("after", 0),
    USP_ID_COLUMN("cpu", UNSPOOL_SHOW_IF_VARIED),
};

const unspool_table_info usp_last_table =
    USP_TABLE("last", "Stacks at the end of the instruction flow, outermost first", last_columns,
              .show = UNSPOOL_SHOW_ON_REQUEST | UNSPOOL_SHOW_ALL_ROWS);
const unspool_table_info usp_faults_table =
    USP_TABLE("faults", "Stacks at faults, outermost first", fault_columns, .show = 0);
const unspool_table_info usp_history_table =
    USP_TABLE("history", "The last instructions before each fault, and before the end",
              history_columns, .show = UNSPOOL_SHOW_ON_REQUEST | UNSPOOL_SHOW_ALL_ROWS);

const unspool_parameter_info usp_history_parameter = {
    "history", UNSPOOL_PARAMETER_NUMBER, "N",
    .help = "list N instructions before each fault and the end in the table 'history' (32)"};

unspool_status usp_prepare_crash_tables(usp_flow *flow)
{
    usp_pass *pass = flow->pass;
    int64_t history = usp_number_argument(pass, usp_history_parameter.name, DEFAULT_HISTORY);
    if (history > USP_MAX_HISTORY)
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "--history takes at most %d; print lists all that ran", USP_MAX_HISTORY);
    flow->history = usp_wants_table(pass, &usp_history_table) ? (size_t)history : 0;
    flow->keeps_faults = flow->history || usp_wants_table(pass, &usp_faults_table);
    return UNSPOOL_OK;
}

unspool_cell usp_source_id_cell(const usp_core *core)
{
    return usp_amount_cell(core->stream->info.id);
}

static unspool_cell cpu_cell(const usp_core *core)
{
    return usp_amount_cell_if(core->stream->has_cpu, core->stream->cpu);
}

#define LINE_CELLS(place)                                                                          \
    usp_text_cell((place).file), usp_amount_cell_if((place).file, (place).line)

/* ---- Stacks ---- */

static void add_stack(unspool_table *table, const usp_snapshot *snapshot)
{
    const usp_core *core = snapshot->runner->core;
    char name[CS_EXCEPTION_NAME_SIZE];
    cs_put_exception_name(name, snapshot->exception);
    size_t count = usp_snapshot_depth(snapshot);
    /* A fault whose place the trace does not tell still gets a row. */
    for (size_t depth = 0; depth < USP_MAX(count, 1); depth++) {
        static const usp_stack_line nowhere = {.address = CS_NO_ADDRESS};
        const usp_stack_line *line = count ? usp_snapshot_line(snapshot, depth) : &nowhere;
        const usp_symbol *function = count ? &line->function->symbol : NULL;
        bool is_placed = line->address != CS_NO_ADDRESS;
        cs_place place = {0};
        if (is_placed)
            place = cs_image_place(core->image, line->space, line->address - line->is_after_call);
#define FRAME_CELLS                                                                                \
    usp_amount_cell_if(count, depth), usp_text_cell(function ? function->name : NULL),             \
        is_placed ? usp_address_cell(line->address) : usp_null_cell(), LINE_CELLS(place),          \
        usp_binary_cell(function), usp_tid_cell(snapshot->runner->thread), cpu_cell(core)
        if (snapshot->fault)
            USP_ADD_ROW(table, usp_source_id_cell(core), usp_amount_cell(snapshot->fault),
                        usp_text_cell(name), FRAME_CELLS, usp_time_cell(snapshot->time));
        else
            USP_ADD_ROW(table, usp_source_id_cell(core), FRAME_CELLS);
    }
}

/* ---- Instructions ---- */

static const char *name_of_break(uint16_t after, char name[CS_EXCEPTION_NAME_SIZE])
{
    if (!after || after == USP_AFTER_GAP)
        return after ? "gap" : NULL;
    cs_put_exception_name(name, after);
    return name;
}

static void add_history(usp_flow *flow, unspool_table *table, const usp_snapshot *snapshot)
{
    const usp_core *core = snapshot->runner->core;
    cs_fetcher *fetcher = usp_fetcher_of(&flow->code, core->image);
    uint64_t back = 0;
    for (size_t i = 0; i < snapshot->step_count; i++)
        back += snapshot->steps[i].count;
    for (size_t i = 0; i < snapshot->step_count; i++) {
        const usp_flow_step *step = &snapshot->steps[i];
        uint64_t address = step->start;
        for (uint32_t done = 0; done < step->count; done++, back--) {
            if (back <= flow->history) {
                char name[CS_EXCEPTION_NAME_SIZE];
                cs_place place = cs_image_place(core->image, step->space, address);
                USP_ADD_ROW(
                    table, usp_source_id_cell(core),
                    usp_amount_cell_if(snapshot->fault, snapshot->fault), usp_amount_cell(back),
                    usp_address_cell(address), usp_text_cell(place.function), LINE_CELLS(place),
                    usp_text_cell(name_of_break(done ? 0 : step->after, name)), cpu_cell(core));
            }
            uint32_t instruction;
            address += cs_fetch(fetcher, step->space, address, step->isa, &instruction);
        }
    }
}

/* ---- The tables ---- */

/* Each source's rows come together, so that they do not depend on how the sources were merged. */
static void add_core(usp_flow *flow, unspool_table *tables, const usp_core *core)
{
    unspool_table *last = &tables[0], *faults = &tables[1], *history = &tables[2];
    for (const usp_snapshot *at = flow->faults.first; at; at = at->next) {
        if (at->runner->core == core && faults->wanted)
            add_stack(faults, at);
        if (at->runner->core == core && history->wanted)
            add_history(flow, history, at);
    }
    for (const usp_snapshot *at = flow->ends.first; at; at = at->next) {
        if (at->runner->core != core)
            continue;
        if (last->wanted)
            add_stack(last, at);
        if (history->wanted)
            add_history(flow, history, at);
        if (last->wanted && core->exit == USP_LOST)
            usp_advise(flow->pass, "%s ends in a loss, so its last stack is the one before that",
                       core->setup->title);
    }
}

unspool_status usp_fill_crash_tables(usp_flow *flow, unspool_table *tables)
{
    for (size_t i = 0; i < flow->cores.count; i++)
        if (flow->cores.items[i])
            add_core(flow, tables, flow->cores.items[i]);
    if (flow->faults.dropped)
        usp_advise(flow->pass,
                   "the first %" PRIu64 " faults are left out for lack of room; print --event "
                   "cs:exception lists them all",
                   flow->faults.dropped);
    if (!flow->has_run && usp_text_argument(flow->pass, usp_history_parameter.name))
        usp_advise(flow->pass, "--history has no effect without CoreSight's instruction flow");
    else if (!flow->history && usp_text_argument(flow->pass, usp_history_parameter.name))
        usp_advise(flow->pass, "--history has no effect without --table history");
    return usp_flow_code_status(&flow->code);
}

void usp_advise_on_flow(const usp_flow *flow)
{
    usp_pass *pass = flow->pass;
    if (flow->code.has_ranges && !flow->code.has_names)
        usp_advise(pass, "the code has no symbols, so functions go by their addresses and most "
                         "tail calls are not seen; give the program with --elf");
    if (flow->has_left_code)
        usp_advise(pass, "the instructions and calls in code that no image holds are not counted");
    if (flow->pathless_instructions)
        usp_advise(pass, "%" PRIu64 " instructions ran by an unknown path, and are not counted",
                   flow->pathless_instructions);
    if (flow->lost_stacks)
        usp_advise(pass,
                   "stacks that were lost where the flow breaks off: %" PRIu64
                   "; their outer frames come back only as returns show them",
                   flow->lost_stacks);
    if (flow->deep_stacks)
        usp_advise(pass, "a stack grew past %d frames, and was begun anew from its innermost",
                   USP_MAX_FLOW_DEPTH);
    if (flow->code.unnamed_count == USP_MAX_UNNAMED_FUNCTIONS || flow->has_too_many_usages)
        usp_advise(pass, "the trace has too many functions, so the later ones count as \"?\"");
    if (flow->has_too_many_threads)
        usp_advise(pass, "the trace has too many threads, so some of their figures have no tid");
}
