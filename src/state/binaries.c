#include "state/binaries.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/file.h"
#include "state/dialects/dialect.h"

#define MAX_NAMES_IN_WARNING 3
#define MAX_GIVEN_NAME 1024

void usp_binaries_free(usp_binaries *binaries)
{
    for (size_t i = 0; i < binaries->all.count; i++) {
        usp_elf_close(binaries->all.items[i]->elf);
        usp_map_free(&binaries->all.items[i]->symbols);
    }
    free(binaries->all.items);
    free(binaries->stand_ins.items);
    usp_map_free(&binaries->unmapped);
    usp_name_map_free(&binaries->named);
    usp_name_map_free(&binaries->by_path);
    usp_arena_free(&binaries->arena);
}

unspool_status usp_binaries_status(const usp_binaries *binaries, unspool_error *error)
{
    for (size_t i = 0; i < binaries->all.count; i++)
        if (binaries->all.items[i]->elf)
            USP_TRY(usp_elf_status(binaries->all.items[i]->elf, error));
    return binaries->arena.failed ? usp_fail_memory(error) : UNSPOOL_OK;
}

static void *fail_memory(usp_binaries *binaries)
{
    binaries->arena.failed = true;
    return NULL;
}

static usp_binary *add_binary(usp_binaries *binaries, const char *root, usp_text path)
{
    usp_binary *binary = USP_NEW(&binaries->arena, usp_binary);
    if (!binary || !(binary->path = usp_arena_text(&binaries->arena, path.bytes, path.size)))
        return NULL;
    binary->file = binary->path;
    binary->index = binaries->all.count;
    if (root && *root) {
        int length = (int)strlen(root) - (root[strlen(root) - 1] == '/');
        binary->file = usp_arena_format(&binaries->arena, "%.*s/%s", length, root,
                                        binary->path + (binary->path[0] == '/'));
    }
    return binary->file && USP_PUSH(&binaries->all, binary) ? binary : fail_memory(binaries);
}

static usp_binary *find_stand_in(const usp_binaries *binaries, const usp_binary *wanted)
{
    for (size_t i = 0; i < binaries->stand_ins.count; i++) {
        usp_binary *given = binaries->stand_ins.items[i];
        if (wanted->build_id.size
                ? usp_build_ids_equal(&wanted->build_id, &given->build_id)
                : strcmp(usp_file_name(wanted->path), usp_file_name(given->path)) == 0)
            return given;
    }
    return NULL;
}

usp_binary *usp_binary_of(usp_binaries *binaries, usp_text path, const usp_build_id *build_id)
{
    static const usp_build_id none = {0};
    if (!build_id)
        build_id = &none;
    usp_binary *first = usp_name_map_get(&binaries->by_path, path.bytes, path.size);
    for (usp_binary *known = first; known; known = known->other_build)
        if (usp_build_ids_equal(&known->build_id, build_id))
            return known;
    usp_binary *binary = add_binary(binaries, binaries->search.sysroot, path);
    if (!binary || !usp_name_map_put(&binaries->by_path, path.bytes, path.size, binary))
        return fail_memory(binaries);
    binary->build_id = *build_id;
    binary->other_build = first;
    const usp_binary *given = find_stand_in(binaries, binary);
    if (given)
        binary->file = given->file;
    return binary;
}

unspool_status usp_binaries_add_file(usp_binaries *binaries, const char *file, usp_binary **added,
                                     unspool_error *error)
{
    usp_binary *binary = add_binary(binaries, NULL, (usp_text){file, strlen(file)});
    if (!binary || !USP_PUSH(&binaries->stand_ins, binary))
        return usp_fail_memory(error);
    USP_TRY(usp_elf_open(file, &binaries->search, &binary->elf, error));
    binary->build_id = usp_elf_describe(binary->elf)->build_id;
    binary->state = USP_BINARY_OPEN;
    *added = binary;
    return UNSPOOL_OK;
}

static void warn_of_build(const usp_binaries *binaries, const usp_binary *binary, const char *file,
                          const usp_build_id *found)
{
    char has[2 * USP_MAX_BUILD_ID + 1], had[sizeof has];
    usp_notify(binaries->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(file),
               "not used: its build ID is %s, but the traced binary's was %s",
               found->size ? usp_build_id_text(found, has) : "missing",
               usp_build_id_text(&binary->build_id, had));
}

/* A file that the user named for this binary should not be passed over in silence. */
static void warn_of_stand_ins(const usp_binaries *binaries, const usp_binary *binary)
{
    for (size_t i = 0; i < binaries->stand_ins.count; i++) {
        const usp_binary *given = binaries->stand_ins.items[i];
        if (strcmp(given->file, binary->file) != 0 &&
            strcmp(usp_file_name(given->path), usp_file_name(binary->path)) == 0)
            warn_of_build(binaries, binary, given->file, &given->build_id);
    }
}

