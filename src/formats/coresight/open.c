/* From a capture to a source of the trace, with a stream for each unit and a feed for each buffer,
 * or with time for each unit. */
#include "formats/coresight/open.h"

#include <limits.h>
#include <stdio.h>

#include "formats/coresight/feed/iterator.h"
#include "formats/coresight/input/detect.h"
#include "formats/coresight/input/survey.h"
#include "io/file.h"

static cs_capture *capture_of(unspool_source *source)
{
    return USP_CONTAINER(source, cs_capture, source);
}

static void close_source(unspool_source *source)
{
    cs_capture_free(capture_of(source));
}

/* The run reads the pipe; this only waits for it. */
static unspool_status poll_pipe(unspool_source *source, int timeout_ms,
                                const usp_listener *listener, unspool_error *error)
{
    (void)listener;
    (void)error;
    if (timeout_ms)
        usp_channel_wait(capture_of(source)->buffers.items[0]->channel, timeout_ms);
    return UNSPOOL_END;
}

static void restore_device(const unspool_source *source)
{
    usp_channel_restore(USP_CONTAINER(source, cs_capture, source)->buffers.items[0]->channel);
}

static const usp_source_ops file_ops = {.close = close_source};
static const usp_source_ops pipe_ops = {
    .close = close_source, .poll = poll_pipe, .restore = restore_device};

static void leave_out(const cs_loading *loading, cs_buffer *buffer, const cs_unit *unit)
{
    usp_notify(&loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(buffer->path),
               "source %u (%s) is left out: TRCCONFIGR gives loads or stores atoms of their own, "
               "which cannot be followed; --packets lists its packets",
               unit->id, cs_protocol_name(unit->protocol));
    for (size_t i = 0; i < buffer->spans.count; i++)
        if (buffer->spans.items[i].units->by_id[unit->id] == unit)
            buffer->spans.items[i].units->by_id[unit->id] = NULL;
}

static unspool_status add_feed(cs_buffer *buffer, const cs_unit *unit, unspool_error *error)
{
    cs_capture *capture = buffer->capture;
    cs_feed *feed = USP_NEW(&capture->arena, cs_feed);
    if (!feed)
        return usp_fail_memory(error);
    *feed = (cs_feed){{.ops = &cs_feed_ops,
                       .stream = unit ? &unit->stream : NULL,
                       .timed = capture->time_base != CS_UNTIMED,
                       .start = UNSPOOL_NO_TIME,
                       .bytes = buffer->bytes},
                      buffer,
                      unit};
    capture->feed_count++;
    return usp_trace_add_feed(&capture->source, &feed->base, error);
}

/* A pipe can be read only once, so its sources stay in one feed. */
static unspool_status add_feeds(cs_buffer *buffer, unspool_error *error)
{
    if (!buffer->capture->time_base || buffer->channel || !buffer->units.count)
        return add_feed(buffer, NULL, error);
    for (size_t i = 0; i < buffer->units.count; i++)
        USP_TRY(add_feed(buffer, buffer->units.items[i], error));
    return UNSPOOL_OK;
}

/* Adds the protocols that it may have to `*protocols`. */
static unspool_status add_buffer(const cs_loading *loading, cs_buffer *buffer, unsigned *protocols)
{
    cs_capture *capture = loading->capture;
    if (!buffer->channel)
        USP_TRY(cs_survey_buffer(loading, buffer));
    for (size_t i = 0; i < buffer->units.count; i++) {
        cs_unit *unit = buffer->units.items[i];
        cs_configure_unit(capture, unit);
        if (unit->setup.config.loads_or_stores_are_p0 && !unit->setup.packets)
            leave_out(loading, buffer, unit);
        USP_TRY(cs_publish_unit(buffer, unit, loading->error));
        *protocols |= 1u << unit->protocol;
    }
    return add_feeds(buffer, loading->error);
}

