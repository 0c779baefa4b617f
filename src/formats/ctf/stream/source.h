/* CTF traces as sources. */
#ifndef USP_FORMATS_CTF_STREAM_SOURCE_H
#define USP_FORMATS_CTF_STREAM_SOURCE_H

#include "formats/ctf/stream/stream.h"
#include "io/search.h"

/* Every source with USP_HAS_CTF_PACKETS starts with this, live ones too. */
typedef struct ctf_source {
    unspool_source source;
    const ctf_decoder *decoder; /* of the newest metadata */
    ctf_data_file *files;       /* in path order; none for a live source */
    size_t file_count;
} ctf_source;

/* Gives NULL for a source of another format. */
const ctf_source *ctf_source_of(const unspool_source *source);

/* Fills in what the schema tells of the source, all but its name and path, and applies the user's
 * options to the schema's clocks. */
void ctf_source_describe(ctf_source *source, ctf_schema *schema, int64_t shift_ns);

/* Puts all the clocks of a stored trace on a reference's. Ignores a source of another kind. No
 * cursor may be open. */
void ctf_source_align(unspool_source *base, const usp_correction *correction);

/* One folder of a trace: a metadata file and the data files beside it. */
typedef struct ctf_folder {
    const char *path;
    const char *relative_path; /* from the user's argument down; may be empty */
    ctf_data_file *files;
    size_t file_count;
} ctf_folder;

/* Adds the trace that these folders, in path order, make up. It copies them, and owns the schema
 * even on failure. `grain` is as for ctf_table_build(). */
unspool_status ctf_source_add(const usp_opening *opening, ctf_schema *schema,
                              const ctf_folder *folders, size_t count, uint64_t grain);

/* Adds the traces in these folders. An input may also be a trace's metadata file. */
unspool_status ctf_open_folders(const usp_opening *opening, const usp_input *inputs, size_t count);

/* Adds a trace whose streams are these files, and owns the schema even on failure. */
unspool_status ctf_open_files(const usp_opening *opening, ctf_schema *schema,
                              const char *const *paths, size_t count);

/* A file of a trace that is not on disk. Its name is as in a trace's folder, such as "metadata" or
 * "index/chan_0.idx". */
typedef struct ctf_memory_file {
    const char *name;
    const void *bytes;
    size_t size;
} ctf_memory_file;

/* Adds a trace whose files are in memory, and copies them. Messages name them `path`/NAME. */
unspool_status ctf_open_memory(const usp_opening *opening, const char *path,
                               const ctf_memory_file *parts, size_t count);

#endif