static usp_binary_state open_file(usp_binaries *binaries, usp_binary *binary)
{
    if (!usp_is_file(binary->file)) {
        /* What is saved of this pass holds only as long as the file stays away. */
        if (binaries->search.on_open)
            binaries->search.on_open(binaries->search.context, binary->file);
        return USP_BINARY_MISSING;
    }
    unspool_error error;
    unspool_status status = usp_elf_open(binary->file, &binaries->search, &binary->elf, &error);
    if (status == UNSPOOL_ERROR_MEMORY)
        fail_memory(binaries);
    if (status < 0) {
        usp_notify(binaries->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(binary->file),
                   "not used: %s", error.message);
        return USP_BINARY_WRONG;
    }
    const usp_build_id *found = &usp_elf_describe(binary->elf)->build_id;
    if (!binary->build_id.size || usp_build_ids_equal(&binary->build_id, found))
        return USP_BINARY_OPEN;
    warn_of_build(binaries, binary, binary->file, found);
    usp_elf_close(binary->elf);
    binary->elf = NULL;
    return USP_BINARY_WRONG;
}

static bool holds_build(usp_binaries *binaries, const char *file, const usp_build_id *build_id)
{
    usp_elf *elf = NULL;
    unspool_error error;
    unspool_status status =
        usp_is_file(file) ? usp_elf_open(file, &binaries->search, &elf, &error) : UNSPOOL_END;
    binaries->arena.failed |= status == UNSPOOL_ERROR_MEMORY;
    bool holds =
        status == UNSPOOL_OK && usp_build_ids_equal(build_id, &usp_elf_describe(elf)->build_id);
    usp_elf_close(elf);
    return holds;
}

usp_elf *usp_binary_elf(usp_binaries *binaries, usp_binary *binary)
{
    if (binary->state != USP_BINARY_UNTRIED)
        return binary->elf;
    warn_of_stand_ins(binaries, binary);
    if (binary->copy && !holds_build(binaries, binary->file, &binary->build_id))
        binary->file = binary->copy;
    binary->state = open_file(binaries, binary);
    /* A debug file of the right build has all the names, also without its binary. */
    atomic_bool out_of_memory = false;
    if (!binary->elf)
        binary->elf =
            usp_elf_open_by_build_id(&binary->build_id, &binaries->search, &out_of_memory);
    if (out_of_memory)
        fail_memory(binaries);
    if (binary->elf)
        binary->state = USP_BINARY_OPEN;
    return binary->elf;
}

/* Nobody needs the names of the tracer's own functions. */
static bool is_tracer(const usp_binary *binary)
{
    return usp_is_tracer_library(usp_file_name(binary->path));
}

void usp_warn_of_missing_binaries(const usp_binaries *binaries, const char *option)
{
    usp_buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < binaries->all.count; i++) {
        const usp_binary *binary = binaries->all.items[i];
        if (binary->state == USP_BINARY_MISSING && !is_tracer(binary) &&
            count++ < MAX_NAMES_IN_WARNING)
            usp_append_format(&names, "%s%s", count > 1 ? ", " : "", binary->path);
    }
    if (count > MAX_NAMES_IN_WARNING)
        usp_append_format(&names, " and %zu more", count - MAX_NAMES_IN_WARNING);
    if (count && binaries->search.sysroot)
        usp_notify(binaries->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                   "no function names for %s: not found under %s", usp_buffer_string(&names),
                   binaries->search.sysroot);
    else if (count)
        usp_notify(binaries->listener, UNSPOOL_NOTICE_WARNING, USP_NOWHERE,
                   "no function names for %s: not found; give the folder that holds the traced "
                   "machine's files with %s",
                   usp_buffer_string(&names), option);
    usp_buffer_free(&names);
}

static const char *name_of_address(usp_binaries *binaries, const usp_binary *binary,
                                   uint64_t address)
{
    if (!binary)
        return usp_arena_format(&binaries->arena, "0x%" PRIx64, address);
    uint64_t start = binary->elf ? usp_elf_describe(binary->elf)->low : 0;
    return usp_arena_format(&binaries->arena, "%s+0x%" PRIx64, usp_file_name(binary->path),
                            address - start);
}

