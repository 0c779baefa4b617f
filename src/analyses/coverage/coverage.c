/* coverage: which code a CoreSight trace ran, and where its program counter samples fell. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyses/coverage/branches.h"
#include "analyses/coverage/lcov.h"
#include "analyses/coverage/profile.h"

enum {
    FUNCTIONS,
    ADDRESSES,
    LINES,
    BINARIES,
    SAMPLES,
    GAPS,
    INLINED,
    BRANCHES,
    CONDITIONS,
    PROFILE
};

#define BINARY_COLUMN USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_IF_VARIED)

static const unspool_column function_columns[] = {
    USP_TEXT_COLUMN("function", USP_NAME(1)),
    USP_COUNT_COLUMN("instructions", 0),
    USP_COUNT_COLUMN("hits", 0),
    USP_PERCENT_COLUMN("percent", UNSPOOL_SHOW_BAR),
    USP_BYTES_COLUMN("covered_bytes", 0),
    USP_BYTES_COLUMN("bytes", 0),
    USP_ADDRESS_COLUMN("address", UNSPOOL_SHOW_ON_REQUEST),
    USP_TEXT_COLUMN("file", UNSPOOL_SHOW_ON_REQUEST),
    USP_ID_COLUMN("line", UNSPOOL_SHOW_ON_REQUEST),
    USP_TEXT_COLUMN("symbol", UNSPOOL_SHOW_ON_REQUEST),
    BINARY_COLUMN,
};

static const unspool_column address_columns[] = {
    USP_ADDRESS_COLUMN("address", 0),
    USP_ADDRESS_COLUMN("end", 0),
    USP_COUNT_COLUMN("hits", 0),
    USP_COUNT_COLUMN("instructions", 0),
    USP_PERCENT_COLUMN("percent", 0),
    USP_TEXT_COLUMN("function", 0),
    BINARY_COLUMN,
};

static const unspool_column line_columns[] = {
    USP_TEXT_COLUMN("file", USP_NAME(1)),
    USP_ID_COLUMN("line", USP_NAME(2)),
    USP_COUNT_COLUMN("hits", 0),
    BINARY_COLUMN,
};

static const unspool_column binary_columns[] = {
    USP_TEXT_COLUMN("binary", USP_NAME(1) | USP_BASE_NAME),
    USP_COUNT_COLUMN("instructions", 0),
    USP_BYTES_COLUMN("covered_bytes", 0),
    USP_COUNT_COLUMN("covered_functions", 0),
    USP_COUNT_COLUMN("functions", 0),
    USP_COUNT_COLUMN("covered_lines", 0),
    USP_COUNT_COLUMN("lines", 0),
};

static const unspool_column sample_columns[] = {
    USP_TEXT_COLUMN("function", USP_NAME(1)),
    USP_COUNT_COLUMN("samples", 0),
    USP_PERCENT_COLUMN("percent", UNSPOOL_SHOW_BAR),
    BINARY_COLUMN,
};

static const unspool_column inlined_columns[] = {
    USP_TEXT_COLUMN("function", USP_NAME(1)),
    USP_COUNT_COLUMN("instructions", 0),
    USP_COUNT_COLUMN("hits", 0),
    USP_COUNT_COLUMN("copies", 0),
    USP_TEXT_COLUMN("file", 0),
    USP_ID_COLUMN("line", 0),
    USP_TEXT_COLUMN("symbol", UNSPOOL_SHOW_ON_REQUEST),
    BINARY_COLUMN,
};

static const unspool_table_info function_table = USP_TABLE(
    "functions", "Instructions run by function", function_columns, .order = "-instructions");
static const unspool_table_info address_table = USP_TABLE(
    "addresses", "Instructions run by address", address_columns, .order = "-instructions");
static const unspool_table_info line_table = USP_TABLE(
    "lines", "Source lines", line_columns, .show = UNSPOOL_SHOW_ON_REQUEST, .order = "file");
static const unspool_table_info binary_table =
    USP_TABLE("binaries", "Coverage by binary", binary_columns, .order = "-instructions");
static const unspool_table_info sample_table =
    USP_TABLE("samples", "Program counter samples", sample_columns, .order = "-samples");
static const unspool_table_info inlined_table =
    USP_TABLE("inlined", "Inlined functions", inlined_columns, .show = UNSPOOL_SHOW_ON_REQUEST,
              .order = "-instructions");
static const unspool_table_info *const all_tables[] = {
    &function_table, &address_table, &line_table,       &binary_table,        &sample_table,
    &usp_gaps_table, &inlined_table, &usp_branch_table, &usp_condition_table, &usp_profile_table};
static const unspool_format_info *const formats[] = {
    &usp_lcov_format.info, &usp_autofdo_format.info, &usp_bolt_format.info};
static const unspool_parameter_info *const parameters[] = {&usp_profile_parameter};

typedef struct sum {
    uint64_t instructions, bytes, samples;
    uint64_t most_runs; /* of any one instruction */
} sum;

