/* Groups the folders that were found into traces. Folders with the same identity, such as those of
 * a rotated LTTng session, form one trace. */
#ifndef USP_FORMATS_CTF_STREAM_GROUPING_H
#define USP_FORMATS_CTF_STREAM_GROUPING_H

#include "formats/ctf/stream/source.h"

typedef USP_VECTOR(ctf_data_file) ctf_data_files;

/* Zero it, and set `opening`. */
typedef struct ctf_grouping {
    const usp_opening *opening;
    usp_arena arena; /* also for the caller's paths */
    USP_VECTOR(struct ctf_group *) groups;
    usp_name_map by_identity;
    uint64_t bytes;
    USP_VECTOR(unspool_error) failures;
} ctf_grouping;

/* The folder's paths must last until the grouping is finished. */
unspool_status ctf_grouping_add(ctf_grouping *grouping, ctf_folder folder, ctf_data_files *files,
                                const void *metadata, size_t size);
/* Takes the result of reading one folder. A failure is kept for later: it is reported as damage if
 * another folder can be read, and is an error only if none can. */
unspool_status ctf_grouping_tolerate(ctf_grouping *grouping, unspool_status status);
/* Adds the traces as sources, unless `status` is a failure, and frees the grouping. */
unspool_status ctf_grouping_finish(ctf_grouping *grouping, unspool_status status);

#endif
