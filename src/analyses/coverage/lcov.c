#include "analyses/coverage/lcov.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct entry {
    const char *file;
    const char *symbol; /* NULL for a line */
    int64_t line;
    uint64_t hits;
    bool omitted;
} entry;

typedef USP_VECTOR(entry) entries;

/* A conditional branch. */
typedef struct condition {
    const char *file;
    int64_t line;
    size_t row; /* in its table, whose order it keeps on its line */
    uint64_t ways[2];
} condition;

typedef struct conditions {
    USP_VECTOR(condition) all; /* by file and line */
    size_t written;
} conditions;

static const char *plain_path(const char *path)
{
    return strncmp(path, "./", 2) == 0 ? path + 2 : path;
}

/* By file; there the functions by name, then the lines. Equal ones are one line of the output. */
static int compare_names(const entry *x, const entry *y)
{
    int order = x->file == y->file ? 0 : strcmp(x->file, y->file);
    if (order)
        return order;
    if (x->symbol && y->symbol)
        return strcmp(x->symbol, y->symbol);
    return x->symbol ? -1 : y->symbol ? 1 : USP_COMPARE(x->line, y->line);
}

static int compare_entries(const void *a, const void *b)
{
    const entry *x = a, *y = b;
    int order = compare_names(x, y);
    return order ? order : USP_COMPARE(x->line, y->line);
}

static bool gather(entries *all, const unspool_table *table, bool functions)
{
    size_t file = usp_column_index(table->info, "file");
    size_t line = usp_column_index(table->info, "line");
    size_t hits = usp_column_index(table->info, "hits");
    size_t symbol = usp_column_index(table->info, "symbol");
    size_t instructions = usp_column_index(table->info, "instructions");
    for (size_t i = 0; i < unspool_table_row_count(table); i++) {
        const unspool_cell *row = unspool_table_row(table, i);
        if (row[file].kind != UNSPOOL_CELL_TEXT)
            continue;
        entry found = {plain_path(row[file].as.text), NULL, row[line].as.i,
                       (uint64_t)row[hits].as.i, false};
        if (functions) {
            found.symbol = row[symbol].as.text;
            /* A function in which the trace began has run, though its entry was not seen. */
            found.hits += !found.hits && row[instructions].as.i;
        }
        if (!USP_PUSH(all, found))
            return false;
    }
    return true;
}

static int compare_with_line(const condition *branch, const char *file, int64_t line)
{
    int order = strcmp(branch->file, file);
    return order ? order : USP_COMPARE(branch->line, line);
}

static int compare_conditions(const void *a, const void *b)
{
    const condition *x = a, *y = b;
    int order = compare_with_line(x, y->file, y->line);
    return order ? order : USP_COMPARE(x->row, y->row);
}

static bool gather_conditions(conditions *found, const unspool_table *table)
{
    size_t file = usp_column_index(table->info, "file");
    size_t line = usp_column_index(table->info, "line");
    size_t taken = usp_column_index(table->info, "taken");
    size_t not_taken = usp_column_index(table->info, "not_taken");
    for (size_t i = 0; i < unspool_table_row_count(table); i++) {
        const unspool_cell *row = unspool_table_row(table, i);
        if (row[file].kind == UNSPOOL_CELL_TEXT &&
            !USP_PUSH(&found->all, (condition){plain_path(row[file].as.text),
                                               row[line].as.i,
                                               i,
                                               {row[taken].as.u, row[not_taken].as.u}}))
            return false;
    }
    usp_sort(found->all.items, found->all.count, sizeof(condition), compare_conditions);
    return true;
}

/* Several binaries may hold one source file, and a function may be both called and inlined. */
static void sort_and_merge(entries *all)
{
    usp_sort(all->items, all->count, sizeof *all->items, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].omitted)
            continue;
        if (kept && compare_names(&all->items[kept - 1], &all->items[i]) == 0)
            all->items[kept - 1].hits += all->items[i].hits;
        else
            all->items[kept++] = all->items[i];
    }
    all->count = kept;
}

/* By file and line; there the functions first. */
static int compare_places(const void *a, const void *b)
{
    const entry *x = a, *y = b;
    int order = strcmp(x->file, y->file);
    if (!order)
        order = USP_COMPARE(x->line, y->line);
    return order ? order : USP_COMPARE(!x->symbol, !y->symbol);
}

/* genhtml 2 takes a function to reach from its line up to the next function's, and those of one
 * line to be the same. It demands that a function has lines there, and is hit if and only if one of
 * them is. So a function that lacks such a line gets its own first line, as it does from gcov. One
 * that never ran, but is followed by lines of other code that did, is left out. */