typedef struct ratio {
    uint64_t covered, all;
} ratio;

/* What one binary's rows are made from. */
typedef struct filling {
    usp_pass *pass;
    unspool_table *tables;
    const usp_hit_binary *binary;
    sum whole; /* of the trace */
} filling;

static void add_hit(sum *total, const usp_hit *hit)
{
    total->instructions += hit->runs;
    total->bytes += hit->size;
    total->samples += hit->samples;
    total->most_runs = USP_MAX(total->most_runs, hit->runs);
}

static sum sum_of(const usp_hit_binary *binary, uint64_t address, uint64_t size)
{
    sum total = {0};
    for (size_t i = usp_first_hit(binary, address);
         i < binary->hits.count && binary->hits.items[i].address - address < size; i++)
        add_hit(&total, &binary->hits.items[i]);
    return total;
}

static const usp_function *function_at(const usp_hit_binary *binary, uint64_t address)
{
    return binary->elf ? usp_elf_function_at(binary->elf, address) : NULL;
}

static void add_samples(const filling *fill, const char *function, uint64_t samples)
{
    if (samples)
        USP_ADD_ROW(&fill->tables[SAMPLES], usp_text_cell(function), usp_amount_cell(samples),
                    usp_percent_cell(samples, fill->whole.samples),
                    usp_text_cell(fill->binary ? fill->binary->name : NULL));
}

static void add_function(const filling *fill, const usp_function *function, sum total)
{
    const usp_hit_binary *binary = fill->binary;
    usp_declaration declared = usp_elf_declaration(binary->elf, function);
    USP_ADD_ROW(&fill->tables[FUNCTIONS],
                usp_text_cell(usp_elf_function_name(binary->elf, function)),
                usp_amount_cell(total.instructions),
                usp_amount_cell(sum_of(binary, function->address, 1).instructions),
                usp_percent_cell(total.instructions, fill->whole.instructions),
                usp_amount_cell(USP_MIN(total.bytes, function->size)),
                usp_amount_cell(function->size), usp_address_cell(function->address),
                usp_text_cell(declared.file), usp_amount_cell_if(declared.file, declared.line),
                usp_text_cell(function->symbol), usp_text_cell(binary->name));
}

static ratio add_functions(const filling *fill)
{
    usp_elf *elf = fill->binary->elf;
    size_t count = 0;
    const usp_function *functions = elf ? usp_elf_functions(elf, &count) : NULL;
    bool listed = fill->whole.instructions && fill->tables[FUNCTIONS].wanted;
    ratio ran = {0, count};
    for (size_t i = 0; i < count; i++) {
        sum total = sum_of(fill->binary, functions[i].address, functions[i].size);
        ran.covered += total.instructions > 0;
        if (total.samples)
            add_samples(fill, usp_elf_function_name(elf, &functions[i]), total.samples);
        if (listed)
            add_function(fill, &functions[i], total);
    }
    return ran;
}

/* Code in no function: its instructions share a row, and its samples go by address. */
static void add_unnamed(const filling *fill)
{
    const usp_hit_binary *binary = fill->binary;
    sum total = {0};
    for (size_t i = 0; i < binary->hits.count; i++) {
        const usp_hit *hit = &binary->hits.items[i];
        if (function_at(binary, hit->address))
            continue;
        add_hit(&total, hit);
        char name[24];
        snprintf(name, sizeof name, "0x%" PRIx64, hit->address);
        add_samples(fill, name, hit->samples);
    }
    if (total.instructions)
        USP_ADD_ROW(&fill->tables[FUNCTIONS], usp_text_cell("?"),
                    usp_amount_cell(total.instructions), usp_null_cell(),
                    usp_percent_cell(total.instructions, fill->whole.instructions),
                    usp_amount_cell(total.bytes), usp_null_cell(), usp_null_cell(), usp_null_cell(),
                    usp_null_cell(), usp_null_cell(), usp_text_cell(binary->name));
}

