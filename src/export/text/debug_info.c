#include "export/text/debug_info.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/file.h"
#include "state/space.h"

#define CONTEXT_NAME "debug_info"

typedef struct binding {
    bool bound;
    const unspool_field *pid, *ip; /* NULL if the class's events get no annotation */
    usp_space_event change;
} binding;

typedef struct process {
    usp_space space;
    usp_map annotations; /* by address */
} process;

typedef struct debug_info {
    usp_annotator annotator;
    usp_listener listener;
    bool full_path;
    usp_binaries binaries;
    USP_VECTOR(binding) bindings; /* by class index */
    usp_map processes;            /* by source and process ID */
    usp_name_map annotations;     /* by `place`, so that processes share them */
} debug_info;

typedef struct place {
    const usp_binary *binary;
    uint64_t shown; /* the offset from the base, or in a fixed executable the address */
    uint64_t fixed;
} place;

static const usp_annotation unknown = {CONTEXT_NAME, 3, {{"bin", ""}, {"func", ""}, {"src", ""}}};

static const unspool_field *context_field(const unspool_class *event_class, const char *name,
                                          unspool_kind kind)
{
    const unspool_type *context = event_class->scopes[UNSPOOL_SCOPE_COMMON_CONTEXT];
    const unspool_type *type;
    const char *own;
    for (size_t i = 0; context && (type = unspool_type_child(context, i, &own)); i++)
        if (type->kind == kind && own && strcmp(own, name) == 0)
            return unspool_class_member(event_class, UNSPOOL_SCOPE_COMMON_CONTEXT, i);
    return NULL;
}

static binding bind(const unspool_class *event_class)
{
    binding bound = {.bound = true};
    const unspool_field *pid = context_field(event_class, "vpid", UNSPOOL_SIGNED);
    const unspool_field *ip = context_field(event_class, "ip", UNSPOOL_UNSIGNED);
    if (!pid || !ip || context_field(event_class, CONTEXT_NAME, UNSPOOL_STRUCT))
        return bound;
    bound.pid = pid;
    bound.ip = ip;
    /* Babeltrace takes no notice of dlclose(), nor of the layouts before LTTng-UST 2.8. */
    usp_space_event change = usp_bind_space_event(event_class);
    if (!change.old_layout && change.change != USP_SPACE_CLOSE)
        bound.change = change;
    return bound;
}

static bool is_state(usp_annotator *annotator, const unspool_class *event_class)
{
    (void)annotator;
    return bind(event_class).change.change != USP_SPACE_UNCHANGED;
}

static process *process_of(debug_info *self, const binding *fields, const unspool_event *event)
{
    uint64_t source = event->packet->stream->info.source->index;
    uint64_t key = source << 32 | (uint32_t)usp_read_integer(event, fields->pid);
    process *found = usp_map_get(&self->processes, key);
    if (found)
        return found;
    found = USP_NEW(&self->binaries.arena, process);
    return found && usp_map_put(&self->processes, key, found) ? found : NULL;
}

static void apply(debug_info *self, process *owner, const usp_space_event *change,
                  const unspool_event *event)
{
    size_t count = owner->space.count;
    uint64_t generation = owner->space.generation;
    if (change->change == USP_SPACE_DUMP_START)
        usp_space_clear(&owner->space);
    else
        usp_space_apply(&owner->space, &self->binaries, change, event);
    /* As in Babeltrace, an address keeps its annotation until some mapping is removed. */
    size_t now = owner->space.count;
    bool only_added = now >= count && owner->space.generation - generation == now - count;
    if (!only_added && change->change != USP_SPACE_BUILD_ID)
        usp_map_free(&owner->annotations);
}

static const char *shown_path(const debug_info *self, const char *path)
{
    return self->full_path ? path : usp_file_name(path);
}

