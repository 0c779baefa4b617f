/* For a consumer that asks for them, one record may be a *reel*, which stands for a row of
 * recurring events without a time. Its `cycles` is their number, and its bytes are a 32-bit offset
 * for each. The classes of one piece differ only in their fields, and a reel has any one of them.
 */
#ifndef USP_MODEL_REELS_H
#define USP_MODEL_REELS_H

#include "model/chunk.h"
#include "model/recurring.h"

#define USP_REEL_EVENTS 64 /* at most */

_Static_assert(USP_RECURRING_SPACING >= USP_SLACK, "a reader's slack holds no other entry");

/* The source may use the low six bits of each for itself. */
USP_INLINE const uint32_t *usp_reel_offsets(const unspool_event *reel)
{
    return (const uint32_t *)(const void *)(reel->packet->data + reel->offset / 8);
}

/* How many events an event's record stands for. */
USP_INLINE size_t usp_events_in(const unspool_event *record)
{
    return record->packet->form == USP_REELS ? record->cycles : 1;
}

/* The record of one event of a reel. */
USP_INLINE unspool_event usp_reel_event(const unspool_event *reel, size_t index)
{
    const usp_packet *piece = reel->packet->unreeled;
    uint32_t offset = usp_reel_offsets(reel)[index] & ~63u;
    return (unspool_event){.time = UNSPOOL_NO_TIME,
                           .packet = piece,
                           .class_index = usp_recurring_key_at(piece->data, offset).class_index,
                           .offset = offset};
}

/* Fetches the reels after this one, which lie behind it and which another processor wrote. */
USP_INLINE void usp_prefetch_reels(const unspool_event *reel)
{
    const size_t size = USP_REEL_EVENTS * sizeof(uint32_t), line = 64;
    for (size_t ahead = 2 * size; ahead < 3 * size; ahead += line)
        __builtin_prefetch((const char *)usp_reel_offsets(reel) + ahead);
}

#endif
