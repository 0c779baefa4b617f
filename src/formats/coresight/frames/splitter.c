#include "formats/coresight/frames/splitter.h"

#include <stdlib.h>

#define FULL_SYNC 0x7FFFFFFFu
#define DSTREAM_BLOCK 512
#define DSTREAM_DATA 504
#define RUN_FRAMES 256 /* unpacked in one go */

void cs_splitter_start(cs_splitter *splitter, unspool_framing framing, uint64_t offset, uint8_t id)
{
    splitter->framing = framing;
    splitter->unpack = cs_choose_unpack();
    splitter->start = splitter->offset = offset;
    splitter->id = framing == UNSPOOL_FRAMING_NONE ? id : 0;
    splitter->searching = framing == UNSPOOL_FRAMING_TPIU || framing == UNSPOOL_FRAMING_DSTREAM;
    splitter->gathered = splitter->ones = 0;
    splitter->ends_in_ones = false;
}

void cs_splitter_free(cs_splitter *splitter)
{
    for (size_t id = 0; id < CS_ID_COUNT; id++) {
        usp_buffer_free(&splitter->lanes[id].bytes);
        free(splitter->lanes[id].marks.items);
    }
}

/* The current ID's lane if its bytes are kept, or NULL. */
USP_INLINE cs_lane *kept_lane(cs_splitter *splitter)
{
    cs_lane *lane = &splitter->lanes[splitter->id];
    return lane->keep && (splitter->id || splitter->framing == UNSPOOL_FRAMING_NONE) ? lane : NULL;
}

USP_INLINE uint8_t *reserve(cs_splitter *splitter, cs_lane *lane, size_t room)
{
    uint8_t *out = (uint8_t *)usp_buffer_reserve(&lane->bytes, room);
    splitter->failed |= !out;
    return out;
}

/* Accepts `size` bytes that were written to reserved room. */
USP_INLINE void commit(cs_splitter *splitter, cs_lane *lane, size_t size, uint64_t offset,
                       uint8_t slot)
{
    if (USP_PUSH(&lane->marks, (cs_mark){offset, (uint32_t)lane->bytes.size, slot}))
        lane->bytes.size += size;
    else
        splitter->failed = true;
}

/* Gives slots `from` up to `to` of an unpacked frame to the current ID. */
USP_INLINE void put_slots(cs_splitter *splitter, const uint8_t *data, unsigned from, unsigned to,
                          const uint64_t *offsets, uint64_t offset)
{
    if (from >= to)
        return;
    splitter->lanes[splitter->id].total += to - from;
    cs_lane *lane = kept_lane(splitter);
    uint8_t *out = lane ? reserve(splitter, lane, CS_FRAME_SIZE) : NULL;
    if (!out)
        return;
    memcpy(out, data + from, CS_FRAME_SIZE);
    if (!offsets) {
        commit(splitter, lane, to - from, offset + from, (uint8_t)from);
        return;
    }
    for (unsigned slot = from + 1; slot <= to; slot++) {
        if (slot == to || offsets[slot] != offsets[slot - 1] + 1) {
            commit(splitter, lane, slot - from, offsets[from], (uint8_t)from);
            from = slot;
        }
    }
}

/* One bit for each even byte that announces an ID. */
USP_INLINE unsigned id_flags(const uint8_t *frame)
{
    const uint64_t gather = 0x1000200040008000u; /* moves bit 16 k to bit 60 + k */
    return (unsigned)((usp_load_le64(frame) & CS_ID_FLAGS) * gather >> 60 |
                      (usp_load_le64(frame + 8) & CS_ID_FLAGS) * gather >> 60 << 4);
}

/* `offset` is the frame's place in the file. If syncs split the frame, `offsets` has each byte's.
 */
USP_INLINE void split_frame(cs_splitter *splitter, const uint8_t *frame, const uint64_t *offsets,
                            uint64_t offset)
{
    uint8_t data[2 * CS_FRAME_SIZE] = {0};
    cs_unpack_frame(frame, data);
    unsigned from = 0;
    for (unsigned flags = id_flags(frame); flags; flags &= flags - 1) {
        unsigned pair = (unsigned)__builtin_ctz(flags), slot = 2 * pair;
        put_slots(splitter, data, from, slot, offsets, offset);
        from = slot + 1;
        if (from < CS_FRAME_DATA && frame[CS_FRAME_DATA] >> pair & 1) { /* the change is delayed */
            put_slots(splitter, data, from, from + 1, offsets, offset);
            from++;
        }
        splitter->id = frame[slot] >> 1;
    }
    put_slots(splitter, data, from, CS_FRAME_DATA, offsets, offset);
    splitter->frames++;
}

