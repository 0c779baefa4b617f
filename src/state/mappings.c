#include "state/mappings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unspool/arguments.h>

#include "io/file.h"

/* From a return address back into its call, which may end its function. On Arm bit 0 says Thumb. */
#define INTO_CALL 2

const unspool_parameter_info usp_elf_parameter = {
    "elf", UNSPOOL_PARAMETER_BINARY, "FILE[@ADDRESS]",
    "take code and symbols from FILE, loaded at ADDRESS, where the trace does not name its "
    "binaries",
    .repeats = true};

struct usp_mappings {
    usp_pass *pass;
    usp_binaries binaries;
    usp_space given; /* by --elf, for every process */
    USP_VECTOR(usp_image *) images;
    usp_slot slot;         /* a process's image */
    usp_map shared_images; /* by host index */
    usp_name_map call_sites;
    size_t call_site_count;
    bool any_mapped, any_unmapped;
};

typedef struct binding {
    usp_thread_fields thread;
    usp_space_event change;
} binding;

static void *fail_memory(usp_mappings *mappings)
{
    mappings->pass->out_of_memory = true;
    return NULL;
}

static usp_image *add_image(usp_mappings *mappings)
{
    usp_image *image = usp_pass_alloc(mappings->pass, sizeof *image);
    if (!image || !USP_PUSH(&mappings->images, image))
        return fail_memory(mappings);
    image->dump_time = UNSPOOL_NO_TIME;
    return image;
}

static usp_image *shared_image(usp_mappings *mappings, const usp_host *host)
{
    usp_image *image = usp_map_get(&mappings->shared_images, host->index);
    if (!image && (image = add_image(mappings)) &&
        !usp_map_put(&mappings->shared_images, host->index, image))
        return fail_memory(mappings);
    return image;
}

/* A child that has not called exec() runs the code of its parent. */
static const usp_image *inherited_image(const usp_mappings *mappings, const usp_process *process)
{
    for (; !process->execs && process->parent; process = process->parent)
        if (process->parent->slots[mappings->slot.index])
            return process->parent->slots[mappings->slot.index];
    return NULL;
}

usp_image *usp_image_of(usp_mappings *mappings, usp_host *host, usp_process *process)
{
    if (!process)
        return shared_image(mappings, host);
    if (process->slots[mappings->slot.index])
        return process->slots[mappings->slot.index];
    const usp_image *inherited = inherited_image(mappings, process);
    usp_image *image = add_image(mappings);
    if (!image)
        return NULL;
    if (inherited)
        usp_space_share(&image->space, &inherited->space);
    image->shared = shared_image(mappings, host);
    process->slots[mappings->slot.index] = image;
    return image;
}

static const usp_mapping *find_mapping(const usp_mappings *mappings, const usp_image *image,
                                       uint64_t address)
{
    const usp_mapping *mapping = usp_space_find(&image->space, address);
    if (!mapping && image->shared)
        mapping = usp_space_find(&image->shared->space, address);
    return mapping ? mapping : usp_space_find(&mappings->given, address);
}

/* Turns `address` into the file's, and gives the symbol that holds the byte `before` it. */
static const usp_symbol *resolve(usp_mappings *mappings, const usp_image *image, uint64_t *address,
                                 unsigned before)
{
    const usp_mapping *mapping = find_mapping(mappings, image, *address - before);
    if (mapping)
        *address = usp_address_in_file(&mappings->binaries, mapping, *address);
    *(mapping ? &mappings->any_mapped : &mappings->any_unmapped) = true;
    const usp_symbol *symbol = usp_symbol_of(&mappings->binaries, mapping ? mapping->binary : NULL,
                                             *address, *address - before);
    return symbol ? symbol : fail_memory(mappings);
}

const usp_symbol *usp_function_in(usp_mappings *mappings, const usp_image *image, uint64_t address)
{
    return resolve(mappings, image, &address, 0);
}