/* An ID is unique only among the sources of one sink, and each CPU may have its own sink. */
static bool cpus_share_an_id(const cs_capture *capture)
{
    const cs_unit *first[CS_ID_COUNT] = {0};
    for (size_t i = 0; i < capture->buffers.count; i++) {
        const cs_buffer *buffer = capture->buffers.items[i];
        for (size_t at = 0; at < buffer->units.count; at++) {
            const cs_unit *unit = buffer->units.items[at];
            if (first[unit->id] && first[unit->id]->cpu != unit->cpu)
                return true;
            first[unit->id] = unit;
        }
    }
    return false;
}

static bool may_have_source(const cs_capture *capture, int id)
{
    for (size_t i = 0; i < capture->buffers.count; i++) {
        const cs_buffer *buffer = capture->buffers.items[i];
        if (buffer->channel && buffer->spans.items[0].framing != UNSPOOL_FRAMING_NONE &&
            cs_given_protocol(capture, id))
            return true;
        for (size_t at = 0; at < buffer->units.count; at++)
            if (buffer->units.items[at]->id == id)
                return true;
    }
    return false;
}

/* A register given for a wrong ID leaves the intended source with a default, which may give wrong
 * events. */
static void warn_of_unused_registers(const cs_loading *loading, const char *path)
{
    const unspool_coresight_options *options = &loading->capture->options;
    for (size_t i = 0; i < options->register_count; i++) {
        const unspool_coresight_register *given = &options->registers[i];
        if (given->id != UNSPOOL_EVERY_ID && !may_have_source(loading->capture, given->id))
            usp_notify(&loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(path),
                       "%s is given for source %d, and there is none; IDs are decimal here, and "
                       "0 without frames",
                       given->name, given->id);
    }
}

static void warn_of_unused_options(const cs_loading *loading, const char *path, unsigned protocols)
{
    const unspool_coresight_options *options = &loading->capture->options;
    if (options->skip && loading->capture->has_own_spans)
        usp_notify(&loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(path),
                   "--skip has no effect on a %s file, whose records say where its trace is",
                   loading->capture->kind);
    if (options->packets && options->image_count)
        usp_notify(&loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(path),
                   "--elf and --image have no effect with --packets, which follows no code");
    if (options->write_pointer && !loading->capture->is_raw)
        usp_notify(&loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(path),
                   "--write-pointer has no effect on a %s, whose buffers are in order",
                   loading->capture->kind);
    if (options->itm_prescale && !(options->cpu_hz && cs_bit(protocols, UNSPOOL_PROTOCOL_ITM)))
        usp_notify(&loading->listener, UNSPOOL_NOTICE_WARNING, USP_IN_FILE(path),
                   "--itm-prescale has no effect without --cpu-hz and an ITM source");
}

static unspool_status describe(cs_capture *capture, const char *path, unspool_error *error)
{
    usp_arena *arena = &capture->arena;
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    unspool_env_entry *env = USP_NEW_ARRAY(arena, unspool_env_entry, 3);
    const char *own_path = usp_arena_text(arena, path, length);
    if (!env || !own_path)
        return usp_fail_memory(error);
    env[0] = (unspool_env_entry){.name = "capture", .text = capture->kind};
    env[1] = (unspool_env_entry){.name = "buffers", .number = (int64_t)capture->buffers.count};
    env[2] = (unspool_env_entry){
        .name = "time",
        .text = capture->time_base == CS_BY_CYCLES
                    ? "not exact: the source's last cycle count, or ITM's next local timestamp"
                    : "not exact: the source's last timestamp"};
    capture->source.info = (unspool_source_info){.name = usp_file_name(own_path),
                                                 .path = own_path,
                                                 .format = "CoreSight",
                                                 .env = env,
                                                 .env_count = capture->time_base ? 3 : 2};
    capture->source.capabilities =
        USP_HAS_INSTRUCTIONS | (capture->time_base ? USP_HAS_ROUGH_TIME : 0);
    bool is_pipe = capture->is_raw && capture->buffers.items[0]->channel;
    capture->source.ops = is_pipe ? &pipe_ops : &file_ops;
    return UNSPOOL_OK;
}

