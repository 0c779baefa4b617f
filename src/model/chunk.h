/* A chunk: some bytes, and the records that point into them. Sources fill chunks on worker
 * threads; the reader merges their records. */
#ifndef USP_MODEL_CHUNK_H
#define USP_MODEL_CHUNK_H

#include "model/trace.h"

/* This many bytes past the end of any event's data may be read. Their values mean nothing. */
#define USP_SLACK 64

/* What a piece's records point to; see model/recurring.h and model/reels.h. */
typedef enum usp_piece_form {
    USP_OWN_FIELDS,
    USP_RECURRING_FIELDS,
    USP_REELS
} usp_piece_form;

/* What the events of one piece share. A piece is the part of a packet that lies in one chunk. A
 * source without packets makes one for each stream in a chunk, and sets `stream` and `data`. */
typedef struct usp_packet {
    const unspool_stream *stream;
    /* Records' offsets and fields' alignments both count from here. */
    const uint8_t *data;
    /* The packet from its first byte through its context, which starts at bit `context_offset`. */
    const uint8_t *head;
    uint64_t context_offset;
    const uint64_t *keys; /* indexed by a key without USP_KEY_IN_PACKET */
    size_t key_count;     /* the highest index in `keys` */
    /* Of the first event in this piece, selected or not; UNSPOOL_NO_TIME if it has none. */
    int64_t first_time;
    int64_t last_time;  /* likewise, of the packet's last event up to the end of this piece */
    const void *detail; /* the format's own facts, for its writer */
    usp_piece_form form;
    const struct usp_packet *unreeled; /* of reels: the piece that their events are in */
} usp_packet;

/* A record that is no event has one of these in place of a class index. */
enum usp_mark {
    USP_MARK_FIRST = 0x7FFFFF00,
    /* A promise that the feed has no more records before `time`. It is never delivered, and
     * `packet` may be NULL. A source withdraws an event that it has recorded by turning it into a
     * horizon. */
    USP_MARK_HORIZON = USP_MARK_FIRST,
    USP_MARK_NOTICE, /* see usp_record_notice() */
    USP_MARK_PACKET_BEGIN,
    USP_MARK_PACKET_END,
    /* Events of packet->stream are missing from `time` on, up to the `first_time` of its next
     * packet that has one: the tracer discarded them, or damage took them. */
    USP_MARK_GAP,
    USP_MARK_BUNDLE /* stands for many events, and lies in no chunk; see reader/bundles.h */
};

/* A record. Its fields were validated when it was made, so decoding them cannot fail. */
struct unspool_event {
    int64_t time; /* UNSPOOL_NO_TIME if the stream has no clock */
    uint64_t cycles;
    union {
        const usp_packet *packet;
        const unspool_notice *notice;
    };
    uint32_t class_index; /* or a usp_mark */
    uint32_t offset;      /* in bits from packet->data; a multiple of the class's `align` */
};

/* Every notice of a record is the first member of this. A record of its own ends a batch, which is
 * too dear for what may come a million times. */
typedef struct usp_repeated_notice {
    unspool_notice first;
    int64_t *offsets; /* at which it is given again, right after the first */
    size_t repeats;
} usp_repeated_notice;

USP_INLINE const usp_repeated_notice *usp_repeats_of(const unspool_notice *of_record)
{
    return (const usp_repeated_notice *)of_record;
}

/* Events that were counted in place of being recorded. */
struct usp_counted {
    const unspool_stream *stream;
    uint64_t events;
    int64_t first, last; /* the least and the greatest time, or UNSPOOL_NO_TIME */
};

/* From one record's time to the next one's. It is none unless `from` is the greater. */
struct usp_step_back {
    int64_t from, to;
};

typedef struct usp_chunk {
    /* The source appends records, and stops when there is no room. A feed without time gets 256
     * records and 4 KiB or more. `bytes` is 64-byte aligned, and has USP_SLACK past its capacity.
     */
    unspool_event *records;
    size_t count, capacity;
    uint8_t *bytes;
    size_t byte_capacity;
    usp_arena arena;      /* for packets and notices; emptied with the chunk */
    uint64_t input_bytes; /* the input that it covers, for progress */
    void *detail;         /* passes from a job's fill() to its feed's join() */
    bool is_doubtful;     /* a read failed, so another reading may give other records */

    /* Only the reader uses these. */
    struct usp_chunk *next;
    struct usp_counted counted;
    struct usp_bundle *bundles;
    struct { /* of its records before the selection; see reader/disorder.h */
        bool has_records;
        int64_t first, last;
        struct usp_step_back back;
    } order;
} usp_chunk;

USP_INLINE bool usp_record_is_event(const unspool_event *record)
{
    return record->class_index < USP_MARK_FIRST;
}

USP_INLINE const unspool_notice *usp_record_notice(const unspool_event *record)
{
    return record->class_index == USP_MARK_NOTICE ? record->notice : NULL;
}

/* Whether it tells of a place at which an unknown number of events was lost. */
USP_INLINE bool usp_is_overflow(const unspool_notice *notice)
{
    return notice->kind == UNSPOOL_NOTICE_LOST_EVENTS && !notice->count;
}

USP_INLINE const unspool_class *usp_event_class(const unspool_event *event)
{
    return usp_trace_class(event->packet->stream->info.source->trace, event->class_index);
}

/* The event's time by its own host's clock, before any shift or alignment. */
static inline int64_t usp_recorded_time(const unspool_event *event)
{
    const usp_clock *clock = event->packet->stream->clock;
    if (!clock || !(clock->shift_ns || usp_clock_is_corrected(clock)))
        return event->time;
    usp_clock own = *clock;
    own.shift_ns = 0;
    own.correction = (usp_correction){0};
    return usp_clock_time(&own, event->cycles);
}

usp_chunk *usp_chunk_create(size_t byte_capacity, size_t record_capacity);
void usp_chunk_destroy(usp_chunk *chunk);
/* The same for a list that is linked by `next`. */
void usp_chunk_destroy_all(usp_chunk *first);
/* Makes room for one huge event. The bytes are lost, so no record may point to them. */
bool usp_chunk_grow_bytes(usp_chunk *chunk, size_t byte_capacity);
/* Makes room for `more` records past the count, as a join() that inserts some needs. */
bool usp_chunk_grow_records(usp_chunk *chunk, size_t more);

/* These grow the records if needed. When out of memory they set arena.failed, which the reader
 * checks, and usp_chunk_notice() returns NULL. The caller may fill in more of the notice. */
void usp_chunk_mark(usp_chunk *chunk, enum usp_mark mark, int64_t time, const usp_packet *packet);
unspool_notice *usp_chunk_notice(usp_chunk *chunk, unspool_notice_kind kind, int64_t time,
                                 const unspool_stream *stream, usp_place place, const char *format,
                                 ...) USP_PRINTF(6, 7);
/* Has one of the chunk's notices given once more, for another offset. */
void usp_chunk_repeat_notice(usp_chunk *chunk, unspool_notice *notice, int64_t offset);

#endif
