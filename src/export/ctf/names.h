/* The folders and files of a conversion. Readers break ties in time by these names, so they keep
 * the order of the input's; and none leads outside the output folder. */
#ifndef USP_EXPORT_CTF_NAMES_H
#define USP_EXPORT_CTF_NAMES_H

#include "export/ctf/target.h"

/* Sets `folder` and `numbers_streams` for all the sources of a trace that is not live. Gives false
 * when out of memory. */
bool usp_name_targets(const unspool_trace *trace, usp_target *const *targets, size_t count);
/* For a live source, which others may follow. These give NULL when out of memory. */
const char *usp_live_folder(const usp_target *target);
const char *usp_stream_file_name(usp_target *target, const unspool_stream *stream);

#endif
