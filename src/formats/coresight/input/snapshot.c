/* Arm's snapshot folders: snapshot.ini names a file for each device, and one for the buffers. */
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "formats/coresight/input/capture.h"
#include "formats/coresight/input/settings.h"
#include "io/file.h"

#define MAX_DEVICES 1024
#define MAX_BUFFERS 1024
#define LEVELS(security) (15 * CS_LEVEL(security, 0))
#define LOW_LEVELS(security) (3 * CS_LEVEL(security, 0))

typedef struct device {
    cs_ini ini;
    const char *name, *type;
    bool is_core;
    const struct device *core; /* of a trace source */
    /* The regions of the image that are this device's dumps, and the chain that starts with them.
     */
    size_t first_region, end_region;
    uint32_t chain;
} device;

typedef struct snapshot {
    const cs_loading *loading;
    const char *folder;
    usp_arena arena;
    USP_VECTOR(device *) devices;
    usp_name_map devices_by_name, buffers_by_name;
    uint32_t all_dumps;
} snapshot;

typedef struct named {
    const char *name;
    unsigned value;
} named;

/* The value of the row named by the first `length` characters, or 0. */
static unsigned look_up(const named *rows, size_t count, const char *name, size_t length)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(rows[i].name) == length && strncasecmp(rows[i].name, name, length) == 0)
            return rows[i].value;
    return 0;
}

/* Joins a name to the snapshot's folder. Names written on Windows have backslashes. */
static const char *path_of(snapshot *from, const char *name)
{
    char *path = name[0] == '/' ? usp_arena_string(&from->arena, name)
                                : usp_arena_format(&from->arena, "%s/%s", from->folder, name);
    for (char *at = path ? path + strlen(path) - strlen(name) : NULL; at && *at; at++)
        if (*at == '\\')
            *at = '/';
    return path;
}

static unspool_status require_section(const cs_ini *ini, const char *name,
                                      const cs_ini_section **section, unspool_error *error)
{
    *section = cs_ini_section_named(ini, name);
    if (*section)
        return UNSPOOL_OK;
    usp_fail(error, UNSPOOL_ERROR_FORMAT, USP_IN_FILE(ini->path),
             "section [%s] is missing or empty", name);
    return UNSPOOL_ERROR_FORMAT;
}

/* The next item of a list with commas, or NULL. */
static const char *next_item(snapshot *from, const char **list)
{
    *list += strspn(*list, ", \t");
    const char *item = *list;
    size_t size = strcspn(item, ",");
    *list += size;
    while (size && (item[size - 1] == ' ' || item[size - 1] == '\t'))
        size--;
    return size ? usp_arena_text(&from->arena, item, size) : NULL;
}

/* The exception levels that a dump is for. An unknown space, such as a physical one, is for all. */
static uint16_t levels_of(const cs_ini_section *dump)
{
    static const named spaces[] = {
        {"S", LEVELS(CS_SECURE)},
        {"N", LEVELS(CS_NONSECURE)},
        {"R", LEVELS(CS_REALM)},
        {"ROOT", LEVELS(CS_ROOT)},
        {"EL1S", LOW_LEVELS(CS_SECURE)},
        {"EL1N", LOW_LEVELS(CS_NONSECURE)},
        {"EL1R", LOW_LEVELS(CS_REALM)},
        {"EL2", CS_LEVEL(CS_NONSECURE, 2)},
        {"EL2N", CS_LEVEL(CS_NONSECURE, 2)},
        {"EL2S", CS_LEVEL(CS_SECURE, 2)},
        {"EL2R", CS_LEVEL(CS_REALM, 2)},
        {"EL3", CS_LEVEL(CS_SECURE, 3) | LEVELS(CS_ROOT)},
    };
    const cs_ini_entry *space = cs_ini_entry_named(dump, "space");
    unsigned found =
        space ? look_up(spaces, USP_COUNT(spaces), space->value, strlen(space->value)) : 0;
    return (uint16_t)(found ? found : CS_ALL_LEVELS);
}

