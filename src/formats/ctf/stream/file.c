#include "formats/ctf/stream/file.h"

#include <errno.h>
#include <unistd.h>

#include "io/file.h"
#include "model/chunk.h"

static void close_descriptor(ctf_reader *reader)
{
    if (reader->is_open)
        close(reader->descriptor);
    reader->is_open = false;
}

void ctf_reader_use(ctf_reader *reader, const ctf_file *file)
{
    if (reader->file == file)
        return;
    close_descriptor(reader);
    reader->file = file;
    reader->window.size = 0;
}

void ctf_reader_close(ctf_reader *reader)
{
    close_descriptor(reader);
    usp_buffer_free(&reader->window);
    *reader = (ctf_reader){0};
}

size_t ctf_reader_copy(ctf_reader *reader, uint64_t offset, void *bytes, size_t size)
{
    const ctf_file *file = reader->file;
    reader->system_error = 0;
    size = offset < file->size ? USP_MIN(size, file->size - offset) : 0;
    if (!size)
        return 0;
    if (file->bytes) {
        memcpy(bytes, file->bytes + offset, size);
        return size;
    }
    unspool_error error;
    size_t got = 0;
    if (!reader->is_open)
        reader->is_open = usp_file_open(file->stored_path ? file->stored_path : file->path,
                                        &reader->descriptor, &error) == UNSPOOL_OK;
    if (!reader->is_open ||
        usp_file_read(reader->descriptor, file->path, offset, bytes, size, &got, &error) < 0)
        reader->system_error = error.system_error;
    return got;
}

const uint8_t *ctf_reader_view(ctf_reader *reader, uint64_t offset, size_t wanted, size_t *size)
{
    static const uint8_t nothing[USP_SLACK];
    usp_buffer *window = &reader->window;
    uint64_t left = reader->file->size - USP_MIN(offset, reader->file->size);
    wanted = USP_MIN(wanted, left);
    if (!window->size || offset < reader->window_start ||
        offset + wanted > reader->window_start + window->size) {
        size_t length = USP_MIN(USP_MAX(wanted, reader->read_ahead), left);
        window->size = *size = 0;
        char *room = usp_buffer_reserve(window, length + USP_SLACK);
        if (!room) {
            reader->system_error = ENOMEM;
            return nothing;
        }
        reader->window_start = offset;
        window->size = ctf_reader_copy(reader, offset, room, length);
        memset(room + window->size, 0, USP_SLACK);
    }
    *size = (size_t)(reader->window_start + window->size - offset);
    return (const uint8_t *)window->data + (offset - reader->window_start);
}

uint64_t ctf_reader_skip_zeros(ctf_reader *reader, uint64_t from, uint64_t end)
{
    for (size_t wanted = 256; from < end; wanted = USP_MIN(4 * wanted, 65536)) {
        size_t size, zeros = 0;
        const uint8_t *bytes = ctf_reader_view(reader, from, wanted, &size);
        size = USP_MIN(size, end - from);
        while (size - zeros >= 8 && !usp_load_le64(bytes + zeros))
            zeros += 8;
        while (zeros < size && !bytes[zeros])
            zeros++;
        from += zeros;
        if (zeros < size || !size)
            break;
    }
    return from;
}
