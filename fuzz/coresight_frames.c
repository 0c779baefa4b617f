/* The frame splitter, which must find the same whether it gets its input whole or in pieces, and
 * with or without the vector path. The first byte picks the framing and the size of a piece. */
#include <stdlib.h>

#include "formats/coresight/frames/splitter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static cs_splitter *split(unspool_framing framing, const uint8_t *data, size_t size, size_t piece)
{
    cs_splitter *splitter = calloc(1, sizeof *splitter);
    if (!splitter)
        abort();
    cs_splitter_start(splitter, framing, 0, 0);
    if (piece < size)
        splitter->unpack = cs_unpack_portable;
    for (size_t id = 0; id < CS_ID_COUNT; id++)
        splitter->lanes[id].keep = true;
    cs_split_stop stop;
    for (size_t at = 0; at < size;)
        at += cs_split(splitter, data + at, USP_MIN(piece, size - at), &stop);
    return splitter;
}

static uint64_t offset_of(const cs_lane *lane, size_t position)
{
    const cs_mark *marks = lane->marks.items;
    return cs_mark_offset(&marks[cs_mark_at(marks, lane->marks.count, position)], position);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    unspool_framing framing = UNSPOOL_FRAMING_ALIGNED + (data[0] & 3);
    cs_splitter *whole = split(framing, data + 1, size - 1, size);
    cs_splitter *pieces = split(framing, data + 1, size - 1, 1 + (data[0] >> 2));
    for (size_t id = 0; id < CS_ID_COUNT; id++) {
        const cs_lane *a = &whole->lanes[id], *b = &pieces->lanes[id];
        if (a->total != b->total || a->bytes.size != b->bytes.size)
            abort();
        for (size_t i = 0; i < a->bytes.size; i++) {
            uint64_t offset = offset_of(a, i);
            if (a->bytes.data[i] != b->bytes.data[i] || offset != offset_of(b, i) ||
                offset >= size - 1 || (data[1 + offset] ^ (uint8_t)a->bytes.data[i]) > 1)
                abort();
        }
    }
    cs_splitter_free(whole);
    cs_splitter_free(pieces);
    free(whole);
    free(pieces);
    return 0;
}
