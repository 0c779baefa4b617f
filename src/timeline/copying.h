/* From one timeline to another that was started with the same analyses, directly or as bytes. */
#ifndef USP_TIMELINE_COPYING_H
#define USP_TIMELINE_COPYING_H

#include "base/varint.h"
#include "timeline/timeline.h"

/* These add to `to` what it lacks for them. When out of memory they set its `failed`. */
usp_timeline_lane *usp_timeline_copy_lane(usp_timeline *to, const usp_timeline_lane *lane);
uint32_t usp_timeline_copy_label(usp_timeline *to, const usp_timeline_label *label);
void usp_timeline_copy_piece(usp_timeline *to, const usp_timeline *from,
                             const usp_timeline_row *row, const usp_piece *piece);
/* Gives the owner the names that it has in `from`, if it is there. */
void usp_timeline_copy_names(usp_timeline *to, usp_timeline_owner *owner, const usp_timeline *from);

/* Whether each lane and label of `first` has the same index in `timeline`. */
bool usp_timeline_starts_as(const usp_timeline *timeline, const usp_timeline *first);

/* The bytes serve only this build. The second fills an empty timeline, or fails the reader. */
void usp_timeline_encode(usp_buffer *bytes, const usp_timeline *timeline);
void usp_timeline_decode(usp_varint_reader *reader, usp_timeline *timeline);

#endif
