#include "timeline/packing.h"

#include "base/bytes.h"

/* A piece starts with a byte of these, and of its label's place among the recent ones. */
enum {
    IS_PLAIN = 1,    /* one interval, whose other figures follow from its times and its value */
    KEEPS_VALUE = 2, /* of the piece before it */
    PLACE_SHIFT = 2,
    NEW_LABEL = 31 /* in place of a place; the label follows */
};

void usp_pack_pieces(usp_buffer *bytes, const usp_piece *pieces, size_t count, bool of_counter)
{
    uint32_t recent[NEW_LABEL] = {0};
    usp_piece last = {0};
    for (const usp_piece *piece = pieces; piece < pieces + count; last = *piece++) {
        uint64_t duration = (uint64_t)piece->end - (uint64_t)piece->begin;
        uint32_t label = piece->label, place = label % NEW_LABEL;
        bool is_plain = piece->count == 1 && piece->busy == duration &&
                        piece->greatest == (of_counter ? (uint64_t)piece->value : duration);
        bool keeps_value = piece->value == last.value, is_recent = recent[place] == label;
        recent[place] = label;
        usp_append_varint(bytes, is_plain * IS_PLAIN | keeps_value * KEEPS_VALUE |
                                     (is_recent ? place : NEW_LABEL) << PLACE_SHIFT);
        usp_append_signed_varint(bytes, (uint64_t)piece->begin - (uint64_t)last.end);
        usp_append_varint(bytes, duration);
        if (!is_recent)
            usp_append_varint(bytes, label);
        /* USP_NO_VALUE is common, so it is 0, and the others move up. */
        if (!keeps_value)
            usp_append_varint(bytes,
                              ((uint64_t)piece->value << 1 ^ -(uint64_t)(piece->value < 0)) + 1);
        if (is_plain)
            continue;
        usp_append_varint(bytes, piece->count);
        usp_append_varint(bytes, piece->busy);
        usp_append_varint(bytes, piece->greatest);
    }
}

/* As usp_take_varint(), but with no branch on the length, which the processor cannot foresee. */
USP_INLINE uint64_t take_figure(usp_varint_reader *reader)
{
    uint64_t word = reader->end - reader->at >= 8 ? usp_load_le64(reader->at) : UINT64_MAX;
    uint64_t ends = ~word & 0x8080808080808080;
    if (USP_UNLIKELY(!ends))
        return usp_take_varint(reader);
    reader->at += __builtin_ctzll(ends) / 8 + 1;
    word &= ends ^ (ends - 1);
    word = (word & 0x007F007F007F007F) | (word & 0x7F007F007F007F00) >> 1;
    word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2;
    return (word & 0x000000000FFFFFFF) | (word & 0x0FFFFFFF00000000) >> 4;
}

USP_INLINE uint64_t to_signed(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

void usp_unpack_pieces(usp_varint_reader *bytes, usp_piece *pieces, size_t count, bool of_counter,
                       size_t label_count)
{
    usp_varint_reader own = *bytes, *reader = &own; /* so that it can stay in registers */
    uint32_t recent[NEW_LABEL] = {0};
    uint64_t end = 0, value = 0;
    for (usp_piece *piece = pieces; piece < pieces + count; piece++) {
        size_t head = usp_take_index(reader, (NEW_LABEL + 1) << PLACE_SHIFT);
        uint64_t begin = end + to_signed(take_figure(reader));
        end = begin + take_figure(reader);
        uint32_t label = head >> PLACE_SHIFT == NEW_LABEL
                             ? (uint32_t)usp_take_index(reader, label_count)
                             : recent[head >> PLACE_SHIFT];
        recent[label % NEW_LABEL] = label;
        if (!(head & KEEPS_VALUE))
            value = to_signed(take_figure(reader) - 1);
        uint64_t parts = 1, busy = end - begin, greatest = of_counter ? value : busy;
        if (!(head & IS_PLAIN)) {
            parts = take_figure(reader);
            busy = take_figure(reader);
            greatest = take_figure(reader);
        }
        *piece = (usp_piece){(int64_t)begin, (int64_t)end, busy,          greatest,
                             (int64_t)value, parts,        .label = label};
    }
    *bytes = own;
}
