/* A buffer with nothing but the user's options to describe it: a file, a pipe or a device. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "formats/coresight/input/capture.h"
#include "io/file.h"

/* The file's name without its extension. */
static const char *buffer_name(usp_arena *arena, const char *path)
{
    const char *name = usp_file_name(path), *dot = strrchr(name, '.');
    return usp_arena_text(arena, name, dot && dot > name ? (size_t)(dot - name) : strlen(name));
}

static unspool_status open_buffer(cs_capture *capture, const char *path, cs_buffer **buffer,
                                  unspool_error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    const char *name = is_input ? "stdin" : buffer_name(&capture->arena, path);
    *buffer = name ? cs_add_buffer(capture, name, is_input ? "standard input" : path) : NULL;
    if (!*buffer)
        return usp_fail_memory(error);
    if (!is_input)
        return usp_is_file(path) ? UNSPOOL_OK : usp_file_open(path, &(*buffer)->descriptor, error);
    (*buffer)->descriptor = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return (*buffer)->descriptor < 0 ? usp_fail_system(error, errno, (*buffer)->path, "read")
                                     : UNSPOOL_OK;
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

    cs_unit_table *units = buffer->spans.items[0].units;
    bool has_frames = framing != UNSPOOL_FRAMING_NONE;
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