static unspool_status read_dump(snapshot *from, const cs_ini_section *dump)
{
    unspool_error *error = from->loading->error;
    cs_image *image = &from->loading->capture->image;
    const cs_ini_entry *file, *address;
    const cs_ini_entry *offset = cs_ini_entry_named(dump, "offset");
    const cs_ini_entry *length = cs_ini_entry_named(dump, "length");
    cs_region region = {.levels = levels_of(dump)};
    USP_TRY(cs_ini_require(dump, "file", &file, error));
    USP_TRY(cs_ini_require(dump, "address", &address, error));
    USP_TRY(cs_ini_number(dump, address, &region.address, error));
    if (offset)
        USP_TRY(cs_ini_number(dump, offset, &region.offset, error));
    if (length)
        USP_TRY(cs_ini_number(dump, length, &region.size, error));
    const char *path = path_of(from, file->value);
    if (!path)
        return usp_fail_memory(error);
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) {
        usp_notify(&from->loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(path),
                   "this dump, which line %u of %s names, was not found; its code is missing",
                   file->line, usp_file_name(dump->path));
        return UNSPOOL_OK;
    }
    uint64_t rest = (uint64_t)about.st_size - USP_MIN(region.offset, (uint64_t)about.st_size);
    region.size = region.size ? USP_MIN(region.size, rest) : rest;
    region.file = cs_image_file(image, path, false);
    return cs_image_add(image, &from->all_dumps, region, error);
}

static unspool_status read_device(snapshot *from, const char *file)
{
    unspool_error *error = from->loading->error;
    const cs_capture *capture = from->loading->capture;
    device *made = USP_NEW(&from->arena, device);
    if (!made || !USP_PUSH(&from->devices, made))
        return usp_fail_memory(error);
    const cs_ini_section *about;
    const cs_ini_entry *name;
    USP_TRY(cs_ini_read(&from->arena, path_of(from, file), &made->ini, error));
    USP_TRY(require_section(&made->ini, "device", &about, error));
    USP_TRY(cs_ini_require(about, "name", &name, error));
    const cs_ini_entry *type = cs_ini_entry_named(about, "type");
    const cs_ini_entry *kind = cs_ini_entry_named(about, "class");
    made->name = name->value;
    made->type = type ? type->value : "";
    made->is_core = kind && strcasecmp(kind->value, "core") == 0;
    if (!usp_name_map_put(&from->devices_by_name, made->name, strlen(made->name), made))
        return usp_fail_memory(error);
    made->first_region = capture->image.regions.count;
    for (const cs_ini_section *section = made->ini.sections; section; section = section->next)
        if (capture->needs_code && strncasecmp(section->name, "dump", 4) == 0)
            USP_TRY(read_dump(from, section));
    made->end_region = capture->image.regions.count;
    return UNSPOOL_OK;
}

/* A core sees its own dumps, and behind them those of all devices. */
static unspool_status chain_dumps(snapshot *from)
{
    cs_image *image = &from->loading->capture->image;
    for (size_t i = 0; i < from->devices.count; i++) {
        device *core = from->devices.items[i];
        core->chain = from->all_dumps;
        for (size_t at = core->end_region; at > core->first_region; at--)
            USP_TRY(cs_image_add(image, &core->chain, image->regions.items[at - 1],
                                 from->loading->error));
    }
    return UNSPOOL_OK;
}

/* Ignores case, because device names also appear as keys, whose case some editors change. */
static device *device_named(const snapshot *from, const char *name)
{
    device *found = usp_name_map_get(&from->devices_by_name, name, strlen(name));
    for (size_t i = 0; !found && i < from->devices.count; i++)
        if (strcasecmp(from->devices.items[i]->name, name) == 0)
            found = from->devices.items[i];
    return found;
}

static unspool_status read_buffer(snapshot *from, const cs_ini_section *section)
{
    static const named formats[] = {{"coresight", UNSPOOL_FRAMING_ALIGNED},
                                    {"dstream_coresight", UNSPOOL_FRAMING_DSTREAM},
                                    {"source_data", UNSPOOL_FRAMING_NONE}};
    unspool_error *error = from->loading->error;
    cs_capture *capture = from->loading->capture;
    const cs_ini_entry *name, *file, *format;
    USP_TRY(cs_ini_require(section, "name", &name, error));
    USP_TRY(cs_ini_require(section, "file", &file, error));
    USP_TRY(cs_ini_require(section, "format", &format, error));
    unspool_framing framing =
        look_up(formats, USP_COUNT(formats), format->value, strlen(format->value));
    if (!framing)
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, cs_ini_place(section, format),
                        "the format '%s' is none of coresight, dstream_coresight and source_data",
                        format->value);
    if (capture->options.framing && framing != UNSPOOL_FRAMING_NONE)
        framing = capture->options.framing;
    size_t name_size = strlen(name->value);
    if (usp_name_map_get(&from->buffers_by_name, name->value, name_size))
        return usp_fail(error, UNSPOOL_ERROR_FORMAT, cs_ini_place(section, name),
                        "two buffers are named '%s'", name->value);
    const char *path = path_of(from, file->value);
    cs_buffer *buffer = path ? cs_add_buffer(capture, name->value, path) : NULL;
    if (!buffer || !usp_name_map_put(&from->buffers_by_name, name->value, name_size, buffer))
        return usp_fail_memory(error);
    return cs_add_whole_file(buffer, framing, error);
}

