#include "formats/coresight/input/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

static unspool_status check_id(int id, unspool_error *error)
{
    if (id >= UNSPOOL_EVERY_ID && id <= CS_LAST_ID)
        return UNSPOOL_OK;
    return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                    "%d is no trace source's ID; they go up to %d", id, CS_LAST_ID);
}

static unspool_status refuse_register(const char *name, unspool_error *error)
{
    usp_buffer names = {0};
    for (cs_register which = 0; which < CS_REGISTER_COUNT; which++)
        usp_append_format(&names, "%s%s", which ? ", " : "", cs_register_name(which));
    usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
             "the register '%s' is unknown; those that matter are %s", name,
             usp_buffer_string(&names));
    usp_buffer_free(&names);
    return UNSPOOL_ERROR_USAGE;
}

/* A register that changes nothing may be given, as when a whole dump is passed on. */
static bool is_register_name(const char *name)
{
    static const char *const others[] = {
        "TRCIDR3",  "TRCIDR4",  "TRCIDR5",  "TRCIDR6",  "TRCIDR7",       "TRCIDR9",
        "TRCIDR10", "TRCIDR11", "TRCIDR12", "TRCIDR13", "TRCAUTHSTATUS",
    };
    for (size_t i = 0; i < USP_COUNT(others); i++)
        if (strcasecmp(name, others[i]) == 0)
            return true;
    return cs_register_named(name, strlen(name)) < CS_REGISTER_COUNT;
}

static unspool_status check_rates(const unspool_coresight_options *options, unspool_error *error)
{
    if (options->timestamp_hz && options->cpu_hz)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "--timestamp-hz and --cpu-hz are two ways to tell time, with different "
                        "origins; give one of them");
    uint64_t prescale = options->itm_prescale;
    if (prescale > 1 && prescale != 4 && prescale != 16 && prescale != 64)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "--itm-prescale is 1, 4, 16 or 64, not %" PRIu64, prescale);
    return UNSPOOL_OK;
}

static unspool_status check_options(const unspool_coresight_options *options, unspool_error *error)
{
    bool known = (unsigned)options->framing <= UNSPOOL_FRAMING_NONE &&
                 (unsigned)options->profile <= UNSPOOL_PROFILE_M;
    for (size_t i = 0; i < options->protocol_count; i++) {
        USP_TRY(check_id(options->protocols[i].id, error));
        known &= options->protocols[i].protocol >= UNSPOOL_PROTOCOL_PTM &&
                 options->protocols[i].protocol <= UNSPOOL_PROTOCOL_ITM;
    }
    if (!known)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_NOWHERE,
                        "the framing, the profile or a protocol is unknown");
    for (size_t i = 0; i < options->register_count; i++) {
        const unspool_coresight_register *given = &options->registers[i];
        USP_TRY(check_id(given->id, error));
        if (!given->name || !is_register_name(given->name))
            return refuse_register(given->name ? given->name : "", error);
    }
    return UNSPOOL_OK;
}

static unspool_status take_options(cs_capture *capture, const unspool_open_options *options,
                                   unspool_error *error)
{
    unspool_coresight_options *own = &capture->options;
    usp_arena *arena = &capture->arena;
    USP_TRY(usp_copy_options(own, sizeof *own, options->coresight, error));
    USP_TRY(check_options(own, error));
    USP_TRY(check_rates(own, error));
    capture->time_base = own->timestamp_hz ? CS_BY_TIMESTAMPS
                         : own->cpu_hz     ? CS_BY_CYCLES
                                           : CS_UNTIMED;
    capture->clock.id = capture->clock.identity.name = own->cpu_hz ? "cycles" : "timestamps";
    capture->clock.frequency = own->cpu_hz ? own->cpu_hz : own->timestamp_hz;
    if (own->protocol_count)
        own->protocols =
            usp_arena_copy(arena, own->protocols, own->protocol_count * sizeof *own->protocols);
    unspool_coresight_register *registers =
        USP_NEW_ARRAY(arena, unspool_coresight_register, own->register_count + 1);
    for (size_t i = 0; registers && i < own->register_count; i++) {
        registers[i] = own->registers[i];
        registers[i].name = usp_arena_string(arena, registers[i].name);
    }
    own->registers = registers;
    return arena->failed ? usp_fail_memory(error) : UNSPOOL_OK;
}