/* A row is a stretch of instructions in one function that all ran equally often. */
static void add_addresses(const filling *fill)
{
    const usp_hit_binary *binary = fill->binary;
    const usp_hit *hits = binary->hits.items;
    for (size_t first = 0, next = 1; first < binary->hits.count; first = next++) {
        if (!hits[first].runs)
            continue;
        const usp_function *function = function_at(binary, hits[first].address);
        uint64_t end = hits[first].address + hits[first].size;
        while (next < binary->hits.count && hits[next].address == end &&
               hits[next].runs == hits[first].runs && function_at(binary, end) == function)
            end += hits[next++].size;
        uint64_t instructions = hits[first].runs * (next - first);
        USP_ADD_ROW(&fill->tables[ADDRESSES], usp_address_cell(hits[first].address),
                    usp_address_cell(end), usp_amount_cell(hits[first].runs),
                    usp_amount_cell(instructions),
                    usp_percent_cell(instructions, fill->whole.instructions),
                    usp_text_cell(function ? usp_elf_function_name(binary->elf, function) : NULL),
                    usp_text_cell(binary->name));
    }
}

/* The caller frees it. NULL if there are no items, or no memory. */
static void *sorted_copy(const filling *fill, const void *items, size_t count, size_t size,
                         int (*compare)(const void *, const void *))
{
    void *copy = count ? malloc(count * size) : NULL;
    fill->pass->out_of_memory |= count && !copy;
    if (copy)
        usp_sort(memcpy(copy, items, count * size), count, size, compare);
    return copy;
}

static int compare_lines(const void *a, const void *b)
{
    const usp_code_line *x = a, *y = b;
    return x->file == y->file ? USP_COMPARE(x->line, y->line) : strcmp(x->file, y->file);
}

/* A line ran as often as the busiest of its instructions. */
static ratio add_lines(const filling *fill)
{
    ratio ran = {0};
    size_t count = 0;
    const usp_code_line *table =
        fill->binary->elf ? usp_elf_lines(fill->binary->elf, &count) : NULL;
    usp_code_line *rows = sorted_copy(fill, table, count, sizeof *rows, compare_lines);
    if (!rows)
        return ran;
    bool listed = fill->tables[LINES].wanted;
    for (size_t first = 0, next = 0; first < count; first = next) {
        uint64_t hits = 0;
        for (; next < count && compare_lines(&rows[first], &rows[next]) == 0; next++) {
            sum part =
                sum_of(fill->binary, rows[next].address, rows[next].end - rows[next].address);
            hits = USP_MAX(hits, part.most_runs);
        }
        ran.all++;
        ran.covered += hits > 0;
        if (listed)
            USP_ADD_ROW(&fill->tables[LINES], usp_text_cell(rows[first].file),
                        usp_amount_cell(rows[first].line), usp_amount_cell(hits),
                        usp_text_cell(fill->binary->name));
    }
    free(rows);
    return ran;
}

static int compare_inlined(const void *a, const void *b)
{
    const usp_inlined_code *x = a, *y = b;
    int order = strcmp(x->symbol, y->symbol);
    if (!order)
        order = strcmp(x->declared.file, y->declared.file);
    return order ? order : USP_COMPARE(x->declared.line, y->declared.line);
}

/* A row is all the copies of one function. Its hits are those of their first instructions. */
static void add_inlined(const filling *fill)
{
    const usp_hit_binary *binary = fill->binary;
    size_t count = 0;
    const usp_inlined_code *all = binary->elf ? usp_elf_inlined_code(binary->elf, &count) : NULL;
    usp_inlined_code *parts = sorted_copy(fill, all, count, sizeof *parts, compare_inlined);
    for (size_t first = 0, next = 0; parts && first < count; first = next) {
        const usp_inlined_code *code = &parts[first];
        uint64_t instructions = 0, hits = 0, copies = 0;
        for (; next < count && compare_inlined(code, &parts[next]) == 0; next++) {
            const usp_inlined_code *part = &parts[next];
            instructions += sum_of(binary, part->address, part->end - part->address).instructions;
            hits += part->starts_copy ? sum_of(binary, part->address, 1).instructions : 0;
            copies += part->starts_copy;
        }
        USP_ADD_ROW(&fill->tables[INLINED], usp_text_cell(code->name),
                    usp_amount_cell(instructions), usp_amount_cell(hits), usp_amount_cell(copies),
                    usp_text_cell(code->declared.file), usp_amount_cell(code->declared.line),
                    usp_text_cell(code->symbol), usp_text_cell(binary->name));
    }
    free(parts);
}

