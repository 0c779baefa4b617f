#include "formats/ctf/stream/scout.h"

#include "formats/ctf/stream/stride.h"

/* A shorter leg does not repay its guess. */
#define SHORTEST_LEG 2048
#define MOST_PLACES_TRIED 256
#define EVENTS_OF_A_GUESS 5

typedef struct scout {
    const ctf_stream_decoder *stream;
    usp_walk *walk;
    uint64_t
        last; /* of an event that begins up to here, the header and a string's start can be read */
    uint64_t ends[CTF_LEGS];
    bool has_met_text;
} scout;

static USP_NOINLINE uint64_t careful_end(const scout *self, uint64_t start, uint64_t id)
{
    uint64_t bytes = self->stream->strides[id].bytes;
    return bytes ? start + bytes : ctf_varying_end(self->stream, self->walk, start, id);
}

/* Gives the end of a few events from `start` on, if their IDs are known and their times close
 * together; else 0. */
static uint64_t try_place(scout *self, uint64_t start)
{
    const ctf_stream_decoder *stream = self->stream;
    const ctf_short_header *form = &stream->short_header;
    uint64_t before = 0;
    bool has_text = false;
    for (size_t i = 0; i < EVENTS_OF_A_GUESS; i++) {
        if (start > self->last)
            return 0;
        uint64_t id = ctf_bytewise_field(&form->id, self->walk->data, start) & form->id.mask;
        uint64_t time = ctf_bytewise_field(&form->time, self->walk->data, start) & form->time.mask;
        if (id >= form->id_count || !time ||
            (i && ((time - before) & form->time.mask) > USP_MIN(time, form->time.mask / 32)))
            return 0;
        before = time;
        has_text |= !stream->text_strides[id].has_no_text;
        start = careful_end(self, start, id);
    }
    self->has_met_text |= has_text;
    return start <= self->last ? start : 0;
}

static uint64_t guess_place(scout *self, uint64_t from)
{
    uint64_t place = 0;
    for (size_t i = 0; !place && i < MOST_PLACES_TRIED; i++)
        place = try_place(self, from + i);
    return place;
}

/* Where strings are common, it looks for a NUL in every event. That costs less than a branch which
 * is often mispredicted. Gives a place past every limit if it cannot tell. */
USP_INLINE uint64_t quick_end(const ctf_text_stride *stride, const uint8_t *data, uint64_t start,
                              bool expects_text)
{
    if (!expects_text)
        return USP_LIKELY(stride->has_no_text) ? start + stride->bytes : USP_NO_LIMIT;
    uint32_t nuls = ctf_find_nuls(data + start + stride->text_at) | stride->has_no_text;
    return USP_LIKELY(nuls) ? start + stride->bytes + (unsigned)__builtin_ctz(nuls) : USP_NO_LIMIT;
}

/* Goes on until some leg is at its end, or meets an event that is not ordinary. */
USP_INLINE size_t follow(const scout *self, ctf_legs *legs, bool expects_text)
{
    const ctf_text_stride *strides = self->stream->text_strides;
    const ctf_short_header form = self->stream->short_header;
    const uint8_t *data = self->walk->data;
    uint64_t starts[CTF_LEGS], cycles[CTF_LEGS] = {0};
    for (size_t leg = 0; leg < CTF_LEGS; leg++)
        starts[leg] = legs->sightings[leg][0].start;
    for (size_t events = 0; events < CTF_LEG_EVENTS; events++) {
#pragma GCC unroll 4
        for (size_t leg = 0; leg < CTF_LEGS; leg++) {
            uint64_t start = starts[leg], id = usp_load_le64(data + start) & form.id.mask;
            uint64_t time = ctf_bytewise_field(&form.time, data, start) & form.time.mask;
            if (USP_UNLIKELY(id >= form.id_count) || USP_UNLIKELY(!time) ||
                __builtin_add_overflow(cycles[leg], (time - cycles[leg]) & form.time.mask,
                                       &cycles[leg]))
                return events;
            uint64_t end = quick_end(&strides[id], data, start, expects_text);
            if (USP_UNLIKELY(end > self->ends[leg]) &&
                (end = careful_end(self, start, id)) > self->ends[leg])
                return events;
            ctf_sighting *seen = &legs->sightings[leg][events];
            seen->cycles = cycles[leg];
            seen->id = (uint32_t)id;
            seen[1].start = (uint32_t)(starts[leg] = end);
        }
    }
    return CTF_LEG_EVENTS;
}

USP_HOT static size_t follow_legs(const scout *self, ctf_legs *legs)
{
    return self->has_met_text ? follow(self, legs, true) : follow(self, legs, false);
}

bool ctf_scout(const ctf_stream_decoder *stream, usp_walk *walk, uint64_t leg_bytes, ctf_legs *legs)
{
    uint64_t position = walk->position, first = position / 8, ahead = walk->limit / 8 - first;
    uint64_t margin = USP_MAX(stream->short_header.size / 8, CTF_FARTHEST_TEXT);
    leg_bytes = USP_MIN(leg_bytes, ahead / CTF_LEGS);
    if (leg_bytes < USP_MAX(SHORTEST_LEG, margin))
        return false;
    scout self = {.stream = stream, .walk = walk, .last = first + ahead - margin};
    self.ends[CTF_LEGS - 1] = self.last;
    legs->sightings[0][0].start = (uint32_t)first;
    bool has_guessed = true;
    for (size_t leg = 1; leg < CTF_LEGS && has_guessed; leg++) {
        self.ends[leg - 1] = guess_place(&self, first + leg * leg_bytes);
        legs->sightings[leg][0].start = (uint32_t)self.ends[leg - 1];
        has_guessed = self.ends[leg - 1] > legs->sightings[leg - 1][0].start;
    }
    legs->events = has_guessed ? follow_legs(&self, legs) : 0;
    walk->position = position;
    return legs->events > 0;
}