static unspool_status load(const cs_loading *loading, const char *path, bool only_bytes)
{
    cs_capture *capture = loading->capture;
    const unspool_coresight_options *options = &capture->options;
    capture->needs_code = !only_bytes && !options->packets;
    unspool_status status = cs_load_snapshot(loading, path);
    if (status == UNSPOOL_END)
        status = cs_load_perf(loading, path);
    if (status == UNSPOOL_END && (only_bytes || options->protocol_count))
        status = cs_load_raw(loading, path);
    if (status != UNSPOOL_OK)
        return status;
    /* The first one given ends up in front. */
    for (size_t i = capture->needs_code ? options->image_count : 0; i-- > 0;) {
        const unspool_coresight_image *image = &options->images[i];
        USP_TRY(cs_image_add_given(&capture->image, image->path, image->is_elf,
                                   image->has_address ? &image->address : NULL, loading->error));
    }
    return capture->arena.failed ? usp_fail_memory(loading->error) : UNSPOOL_OK;
}

unspool_status cs_capture_load(const char *path, const unspool_open_options *options,
                               bool only_bytes, cs_capture **capture, unspool_error *error)
{
    *capture = calloc(1, sizeof **capture);
    if (!*capture)
        return usp_fail_memory(error);
    cs_loading loading = {*capture, {options->on_notice, options->context}, error};
    unspool_status status = cs_image_init(&(*capture)->image, options->sysroot)
                                ? take_options(*capture, options, error)
                                : usp_fail_memory(error);
    if (status == UNSPOOL_OK)
        status = load(&loading, path, only_bytes);
    if (status != UNSPOOL_OK) {
        cs_capture_free(*capture);
        *capture = NULL;
    }
    return status;
}

void cs_capture_free(cs_capture *capture)
{
    if (!capture)
        return;
    for (size_t i = 0; i < capture->buffers.count; i++) {
        cs_buffer *buffer = capture->buffers.items[i];
        usp_channel_close(buffer->channel);
        free(buffer->spans.items);
        free(buffer->losses.items);
        free(buffer->units.items);
    }
    free(capture->buffers.items);
    cs_image_free(&capture->image);
    usp_arena_free(&capture->arena);
    free(capture);
}

cs_buffer *cs_add_buffer(cs_capture *capture, const char *name, const char *path)
{
    cs_buffer *buffer = USP_NEW(&capture->arena, cs_buffer);
    if (!buffer)
        return NULL;
    buffer->capture = capture;
    buffer->name = usp_arena_string(&capture->arena, name);
    buffer->path = usp_arena_string(&capture->arena, path);
    return !capture->arena.failed && USP_PUSH(&capture->buffers, buffer) ? buffer : NULL;
}

cs_unit *cs_add_unit(cs_buffer *buffer, cs_unit_table *table, uint8_t id, unspool_protocol protocol)
{
    cs_unit *unit = USP_NEW(&buffer->capture->arena, cs_unit);
    if (!unit || !USP_PUSH(&buffer->units, unit))
        return NULL;
    unit->index = buffer->units.count - 1;
    unit->id = unit->head[0] = id;
    unit->cpu = CS_NO_CPU;
    unit->protocol = protocol;
    table->by_id[id] = unit;
    return unit;
}