static unspool_status read_registers(const device *source, cs_registers *registers,
                                     unspool_error *error)
{
    const cs_ini_section *section = cs_ini_section_named(&source->ini, "regs");
    for (const cs_ini_entry *entry = section ? section->entries : NULL; entry;
         entry = entry->next) {
        cs_register which = cs_register_named(entry->key, strcspn(entry->key, "( \t"));
        uint64_t value;
        if (which == CS_REGISTER_COUNT)
            continue;
        USP_TRY(cs_ini_number(section, entry, &value, error));
        cs_set_register(registers, which, value);
    }
    return UNSPOOL_OK;
}

/* From a type such as "Cortex-M55" or "ARMv8-R". Only the M profile decodes differently. */
static unspool_profile profile_of(const device *core)
{
    return core && strcasestr(core->type, "-M") ? UNSPOOL_PROFILE_M : UNSPOOL_PROFILE_A;
}

static const char *why_left_out(const cs_buffer *buffer, unspool_protocol protocol, int id)
{
    const cs_span *span = &buffer->spans.items[0];
    if (!protocol)
        return "its type is none of ETM3, PTM1, PFT1, ETM4, ETE, STM and ITM";
    if (span->framing == UNSPOOL_FRAMING_NONE)
        return buffer->units.count ? "a buffer without frames has only one source" : NULL;
    if (id < 1 || id > CS_LAST_ID)
        return "its registers give it no ID from 1 to 111";
    return span->units->by_id[id] ? "another source of its buffer has its ID" : NULL;
}

/* Cores count from 0, in the order of the device list. */
static uint32_t number_of_core(const snapshot *from, const device *core)
{
    uint32_t number = 0;
    for (size_t i = 0; core && from->devices.items[i] != core; i++)
        number += from->devices.items[i]->is_core;
    return core ? number : CS_NO_CPU;
}

static unspool_status attach_source(snapshot *from, const device *source, cs_buffer *buffer)
{
    static const named types[] = {
        {"PTM1", UNSPOOL_PROTOCOL_PTM},  {"PFT1", UNSPOOL_PROTOCOL_PTM},
        {"ETM3", UNSPOOL_PROTOCOL_ETM3}, {"ETM4", UNSPOOL_PROTOCOL_ETM4},
        {"ETE", UNSPOOL_PROTOCOL_ETE},   {"STM", UNSPOOL_PROTOCOL_STM},
        {"ITM", UNSPOOL_PROTOCOL_ITM},
    };
    const cs_loading *loading = from->loading;
    unspool_protocol protocol =
        look_up(types, USP_COUNT(types), source->type, strcspn(source->type, "."));
    cs_registers registers = {0};
    USP_TRY(read_registers(source, &registers, loading->error));
    int id = cs_configured_id(protocol, &registers);
    const char *problem = why_left_out(buffer, protocol, id);
    if (problem) {
        usp_notify(&loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(source->ini.path),
                   "%s is left out: %s", source->name, problem);
        return UNSPOOL_OK;
    }
    cs_span *span = &buffer->spans.items[0];
    span->id = (uint8_t)USP_MAX(id, 0);
    cs_unit *unit = cs_add_unit(buffer, span->units, span->id, protocol);
    if (!unit)
        return usp_fail_memory(loading->error);
    unit->name =
        usp_arena_string(&loading->capture->arena, (source->core ? source->core : source)->name);
    unit->cpu = number_of_core(from, source->core);
    unit->registers = registers;
    unit->profile = profile_of(source->core);
    unit->setup.chain = source->core ? source->core->chain : from->all_dumps;
    return UNSPOOL_OK;
}

/* A section may name devices that the snapshot leaves out, and may lack some that it has. Both at
 * once are likely one device under two names. */
static void warn_of_misnamed(snapshot *from, const cs_ini_section *section, bool cores)
{
    const cs_ini_entry *stray = section ? section->entries : NULL;
    while (stray && device_named(from, stray->key))
        stray = stray->next;
    for (size_t i = 0; stray && i < from->devices.count; i++) {
        const device *listed = from->devices.items[i];
        if (listed->is_core == cores && !cs_ini_entry_named(section, listed->name))
            usp_notify(&from->loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(section->path),
                       "%s is given no %s, while line %u gives one to '%s', which is no device",
                       listed->name, cores ? "source" : "buffer", stray->line, stray->key);
    }
}

