#include "analyses/calls/sampled_code.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "io/file.h"

#define KERNEL_FILE "[kernel.kallsyms]"
#define MAX_SYMBOL_TEXT ((size_t)64 << 20)
/* A cache of addresses is emptied at this size. */
#define MAX_KEPT_ADDRESSES 65536
/* How far below a variable its binary's code is sought. */
#define MAPPINGS_OF_A_BINARY 5
#define LARGEST_BINARY ((uint64_t)1 << 31)

typedef struct process_code {
    usp_space space;
    usp_map functions; /* by address */
} process_code;

static void *fail_memory(usp_sampled_code *code)
{
    code->pass->out_of_memory = true;
    return NULL;
}

/* A file in perf's cache of binaries, if it is there. --sysroot may name such a cache. */
static const char *cached_file(usp_sampled_code *code, const usp_build_id *build_id,
                               const char *name)
{
    const char *root = code->binaries->search.sysroot, *home = secure_getenv("HOME");
    char id[2 * USP_MAX_BUILD_ID + 1];
    if (!build_id || (!root && !home))
        return NULL;
    usp_build_id_text(build_id, id);
    const char *path =
        usp_arena_format(&code->binaries->arena, "%s%s/.build-id/%.2s/%s/%s", root ? root : home,
                         root ? "" : "/.debug", id, id + 2, name);
    return path && usp_is_file(path) ? path : NULL;
}

/* ---- Mappings ---- */

static usp_binary *binary_of(usp_sampled_code *code, const perf_change *change)
{
    /* An old recorder pads a short ID with zeros. */
    usp_build_id id = change->build_id ? *change->build_id : (usp_build_id){0};
    while (id.size > 8 && !usp_load_le32(id.bytes + id.size - 4))
        id.size -= 4;
    size_t known = code->binaries->all.count;
    const char *name = change->name;
    usp_binary *binary = usp_binary_of(code->binaries, (usp_text){name, strlen(name)}, &id);
    if (!binary || code->binaries->all.count == known)
        return binary;
    binary->copy =
        cached_file(code, change->build_id, strncmp(name, "[vdso", 5) == 0 ? "vdso" : "elf");
    bool is_file = name[0] == '/' && name[1] != '/'; /* unlike "[vdso]" and "//anon" */
    if (!is_file && !binary->copy)
        binary->state = USP_BINARY_WRONG;
    return binary;
}

static void add_mapping(usp_sampled_code *code, usp_space *space, const perf_change *change)
{
    usp_mapping mapping = {.base = change->start,
                           .end = usp_add_saturating(change->start, change->size),
                           .file_offset = change->file_offset,
                           .binary = binary_of(code, change)};
    if (!mapping.binary || !usp_space_cover(space, &mapping))
        fail_memory(code);
}

static void apply(usp_sampled_code *code, const perf_change *change)
{
    if (change->kind == PERF_KERNEL_MAPPED) {
        if (strncmp(change->name, KERNEL_FILE, strlen(KERNEL_FILE)) == 0)
            code->kernel = change;
        else
            add_mapping(code, &code->kernel_space, change);
        return;
    }
    if (change->kind == PERF_NAMED || change->kind == PERF_STARTED)
        return;
    process_code *process = usp_entry(code->pass, &code->spaces, change->process, sizeof *process);
    if (!process)
        return;
    usp_map_free(&process->functions);
    if (change->kind == PERF_MAPPED) {
        add_mapping(code, &process->space, change);
        return;
    }
    usp_space_clear(&process->space);
    const process_code *parent = usp_map_get(&code->spaces, change->parent_process);
    if (change->kind == PERF_FORKED && parent)
        usp_space_share(&process->space, &parent->space);
}

void usp_sampled_code_advance(usp_sampled_code *code, uint64_t cycles)
{
    const perf_change *changes = code->history->changes.items;
    while (code->next_change < code->history->changes.count &&
           changes[code->next_change].time <= cycles)
        apply(code, &changes[code->next_change++]);
}

/* ---- Functions ---- */

