/* Functions, variables and the kinds of code, from the symbol table. */
#include <stdlib.h>

#include "symbols/elf.h"
#include "symbols/internal.h"

/* The Itanium C++ ABI defines this function, but its header cannot be included from C. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

typedef struct candidate {
    uint64_t address, size;
    uint64_t section_end;
    const char *symbol;
    unsigned rank; /* of symbols at one address, the lowest rank wins */
    bool thumb;
} candidate;

typedef USP_VECTOR(candidate) candidates;

static Elf_Scn *find_section(const usp_elf *elf, GElf_Word type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf->file, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return section;
    return NULL;
}

/* Of several names for one address, people know `malloc` better than `__libc_malloc`. */
static unsigned rank_of(const GElf_Sym *symbol, const char *name)
{
    unsigned underscores = (unsigned)USP_MIN(strspn(name, "_"), 3);
    unsigned binding = GELF_ST_BIND(symbol->st_info);
    return (symbol->st_size == 0) << 5 | (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE) << 4 |
           (binding == STB_LOCAL) << 3 | underscores << 1 | (binding == STB_WEAK);
}

/* Code in assembly language often has a global label with no type. */
static bool may_name_code(const GElf_Sym *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF &&
           (type == STT_FUNC || type == STT_GNU_IFUNC ||
            (type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) != STB_LOCAL));
}

static bool collect(const usp_elf *holder, Elf_Scn *table, candidates *found)
{
    GElf_Shdr header, section;
    Elf_Data *data = elf_getdata(table, NULL);
    if (!data || !gelf_getshdr(table, &header))
        return true;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        if (!may_name_code(&symbol))
            continue;
        const char *name = elf_strptr(holder->file, header.sh_link, symbol.st_name);
        if (!name || !*name)
            continue;
        bool typed = GELF_ST_TYPE(symbol.st_info) != STT_NOTYPE;
        bool thumb = typed && holder->info.machine == EM_ARM && (symbol.st_value & 1);
        candidate next = {symbol.st_value - thumb, symbol.st_size, 0, name,
                          rank_of(&symbol, name),  thumb};
        if (!typed || !next.size) {
            if (!gelf_getshdr(elf_getscn(holder->file, symbol.st_shndx), &section) ||
                !(section.sh_flags & SHF_EXECINSTR) ||
                next.address - section.sh_addr >= section.sh_size)
                continue;
            next.section_end = section.sh_addr + section.sh_size;
        }
        if (!USP_PUSH(found, next))
            return false;
    }
    return true;
}

static int compare_candidates(const void *a, const void *b)
{
    const candidate *x = a, *y = b;
    if (x->address != y->address)
        return USP_COMPARE(x->address, y->address);
    return x->rank != y->rank ? USP_COMPARE(x->rank, y->rank) : strcmp(x->symbol, y->symbol);
}

/* A symbol with no size runs to the next, unless it is only a label inside a function. */
static bool choose(usp_elf *elf, const candidates *found)
{
    uint64_t sized_end = 0;
    for (size_t i = 0; i < found->count; i++) {
        const candidate *next = &found->items[i];
        if ((i && next->address == next[-1].address) || (!next->size && next->address < sized_end))
            continue;
        size_t count = elf->functions.count;
        if (!USP_RESIZE(&elf->functions, count + 1))
            return false;
        usp_function *function = &elf->functions.items[count];
        function->address = next->address;
        function->size = next->size ? next->size : next->section_end - next->address;
        function->symbol = next->symbol;
        function->thumb = next->thumb;
        if (count)
            function[-1].size = USP_MIN(function[-1].size, next->address - function[-1].address);
        sized_end = usp_add_saturating(next->address, next->size);
    }
    return true;
}

/* The fullest symbol table, or NULL. `holder` gets the file that has it. */
static Elf_Scn *find_symbols(usp_elf *elf, const usp_elf **holder)
{
    Elf_Scn *table = find_section(*holder = elf, SHT_SYMTAB);
    if (!table)
        table = find_section(*holder = usp_elf_debug_file(elf), SHT_SYMTAB);
    return table ? table : find_section(*holder = elf, SHT_DYNSYM);
}

static void load_functions(usp_elf *elf)
{
    const usp_elf *holder;
    Elf_Scn *table = find_symbols(elf, &holder);
    elf->only_exports = table == find_section(elf, SHT_DYNSYM) || !table;
    candidates found = {0};
    bool complete = !table || collect(holder, table, &found);
    usp_sort(found.items, found.count, sizeof *found.items, compare_candidates);
    if (!complete || !choose(elf, &found))
        elf->out_of_memory = true;
    free(found.items);
}

const usp_function *usp_elf_functions(usp_elf *elf, size_t *count)
{
    if (!elf->has_functions) {
        pthread_mutex_lock(&elf->lock);
        if (!elf->has_functions)
            load_functions(elf);
        elf->has_functions = true;
        pthread_mutex_unlock(&elf->lock);
    }
    *count = elf->functions.count;
    return elf->functions.items;
}

const usp_function *usp_elf_function_at(usp_elf *elf, uint64_t address)
{
    size_t count;
    const usp_function *functions = usp_elf_functions(elf, &count);
    const usp_function *found = usp_last_at_or_below(functions, count, sizeof *found, address);
    return found && address - found->address < found->size ? found : NULL;
}