/* Takes frames without an ID, and gives how many. */
USP_INLINE size_t split_plain(cs_splitter *splitter, const uint8_t *frames, size_t count,
                              uint64_t offset)
{
    size_t done = 0;
    cs_lane *lane = kept_lane(splitter);
    uint8_t *out = lane ? reserve(splitter, lane, (size_t)RUN_FRAMES * CS_FRAME_SIZE) : NULL;
    if (out) {
        done = splitter->unpack(frames, USP_MIN(count, RUN_FRAMES), out);
        commit(splitter, lane, done * CS_FRAME_DATA, offset, 0);
    } else {
        while (done < count && !cs_frame_has_id(frames + done * CS_FRAME_SIZE))
            done++;
    }
    splitter->lanes[splitter->id].total += done * CS_FRAME_DATA;
    splitter->frames += done;
    return done;
}

/* Whether an even byte is 0xFF, which no ID is. */
USP_INLINE bool may_hold_sync(const uint8_t *frame)
{
    const uint64_t even = CS_ID_FLAGS * 0xFF;
    uint64_t low = (usp_load_le64(frame) & even) + CS_ID_FLAGS;
    uint64_t high = (usp_load_le64(frame + 8) & even) + CS_ID_FLAGS;
    return (low | high) & CS_ID_FLAGS << 8;
}

/* Takes whole frames up to one that may hold a sync, and gives how many bytes that was. */
static size_t split_frames(cs_splitter *splitter, const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    while (size - at >= CS_FRAME_SIZE) {
        const uint8_t *frame = bytes + at;
        uint64_t offset = splitter->offset + at;
        if (!cs_frame_has_id(frame)) {
            at += CS_FRAME_SIZE * split_plain(splitter, frame, (size - at) / CS_FRAME_SIZE, offset);
            continue;
        }
        if (may_hold_sync(frame))
            break;
        split_frame(splitter, frame, NULL, offset);
        at += CS_FRAME_SIZE;
    }
    splitter->offset += at;
    if (at)
        splitter->ends_in_ones = bytes[at - 1] == 0xFF;
    return at;
}

static cs_split_stop lose_data(cs_splitter *splitter, cs_split_stop stop, uint64_t offset)
{
    splitter->id = splitter->gathered = 0;
    splitter->stop_offset = offset;
    return stop;
}

static cs_split_stop gather(cs_splitter *splitter, uint8_t byte, uint64_t offset)
{
    splitter->frame_offsets[splitter->gathered] = offset;
    splitter->frame[splitter->gathered++] = byte;
    splitter->ends_in_ones = byte == 0xFF;
    if (splitter->gathered < CS_FRAME_SIZE)
        return CS_SPLIT_DONE;
    splitter->gathered = 0;
    unsigned syncs = 0;
    for (size_t at = 0; at < CS_FRAME_SIZE; at += 4)
        syncs += usp_load_le32(splitter->frame + at) == FULL_SYNC;
    if (syncs == 4)
        return lose_data(splitter, CS_SPLIT_BARRIER, splitter->frame_offsets[0]);
    splitter->full_syncs += syncs;
    split_frame(splitter, splitter->frame, splitter->frame_offsets, 0);
    return CS_SPLIT_DONE;
}

/* One byte from a trace port, where a half sync is FF 7F and a full one FF FF FF 7F. */
static cs_split_stop take_port_byte(cs_splitter *splitter, uint8_t byte, uint64_t offset)
{
    unsigned ones = splitter->ones;
    bool may_start_sync = splitter->searching || ones || splitter->gathered % 2 == 0;
    splitter->ones = byte == 0xFF && may_start_sync ? (uint8_t)USP_MIN(ones + 1, 3) : 0;
    bool ends_full_sync = ones == 3 && byte == 0x7F;
    splitter->full_syncs += ends_full_sync;
    splitter->ends_in_ones &= byte != 0x7F || ones % 2 == 0;
    if (splitter->searching) {
        splitter->searching = !ends_full_sync;
        return CS_SPLIT_DONE;
    }
    if (!ones)
        return splitter->ones ? CS_SPLIT_DONE : gather(splitter, byte, offset);
    if (ones == 1 && byte == 0x7F)
        return CS_SPLIT_DONE;
    if (!splitter->gathered && (ends_full_sync || (byte == 0xFF && ones < 3)))
        return CS_SPLIT_DONE;
    /* After an odd number of bytes is lost, the first byte of a full sync is mistaken for data. */
    splitter->searching = !(splitter->ends_in_ones && ones == 2 && byte == 0x7F);
    if (splitter->ends_in_ones && splitter->ones)
        splitter->ones = 3;
    splitter->ends_in_ones = false;
    return lose_data(splitter, CS_SPLIT_BROKEN, offset - ones);
}