static const usp_symbol *unnamed_code(usp_sampled_code *code, usp_binary *binary,
                                      const char *otherwise)
{
    const char *file = binary ? usp_file_name(binary->path) : otherwise;
    char name[300];
    snprintf(name, sizeof name, file[0] == '[' ? "%.255s" : "[%.255s]", file);
    return usp_symbol_named(code->binaries, binary, (usp_text){name, strlen(name)}, 0);
}

static const usp_symbol *keep(usp_sampled_code *code, usp_map *functions, uint64_t address,
                              const usp_symbol *symbol)
{
    if (functions->count >= MAX_KEPT_ADDRESSES)
        usp_map_free(functions);
    return symbol && usp_map_put(functions, address, (void *)symbol) ? symbol : fail_memory(code);
}

const usp_symbol *usp_sampled_function(usp_sampled_code *code, uint32_t process_id,
                                       uint64_t address)
{
    process_code *process = usp_entry(code->pass, &code->spaces, process_id, sizeof *process);
    const usp_symbol *symbol = process ? usp_map_get(&process->functions, address) : NULL;
    if (symbol || !process)
        return symbol;
    const usp_mapping *mapping = usp_space_find(&process->space, address);
    usp_binary *binary = mapping ? mapping->binary : NULL;
    usp_elf *elf = binary ? usp_binary_elf(code->binaries, binary) : NULL;
    uint64_t in_file;
    bool is_named =
        elf &&
        usp_elf_address_of_offset(elf, address - mapping->base + mapping->file_offset, &in_file) &&
        usp_elf_function_at(elf, in_file);
    return keep(code, &process->functions, address,
                is_named ? usp_symbol_of(code->binaries, binary, in_file, in_file)
                         : unnamed_code(code, binary, "unknown"));
}

/* A recording seldom has the mappings of data, but a binary's lies just above its code. */
const char *usp_sampled_variable(usp_sampled_code *code, uint32_t process_id, uint64_t address)
{
    const process_code *process = usp_map_get(&code->spaces, process_id);
    const usp_mapping *mapping = process ? usp_space_nearest(&process->space, address) : NULL;
    for (int tries = 0; mapping && tries < MAPPINGS_OF_A_BINARY; tries++) {
        if (address - mapping->base > LARGEST_BINARY)
            break;
        usp_elf *elf = usp_binary_elf(code->binaries, mapping->binary);
        const usp_elf_info *info = elf ? usp_elf_describe(elf) : NULL;
        for (size_t i = 0; info && i < info->segment_count; i++) {
            const usp_segment *segment = &info->segments[i];
            uint64_t inside = segment->offset - mapping->file_offset;
            if (segment->executable && inside < mapping->end - mapping->base &&
                segment->size <= mapping->end - mapping->base - inside)
                return usp_variable_of(code->binaries, elf,
                                       address - mapping->base - inside + segment->address);
        }
        mapping = mapping->base ? usp_space_nearest(&process->space, mapping->base - 1) : NULL;
    }
    return NULL;
}

