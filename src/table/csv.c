#include "table/csv.h"

#include "base/text.h"
#include "table/cell.h"

#define BLOCK sizeof(usp_byte_vector)

/* The bytes that are not printable ASCII. Those from 0x80 on are negative here. */
USP_INLINE usp_byte_vector unusual_in(usp_byte_vector block)
{
    return (block < ' ') | (block == 0x7F);
}

USP_INLINE usp_byte_vector separators_in(usp_byte_vector block)
{
    return (block == ',') | (block == ';') | (block == '"');
}

USP_INLINE uint32_t copy_word(char *out, const char *text, size_t at)
{
    uint32_t word = usp_load_le32(text + at);
    usp_store_le32(out + at, word);
    return word;
}

/* Copies a text of 4 bytes or more as long as it is printable ASCII that needs no quotes. Gives the
 * block in which it stopped, or the last. The last loads overlap, so that none passes the end. */
USP_INLINE usp_byte_vector copy_plain(char *out, const char *text, size_t size)
{
    typedef uint32_t words __attribute__((vector_size(BLOCK)));
    if (size < BLOCK) {
        size_t step = size / 8 * 4, last = size - 4;
        return (usp_byte_vector)(words){copy_word(out, text, 0), copy_word(out, text, step),
                                        copy_word(out, text, last - step),
                                        copy_word(out, text, last)};
    }
    for (size_t at = 0;; at = USP_MIN(at + BLOCK, size - BLOCK)) {
        usp_byte_vector block;
        memcpy(&block, text + at, BLOCK);
        memcpy(out + at, &block, BLOCK);
        if (at == size - BLOCK || usp_match_bits(unusual_in(block) | separators_in(block)))
            return block;
    }
}

USP_INLINE usp_byte_vector shuffle(usp_byte_vector block, usp_byte_vector places)
{
#ifdef __clang__
    for (size_t i = 0; i < BLOCK; i++)
        places[i] = block[places[i]];
    return places;
#else
    return __builtin_shuffle(block, places);
#endif
}

/* Writes the half of a block that starts at `start`, with the bytes twice that have a bit in
 * `quotes`. A loop over the quotes would be mispredicted in each half. */
USP_INLINE char *put_half(char *out, usp_byte_vector block, unsigned quotes, unsigned start)
{
    /* By four bits of `quotes`: the place in the four bytes that each byte comes from. */
    static const uint8_t places[16][8] = {
        {0, 1, 2, 3},       {0, 0, 1, 2, 3},       {0, 1, 1, 2, 3},       {0, 0, 1, 1, 2, 3},
        {0, 1, 2, 2, 3},    {0, 0, 1, 2, 2, 3},    {0, 1, 1, 2, 2, 3},    {0, 0, 1, 1, 2, 2, 3},
        {0, 1, 2, 3, 3},    {0, 0, 1, 2, 3, 3},    {0, 1, 1, 2, 3, 3},    {0, 0, 1, 1, 2, 3, 3},
        {0, 1, 2, 2, 3, 3}, {0, 0, 1, 2, 2, 3, 3}, {0, 1, 1, 2, 2, 3, 3}, {0, 0, 1, 1, 2, 2, 3, 3}};
    typedef uint64_t halves __attribute__((vector_size(BLOCK)));
    const uint64_t each_byte = 0x0101010101010101;
    unsigned first = quotes >> start & 15, second = quotes >> (start + 4) & 15;
    uint64_t from[2];
    memcpy(&from[0], places[first], 8);
    memcpy(&from[1], places[second], 8);
    halves within = {from[0], from[1]}, origins = {start * each_byte, (start + 4) * each_byte};
    halves spread = (halves)shuffle(block, (usp_byte_vector)(within + origins));
    memcpy(out, &(uint64_t){spread[0]}, 8);
    out += 4 + __builtin_popcount(first);
    memcpy(out, &(uint64_t){spread[1]}, 8);
    return out + 4 + __builtin_popcount(second);
}