const usp_call_site *usp_find_call_site(usp_mappings *mappings, usp_image *image, uint64_t address)
{
    uint64_t in_file = address;
    const usp_symbol *function = resolve(mappings, image, &in_file, INTO_CALL);
    if (!function)
        return NULL;
    uint64_t key[] = {function->index, in_file};
    usp_call_site *site = usp_name_map_get(&mappings->call_sites, key, sizeof key);
    if (!site) {
        site = usp_pass_alloc(mappings->pass, sizeof *site);
        if (!site || !usp_name_map_put(&mappings->call_sites, key, sizeof key, site))
            return fail_memory(mappings);
        *site = (usp_call_site){function, in_file, mappings->call_site_count++};
    }
    return usp_map_put(&image->call_sites, address, site) ? site : fail_memory(mappings);
}

usp_elf *usp_elf_in(usp_mappings *mappings, const usp_image *image, uint64_t address)
{
    const usp_mapping *mapping = find_mapping(mappings, image, address);
    return mapping ? usp_binary_elf(&mappings->binaries, mapping->binary) : NULL;
}

const char *usp_variable_in(usp_mappings *mappings, const usp_image *image, uint64_t address)
{
    usp_elf *elf = usp_elf_in(mappings, image, address);
    if (!elf)
        return NULL;
    const usp_mapping *mapping = find_mapping(mappings, image, address);
    return usp_variable_of(&mappings->binaries, elf,
                           usp_address_in_file(&mappings->binaries, mapping, address));
}

const usp_symbol *usp_known_caller(usp_mappings *mappings, usp_image *image, uint64_t address)
{
    const usp_call_site *site = usp_map_get(&image->call_sites, address);
    if (!site) {
        const usp_mapping *mapping = find_mapping(mappings, image, address);
        if (mapping && mapping->binary->elf)
            site = usp_find_call_site(mappings, image, address);
    }
    return site ? site->function : NULL;
}

unspool_cell usp_binary_cell(const usp_symbol *symbol)
{
    return usp_text_cell(symbol && symbol->binary ? usp_file_name(symbol->binary->path) : NULL);
}

usp_binaries *usp_binaries_of(usp_mappings *mappings)
{
    return &mappings->binaries;
}

unspool_status usp_mappings_status(const usp_mappings *mappings)
{
    return usp_binaries_status(&mappings->binaries, mappings->pass->error);
}

unspool_cell usp_source_cell(usp_mappings *mappings, const usp_call_site *site)
{
    usp_elf *elf = site && site->function->binary ? site->function->binary->elf : NULL;
    if (!elf)
        return usp_null_cell();
    usp_written_at place = usp_elf_written_at(elf, site->address - INTO_CALL);
    if (!place.file || !place.line)
        return usp_null_cell();
    const char *text = usp_arena_format(&mappings->pass->arena, "%s:%" PRIu32,
                                        usp_file_name(place.file), place.line);
    return usp_text_cell(text ? text : fail_memory(mappings));
}

static void on_change(void *state, void *bound, const unspool_event *event)
{
    usp_mappings *mappings = state;
    const binding *fields = bound;
    usp_pass *pass = mappings->pass;
    usp_thread *thread = usp_event_thread(pass, &fields->thread, event);
    usp_process *process = usp_event_process(pass, &fields->thread, thread, event);
    usp_image *image =
        usp_image_of(mappings, thread ? thread->host : pass->lane->origin->host, process);
    if (!image)
        return;
    usp_space_change change = fields->change.change;
    if (change == USP_SPACE_DUMP_START)
        image->dump_time = event->time;
    /* A dump rules the old mappings out only if it is whole, and is known to be of their process.
     */
    if (change == USP_SPACE_DUMP_END &&
        (!process || usp_origin_lost_since(pass->lane->origin, image->dump_time)))
        return;
    uint64_t generation = image->space.generation;
    usp_space_apply(&image->space, &mappings->binaries, &fields->change, event);
    if (image->space.generation != generation)
        usp_map_free(&image->call_sites);
    pass->out_of_memory |= mappings->binaries.arena.failed;
}

static void bind(void *state, const unspool_class *event_class)
{
    usp_mappings *mappings = state;
    usp_space_event change = usp_bind_space_event(event_class);
    if (change.change == USP_SPACE_UNCHANGED)
        return;
    binding *bound = usp_hook(mappings->pass, on_change, mappings, sizeof *bound);
    if (bound)
        *bound = (binding){usp_bind_thread(event_class), change};
}