static unspool_status attach_sources(snapshot *from, const cs_ini *trace)
{
    const cs_ini_section *cores = cs_ini_section_named(trace, "core_trace_sources");
    for (const cs_ini_entry *entry = cores ? cores->entries : NULL; entry; entry = entry->next) {
        device *source = device_named(from, entry->value);
        if (source)
            source->core = device_named(from, entry->key);
    }
    const cs_ini_section *section = cs_ini_section_named(trace, "source_buffers");
    const cs_capture *capture = from->loading->capture;
    warn_of_misnamed(from, cores, true);
    warn_of_misnamed(from, section, false);
    /* With one buffer the section may be left out. */
    for (size_t i = 0; !section && capture->buffers.count == 1 && i < from->devices.count; i++)
        if (!from->devices.items[i]->is_core)
            USP_TRY(attach_source(from, from->devices.items[i], capture->buffers.items[0]));
    for (const cs_ini_entry *entry = section ? section->entries : NULL; entry;
         entry = entry->next) {
        const device *source = device_named(from, entry->key);
        const char *list = entry->value;
        for (const char *name; source && (name = next_item(from, &list));) {
            cs_buffer *buffer = usp_name_map_get(&from->buffers_by_name, name, strlen(name));
            if (buffer)
                USP_TRY(attach_source(from, source, buffer));
            else
                usp_notify(&from->loading->listener, UNSPOOL_NOTICE_WARNING,
                           USP_IN_FILE(trace->path),
                           "%s is left out: line %u gives it the buffer '%s', and there is none of "
                           "that name",
                           source->name, entry->line, name);
        }
    }
    return UNSPOOL_OK;
}

static unspool_status read_trace(snapshot *from, const char *file)
{
    unspool_error *error = from->loading->error;
    cs_ini trace;
    const cs_ini_section *section;
    const cs_ini_entry *buffers;
    USP_TRY(cs_ini_read(&from->arena, path_of(from, file), &trace, error));
    USP_TRY(require_section(&trace, "trace_buffers", &section, error));
    USP_TRY(cs_ini_require(section, "buffers", &buffers, error));
    const char *list = buffers->value;
    for (const char *name; (name = next_item(from, &list));) {
        if (from->loading->capture->buffers.count == MAX_BUFFERS)
            return usp_fail(error, UNSPOOL_ERROR_LIMIT, cs_ini_place(section, buffers),
                            "more buffers than the limit of %d", MAX_BUFFERS);
        const cs_ini_section *about;
        USP_TRY(require_section(&trace, name, &about, error));
        USP_TRY(read_buffer(from, about));
    }
    return attach_sources(from, &trace);
}

static unspool_status read_snapshot(snapshot *from, const char *path)
{
    unspool_error *error = from->loading->error;
    cs_ini top;
    const cs_ini_section *devices, *trace;
    const cs_ini_entry *metadata;
    USP_TRY(cs_ini_read(&from->arena, path, &top, error));
    const cs_ini_section *about = cs_ini_section_named(&top, "snapshot");
    const cs_ini_entry *version = cs_ini_entry_named(about, "version");
    if (version && strtol(version->value, NULL, 10) != 1)
        return usp_fail(error, UNSPOOL_ERROR_UNSUPPORTED, cs_ini_place(about, version),
                        "the snapshot's version is '%s', and only 1.0 is known", version->value);
    USP_TRY(require_section(&top, "device_list", &devices, error));
    USP_TRY(require_section(&top, "trace", &trace, error));
    USP_TRY(cs_ini_require(trace, "metadata", &metadata, error));
    for (const cs_ini_entry *entry = devices->entries; entry; entry = entry->next) {
        if (from->devices.count == MAX_DEVICES)
            return usp_fail(error, UNSPOOL_ERROR_LIMIT, cs_ini_place(devices, entry),
                            "more devices than the limit of %d", MAX_DEVICES);
        USP_TRY(read_device(from, entry->value));
    }
    USP_TRY(chain_dumps(from));
    return read_trace(from, metadata->value);
}

unspool_status cs_load_snapshot(const cs_loading *loading, const char *path)
{
    static const char top_name[] = "snapshot.ini";
    snapshot from = {.loading = loading};
    size_t length = strlen(path);
    if (strcmp(usp_file_name(path), top_name) == 0)
        length -= sizeof top_name - 1;
    while (length > 1 && path[length - 1] == '/')
        length--;
    from.folder = length ? usp_arena_text(&from.arena, path, length) : ".";
    const char *top = from.folder ? path_of(&from, top_name) : NULL;
    unspool_status status = UNSPOOL_END;
    if (top && *path && usp_is_file(top)) {
        loading->capture->kind = "snapshot";
        status = read_snapshot(&from, top);
    }
    if (from.arena.failed)
        status = usp_fail_memory(loading->error);
    free(from.devices.items);
    usp_name_map_free(&from.devices_by_name);
    usp_name_map_free(&from.buffers_by_name);
    usp_arena_free(&from.arena);
    return status;
}