/* Copies a text of a block or more with its quotes doubled. Gives NULL unless it is all printable
 * ASCII. */
USP_INLINE char *put_doubling_quotes(char *out, const char *text, size_t size)
{
    usp_byte_vector unusual = {0};
    for (size_t at = 0; at < size; at += BLOCK) {
        size_t start = USP_MIN(at, size - BLOCK), overlap = at - start;
        usp_byte_vector block;
        memcpy(&block, text + start, BLOCK);
        unusual |= unusual_in(block);
        unsigned quotes = usp_match_bits(block == '"');
        out -= overlap + (size_t)__builtin_popcount(quotes & ((1u << overlap) - 1));
        out = put_half(put_half(out, block, quotes, 0), block, quotes, BLOCK / 2);
    }
    return usp_match_bits(unusual) ? NULL : out;
}

/* A spreadsheet takes a leading apostrophe as "this is text". */
static USP_NOINLINE char *put_any_text(char *out, const char *text, size_t size)
{
    char first = text[strspn(text, " \t\n")];
    bool quoted = !size || strpbrk(text, ",;\"\t\n");
    *out = '"';
    out += quoted;
    *out = '\'';
    out += first == '=' || first == '+' || first == '-' || first == '@';
    for (const char *end = text + size; text < end;) {
        uint8_t byte = (uint8_t)*text;
        size_t length = 1;
        if (USP_LIKELY(byte >= ' ' && byte < 0x7F) || byte == '\t' || byte == '\n') {
            out[0] = out[1] = (char)byte;
            out += 1 + (byte == '"');
        } else if ((length = usp_printable_length(text, (size_t)(end - text)))) {
            out = mempcpy(out, text, length);
        } else {
            out = usp_put_hex_byte(USP_PUT(out, "\\x"), byte);
        }
        text += length ? length : 1;
    }
    *out = '"';
    return out + quoted;
}

USP_INLINE char *put_text(char *out, const char *text, size_t size)
{
    char first = *text;
    if (size < 4 || first == ' ' || first == '=' || first == '+' || first == '-' || first == '@')
        return put_any_text(out, text, size);
    usp_byte_vector last = copy_plain(out, text, size);
    if (!usp_match_bits(unusual_in(last) | separators_in(last)))
        return out + size;
    char *end = size >= BLOCK && !usp_match_bits(unusual_in(last))
                    ? put_doubling_quotes(out + 1, text, size)
                    : NULL;
    if (!end)
        return put_any_text(out, text, size);
    *out = *end = '"';
    return end + 1;
}

static USP_HOT void append_cells(usp_buffer *buffer, const unspool_cell *cells, size_t count,
                                 char end)
{
    for (size_t i = 0; i < count; i++) {
        const unspool_cell *cell = &cells[i];
        size_t size = cell->kind == UNSPOOL_CELL_TEXT ? strlen(cell->as.text) : 0;
        char *out = usp_buffer_reserve(buffer, 4 * size + USP_DIGITS_ROOM + sizeof "-,");
        if (!out)
            return;
        if (cell->kind == UNSPOOL_CELL_TEXT)
            out = put_text(out, cell->as.text, size);
        else if (cell->kind == UNSPOOL_CELL_FLOAT)
            out = usp_put_float_cell(out, cell->as.f);
        else if (cell->kind == UNSPOOL_CELL_UNSIGNED)
            out = usp_put_unsigned(out, cell->as.u);
        else if (cell->kind != UNSPOOL_CELL_NULL)
            out = usp_put_signed(out, cell->as.i);
        *out = (char)(i + 1 < count ? ',' : end);
        usp_buffer_commit(buffer, out + 1);
    }
}

/* A function with several versions must be static, or its symbol is exported. */
void usp_append_csv_cells(usp_buffer *buffer, const unspool_cell *cells, size_t count, char end)
{
    append_cells(buffer, cells, count, end);
}