static const usp_annotation *describe(debug_info *self, const usp_mapping *mapping, uint64_t ip,
                                      uint64_t shown)
{
    usp_arena *arena = &self->binaries.arena;
    usp_annotation *annotation = usp_arena_copy(arena, &unknown, sizeof unknown);
    if (!annotation)
        return NULL;
    const usp_binary *binary = mapping->binary;
    annotation->members[0].text = usp_arena_format(
        arena, "%s%c%#" PRIx64, shown_path(self, binary->file), mapping->fixed ? '@' : '+', shown);
    if (!binary->elf)
        return annotation;
    uint64_t address = usp_address_in_file(&self->binaries, mapping, ip);
    usp_written_at written = usp_elf_written_at(binary->elf, address);
    if (written.function)
        annotation->members[1].text = usp_arena_format(arena, "%s+%#" PRIx64, written.function,
                                                       address - written.function_address);
    if (written.file)
        annotation->members[2].text =
            usp_arena_format(arena, "%s:%" PRIu32, shown_path(self, written.file), written.line);
    return annotation;
}

/* NULL when out of memory. */
static const usp_annotation *look_up(debug_info *self, process *owner, uint64_t ip)
{
    const usp_mapping *mapping = usp_space_find(&owner->space, ip);
    if (!mapping)
        return &unknown;
    usp_binary *binary = mapping->binary;
    if (!usp_binary_elf(&self->binaries, binary) && mapping->dumped_build_id)
        return &unknown;
    place key = {binary, mapping->fixed ? ip : ip - mapping->base, mapping->fixed};
    const usp_annotation *annotation = usp_name_map_get(&self->annotations, &key, sizeof key);
    if (!annotation) {
        annotation = describe(self, mapping, ip, key.shown);
        if (!annotation || (binary->elf && usp_elf_status(binary->elf, NULL) < 0) ||
            !usp_name_map_put(&self->annotations, &key, sizeof key, (void *)annotation))
            return NULL;
    }
    return usp_map_put(&owner->annotations, ip, (void *)annotation) ? annotation : NULL;
}

static unspool_status annotate(usp_annotator *annotator, const unspool_event *event,
                               const usp_annotation **annotation, unspool_error *error)
{
    debug_info *self = USP_CONTAINER(annotator, debug_info, annotator);
    *annotation = NULL;
    if (event->class_index >= self->bindings.count &&
        !USP_RESIZE(&self->bindings, (size_t)event->class_index + 1))
        return usp_fail_memory(error);
    binding *fields = &self->bindings.items[event->class_index];
    if (!fields->bound)
        *fields = bind(usp_event_class(event));
    if (!fields->ip)
        return UNSPOOL_OK;
    process *owner = process_of(self, fields, event);
    if (!owner)
        return usp_fail_memory(error);
    if (fields->change.change != USP_SPACE_UNCHANGED)
        apply(self, owner, &fields->change, event);
    uint64_t ip = usp_read_integer(event, fields->ip);
    *annotation = usp_map_get(&owner->annotations, ip);
    if (!*annotation)
        *annotation = look_up(self, owner, ip);
    return *annotation && !self->binaries.arena.failed ? UNSPOOL_OK : usp_fail_memory(error);
}

static void close_debug_info(usp_annotator *annotator)
{
    debug_info *self = USP_CONTAINER(annotator, debug_info, annotator);
    usp_warn_of_missing_binaries(&self->binaries, "--debug-info-target-prefix");
    for (size_t at = 0; at < self->processes.capacity; at++) {
        process *each = self->processes.entries[at].value;
        if (each) {
            usp_space_clear(&each->space);
            usp_map_free(&each->annotations);
        }
    }
    usp_map_free(&self->processes);
    usp_name_map_free(&self->annotations);
    free(self->bindings.items);
    usp_binaries_free(&self->binaries);
    free(self);
}

unspool_status usp_debug_info_open(unspool_trace *trace,
                                   const struct unspool_debug_info_options *given,
                                   const usp_listener *listener, usp_annotator **annotator,
                                   unspool_error *error)
{
    unspool_debug_info_options options;
    USP_TRY(usp_copy_options(&options, sizeof options, given, error));
    debug_info *self = calloc(1, sizeof *self);
    if (!self)
        return usp_fail_memory(error);
    self->annotator = (usp_annotator){is_state, annotate, close_debug_info};
    self->listener = *listener;
    self->full_path = options.full_path;
    self->binaries.listener = &self->listener;
    self->binaries.search.sysroot = options.target_prefix ? options.target_prefix : trace->sysroot;
    self->binaries.search.debug_folder = options.debug_folder;
    *annotator = &self->annotator;
    return UNSPOOL_OK;
}
