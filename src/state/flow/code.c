#include "state/flow/code.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/zeros.h"
#include "io/file.h"

#define SLOT_COUNT ((size_t)1 << 18)
#define MOST_BLOCKS (SLOT_COUNT / 2) /* then the cache starts anew */
#define TABLES_BYTES                                                                               \
    (SLOT_COUNT * sizeof(uint32_t) + USP_RECURRING_NUMBERS * sizeof(usp_known_block))

/* One file of code, or all the code that is in none. */
typedef struct usp_flow_file {
    usp_flow_function unknown;
    usp_binary binary;
    usp_map unnamed; /* functions by address */
} flow_file;

/* Where an address lies. */
typedef struct location {
    const void *key;  /* of the file; NULL if there is none */
    const char *path; /* likewise */
    usp_elf *elf;
    const usp_function *function;
    uint64_t address; /* the same in every process, as far as the file tells */
    bool is_relative; /* so it is not the address in the trace */
} location;

bool usp_flow_code_start(usp_flow_code *code)
{
    if (code->slots)
        return true;
    if (!USP_RESIZE(&code->blocks, 1))
        return false;
    code->slots = usp_reserve_zeros(TABLES_BYTES);
    code->recurring = code->slots ? (usp_known_block *)(code->slots + SLOT_COUNT) : NULL;
    return code->slots;
}

void usp_forget_blocks(usp_flow_code *code)
{
    free(code->blocks.items);
    usp_release_zeros(code->slots, TABLES_BYTES);
    code->blocks.items = NULL;
    code->blocks.count = code->blocks.capacity = 0;
    code->slots = NULL;
    code->recurring = NULL;
}

void usp_flow_code_free(usp_flow_code *code)
{
    for (size_t i = 0; i < code->file_list.count; i++)
        usp_map_free(&code->file_list.items[i]->unnamed);
    free(code->file_list.items);
    usp_map_free(&code->files);
    usp_map_free(&code->by_symbol);
    usp_forget_blocks(code);
    if (code->fetcher.image)
        cs_fetcher_free(&code->fetcher);
}

unspool_status usp_flow_code_status(const usp_flow_code *code)
{
    const cs_fetcher *fetcher = &code->fetcher;
    if (fetcher->error.code >= 0)
        return fetcher->image ? cs_image_status(fetcher->image, code->pass->error) : UNSPOOL_OK;
    if (code->pass->error)
        *code->pass->error = fetcher->error;
    return fetcher->error.code;
}

cs_fetcher *usp_fetcher_of(usp_flow_code *code, cs_image *image)
{
    if (code->fetcher.image == image)
        return &code->fetcher;
    if (code->fetcher.image) {
        unspool_status status = usp_flow_code_status(code);
        if (status < 0)
            usp_pass_fail(code->pass, status);
        cs_fetcher_free(&code->fetcher);
    }
    cs_fetcher_init(&code->fetcher, image);
    return &code->fetcher;
}

/* ---- Functions ---- */

static location locate(cs_code where, uint64_t address)
{
    const cs_region *region = cs_image_extent(where.image, where.space, address).region;
    uint64_t linked;
    usp_elf *elf = cs_image_symbols(where.image, where.space, address, &linked);
    if (elf)
        return (location){elf,    usp_elf_describe(elf)->path,
                          elf,    usp_elf_function_at(elf, linked),
                          linked, linked != address};
    if (!region)
        return (location){.address = address};
    const cs_file *file = region->file;
    return (location){.key = file,
                      .path = file->name,
                      .address =
                          file->recorded ? region->offset + (address - region->address) : address,
                      .is_relative = file->recorded};
}

static flow_file *file_of(usp_flow_code *code, const location *place)
{
    flow_file *file = usp_map_get(&code->files, (uintptr_t)place->key);
    if (file)
        return file;
    file = usp_pass_alloc(code->pass, sizeof *file);
    if (!file || !USP_PUSH(&code->file_list, file) ||
        !usp_map_put(&code->files, (uintptr_t)place->key, file)) {
        code->pass->out_of_memory = true;
        return NULL;
    }
    file->binary.path = place->path;
    file->unknown = (usp_flow_function){.symbol = {"?", place->path ? &file->binary : NULL,
                                                   .index = code->binaries->symbol_count++},
                                        .home = &file->unknown};
    return file;
}

usp_flow_function *usp_unknown_function(usp_flow_code *code)
{
    flow_file *file = file_of(code, &(location){0});
    return file ? &file->unknown : NULL;
}

static usp_flow_function *home_of(usp_flow_code *code, const location *place)
{
    flow_file *file = file_of(code, place);
    const usp_function *named = place->function;
    if (!file || !named)
        return file ? &file->unknown : NULL;
    usp_flow_function *function =
        usp_entry(code->pass, &code->by_symbol, (uintptr_t)named, sizeof *function);
    if (function && !function->home)
        *function = (usp_flow_function){.symbol = {usp_elf_function_name(place->elf, named),
                                                   &file->binary, named->address, named->size,
                                                   code->binaries->symbol_count++},
                                        .home = function};
    code->has_names = true;
    return function;
}

usp_spot usp_spot_at(usp_flow_code *code, cs_code where, uint64_t address, cs_isa isa)
{
    location place = locate(where, address);
    uint32_t instruction;
    return (usp_spot){.address = address,
                      .home = home_of(code, &place),
                      .space = where.space,
                      .isa = (uint8_t)isa,
                      .is_entry = place.function && place.function->address == place.address,
                      .has_code = cs_fetch(usp_fetcher_of(code, where.image), where.space, address,
                                           isa, &instruction)};
}

