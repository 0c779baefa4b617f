/* Where a decoder's events go: they are counted, and unless that is enough, written to a chunk. */
#ifndef CS_EVENTS_OUTPUT_H
#define CS_EVENTS_OUTPUT_H

#include "formats/coresight/code/blocks.h"
#include "formats/coresight/events/classes.h"
#include "formats/coresight/events/time.h"
#include "model/reels.h"

#define CS_RANGE_BYTES 24 /* without cycles and place */
/* Before the fields of an exception or a context lies a value that is no field: the return address
 * that ETMv3 implies, or whether the decoder has just started. It is the `value` of cs_put(), or
 * CS_NO_ADDRESS without CS_HAS_VALUE. */
#define CS_IMPLIED_BYTES 8
#define CS_NO_ADDRESS UINT64_MAX

/* The `detail` of every packet: where the addresses of its events are to be looked up. */
typedef struct cs_code {
    cs_image *image;
    cs_space space;
} cs_code;

/* The counts from decoding some stretch of trace. */
typedef struct cs_tally {
    const unspool_stream *stream; /* set only in the sum for a whole source */
    uint64_t events[CS_SHAPE_COUNT];
    uint64_t syncs, bad_packets;
    uint64_t unsynced;       /* bytes before the first sync, which were passed over */
    uint64_t strays;         /* bytes that fit no packet, where a source is read without a sync */
    uint64_t contradictions; /* times that the trace went where the image's code cannot */
    uint64_t first_contradiction; /* the last address that the trace gave up to the first one */
    uint64_t pieces;              /* how many decoded pieces are summed here */
    uint64_t first_missing;       /* the address of the first no_image event */
    cs_space missing_space;
} cs_tally;

/* A zeroed output only counts events, and drops notices. */
typedef struct cs_output {
    usp_chunk *chunk;    /* for notices */
    void *const *wanted; /* by class index; NULL if no records are to be made */
    const cs_classes *classes;
    const unspool_stream *stream;
    const uint8_t *head; /* the packets' context */
    cs_time_base time_base;
    const cs_config *config;
    bool bundles_overflows;
    cs_code code;
    usp_recurring *recurring; /* or NULL */
    bool makes_reels;

    unspool_notice *last_overflow;
    size_t overflows;
    bool records_ranges;
    bool spilled; /* the chunk's bytes ran out, so `next` is in its arena */
    const usp_packet *packet;
    /* The same, for ranges whose fields are in `recurring`, and for reels of them. */
    const usp_packet *kept_packet, *reel_packet;
    uint8_t *next, *end;
    cs_tally tally;
} cs_output;

/* Call it once the members up to `makes_reels` are set. The chunk has no records. */
void cs_output_start(cs_output *output);
void cs_output_set_space(cs_output *output, cs_space space);

/* Whether the chunk is nearly full. A decoder may still go on, and the chunk then grows. */
USP_INLINE bool cs_output_is_full(const cs_output *output)
{
    return output->wanted && (output->spilled || output->end - output->next < 2048 ||
                              output->chunk->capacity - output->chunk->count < 80);
}

/* Tells the analyses that some of the stream's events are missing here. */
void cs_mark_gap(usp_chunk *chunk, const unspool_stream *stream, int64_t time);

/* `place` may be NULL. */
void cs_put_placed(cs_output *output, cs_shape_id shape, const cs_packet *values,
                   const cs_place *place);
/* Cycles are left out if they are 0. */
void cs_put_range(cs_output *output, const cs_block *block, bool executed, uint32_t cycles,
                  const cs_place *place);

USP_INLINE void cs_put(cs_output *output, cs_shape_id shape, const cs_packet *values)
{
    if (output->wanted)
        cs_put_placed(output, shape, values, NULL);
    else
        output->tally.events[shape]++;
}

/* Puts a range's fields in the recurring store, and gives a word for cs_write_kept_range(); or 0 if
 * it cannot. The word is the record's offset, with the cs_place_level in its low bits. */
uint32_t cs_keep_range(const cs_output *output, const cs_block *block, bool executed,
                       const cs_place *place);

/* Member by member: copying a whole record that was just put together stalls the processor. */
USP_INLINE void cs_write_record(unspool_event *record, const usp_packet *packet,
                                uint32_t class_index, uint32_t offset)
{
    record->time = UNSPOOL_NO_TIME;
    record->cycles = 0;
    record->packet = packet;
    record->class_index = class_index;
    record->offset = offset;
}

/* `first_class` is that of the shape CS_RANGE. */
USP_INLINE void cs_write_kept_range(unspool_event *record, const usp_packet *kept_packet,
                                    uint32_t first_class, uint32_t kept)
{
    cs_write_record(record, kept_packet, first_class + (kept & 7), kept & ~7u);
}

/* Like cs_put_range() without cycles for each, in an output that records ranges. Each starts where
 * the one before leads by the code, unless that ends in an indirect branch; the readers of reels
 * rely on it. */
void cs_put_kept_ranges(cs_output *output, const uint32_t *kept, size_t count);

/* How many more such ranges fit the chunk as it is. */
USP_INLINE size_t cs_room_for_ranges(const cs_output *output)
{
    size_t records = output->chunk->capacity - output->chunk->count;
    return output->makes_reels ? USP_MIN((size_t)(output->end - output->next) / sizeof(uint32_t),
                                         records * USP_REEL_EVENTS)
                               : records;
}

#endif
