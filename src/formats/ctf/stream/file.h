/* The bytes of a data or index file, on disk or in memory. No descriptor stays open between
 * reads, so a trace may have more files than the process may open. */
#ifndef USP_FORMATS_CTF_STREAM_FILE_H
#define USP_FORMATS_CTF_STREAM_FILE_H

#include "base/buffer.h"

typedef struct ctf_file {
    const char *path;
    const uint8_t *bytes;    /* NULL if it is on disk */
    uint64_t size;           /* when the trace was opened: what is added later is not read */
    const char *stored_path; /* of an archive's member; else NULL */
} ctf_file;

/* Reads one file at a time. A zeroed one is closed. */
typedef struct ctf_reader {
    const ctf_file *file;
    int descriptor;
    bool is_open;
    int system_error; /* why the last short read was short; 0 at the end of the file */
    usp_buffer window;
    uint64_t window_start;
    size_t read_ahead; /* the least that ctf_reader_view() reads at once */
} ctf_reader;

void ctf_reader_use(ctf_reader *reader, const ctf_file *file);
void ctf_reader_close(ctf_reader *reader);

/* Gives how many bytes it copied. */
size_t ctf_reader_copy(ctf_reader *reader, uint64_t offset, void *bytes, size_t size);
/* Gives the bytes at `offset`, valid until the next view and followed by USP_SLACK. `*size` is at
 * least `wanted` unless the file ends or fails. */
const uint8_t *ctf_reader_view(ctf_reader *reader, uint64_t offset, size_t wanted, size_t *size);
/* Returns the offset of the first byte in [from, end) that is not zero or cannot be read, or else
 * `end`. */
uint64_t ctf_reader_skip_zeros(ctf_reader *reader, uint64_t from, uint64_t end);

#endif
