#include "analyses/coverage/profile.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/file.h"

#define STRETCH "stretch"
#define BRANCH "branch"

enum {
    KIND,
    FROM,
    TO,
    COUNT,
    BASE
};

static const unspool_column columns[] = {
    USP_TEXT_COLUMN("kind", 0),
    USP_ADDRESS_COLUMN("from", 0),
    USP_ADDRESS_COLUMN("to", 0),
    USP_COUNT_COLUMN("count", 0),
    USP_ADDRESS_COLUMN("base", UNSPOOL_SHOW_IF_VARIED),
    USP_TEXT_COLUMN("binary", UNSPOOL_SHOW_IF_VARIED),
};

const unspool_table_info usp_profile_table =
    USP_TABLE("profile", "One binary's stretches and branches, for optimizers", columns,
              .show = UNSPOOL_SHOW_ON_REQUEST, .order = "from");

const unspool_parameter_info usp_profile_parameter = {
    "profile-of", UNSPOOL_PARAMETER_TEXT, "FILE",
    "the binary that the formats autofdo and bolt describe, by its path or its file name; without "
    "it, the first --elf that ran, or else the busiest"};

/* ---- Choosing the binary ---- */

static uint64_t instructions_of(const usp_hit_binary *binary)
{
    uint64_t sum = 0;
    for (size_t i = 0; binary->elf && i < binary->hits.count; i++)
        sum += binary->hits.items[i].runs;
    return sum;
}

static bool is_preferred(const usp_hit_binary *binary, const usp_hit_binary *other)
{
    if (binary->given != other->given)
        return binary->given > other->given;
    return instructions_of(binary) > instructions_of(other);
}

/* NULL if none of that name ran. */
static usp_hit_binary *choose_binary(const usp_hits *hits, const char *name, size_t *candidates)
{
    usp_hit_binary *chosen = NULL;
    for (size_t i = 0; i < hits->binaries.count; i++) {
        usp_hit_binary *binary = hits->binaries.items[i];
        if (!instructions_of(binary) || (name && strcmp(name, binary->name) != 0 &&
                                         strcmp(name, usp_file_name(binary->name)) != 0))
            continue;
        ++*candidates;
        if (!chosen || is_preferred(binary, chosen))
            chosen = binary;
    }
    return chosen;
}

/* ---- The table ---- */

static void add_row(unspool_table *table, const usp_hit_binary *binary, const char *kind,
                    unspool_cell from, unspool_cell to, uint64_t count)
{
    USP_ADD_ROW(table, usp_text_cell(kind), from, to, usp_amount_cell(count),
                usp_address_cell(usp_elf_describe(binary->elf)->low), usp_text_cell(binary->name));
}

/* How often the instruction after `hit` followed it. A call that returned counts, since BOLT finds
 * the edge behind a call only in a stretch that spans it. */
static uint64_t falls_through(const usp_hit_binary *binary, const usp_hit *hit)
{
    const usp_hit *next = hit + 1;
    if (next == binary->hits.items + binary->hits.count ||
        next->address != hit->address + hit->size ||
        usp_elf_function_at(binary->elf, hit->address) !=
            usp_elf_function_at(binary->elf, next->address))
        return 0;
    return USP_MIN(hit->runs - (hit->calls ? 0 : hit->taken),
                   next->runs - USP_MIN(next->runs, next->jumped_to));
}

typedef struct opening {
    uint64_t address, count;
} opening;

/* The readers only add up the stretches over each instruction and each edge, so any way of pairing
 * their beginnings with their ends gives the same. Here the latest to begin is the first to end. */
static bool add_stretches(const usp_hit_binary *binary, unspool_table *table)
{
    USP_VECTOR(opening) open = {0};
    uint64_t arriving = 0;
    bool complete = true;
    for (size_t i = 0; complete && i < binary->hits.count; i++) {
        const usp_hit *hit = &binary->hits.items[i];
        if (hit->runs > arriving)
            complete = USP_PUSH(&open, (opening){hit->address, hit->runs - arriving});
        arriving = falls_through(binary, hit);
        for (uint64_t ending = hit->runs - arriving; ending && open.count;) {
            opening *latest = &open.items[open.count - 1];
            uint64_t count = USP_MIN(ending, latest->count);
            add_row(table, binary, STRETCH, usp_address_cell(latest->address),
                    usp_address_cell(hit->address), count);
            ending -= count;
            latest->count -= count;
            open.count -= !latest->count;
        }
    }
    free(open.items);
    return complete;
}

typedef struct own_branch {
    uint64_t from, to, count; /* an end in another binary is OUTSIDE */
} own_branch;

#define OUTSIDE UINT64_MAX

static int compare_own(const void *a, const void *b)
{
    const own_branch *x = a, *y = b;
    return x->from != y->from ? USP_COMPARE(x->from, y->from) : USP_COMPARE(x->to, y->to);
}

static unspool_cell end_cell(uint64_t address)
{
    return address == OUTSIDE ? usp_null_cell() : usp_address_cell(address);
}