const usp_symbol *usp_symbol_of(usp_binaries *binaries, usp_binary *binary, uint64_t address,
                                uint64_t inside)
{
    usp_elf *elf = binary ? usp_binary_elf(binaries, binary) : NULL;
    const usp_function *function = elf ? usp_elf_function_at(elf, inside) : NULL;
    if (function)
        address = function->address;
    usp_map *known = binary ? &binary->symbols : &binaries->unmapped;
    usp_symbol *symbol = usp_map_get(known, address);
    if (symbol)
        return symbol;
    const char *name = function ? usp_elf_function_name(elf, function)
                                : name_of_address(binaries, binary, address);
    symbol = USP_NEW(&binaries->arena, usp_symbol);
    if (!name || !symbol || !usp_map_put(known, address, symbol))
        return fail_memory(binaries);
    *symbol = (usp_symbol){name, binary, address, function ? function->size : 0,
                           binaries->symbol_count++};
    return symbol;
}

const char *usp_variable_of(usp_binaries *binaries, usp_elf *elf, uint64_t address)
{
    const usp_variable *variable = usp_elf_variable_at(elf, address);
    const char *name = variable ? usp_elf_variable_name(elf, variable) : NULL;
    if (!variable || address == variable->address)
        return name;
    return usp_arena_format(&binaries->arena, "%s+0x%" PRIx64, name, address - variable->address);
}

const usp_symbol *usp_symbol_named(usp_binaries *binaries, usp_binary *binary, usp_text name,
                                   uint64_t address)
{
    struct {
        size_t binary;
        char name[MAX_GIVEN_NAME];
    } key;
    key.binary = binary ? binary->index : SIZE_MAX;
    name.size = USP_MIN(name.size, sizeof key.name);
    size_t size = offsetof(__typeof__(key), name) + name.size;
    if (name.size)
        memcpy(key.name, name.bytes, name.size);
    usp_symbol *symbol = usp_name_map_get(&binaries->named, &key, size);
    if (symbol)
        return symbol;
    const char *own = usp_arena_text(&binaries->arena, key.name, name.size);
    symbol = USP_NEW(&binaries->arena, usp_symbol);
    if (!own || !symbol || !usp_name_map_put(&binaries->named, &key, size, symbol))
        return fail_memory(binaries);
    *symbol = (usp_symbol){own, binary, address, 0, binaries->symbol_count++};
    return symbol;
}

usp_binary *usp_kernel_binary(usp_binaries *binaries)
{
    static const char name[] = "[kernel]";
    return usp_binary_of(binaries, (usp_text){name, sizeof name - 1}, NULL);
}

/* ---- Checkpoints ---- */

static void keep_build_id(usp_keeper *keeper, usp_build_id *id)
{
    usp_text bytes = usp_keep_text(keeper, (usp_text){(const char *)id->bytes, id->size});
    id->size = bytes.size;
    memmove(id->bytes, bytes.bytes, bytes.size);
}

static USP_KEEPER(keep_symbol, usp_symbol, USP_KEPT(name), USP_KEPT(binary), USP_KEPT(address),
                  USP_KEPT(size), USP_KEPT(index));

static USP_KEEPER(keep_binary, usp_binary, USP_KEPT(path), USP_KEPT(file), USP_KEPT(copy),
                  USP_INNER(build_id, keep_build_id), USP_KEPT(state), USP_SETUP(elf),
                  USP_KEPT_MAP(symbols, usp_symbol, keep_symbol), USP_KEPT(other_build),
                  USP_KEPT(index));

/* What there was to say of the files has been said. */
static void keep_all(usp_keeper *keeper, usp_binaries *binaries)
{
    USP_KEEP_OBJECTS(keeper, &binaries->all, keep_binary);
    usp_keep_name_map(keeper, &binaries->by_path, sizeof(usp_binary), NULL);
    const usp_listener *listener = binaries->listener;
    binaries->listener = NULL;
    for (size_t i = 0; i < binaries->all.count && !keeper->failed; i++) {
        usp_binary *binary = binaries->all.items[i];
        if (binary->state != USP_BINARY_UNTRIED && !keeper->restoring)
            usp_depend_on_file(keeper->pass, binary->file);
        if (binary->state == USP_BINARY_OPEN && !binary->elf) {
            binary->state = USP_BINARY_UNTRIED;
            usp_binary_elf(binaries, binary);
        }
    }
    binaries->listener = listener;
    usp_keeper_check(keeper, !binaries->arena.failed);
}

USP_KEEPER(usp_keep_binaries, usp_binaries, USP_SETUP(search), USP_SETUP(listener),
           USP_SETUP(arena), USP_SETUP(by_path), USP_KEPT_BY(all, keep_all), USP_SETUP(stand_ins),
           USP_KEPT_MAP(unmapped, usp_symbol, keep_symbol),
           USP_KEPT_NAME_MAP(named, usp_symbol, keep_symbol), USP_KEPT(symbol_count));