static void show_members(cs_capture *capture, const usp_unpacked *unpacked)
{
    for (size_t i = 0; i < capture->buffers.count; i++) {
        cs_buffer *buffer = capture->buffers.items[i];
        buffer->stored_path = usp_unpacked_rename(unpacked, &capture->arena, &buffer->path);
    }
    for (size_t i = 0; i < capture->image.files.count; i++) {
        cs_file *file = capture->image.files.items[i];
        file->stored_path = usp_unpacked_rename(unpacked, &capture->arena, &file->name);
    }
}

static unspool_status suggest(const usp_opening *opening, const char *path, usp_buffer *text)
{
    unspool_open_options quiet = *opening->options;
    quiet.on_notice = NULL;
    cs_capture *capture;
    unspool_status status = cs_capture_load(path, &quiet, true, &capture, opening->error);
    if (status == UNSPOOL_OK && capture->is_raw)
        status = cs_suggest_protocols(capture->buffers.items[0], text, opening->error);
    cs_capture_free(capture);
    return status;
}

/* A bare stream of a CTF trace may happen to fit a protocol. */
static bool lies_beside_metadata(const char *path)
{
    char metadata[PATH_MAX];
    snprintf(metadata, sizeof metadata, "%.*smetadata", (int)(usp_file_name(path) - path), path);
    return usp_is_file(metadata);
}

unspool_status cs_refuse_unnamed(const usp_opening *opening, const char *path)
{
    unspool_coresight_options options;
    USP_TRY(
        usp_copy_options(&options, sizeof options, opening->options->coresight, opening->error));
    bool is_file = strcmp(path, "-") != 0 && usp_is_file(path);
    bool has_options = options.framing || options.profile || options.register_count ||
                       options.image_count || options.skip || options.packets ||
                       options.timestamp_hz || options.cpu_hz || options.write_pointer;
    bool is_meant = is_file ? has_options : usp_needs_channel(path);
    usp_buffer advice = {0};
    unspool_status status = UNSPOOL_END;
    if (is_file && (is_meant || !lies_beside_metadata(path)))
        status = suggest(opening, path, &advice);
    if (status >= 0 && (is_meant || advice.size))
        status = usp_fail(opening->error, is_meant ? UNSPOOL_ERROR_USAGE : UNSPOOL_ERROR_FORMAT,
                          USP_IN_FILE(path), "a raw CoreSight buffer needs --protocol%s%s",
                          advice.size ? ". " : ": ptm, etm3, etm4, ete, stm or itm",
                          usp_buffer_string(&advice));
    usp_buffer_free(&advice);
    return status < 0 ? status : UNSPOOL_END;
}

unspool_status cs_open(const usp_opening *opening, const char *path)
{
    cs_capture *capture;
    unspool_open_options options = *opening->options;
    options.on_notice = opening->listener.function;
    options.context = opening->listener.context;
    unspool_status status = cs_capture_load(path, &options, false, &capture, opening->error);
    if (status != UNSPOOL_OK)
        return status;
    const usp_unpacked *unpacked = &opening->trace->unpacked;
    show_members(capture, unpacked);
    status = describe(capture, usp_unpacked_show(unpacked, &capture->arena, path), opening->error);
    if (status < 0) {
        cs_capture_free(capture);
        return status;
    }
    USP_TRY(usp_trace_add_source(opening->trace, &capture->source, opening->error));
    capture->clock.shift_ns = usp_opening_shift(opening, capture->source.info.path);
    capture->clock.from_epoch = opening->options->force_correlate;
    if (!opening->trace->recurring && !(opening->trace->recurring = usp_recurring_create()))
        return usp_fail_memory(opening->error);
    cs_loading loading = {capture, opening->listener, opening->error};
    capture->shares_ids = cpus_share_an_id(capture);
    unsigned protocols = 0;
    for (size_t i = 0; i < capture->options.protocol_count; i++)
        protocols |= 1u << capture->options.protocols[i].protocol;
    for (size_t i = 0; i < capture->buffers.count; i++)
        USP_TRY(add_buffer(&loading, capture->buffers.items[i], &protocols));
    warn_of_unused_registers(&loading, path);
    warn_of_unused_options(&loading, path, protocols);
    return cs_add_classes(&capture->classes, &capture->source, protocols, capture->options.packets,
                          capture->shares_ids, opening->error);
}
