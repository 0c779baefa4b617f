/* Pieces as bytes, which serve only this build. */
#ifndef USP_TIMELINE_PACKING_H
#define USP_TIMELINE_PACKING_H

#include "base/varint.h"
#include "timeline/timeline.h"

void usp_pack_pieces(usp_buffer *bytes, const usp_piece *pieces, size_t count, bool of_counter);
/* Fails `bytes` unless each label is below `label_count`. */
void usp_unpack_pieces(usp_varint_reader *bytes, usp_piece *pieces, size_t count, bool of_counter,
                       size_t label_count);

#endif