static unspool_status add_given(usp_mappings *mappings, const char *argument)
{
    usp_pass *pass = mappings->pass;
    uint64_t base = 0;
    size_t length = unspool_split_address(argument, &base);
    bool placed = argument[length];
    const char *file = usp_arena_text(&pass->arena, argument, length);
    if (!file)
        return usp_fail_memory(pass->error);
    usp_mapping mapping = {0};
    USP_TRY(usp_binaries_add_file(&mappings->binaries, file, &mapping.binary, pass->error));
    const usp_elf_info *info = usp_elf_describe(mapping.binary->elf);
    if (!placed && info->position_independent)
        return UNSPOOL_OK;
    mapping.base = placed ? base : info->low;
    mapping.end = usp_add_saturating(mapping.base, info->high - info->low);
    return usp_space_insert(&mappings->given, &mapping) ? UNSPOOL_OK : usp_fail_memory(pass->error);
}

static void depend_on_file(void *pass, const char *path)
{
    usp_depend_on_file(pass, path);
}

static unspool_status start(void *state, usp_pass *pass)
{
    usp_mappings *mappings = state;
    mappings->pass = pass;
    mappings->binaries.search =
        (usp_debug_search){pass->trace->sysroot, .on_open = depend_on_file, .context = pass};
    mappings->binaries.listener = &pass->listener;
    mappings->slot = usp_add_slot(pass, USP_OF_PROCESS, (usp_slot_kind){0});
    const usp_argument *elf;
    for (size_t i = 0; (elf = usp_find_argument(&pass->arguments, usp_elf_parameter.name, i)); i++)
        USP_TRY(add_given(mappings, elf->text));
    return UNSPOOL_OK;
}

static unspool_status finish(void *state)
{
    usp_mappings *mappings = state;
    usp_pass *pass = mappings->pass;
    usp_warn_of_missing_binaries(&mappings->binaries, "--sysroot");
    if (mappings->any_unmapped && !mappings->any_mapped &&
        usp_text_argument(pass, usp_elf_parameter.name))
        usp_warn(pass, "no address lies in a file given with --elf; a position-independent one "
                       "needs the address at which it was loaded, as FILE@ADDRESS");
    else if (mappings->any_unmapped && !mappings->any_mapped)
        usp_warn(pass,
                 "the trace does not say where the program was loaded, so functions have no "
                 "names; give the program with --elf%s",
                 usp_advice(pass->trace, USP_RECORD_MAPPINGS));
    return usp_binaries_status(&mappings->binaries, pass->error);
}

static void destroy(void *state)
{
    usp_mappings *mappings = state;
    for (size_t i = 0; i < mappings->images.count; i++) {
        usp_space_clear(&mappings->images.items[i]->space);
        usp_map_free(&mappings->images.items[i]->call_sites);
    }
    free(mappings->images.items);
    usp_space_clear(&mappings->given);
    usp_map_free(&mappings->shared_images);
    usp_name_map_free(&mappings->call_sites);
    usp_binaries_free(&mappings->binaries);
}

static USP_KEEPER(keep_site, usp_call_site, USP_KEPT(function), USP_KEPT(address), USP_KEPT(index));

static USP_KEEPER(keep_image, usp_image, USP_INNER(space, usp_keep_space),
                  USP_KEPT_MAP(call_sites, usp_call_site, keep_site), USP_KEPT(shared),
                  USP_KEPT(dump_time));

static USP_KEEPER(keep, usp_mappings, USP_SETUP(pass), USP_INNER(binaries, usp_keep_binaries),
                  USP_SETUP(given), USP_KEPT_OBJECTS(images, keep_image), USP_KEPT_SLOT(slot, NULL),
                  USP_KEPT_MAP(shared_images, usp_image, NULL),
                  USP_KEPT_NAME_MAP(call_sites, usp_call_site, keep_site),
                  USP_KEPT(call_site_count), USP_KEPT(any_mapped), USP_KEPT(any_unmapped));

const usp_part usp_mappings_part = {
    .lets_threads_go = true,
    .state_size = sizeof(usp_mappings),
    .start = start,
    .bind = bind,
    .finish = finish,
    .destroy = destroy,
    .keep = keep,
};
