#include "analyses/coverage/branches.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/coresight/code/conditions.h"

static const unspool_column branch_columns[] = {
    USP_TEXT_COLUMN("from", 0),
    USP_TEXT_COLUMN("to", 0),
    USP_COUNT_COLUMN("taken", 0),
    USP_TEXT_COLUMN("from_function", USP_NAME(1)),
    USP_TEXT_COLUMN("to_function", USP_NAME(2)),
    USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_IF_VARIED),
};

static const unspool_column condition_columns[] = {
    USP_TEXT_COLUMN("file", USP_NAME(1)),
    USP_ID_COLUMN("line", USP_NAME(2)),
    USP_ADDRESS_COLUMN("address", 0),
    USP_COUNT_COLUMN("taken", 0),
    USP_COUNT_COLUMN("not_taken", 0),
    USP_TEXT_COLUMN("function", 0),
    USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_IF_VARIED),
};

const unspool_table_info usp_branch_table =
    USP_TABLE("branches", "Taken branches", branch_columns, .show = UNSPOOL_SHOW_ON_REQUEST,
              .order = "-taken");
const unspool_table_info usp_condition_table =
    USP_TABLE("conditions", "Conditional branches", condition_columns,
              .show = UNSPOOL_SHOW_ON_REQUEST, .order = "file");

static unspool_cell function_cell(const usp_hit_binary *binary, uint64_t address)
{
    const usp_function *function =
        binary && binary->elf ? usp_elf_function_at(binary->elf, address) : NULL;
    return usp_text_cell(function ? usp_elf_function_name(binary->elf, function) : NULL);
}

static int compare_branches(const void *a, const void *b)
{
    const usp_branch *x = a, *y = b;
    if (x->from.traced != y->from.traced)
        return USP_COMPARE(x->from.traced, y->from.traced);
    if (x->to.traced != y->to.traced)
        return USP_COMPARE(x->to.traced, y->to.traced);
    return USP_COMPARE((uintptr_t)x->from.binary, (uintptr_t)y->from.binary);
}

void usp_add_branches(usp_hits *hits, unspool_table *table)
{
    const usp_branch *all = hits->branches.items;
    size_t count = hits->branches.count;
    usp_sort(hits->branches.items, count, sizeof *all, compare_branches);
    for (size_t first = 0, next = 0; first < count; first = next) {
        const usp_branch *branch = &all[first];
        uint64_t taken = 0;
        for (; next < count && compare_branches(branch, &all[next]) == 0; next++)
            taken += all[next].count;
        char from[24], to[24];
        snprintf(from, sizeof from, "0x%" PRIx64, branch->from.traced);
        snprintf(to, sizeof to, "0x%" PRIx64, branch->to.traced);
        USP_ADD_ROW(table, usp_text_cell(from), usp_text_cell(to), usp_amount_cell(taken),
                    function_cell(branch->from.binary, branch->from.linked),
                    function_cell(branch->to.binary, branch->to.linked),
                    usp_text_cell(branch->from.binary ? branch->from.binary->name : NULL));
    }
}

static void add_condition(const usp_hit_binary *binary, uint64_t address, unspool_table *table)
{
    const usp_hit *hit = usp_hit_at(binary, address);
    const usp_code_line *line = usp_elf_line_at(binary->elf, address);
    USP_ADD_ROW(table, usp_text_cell(line ? line->file : NULL),
                usp_amount_cell_if(line, line ? line->line : 0), usp_address_cell(address),
                usp_amount_cell(hit ? hit->taken : 0),
                usp_amount_cell(hit ? hit->runs - hit->taken : 0), function_cell(binary, address),
                usp_text_cell(binary->name));
}

unspool_status usp_add_conditions(usp_hits *hits, const usp_hit_binary *binary,
                                  unspool_table *table)
{
    static const cs_isa isas[] = {
        [USP_A32_CODE] = CS_A32, [USP_T32_CODE] = CS_T32, [USP_A64_CODE] = CS_A64};
    size_t count = 0;
    const usp_code_span *spans = binary->elf ? usp_elf_code_spans(binary->elf, &count) : NULL;
    cs_fetcher *fetcher = count ? usp_hits_fetcher(hits, binary->code.image) : NULL;
    for (size_t i = 0; i < count; i++) {
        cs_condition_search search = {binary->code.space, isas[spans[i].kind],
                                      spans[i].address + binary->bias, spans[i].end + binary->bias,
                                      0};
        for (uint64_t found; cs_next_conditional_branch(fetcher, &search, &found);)
            add_condition(binary, found - binary->bias, table);
    }
    return usp_hits_status(hits);
}
