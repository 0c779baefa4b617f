/* Compilation units and their line tables. */
#include <dwarf.h>
#include <stdlib.h>

#include "symbols/elf.h"
#include "symbols/internal.h"

typedef USP_VECTOR(usp_code_line) line_rows;

static const usp_line_table no_lines = {0};

/* The linker moves the ranges of the functions that it discards to address 0 or 1, or past the
 * end. Firmware may really have code at 0, but then it has a symbol there. */
static bool is_linked(const usp_elf *elf, uint64_t address, bool has_code_at_zero)
{
    return (address > 1 || has_code_at_zero) && address >= elf->info.low &&
           address < elf->info.high;
}

static bool add_ranges(usp_elf *elf, usp_unit *unit, bool has_code_at_zero)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit->die, at, &base, &start, &end)) > 0;)
        if (start < end && is_linked(elf, start, has_code_at_zero) &&
            !USP_PUSH(&elf->ranges, (usp_unit_range){start, end, unit}))
            return false;
    return true;
}

static int compare_ranges(const void *a, const void *b)
{
    const usp_unit_range *x = a, *y = b;
    if (x->address != y->address)
        return USP_COMPARE(x->address, y->address);
    /* Every unit that used an inline function claims its one copy, which is the first unit's. */
    return USP_COMPARE((uintptr_t)y->unit->die.addr, (uintptr_t)x->unit->die.addr);
}

/* The units' own ranges serve in place of .debug_aranges, which clang leaves out. */
static void load_units(usp_elf *elf, bool has_code_at_zero)
{
    elf->dwarf = usp_elf_open_dwarf(elf);
    Dwarf_CU *next = NULL;
    Dwarf_Die die;
    uint8_t type;
    while (elf->dwarf && dwarf_get_units(elf->dwarf, next, &next, NULL, &type, &die, NULL) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        usp_unit *unit = USP_NEW(&elf->arena, usp_unit);
        if (unit)
            unit->die = die;
        if (!unit || !add_ranges(elf, unit, has_code_at_zero)) {
            elf->out_of_memory = true;
            break;
        }
    }
    usp_sort(elf->ranges.items, elf->ranges.count, sizeof *elf->ranges.items, compare_ranges);
}

void usp_elf_need_units(usp_elf *elf)
{
    if (elf->has_units)
        return;
    bool has_code_at_zero =
        !elf->info.position_independent && elf->info.low == 0 && usp_elf_function_at(elf, 0);
    pthread_mutex_lock(&elf->lock);
    if (!elf->has_units)
        load_units(elf, has_code_at_zero);
    elf->has_units = true;
    pthread_mutex_unlock(&elf->lock);
}

static const usp_unit_range *range_at(const usp_elf *elf, uint64_t address)
{
    const usp_unit_range *range =
        usp_last_at_or_below(elf->ranges.items, elf->ranges.count, sizeof *range, address);
    return range && address < range->end ? range : NULL;
}

usp_unit *usp_elf_unit_at(usp_elf *elf, uint64_t address)
{
    usp_elf_need_units(elf);
    const usp_unit_range *range = range_at(elf, address);
    return range ? range->unit : NULL;
}

/* Compilers write "/src/./main.c" and "/src//main.c", which must be one file with "/src/main.c".
 * A ".." stays, since the folder before it may be a symbolic link. */
static void drop_empty_steps(usp_buffer *path)
{
    size_t kept = 0;
    for (size_t i = 0; i < path->size; i++) {
        bool starts_step = kept && path->data[kept - 1] == '/';
        bool is_dot = path->data[i] == '.' && i + 1 < path->size && path->data[i + 1] == '/';
        if (!starts_step || !(is_dot || path->data[i] == '/'))
            path->data[kept++] = path->data[i];
    }
    path->size = kept;
}

const char *usp_elf_source_path(usp_elf *elf, const char *folder, const char *name)
{
    usp_buffer path = {0};
    /* libdw has already put the folder before the names of the files that lie in it. */
    if (folder && *folder && name[0] != '/' &&
        (strncmp(name, folder, strlen(folder)) != 0 || name[strlen(folder)] != '/'))
        usp_append_format(&path, "%s/", folder);
    usp_append_string(&path, name);
    drop_empty_steps(&path);
    char *kept = usp_name_map_get(&elf->source_paths, path.data, path.size);
    if (!kept && !path.failed) {
        kept = usp_arena_text(&elf->arena, path.data, path.size);
        if (kept && !usp_name_map_put(&elf->source_paths, path.data, path.size, kept))
            kept = NULL;
    }
    usp_buffer_free(&path);
    return kept;
}