static size_t split_framed(cs_splitter *splitter, const uint8_t *bytes, size_t size,
                           cs_split_stop *stop)
{
    bool aligned = splitter->framing == UNSPOOL_FRAMING_ALIGNED;
    size_t at = 0;
    while (at < size && *stop == CS_SPLIT_DONE) {
        if (!splitter->gathered && !splitter->ones && !splitter->searching)
            at += split_frames(splitter, bytes + at, size - at);
        if (at < size)
            *stop = aligned ? gather(splitter, bytes[at++], splitter->offset++)
                            : take_port_byte(splitter, bytes[at++], splitter->offset++);
    }
    return at;
}

static size_t split_blocks(cs_splitter *splitter, const uint8_t *bytes, size_t size,
                           cs_split_stop *stop)
{
    size_t at = 0;
    while (at < size && *stop == CS_SPLIT_DONE) {
        size_t place = (splitter->offset - splitter->start) % DSTREAM_BLOCK;
        if (place < DSTREAM_DATA) {
            at +=
                split_framed(splitter, bytes + at, USP_MIN(size - at, DSTREAM_DATA - place), stop);
        } else {
            at++;
            splitter->offset++;
        }
    }
    return at;
}

static size_t pass_through(cs_splitter *splitter, const uint8_t *bytes, size_t size)
{
    cs_lane *lane = kept_lane(splitter);
    uint8_t *out = lane && size ? reserve(splitter, lane, size) : NULL;
    if (out) {
        memcpy(out, bytes, size);
        commit(splitter, lane, size, splitter->offset, CS_NO_SLOT);
    }
    splitter->lanes[splitter->id].total += size;
    splitter->offset += size;
    return size;
}

size_t cs_split(cs_splitter *splitter, const uint8_t *bytes, size_t size, cs_split_stop *stop)
{
    *stop = CS_SPLIT_DONE;
    if (splitter->framing == UNSPOOL_FRAMING_NONE)
        return pass_through(splitter, bytes, size);
    if (splitter->framing == UNSPOOL_FRAMING_DSTREAM)
        return split_blocks(splitter, bytes, size, stop);
    return split_framed(splitter, bytes, size, stop);
}

size_t cs_mark_at(const cs_mark *marks, size_t count, size_t position)
{
    size_t low = 0, high = count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (marks[middle].position <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

uint64_t cs_mark_offset(const cs_mark *mark, size_t position)
{
    size_t distance = position - mark->position;
    size_t frames = mark->slot == CS_NO_SLOT ? 0 : (mark->slot + distance) / CS_FRAME_DATA;
    return mark->offset + distance + frames;
}

void cs_copy_marks(cs_mark *to, const cs_mark *from, size_t count, size_t start)
{
    cs_mark first = {cs_mark_offset(from, start), 0, from->slot};
    if (first.slot != CS_NO_SLOT)
        first.slot = (uint8_t)((first.slot + start - from->position) % CS_FRAME_DATA);
    to[0] = first;
    for (size_t i = 1; i < count; i++) {
        to[i] = from[i];
        to[i].position -= (uint32_t)start;
    }
}

void cs_lane_drop(cs_lane *lane, size_t size)
{
    if (size >= lane->bytes.size) {
        lane->bytes.size = lane->marks.count = 0;
        return;
    }
    size_t first = cs_mark_at(lane->marks.items, lane->marks.count, size);
    lane->marks.count -= first;
    cs_copy_marks(lane->marks.items, lane->marks.items + first, lane->marks.count, size);
    lane->bytes.size -= size;
    memmove(lane->bytes.data, lane->bytes.data + size, lane->bytes.size);
}

void cs_lane_shrink(cs_lane *lane)
{
    char *data = realloc(lane->bytes.data, lane->bytes.size + 1);
    if (data) {
        lane->bytes.data = data;
        lane->bytes.capacity = lane->bytes.size + 1;
    }
    cs_mark *marks = reallocarray(lane->marks.items, lane->marks.count + 1, sizeof *marks);
    if (marks) {
        lane->marks.items = marks;
        lane->marks.capacity = lane->marks.count + 1;
    }
}
