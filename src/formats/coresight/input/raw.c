/* A buffer with nothing but the user's options to describe it: a file or a channel. */
#include <inttypes.h>

#include "formats/coresight/input/detect.h"
#include "io/file.h"

/* The file's name without its extension. */
static const char *buffer_name(usp_arena *arena, const char *path)
{
    const char *name = usp_file_name(path),
               *dot = strchr(name, ':') && usp_needs_channel(path) ? NULL : strrchr(name, '.');
    return usp_arena_text(arena, name, dot && dot > name ? (size_t)(dot - name) : strlen(name));
}

static unspool_status open_buffer(cs_capture *capture, const char *path, cs_buffer **buffer,
                                  unspool_error *error)
{
    usp_channel *channel = NULL;
    if (usp_needs_channel(path))
        USP_TRY(usp_channel_open(path, &channel, error));
    const char *name = strcmp(path, "-") == 0 ? "stdin" : buffer_name(&capture->arena, path);
    *buffer =
        name ? cs_add_buffer(capture, name, channel ? usp_channel_name(channel) : path) : NULL;
    if (!*buffer) {
        usp_channel_close(channel);
        return usp_fail_memory(error);
    }
    (*buffer)->channel = channel;
    return UNSPOOL_OK;
}

/* A ring's oldest byte is the one that would be written next. */
static unspool_status unwrap(cs_buffer *buffer, uint64_t pointer, unspool_error *error)
{
    cs_span *older = &buffer->spans.items[0], newer = *older;
    if (buffer->channel)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(buffer->path),
                        "--write-pointer needs a file, since a ring is not read from its start");
    if (pointer > older->size)
        return usp_fail(error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(buffer->path),
                        "the write pointer %" PRIu64 " lies past the buffer's %" PRIu64
                        " bytes; if it is an address, subtract the buffer's own",
                        pointer, older->size);
    older->offset += pointer;
    older->size -= pointer;
    newer.size = pointer;
    newer.continues = true;
    return USP_PUSH(&buffer->spans, newer) ? UNSPOOL_OK : usp_fail_memory(error);
}

unspool_status cs_load_raw(const cs_loading *loading, const char *path)
{
    cs_capture *capture = loading->capture;
    const unspool_coresight_options *options = &capture->options;
    if (usp_is_folder(path))
        return UNSPOOL_END;
    capture->kind = "raw buffer";
    capture->is_raw = true;
    cs_buffer *buffer;
    unspool_framing framing = options->framing ? options->framing : UNSPOOL_FRAMING_ALIGNED;
    USP_TRY(open_buffer(capture, path, &buffer, loading->error));
    USP_TRY(cs_add_whole_file(buffer, framing, loading->error));
    if (options->write_pointer)
        USP_TRY(unwrap(buffer, options->write_pointer, loading->error));
    if (!buffer->channel && cs_seeks_framing(capture))
        USP_TRY(cs_detect_file_framing(loading, buffer));

    cs_unit_table *units = buffer->spans.items[0].units;
    bool has_frames = buffer->spans.items[0].framing != UNSPOOL_FRAMING_NONE;
    for (size_t i = 0; i < options->protocol_count; i++) {
        int id = options->protocols[i].id;
        if (id != UNSPOOL_EVERY_ID && (id != 0) != has_frames)
            return usp_fail(loading->error, UNSPOOL_ERROR_USAGE, USP_IN_FILE(buffer->path),
                            has_frames ? "ID %d is padding in a buffer of frames; a buffer without "
                                         "them needs --framing none"
                                       : "a buffer without frames has no source %d; name the "
                                         "protocol without an ID",
                            id);
        if (!has_frames)
            id = 0;
        if (id != UNSPOOL_EVERY_ID && !units->by_id[id] &&
            !cs_add_unit(buffer, units, (uint8_t)id, options->protocols[i].protocol))
            return usp_fail_memory(loading->error);
    }
    return UNSPOOL_OK;
}