static const char *readable_name(usp_elf *elf, const char *symbol)
{
    /* Without the prefix, the demangler would take a function named `f` for the type `float`. */
    if (strncmp(symbol, "_Z", 2) != 0)
        return symbol;
    int status;
    char *demangled = __cxa_demangle(symbol, NULL, NULL, &status);
    const char *name = demangled ? usp_arena_string(&elf->arena, demangled) : NULL;
    if (status == -1 || (demangled && !name))
        elf->out_of_memory = true;
    free(demangled);
    return name ? name : symbol;
}

const char *usp_elf_function_name(usp_elf *elf, const usp_function *function)
{
    usp_function *own = &elf->functions.items[function - elf->functions.items];
    if (!own->name) {
        pthread_mutex_lock(&elf->lock);
        if (!own->name)
            own->name = readable_name(elf, own->symbol);
        pthread_mutex_unlock(&elf->lock);
    }
    return own->name;
}

/* Of those at one address, the largest comes last, where a search ends. */
static int compare_variables(const void *a, const void *b)
{
    const usp_variable *x = a, *y = b;
    if (x->address != y->address)
        return USP_COMPARE(x->address, y->address);
    return x->size != y->size ? USP_COMPARE(x->size, y->size) : strcmp(x->symbol, y->symbol);
}

static void load_variables(usp_elf *elf)
{
    const usp_elf *holder;
    Elf_Scn *table = find_symbols(elf, &holder);
    GElf_Shdr header;
    Elf_Data *data = table && gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
            !symbol.st_size)
            continue;
        const char *name = elf_strptr(holder->file, header.sh_link, symbol.st_name);
        GElf_Shdr section;
        bool writable = gelf_getshdr(elf_getscn(holder->file, symbol.st_shndx), &section) &&
                        section.sh_flags & SHF_WRITE;
        if (name && *name &&
            !USP_PUSH(&elf->variables,
                      (usp_variable){symbol.st_value, symbol.st_size, name, writable}))
            elf->out_of_memory = true;
    }
    usp_sort(elf->variables.items, elf->variables.count, sizeof(usp_variable), compare_variables);
}

const usp_variable *usp_elf_variables(usp_elf *elf, size_t *count)
{
    if (!elf->has_variables) {
        pthread_mutex_lock(&elf->lock);
        if (!elf->has_variables)
            load_variables(elf);
        elf->has_variables = true;
        pthread_mutex_unlock(&elf->lock);
    }
    *count = elf->variables.count;
    return elf->variables.items;
}

const usp_variable *usp_elf_variable_at(usp_elf *elf, uint64_t address)
{
    size_t count;
    const usp_variable *all = usp_elf_variables(elf, &count);
    const usp_variable *found = usp_last_at_or_below(all, count, sizeof *found, address);
    return found && address - found->address < found->size ? found : NULL;
}

const char *usp_elf_variable_name(usp_elf *elf, const usp_variable *variable)
{
    pthread_mutex_lock(&elf->lock);
    const char *name = readable_name(elf, variable->symbol);
    pthread_mutex_unlock(&elf->lock);
    return name;
}

static int compare_code_spans(const void *a, const void *b)
{
    const usp_code_span *x = a, *y = b;
    return x->address != y->address ? USP_COMPARE(x->address, y->address)
                                    : USP_COMPARE(y->kind, x->kind);
}

/* "$a", "$t", "$x" and "$d" each hold up to the next of them, or the end of their section. */
static void load_code_spans(usp_elf *elf)
{
    static const char letters[] = "atxd"; /* in the order of usp_code_kind */
    const usp_elf *holder;
    Elf_Scn *table = find_symbols(elf, &holder);
    GElf_Shdr header, section;
    Elf_Data *data = table && gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(holder->file, header.sh_link, symbol.st_name);
        const char *letter = name && name[0] == '$' && name[1] ? strchr(letters, name[1]) : NULL;
        if (letter && (!name[2] || name[2] == '.') &&
            gelf_getshdr(elf_getscn(holder->file, symbol.st_shndx), &section) &&
            section.sh_flags & SHF_EXECINSTR &&
            !USP_PUSH(&elf->code_spans,
                      (usp_code_span){symbol.st_value, section.sh_addr + section.sh_size,
                                      (usp_code_kind)(letter - letters)}))
            elf->out_of_memory = true;
    }
    usp_code_span *spans = elf->code_spans.items;
    size_t count = elf->code_spans.count, kept = 0;
    usp_sort(spans, count, sizeof *spans, compare_code_spans);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count)
            spans[i].end = USP_MIN(spans[i].end, spans[i + 1].address);
        if (spans[i].kind != USP_NO_CODE && spans[i].address < spans[i].end)
            spans[kept++] = spans[i];
    }
    elf->code_spans.count = kept;
}

const usp_code_span *usp_elf_code_spans(usp_elf *elf, size_t *count)
{
    if (!elf->has_code_spans) {
        pthread_mutex_lock(&elf->lock);
        if (!elf->has_code_spans)
            load_code_spans(elf);
        elf->has_code_spans = true;
        pthread_mutex_unlock(&elf->lock);
    }
    *count = elf->code_spans.count;
    return elf->code_spans.items;
}
