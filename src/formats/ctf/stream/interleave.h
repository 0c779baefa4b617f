/* Files in which the packets of several streams are interleaved, as when all the CPUs of a device
 * send their packets over one link. */
#ifndef USP_FORMATS_CTF_STREAM_INTERLEAVE_H
#define USP_FORMATS_CTF_STREAM_INTERLEAVE_H

#include "formats/ctf/stream/table.h"

/* Call it after ctf_table_build(), with the same grain. If the file holds several streams, this
 * makes `data->shares`, each with its own packet table, and empties the file's table. */
void ctf_split_interleaved(const ctf_decoder *decoder, ctf_data_file *data, uint64_t grain);
/* Builds the table of one of those shares again, with a span for each packet. */
void ctf_share_rebuild(const ctf_decoder *decoder, ctf_data_file *share);
/* Takes all the spans of a stream, in order. Until then, a renumbered span's `sequence` is how many
 * numbers the file skips just before it; those packets count as lost from this stream. */
void ctf_renumber_shares(ctf_spans *spans);

#endif