static void add_binary(const filling *fill)
{
    ratio functions = add_functions(fill);
    add_unnamed(fill);
    /* Samples alone do not tell what never ran. */
    if (!fill->whole.instructions || !fill->binary->name)
        return;
    if (fill->tables[ADDRESSES].wanted)
        add_addresses(fill);
    if (fill->tables[INLINED].wanted)
        add_inlined(fill);
    if (!fill->tables[LINES].wanted && !fill->tables[BINARIES].wanted)
        return;
    ratio lines = add_lines(fill);
    sum total = sum_of(fill->binary, 0, UINT64_MAX);
    USP_ADD_ROW(&fill->tables[BINARIES], usp_text_cell(fill->binary->name),
                usp_amount_cell(total.instructions), usp_amount_cell(total.bytes),
                usp_amount_cell_if(functions.all, functions.covered),
                usp_amount_cell_if(functions.all, functions.all),
                usp_amount_cell_if(lines.all, lines.covered),
                usp_amount_cell_if(lines.all, lines.all));
}

static unspool_status fill_tables(void *state, unspool_table *tables)
{
    usp_hits *hits = state;
    USP_TRY(usp_hits_finish(hits));
    filling fill = {hits->pass, tables, NULL, {.samples = hits->sleep_samples}};
    for (size_t i = 0; i < hits->binaries.count; i++)
        for (size_t k = 0; k < hits->binaries.items[i]->hits.count; k++)
            add_hit(&fill.whole, &hits->binaries.items[i]->hits.items[k]);
    add_samples(&fill, "(sleep)", hits->sleep_samples);
    if (tables[BRANCHES].wanted)
        usp_add_branches(hits, &tables[BRANCHES]);
    if (tables[PROFILE].wanted)
        USP_TRY(usp_add_profile(hits, &tables[PROFILE], !tables[FUNCTIONS].wanted));
    for (size_t i = 0; i < hits->binaries.count; i++) {
        fill.binary = hits->binaries.items[i];
        add_binary(&fill);
        if (tables[CONDITIONS].wanted && fill.whole.instructions)
            USP_TRY(usp_add_conditions(hits, fill.binary, &tables[CONDITIONS]));
        if (fill.binary->elf)
            USP_TRY(usp_elf_status(fill.binary->elf, hits->pass->error));
    }
    if (fill.whole.samples && !fill.whole.instructions && !tables[SAMPLES].wanted)
        usp_advise(hits->pass,
                   "the trace has only program counter samples; --table samples shows them");
    return UNSPOOL_OK;
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_hits *hits = state;
    hits->pass = pass;
    for (size_t i = BRANCHES; i <= PROFILE; i++)
        hits->counts_branches |= usp_wants_table(pass, all_tables[i]);
    return UNSPOOL_OK;
}

static unspool_status check(const usp_pass *pass)
{
    if (usp_text_argument(pass, usp_profile_parameter.name) &&
        !usp_wants_table((usp_pass *)pass, &usp_profile_table))
        return usp_fail(
            pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
            "--profile-of goes with --format autofdo, --format bolt or --table profile");
    return UNSPOOL_OK;
}

static void on_gap(void *state, usp_lane *lane)
{
    usp_hits_break(state, lane->stream);
}

static void bind_class(void *state, const unspool_class *event_class)
{
    usp_hits_bind(state, event_class);
}

static void destroy(void *state)
{
    usp_hits_free(state);
}

const usp_analysis usp_coverage_analysis = {
    .info =
        {.name = "coverage",
         .summary = "the code that ran, by function, source line and branch",
         .purpose = "show which code a CoreSight trace ran",
         .description =
             "Gives the functions, source lines and branches that were executed, and how often.",
         USP_TABLES(all_tables),
         USP_PARAMETERS(parameters),
         USP_FORMATS(formats)},
    .needs = "CoreSight instruction trace with the program's code (--elf FILE), or DWT program "
             "counter samples",
    .loss_effect = "counts are too low, and code that ran in a gap may show as never run",
    .unordered = true,
    .has_no_threads = true,
    .uses = usp_hits_use,
    .check = check,
    .part = {.state_size = sizeof(usp_hits),
             .lets_threads_go = true,
             .start = start,
             .bind = bind_class,
             .gap = on_gap,
             .destroy = destroy},
    .fill = fill_tables,
};
