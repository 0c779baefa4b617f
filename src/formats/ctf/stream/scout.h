/* An event's place follows from the size of the one before it, so a scan mostly waits for memory.
 * The scout cuts the bytes ahead into legs, guesses where an event begins in each, and follows
 * all the legs at once. A leg's places are true if its first is; the sprint takes a leg only when
 * it arrives at that very byte. */
#ifndef USP_FORMATS_CTF_STREAM_SCOUT_H
#define USP_FORMATS_CTF_STREAM_SCOUT_H

#include "formats/ctf/stream/decoder.h"

#define CTF_LEGS 4
#define CTF_LEG_EVENTS 1000

/* An event that has a known ID and a time other than 0, and ends within the walk's limit. */
typedef struct ctf_sighting {
    uint64_t cycles; /* by a clock that stood at 0 before the leg */
    uint32_t start;  /* in bytes */
    uint32_t id;
} ctf_sighting;

typedef struct ctf_legs {
    size_t events; /* in each leg; the next sighting's start is the leg's end */
    ctf_sighting sightings[CTF_LEGS][CTF_LEG_EVENTS + 1];
} ctf_legs;

/* A guess needs times to judge by. */
static inline bool ctf_can_scout(const ctf_short_header *form)
{
    return form->bytewise && form->time.mask && !form->id.offset;
}

/* The first leg begins at the walk's position, and the others about `leg_bytes` apart. Gives false
 * if there is too little ahead, or a guess fails. */
bool ctf_scout(const ctf_stream_decoder *stream, usp_walk *walk, uint64_t leg_bytes,
               ctf_legs *legs);

#endif
