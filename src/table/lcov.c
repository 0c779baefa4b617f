#include "table/lcov.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "table/table.h"

typedef struct entry {
    const char *file;
    const char *symbol; /* NULL for a line */
    int64_t line;
    uint64_t hits;
} entry;

typedef USP_VECTOR(entry) entries;

/* By file; there the functions by name, then the lines. Equal ones are one line of the output. */
static int compare_names(const entry *x, const entry *y)
{
    if (x->file != y->file)
        return strcmp(x->file, y->file);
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
        entry found = {row[file].as.text, NULL, row[line].as.i, (uint64_t)row[hits].as.i};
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

/* Several binaries may hold one source file. */
static void merge_equal(entries *all)
{
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (kept && compare_names(&all->items[kept - 1], &all->items[i]) == 0)
            all->items[kept - 1].hits += all->items[i].hits;
        else
            all->items[kept++] = all->items[i];
    }
    all->count = kept;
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

static void append_record(usp_buffer *buffer, const entry *items, size_t count)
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
    ran = 0;
    for (size_t i = functions; i < count; i++) {
        usp_append_format(buffer, "DA:%" PRId64 ",%" PRIu64 "\n", items[i].line, items[i].hits);
        ran += items[i].hits > 0;
    }
    usp_append_format(buffer, "LF:%zu\nLH:%zu\nend_of_record\n", count - functions, ran);
}

unspool_status usp_append_lcov(usp_buffer *buffer, const unspool_results *results,
                               unspool_error *error)
{
    const unspool_table *lines = unspool_results_table(results, "lines");
    if (!unspool_table_row_count(lines))
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, USP_NOWHERE,
                        "an lcov tracefile needs instruction trace and source lines; give the "
                        "program, built with -g, as --elf FILE or under --sysroot DIR");
    entries all = {0};
    bool complete = gather(&all, unspool_results_table(results, "functions"), true) &&
                    gather(&all, lines, false);
    usp_sort(all.items, all.count, sizeof *all.items, compare_entries);
    merge_equal(&all);
    for (size_t first = 0, next = 0; first < all.count; first = next) {
        while (next < all.count && all.items[next].file == all.items[first].file)
            next++;
        append_record(buffer, &all.items[first], next - first);
    }
    free(all.items);
    return complete && !buffer->failed ? UNSPOOL_OK : usp_fail_memory(error);
}