static usp_flow_function *add_unnamed(usp_flow_code *code, flow_file *file, const location *place)
{
    usp_pass *pass = code->pass;
    uint64_t low = place->elf ? usp_elf_describe(place->elf)->low : 0;
    const char *name = place->is_relative
                           ? usp_arena_format(&pass->arena, "%s+0x%" PRIx64,
                                              usp_file_name(place->path), place->address - low)
                           : usp_arena_format(&pass->arena, "0x%" PRIx64, place->address);
    usp_flow_function *function =
        name ? usp_entry(pass, &file->unnamed, place->address, sizeof *function) : NULL;
    if (!function) {
        pass->out_of_memory = true;
        return &file->unknown;
    }
    *function = (usp_flow_function){.symbol = {name, file->unknown.symbol.binary, place->address,
                                               .index = code->binaries->symbol_count++},
                                    .home = &file->unknown};
    code->unnamed_count++;
    return function;
}

usp_flow_function *usp_find_entered(usp_flow_code *code, cs_image *image, const usp_spot *spot)
{
    if (usp_is_named(spot->home))
        return spot->home;
    flow_file *file = USP_CONTAINER(spot->home, flow_file, unknown);
    location place = locate((cs_code){image, spot->space}, spot->address);
    usp_flow_function *function = usp_map_get(&file->unnamed, place.address);
    if (function)
        return function;
    return code->unnamed_count < USP_MAX_UNNAMED_FUNCTIONS ? add_unnamed(code, file, &place)
                                                           : spot->home;
}

/* ---- Blocks ---- */

/* Finds the last instruction that lies in the function of the first. */
static void measure(usp_block *block, cs_fetcher *fetcher, cs_code where, cs_range range)
{
    const usp_function *function = locate(where, range.start).function;
    bool leaves = locate(where, range.end - 1).function != function;
    uint64_t address = range.start;
    while (block->count < range.count && !block->is_cut) {
        uint32_t instruction;
        unsigned size =
            range.isa == CS_T32 ? cs_fetch(fetcher, where.space, address, CS_T32, &instruction) : 4;
        block->last_size = (uint8_t)size;
        address += size;
        block->is_cut =
            ++block->count < range.count && leaves && locate(where, address).function != function;
    }
    cs_exit exit = block->is_cut || !range.executed
                       ? (cs_exit){block->is_cut ? address : range.end, CS_GOES_ON}
                       : cs_exit_of(fetcher, where.space, address - block->last_size, range.isa);
    block->next = exit.target;
    block->exit = (uint8_t)exit.kind;
}

static bool is_block_of(const usp_block *block, const cs_code *where, cs_range range)
{
    return block->start.address == range.start && block->end == range.end &&
           block->executed == range.executed && block->start.isa == range.isa &&
           block->image == where->image &&
           cs_space_number(block->start.space) == cs_space_number(where->space);
}

static uint32_t *find_slot(const usp_flow_code *code, const cs_code *where, cs_range range)
{
    uint64_t key = 2 * range.start + range.executed + ((uint64_t)where->space.chain << 40);
    for (size_t at = usp_hash_number(key);; at++) {
        uint32_t *slot = &code->slots[at % SLOT_COUNT];
        if (!*slot || is_block_of(&code->blocks.items[*slot], where, range))
            return slot;
    }
}

usp_block *usp_find_block(usp_flow_code *code, const cs_code *where, const cs_range *range)
{
    uint32_t *slot = find_slot(code, where, *range);
    if (*slot)
        return &code->blocks.items[*slot];
    if (code->blocks.count == MOST_BLOCKS) {
        memset(code->slots, 0, TABLES_BYTES);
        code->blocks.count = 1;
        slot = find_slot(code, where, *range);
    }
    usp_block block = {.start = usp_spot_at(code, *where, range->start, range->isa),
                       .end = range->end,
                       .executed = range->executed,
                       .image = where->image};
    measure(&block, usp_fetcher_of(code, where->image), *where, *range);
    if (!block.start.home || !USP_PUSH(&code->blocks, block)) {
        code->pass->out_of_memory = true;
        return NULL;
    }
    *slot = (uint32_t)code->blocks.count - 1;
    code->has_ranges = true;
    return &code->blocks.items[*slot];
}

static bool turns(const usp_block *block, cs_code where)
{
    if (block->exit != CS_GOES_ON || (block->start.isa != CS_A64 && block->next > UINT32_MAX))
        return true;
    location here = locate(where, block->start.address), next = locate(where, block->next);
    return here.key != next.key || here.function != next.function;
}

usp_block *usp_block_of_event(usp_flow_code *code, const unspool_event *event)
{
    usp_known_block *known = event->packet->form == USP_RECURRING_FIELDS
                                 ? &code->recurring[usp_recurring_number(event->offset)]
                                 : NULL;
    if (known && known->number)
        return &code->blocks.items[known->number];
    cs_range range = cs_read_range(event);
    usp_block *block = usp_find_block(code, event->packet->detail, &range);
    if (!known || !block || block->is_cut)
        return block;
    usp_known_block made = {block->count, (uint32_t)(block - code->blocks.items),
                            turns(block, cs_event_code(event))};
    if (made.count == block->count)
        *known = made;
    return block;
}