/* Also sets `jumped_to` in the binary's hits. */
static bool add_own_branches(const usp_hits *hits, usp_hit_binary *binary, unspool_table *table)
{
    USP_VECTOR(own_branch) own = {0};
    bool complete = true;
    for (size_t i = 0; complete && i < hits->branches.count; i++) {
        const usp_branch *branch = &hits->branches.items[i];
        own_branch seen = {branch->from.binary == binary ? branch->from.linked : OUTSIDE,
                           branch->to.binary == binary ? branch->to.linked : OUTSIDE,
                           branch->count};
        usp_hit *target =
            branch->is_direct && seen.to != OUTSIDE ? usp_hit_at(binary, seen.to) : NULL;
        if (target)
            target->jumped_to += branch->count;
        if (seen.from != OUTSIDE || seen.to != OUTSIDE)
            complete = USP_PUSH(&own, seen);
    }
    usp_sort(own.items, own.count, sizeof *own.items, compare_own);
    for (size_t first = 0, next = 0; first < own.count; first = next) {
        uint64_t count = 0;
        for (; next < own.count && compare_own(&own.items[first], &own.items[next]) == 0; next++)
            count += own.items[next].count;
        add_row(table, binary, BRANCH, end_cell(own.items[first].from),
                end_cell(own.items[first].to), count);
    }
    free(own.items);
    return complete;
}

unspool_status usp_add_profile(usp_hits *hits, unspool_table *table, bool is_alone)
{
    usp_pass *pass = hits->pass;
    const char *name = usp_text_argument(pass, usp_profile_parameter.name);
    size_t candidates = 0;
    usp_hit_binary *binary = choose_binary(hits, name, &candidates);
    if (!binary && name)
        return usp_fail(pass->error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "no ELF file named '%s' ran; --table binaries lists those that did", name);
    if (!binary)
        return UNSPOOL_OK;
    if (candidates > 1 && is_alone)
        usp_advise(pass, "%zu binaries ran, and this profile is of %s; --profile-of picks another",
                   candidates, binary->name);
    return add_own_branches(hits, binary, table) && add_stretches(binary, table)
               ? UNSPOOL_OK
               : usp_fail_memory(pass->error);
}

/* ---- The formats ---- */

static unspool_status check_not_empty(usp_output *out, const unspool_table *table)
{
    if (unspool_table_row_count(table))
        return UNSPOOL_OK;
    return usp_fail(out->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                    "a profile needs instruction trace of an ELF file; give the program as --elf "
                    "FILE or under --sysroot DIR");
}

static bool is_inner(const unspool_cell *row, const char *kind)
{
    return strcmp(row[KIND].as.text, kind) == 0 && row[FROM].kind != UNSPOOL_CELL_NULL &&
           row[TO].kind != UNSPOOL_CELL_NULL;
}

/* AutoFDO adds the address of the first loadable segment to all that it reads. */
static void append_section(usp_buffer *text, const unspool_table *table, const char *kind,
                           const char *between)
{
    size_t count = 0;
    for (size_t i = 0; i < unspool_table_row_count(table); i++)
        count += is_inner(unspool_table_row(table, i), kind);
    usp_append_format(text, "%zu\n", count);
    for (size_t i = 0; i < unspool_table_row_count(table); i++) {
        const unspool_cell *row = unspool_table_row(table, i);
        if (is_inner(row, kind))
            usp_append_format(text, "%" PRIx64 "%s%" PRIx64 ":%" PRId64 "\n",
                              row[FROM].as.u - row[BASE].as.u, between,
                              row[TO].as.u - row[BASE].as.u, row[COUNT].as.i);
    }
}

static unspool_status write_autofdo(usp_output *out, const unspool_results *results)
{
    const unspool_table *table = unspool_results_table(results, usp_profile_table.name);
    USP_TRY(check_not_empty(out, table));
    append_section(&out->text, table, STRETCH, "-");
    usp_append_string(&out->text, "0\n"); /* single addresses, which only sampling gives */
    append_section(&out->text, table, BRANCH, "->");
    return out->text.failed ? usp_fail_memory(out->error) : UNSPOOL_OK;
}

static void append_location(usp_buffer *text, const unspool_cell *address)
{
    if (address->kind == UNSPOOL_CELL_NULL)
        usp_append_string(text, " X:0");
    else
        usp_append_format(text, " %" PRIx64, address->as.u);
}

/* A branch's last figure is its mispredictions, of which a trace tells nothing. */
static unspool_status write_bolt(usp_output *out, const unspool_results *results)
{
    const unspool_table *table = unspool_results_table(results, usp_profile_table.name);
    USP_TRY(check_not_empty(out, table));
    for (size_t i = 0; i < unspool_table_row_count(table); i++) {
        const unspool_cell *row = unspool_table_row(table, i);
        bool is_stretch = is_inner(row, STRETCH);
        usp_append_char(&out->text, is_stretch ? 'F' : 'B');
        append_location(&out->text, &row[FROM]);
        append_location(&out->text, &row[TO]);
        usp_append_format(&out->text, " %" PRId64 "%s\n", row[COUNT].as.i, is_stretch ? "" : " 0");
    }
    return out->text.failed ? usp_fail_memory(out->error) : UNSPOOL_OK;
}

const usp_format usp_autofdo_format = {
    {"autofdo", "a text profile for AutoFDO's create_llvm_prof and create_gcov", "profile"},
    write_autofdo};
const usp_format usp_bolt_format = {{"bolt", "a pre-aggregated profile for perf2bolt", "profile"},
                                    write_bolt};
