/* Splits a buffer into the bytes of each trace source. It takes the input in pieces of any size. */
#ifndef CS_FRAMES_SPLITTER_H
#define CS_FRAMES_SPLITTER_H

#include <unspool/coresight.h>

#include "base/buffer.h"
#include "formats/coresight/frames/unpack.h"

#define CS_ID_COUNT 128
#define CS_LAST_ID 111 /* of a source; 0 is padding, and those above are reserved */

/* Where a lane's bytes lay in the file, from `position` up to the next mark. */
typedef struct cs_mark {
    uint64_t offset;
    uint32_t position;
    uint8_t slot; /* the first byte's place in its frame, or CS_NO_SLOT without frames */
} cs_mark;

#define CS_NO_SLOT 0xFF

/* A lane collects the bytes of one source ID. The caller must drop them before they reach 4 GiB. */
typedef struct cs_lane {
    bool keep; /* set by the caller; otherwise the bytes are only counted */
    uint64_t total;
    usp_buffer bytes;
    USP_VECTOR(cs_mark) marks;
} cs_lane;

typedef enum cs_split_stop {
    CS_SPLIT_DONE,    /* all the input was taken */
    CS_SPLIT_BARRIER, /* a frame of four syncs: the recorder lost data here */
    CS_SPLIT_BROKEN   /* a sync inside a frame: data is lost up to the next full sync */
} cs_split_stop;

typedef struct cs_splitter {
    cs_lane lanes[CS_ID_COUNT]; /* by ID; lane 0 also counts the bytes before the first ID */
    bool failed;                /* out of memory */
    uint64_t offset;            /* in the file, of the next byte */
    uint64_t stop_offset;       /* of the last barrier or break */
    uint64_t frames, full_syncs;
    uint8_t gathered; /* bytes of a frame that is not complete yet */

    unspool_framing framing;
    cs_unpack_fn *unpack;
    uint64_t start;
    uint8_t id;
    bool searching;    /* for a full sync */
    uint8_t ones;      /* how many 0xFF bytes of a possible sync have passed */
    bool ends_in_ones; /* the last byte that went into a frame was 0xFF */
    uint8_t frame[CS_FRAME_SIZE];
    uint64_t frame_offsets[CS_FRAME_SIZE];
} cs_splitter;

/* Starts a stretch of input at `offset` in its file, in a zeroed splitter or a used one, whose
 * lanes and counts stay. Without frames all bytes belong to `id`. */
void cs_splitter_start(cs_splitter *splitter, unspool_framing framing, uint64_t offset, uint8_t id);
/* Gives how many bytes it took: all, unless it stops for the caller to note a gap. */
size_t cs_split(cs_splitter *splitter, const uint8_t *bytes, size_t size, cs_split_stop *stop);
void cs_splitter_free(cs_splitter *splitter);

/* Forgets the first `size` bytes of a lane. */
void cs_lane_drop(cs_lane *lane, size_t size);
/* Gives back the memory that a lane does not use. */
void cs_lane_shrink(cs_lane *lane);
/* Copies marks, of which the first covers `start`, so that they count from there. The two ranges
 * may overlap if `to` is not the higher. */
void cs_copy_marks(cs_mark *to, const cs_mark *from, size_t count, size_t start);
/* The index of the mark that covers a position. There is one mark or more. */
size_t cs_mark_at(const cs_mark *marks, size_t count, size_t position);
/* The file offset of a byte that the mark covers. */
uint64_t cs_mark_offset(const cs_mark *mark, size_t position);

#endif