static bool add_row(line_rows *rows, usp_code_line row)
{
    usp_code_line *last = rows->count ? &rows->items[rows->count - 1] : NULL;
    if (!last || last->end != row.address || last->line != row.line || last->file != row.file)
        return USP_PUSH(rows, row);
    last->end = row.end;
    return true;
}

/* libdw sorts the rows by address. Of several at one address, the last describes the code. */
static bool read_rows(usp_elf *elf, usp_unit *unit, line_rows *rows)
{
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &lines, &count) != 0)
        return true;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    const char *last_name = NULL, *path = NULL;
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address, end;
        bool ends_sequence;
        int number;
        const char *name = dwarf_linesrc(line, NULL, NULL);
        if (!name || dwarf_lineaddr(line, &address) || dwarf_lineno(line, &number) ||
            dwarf_lineendsequence(line, &ends_sequence) ||
            dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &end))
            continue;
        const usp_unit_range *range = range_at(elf, address);
        if (ends_sequence || end <= address || number <= 0 || !range || range->unit != unit)
            continue;
        if (name != last_name)
            path = usp_elf_source_path(elf, folder, name);
        last_name = name;
        if (!path || !add_row(rows, (usp_code_line){address, end, path, (uint32_t)number}))
            return false;
    }
    return true;
}

static const usp_line_table *keep_rows(usp_elf *elf, line_rows *rows, bool complete)
{
    usp_line_table *table = complete && rows->count ? USP_NEW(&elf->arena, usp_line_table) : NULL;
    if (table) {
        table->rows = usp_arena_copy(&elf->arena, rows->items, rows->count * sizeof *rows->items);
        table->count = table->rows ? rows->count : 0;
    }
    if (!complete || elf->arena.failed)
        elf->out_of_memory = true;
    free(rows->items);
    return table ? table : &no_lines;
}

/* Needs the lock. */
static const usp_line_table *load_lines(usp_elf *elf, usp_unit *unit)
{
    if (!unit->lines) {
        line_rows rows = {0};
        bool complete = read_rows(elf, unit, &rows);
        unit->lines = keep_rows(elf, &rows, complete);
    }
    return unit->lines;
}

const usp_code_line *usp_elf_line_at(usp_elf *elf, uint64_t address)
{
    usp_unit *unit = usp_elf_unit_at(elf, address);
    if (!unit)
        return NULL;
    const usp_line_table *table = unit->lines;
    if (!table) {
        pthread_mutex_lock(&elf->lock);
        table = load_lines(elf, unit);
        pthread_mutex_unlock(&elf->lock);
    }
    const usp_code_line *row =
        usp_last_at_or_below(table->rows, table->count, sizeof *row, address);
    return row && address < row->end ? row : NULL;
}

static bool gather_rows(usp_elf *elf, line_rows *rows)
{
    for (size_t i = 0; i < elf->ranges.count; i++) {
        const usp_unit_range *range = &elf->ranges.items[i];
        uint64_t end = range->end;
        if (i + 1 < elf->ranges.count)
            end = USP_MIN(end, range[1].address);
        const usp_line_table *table = load_lines(elf, range->unit);
        const usp_code_line *first =
            usp_last_at_or_below(table->rows, table->count, sizeof *first, range->address);
        for (size_t at = first ? (size_t)(first - table->rows) : 0;
             at < table->count && table->rows[at].address < end; at++)
            if (table->rows[at].address >= range->address && !USP_PUSH(rows, table->rows[at]))
                return false;
    }
    return true;
}

const usp_code_line *usp_elf_lines(usp_elf *elf, size_t *count)
{
    usp_elf_need_units(elf);
    pthread_mutex_lock(&elf->lock);
    if (!elf->all_lines) {
        line_rows rows = {0};
        bool complete = gather_rows(elf, &rows);
        elf->all_lines = keep_rows(elf, &rows, complete);
    }
    const usp_line_table *table = elf->all_lines;
    pthread_mutex_unlock(&elf->lock);
    *count = table->count;
    return table->rows;
}