static bool reconcile(entries *all)
{
    usp_sort(all->items, all->count, sizeof *all->items, compare_places);
    bool has_line = false, has_hit_line = false;
    for (size_t end = all->count, first; end; end = first) {
        first = end - 1;
        entry last = all->items[first];
        while (first && compare_places(&all->items[first - 1], &last) == 0)
            first--;
        uint64_t hits = 0;
        for (size_t i = first; i < end; i++)
            hits += all->items[i].hits;
        if (!last.symbol) {
            has_line = true;
            has_hit_line |= hits > 0;
        } else if (!hits && has_hit_line) {
            for (size_t i = first; i < end; i++)
                all->items[i].omitted = true;
        } else {
            if (!(hits ? has_hit_line : has_line) &&
                !USP_PUSH(all, (entry){last.file, NULL, last.line, hits, false}))
                return false;
            has_line = has_hit_line = false;
        }
        if (first && strcmp(all->items[first - 1].file, last.file) != 0)
            has_line = has_hit_line = false;
    }
    return true;
}

/* The format has no escapes. */
static void append_name(usp_buffer *buffer, const char *name, bool ends_at_comma)
{
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        bool unfit = *at < ' ' || *at == 0x7F || (ends_at_comma && *at == ',');
        usp_append_char(buffer, (char)(unfit ? '?' : *at));
    }
    usp_append_char(buffer, '\n');
}

typedef struct tally {
    size_t all, hit;
} tally;

/* Each branch is a block with two ways: taken, and not taken. genhtml 2 refuses a line that ran
 * while none of its branches did, so those are left out. */
static void append_branches(usp_buffer *buffer, conditions *found, const entry *line, tally *ways)
{
    const condition *all = found->all.items;
    size_t first = found->written, count = found->all.count;
    while (first < count && compare_with_line(&all[first], line->file, line->line) < 0)
        first++;
    size_t end = first;
    bool any_ran = false;
    for (; end < count && compare_with_line(&all[end], line->file, line->line) == 0; end++)
        any_ran |= all[end].ways[0] || all[end].ways[1];
    found->written = end;
    for (size_t i = first; i < end && (any_ran || !line->hits); i++) {
        for (size_t way = 0; way < 2; way++) {
            usp_append_format(buffer, "BRDA:%" PRId64 ",%zu,%zu,", line->line, i - first, way);
            if (all[i].ways[0] || all[i].ways[1])
                usp_append_format(buffer, "%" PRIu64 "\n", all[i].ways[way]);
            else
                usp_append_string(buffer, "-\n");
            ways->all++;
            ways->hit += all[i].ways[way] > 0;
        }
    }
}

static void append_record(usp_buffer *buffer, const entry *items, size_t count, conditions *found)
{
    usp_append_string(buffer, "TN:\nSF:");
    append_name(buffer, items->file, false);
    size_t functions = 0, ran = 0;
    for (; functions < count && items[functions].symbol; functions++) {
        usp_append_format(buffer, "FN:%" PRId64 ",", items[functions].line);
        append_name(buffer, items[functions].symbol, true);
    }
    for (size_t i = 0; i < functions; i++) {
        usp_append_format(buffer, "FNDA:%" PRIu64 ",", items[i].hits);
        append_name(buffer, items[i].symbol, true);
        ran += items[i].hits > 0;
    }
    usp_append_format(buffer, "FNF:%zu\nFNH:%zu\n", functions, ran);
    tally ways = {0};
    for (size_t i = functions; i < count; i++)
        append_branches(buffer, found, &items[i], &ways);
    if (ways.all)
        usp_append_format(buffer, "BRF:%zu\nBRH:%zu\n", ways.all, ways.hit);
    ran = 0;
    for (size_t i = functions; i < count; i++) {
        usp_append_format(buffer, "DA:%" PRId64 ",%" PRIu64 "\n", items[i].line, items[i].hits);
        ran += items[i].hits > 0;
    }
    usp_append_format(buffer, "LF:%zu\nLH:%zu\nend_of_record\n", count - functions, ran);
}

static unspool_status write_lcov(usp_output *out, const unspool_results *results)
{
    const unspool_table *lines = unspool_results_table(results, "lines");
    if (!unspool_table_row_count(lines))
        return usp_fail(out->error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "an lcov tracefile needs instruction trace and source lines; give the "
                        "program, built with -g, as --elf FILE or under --sysroot DIR");
    entries all = {0};
    conditions found = {0};
    bool complete = gather_conditions(&found, unspool_results_table(results, "conditions")) &&
                    gather(&all, unspool_results_table(results, "functions"), true) &&
                    gather(&all, unspool_results_table(results, "inlined"), true) &&
                    gather(&all, lines, false);
    sort_and_merge(&all);
    complete = complete && reconcile(&all);
    sort_and_merge(&all);
    for (size_t first = 0, next = 0; first < all.count; first = next) {
        while (next < all.count && strcmp(all.items[next].file, all.items[first].file) == 0)
            next++;
        append_record(&out->text, &all.items[first], next - first, &found);
    }
    free(found.all.items);
    free(all.items);
    return complete && !out->text.failed ? UNSPOOL_OK : usp_fail_memory(out->error);
}

const usp_format usp_lcov_format = {{"lcov", "a tracefile for genhtml", .is_option = true},
                                    write_lcov};