/* Reads to the end, since the kernel's own files state no size. */
static bool read_whole(const char *path, usp_buffer *content)
{
    const size_t step = 65536;
    FILE *file = path && usp_is_file(path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    size_t got = step;
    for (char *room; got == step && content->size < MAX_SYMBOL_TEXT &&
                     (room = usp_buffer_reserve(content, step));)
        content->size += got = fread(room, 1, step, file);
    fclose(file);
    return content->size;
}

/* A recording that is compressed or piped has no build IDs, and goes by its host and release. */
static bool is_running_kernel(const perf_history *history)
{
    const usp_build_id *build_id = history->kernel_build_id;
    struct utsname system;
    if (!build_id)
        return history->hostname && history->release && uname(&system) == 0 &&
               strcmp(system.nodename, history->hostname) == 0 &&
               strcmp(system.release, history->release) == 0;
    usp_buffer notes = {0};
    bool is_same = read_whole("/sys/kernel/notes", &notes) &&
                   memmem(notes.data, notes.size, build_id->bytes, build_id->size);
    usp_buffer_free(&notes);
    return is_same;
}

static const char *find_kernel_symbols(usp_sampled_code *code)
{
    const perf_history *history = code->history;
    const char *root = code->binaries->search.sysroot;
    const char *path = history->kernel_symbols
                           ? history->kernel_symbols
                           : cached_file(code, history->kernel_build_id, "kallsyms");
    if (path)
        return path;
    return root ? usp_arena_format(&code->binaries->arena, "%s/proc/kallsyms", root)
           : is_running_kernel(history) ? "/proc/kallsyms"
                                        : NULL;
}

/* Each boot places the kernel elsewhere. Its mapping's name ends with a symbol, whose address at
 * the time stands in place of the file offset. */
static void load_kernel_names(usp_sampled_code *code)
{
    code->has_sought_kernel_names = true;
    read_whole(find_kernel_symbols(code), &code->symbol_text);
    const char *text = usp_buffer_string(&code->symbol_text);
    code->pass->out_of_memory |= code->symbol_text.failed;
    const char *anchor = code->kernel ? code->kernel->name + strlen(KERNEL_FILE) : "";
    text += strncmp(text, "\uFEFF", strlen("\uFEFF")) == 0 ? strlen("\uFEFF") : 0;
    tp_symbol symbol;
    for (const char *rest = text; tp_next_symbol(&rest, &symbol);) {
        code->kernel_names.symbol_text = text;
        if (!*anchor || !code->kernel->file_offset)
            break;
        if (symbol.size == strlen(anchor) && memcmp(symbol.name, anchor, symbol.size) == 0) {
            code->kernel_shift = symbol.address - code->kernel->file_offset;
            break;
        }
    }
}

const usp_symbol *usp_sampled_kernel_function(usp_sampled_code *code, uint64_t address)
{
    const usp_symbol *symbol = usp_map_get(&code->kernel_functions, address);
    if (symbol)
        return symbol;
    if (!code->has_sought_kernel_names)
        load_kernel_names(code);
    const usp_mapping *module = usp_space_find(&code->kernel_space, address);
    /* Another boot's symbols fit only the kernel's own code. */
    bool may_fit =
        !code->kernel_shift || (!module && address - code->kernel->start < code->kernel->size);
    const tp_symbol *listed =
        may_fit ? tp_symbol_at(&code->kernel_names, address + code->kernel_shift) : NULL;
    usp_binary *binary = module ? module->binary : usp_kernel_binary(code->binaries);
    return keep(code, &code->kernel_functions, address,
                listed ? usp_symbol_named(code->binaries, binary,
                                          (usp_text){listed->name, listed->size},
                                          listed->address - code->kernel_shift)
                       : unnamed_code(code, binary, "kernel"));
}

/* ---- All sources ---- */

usp_sampled_code *usp_sampled_code_of(usp_map *by_source, usp_pass *pass, usp_binaries *binaries,
                                      const unspool_source *source)
{
    static const perf_history no_history;
    usp_sampled_code *code = usp_entry(pass, by_source, source->index, sizeof *code);
    if (code && !code->pass)
        *code = (usp_sampled_code){pass, binaries, source->history ? source->history : &no_history};
    return code;
}

bool usp_lacks_kernel_names(const usp_map *by_source)
{
    for (size_t i = 0; i < by_source->capacity; i++) {
        const usp_sampled_code *code = by_source->entries[i].value;
        if (code && code->has_sought_kernel_names && !code->kernel_names.symbol_text)
            return true;
    }
    return false;
}

static void free_code(usp_sampled_code *code)
{
    for (size_t i = 0; i < code->spaces.capacity; i++) {
        process_code *process = code->spaces.entries[i].value;
        if (!process)
            continue;
        usp_space_clear(&process->space);
        usp_map_free(&process->functions);
    }
    usp_map_free(&code->spaces);
    usp_space_clear(&code->kernel_space);
    usp_map_free(&code->kernel_functions);
    tp_names_free(&code->kernel_names);
    usp_buffer_free(&code->symbol_text);
}

void usp_free_sampled_code(usp_map *by_source)
{
    for (size_t i = 0; i < by_source->capacity; i++)
        if (by_source->entries[i].value)
            free_code(by_source->entries[i].value);
    usp_map_free(by_source);
}