unspool_status cs_add_whole_file(cs_buffer *buffer, unspool_framing framing, unspool_error *error)
{
    cs_capture *capture = buffer->capture;
    uint64_t skip = capture->options.skip, size = UINT64_MAX;
    if (!buffer->channel) {
        struct stat about;
        if (stat(buffer->path, &about) != 0)
            return usp_fail_system(error, errno, buffer->path, "open");
        if (!S_ISREG(about.st_mode))
            return usp_fail(error, UNSPOOL_ERROR_IO, USP_IN_FILE(buffer->path),
                            "a buffer must be a file");
        size = (uint64_t)about.st_size;
    }
    if (skip > size)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(buffer->path),
                        "cannot skip %" PRIu64 " bytes of %" PRIu64, skip, size);
    cs_span whole = {.offset = skip,
                     .size = size - skip,
                     .framing = framing,
                     .units = USP_NEW(&capture->arena, cs_unit_table)};
    return whole.units && USP_PUSH(&buffer->spans, whole) ? UNSPOOL_OK : usp_fail_memory(error);
}

unspool_protocol cs_given_protocol(const cs_capture *capture, int id)
{
    unspool_protocol own = 0, every = 0;
    for (size_t i = 0; i < capture->options.protocol_count; i++) {
        const unspool_coresight_protocol *given = &capture->options.protocols[i];
        if (given->id == id)
            own = given->protocol;
        else if (given->id == UNSPOOL_EVERY_ID)
            every = given->protocol;
    }
    return own ? own : every;
}

static void override_registers(const unspool_coresight_options *options, int id,
                               cs_registers *registers)
{
    for (size_t i = 0; i < options->register_count; i++) {
        const unspool_coresight_register *given = &options->registers[i];
        cs_register which = cs_register_named(given->name, strlen(given->name));
        if (given->id == id && which < CS_REGISTER_COUNT)
            cs_set_register(registers, which, given->value);
    }
}

void cs_configure_unit(const cs_capture *capture, cs_unit *unit)
{
    const unspool_coresight_options *options = &capture->options;
    unspool_protocol given = cs_given_protocol(capture, unit->id);
    if (given)
        unit->protocol = given;
    if (options->profile)
        unit->profile = options->profile;
    override_registers(options, UNSPOOL_EVERY_ID, &unit->registers);
    override_registers(options, unit->id, &unit->registers);
    unit->setup.config = cs_configure(unit->protocol, unit->profile, &unit->registers);
    unit->setup.config.from_first_byte = capture->is_raw && unit->protocol == UNSPOOL_PROTOCOL_ITM;
    unit->setup.packets = options->packets;
    unit->setup.time_base = capture->time_base;
    unit->setup.itm_prescale = (uint8_t)USP_MAX(options->itm_prescale, 1);
}

unspool_status cs_publish_unit(cs_buffer *buffer, cs_unit *unit, unspool_error *error)
{
    cs_capture *capture = buffer->capture;
    unspool_stream_info *info = &unit->stream.info;
    info->name = usp_arena_format(&capture->arena, "%u", unit->id);
    info->description =
        usp_arena_format(&capture->arena, "%s%s%s in %s", cs_protocol_name(unit->protocol),
                         unit->name ? " of " : "", unit->name ? unit->name : "", buffer->name);
    bool needs_name = capture->shares_ids && unit->name;
    unit->setup.title = usp_arena_format(&capture->arena, "source %u (%s%s%s)", unit->id,
                                         cs_protocol_name(unit->protocol), needs_name ? " of " : "",
                                         needs_name ? unit->name : "");
    usp_store_le32(unit->head + 1, unit->cpu);
    unit->stream.clock = capture->time_base ? &capture->clock : NULL;
    unit->stream.has_cpu = unit->cpu != CS_NO_CPU;
    unit->stream.cpu = unit->cpu;
    info->id = unit->id;
    info->begin = info->end = UNSPOOL_NO_TIME;
    if (capture->arena.failed)
        return usp_fail_memory(error);
    return usp_trace_add_stream(&capture->source, &unit->stream, error);
}
