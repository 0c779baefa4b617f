/* Text encodings, and the functions of transformation blocks. */
#include <bzlib.h>
#include <zlib.h>

#include "formats/ctf/mctf/normand.h"

#define UNICODE_ENCODINGS 5
#define QUOTED_LINE 76

static const struct {
    const char *name, *charset;
} encodings[NORMAND_ENCODINGS] = {
    {"u8", "UTF-8"},           {"u16be", "UTF-16BE"},     {"u16le", "UTF-16LE"},
    {"u32be", "UTF-32BE"},     {"u32le", "UTF-32LE"},     {"latin1", "ISO-8859-1"},
    {"latin2", "ISO-8859-2"},  {"latin3", "ISO-8859-3"},  {"latin4", "ISO-8859-4"},
    {"latin5", "ISO-8859-9"},  {"latin6", "ISO-8859-10"}, {"latin7", "ISO-8859-13"},
    {"latin8", "ISO-8859-14"}, {"latin9", "ISO-8859-15"}, {"latin10", "ISO-8859-16"},
};

bool normand_take_encoding(normand_parser *parser, bool all, uint64_t *encoding)
{
    for (*encoding = 0; *encoding < (all ? NORMAND_ENCODINGS : UNICODE_ENCODINGS); ++*encoding)
        if (normand_take_word(parser, encodings[*encoding].name))
            return true;
    return false;
}

unspool_status normand_encode(normand *file, const char *at, uint64_t encoding, const char *text,
                              size_t size, usp_buffer *out)
{
    if (!file->encoders[encoding]) {
        iconv_t encoder = iconv_open(encodings[encoding].charset, "UTF-8");
        if ((intptr_t)encoder == -1)
            return normand_fail(file, at, "the system cannot encode %s",
                                encodings[encoding].charset);
        file->encoders[encoding] = encoder;
    }
    size_t room = 4 * size;
    char *from = (char *)text, *to = usp_buffer_reserve(out, room);
    if (!to)
        return usp_fail_memory(file->error);
    if (size && iconv(file->encoders[encoding], &from, &size, &to, &room) == SIZE_MAX)
        return normand_fail(file, at, "the string has a character that %s lacks",
                            encodings[encoding].name);
    usp_buffer_commit(out, to);
    return UNSPOOL_OK;
}

typedef struct normand_transformation {
    const char *name, *short_name;
    void (*run)(const struct normand_transformation *how, const uint8_t *bytes, size_t size,
                usp_buffer *out);
    const char *digits;
    bool option; /* to pad base 85, or to quote blanks */
} transformation;

/* RFC 4648: a power of two of digits, padded to whole bytes. */
static void to_base(const transformation *how, const uint8_t *bytes, size_t size, usp_buffer *out)
{
    unsigned width = (unsigned)__builtin_ctzl(strlen(how->digits)), held = 0, bits = 0;
    size_t written = 0;
    for (size_t i = 0; i < size || held; written++) {
        if (held < width) {
            unsigned added = i < size ? 8 : width - held;
            bits = bits << added | (i < size ? bytes[i++] : 0u);
            held += added;
        }
        held -= width;
        usp_append_char(out, how->digits[bits >> held & ((1u << width) - 1)]);
    }
    for (; written * width % 8; written++)
        usp_append_char(out, '=');
}

/* Without digits it is Ascii85, which counts from `!` and has `z` for four zeros. */
static void to_base85(const transformation *how, const uint8_t *bytes, size_t size, usp_buffer *out)
{
    for (size_t at = 0; at < size; at += 4) {
        uint32_t word = 0;
        for (size_t i = at; i < at + 4; i++)
            word = word << 8 | (i < size ? bytes[i] : 0u);
        size_t kept = how->option ? 5 : USP_MIN(size - at, 4u) + 1;
        if (!how->digits && word == 0 && kept == 5) {
            usp_append_char(out, 'z');
            continue;
        }
        char group[5];
        for (size_t i = 5; i--; word /= 85)
            group[i] = (char)(how->digits ? how->digits[word % 85] : '!' + (int)(word % 85));
        usp_append(out, group, kept);
    }
}

/* The length of the line end at `at`, or 0. */
static size_t line_end(const uint8_t *bytes, size_t size, size_t at)
{
    if (at + 1 < size && bytes[at] == '\r' && bytes[at + 1] == '\n')
        return 2;
    return at < size && bytes[at] == '\n';
}

/* RFC 2045. Every line ends as the first one does. */
static void to_quoted(const transformation *how, const uint8_t *bytes, size_t size, usp_buffer *out)
{
    const uint8_t *first = size ? memchr(bytes, '\n', size) : NULL;
    const char *ending = first && first > bytes && first[-1] == '\r' ? "\r\n" : "\n";
    for (size_t at = 0, column = 0; at < size; at++) {
        if (line_end(bytes, size, at)) {
            usp_append_string(out, ending);
            at += line_end(bytes, size, at) - 1;
            column = 0;
            continue;
        }
        uint8_t byte = bytes[at], next = at + 1 < size ? bytes[at + 1] : 0;
        bool blank = byte == ' ' || byte == '\t';
        bool lone_dot = byte == '.' && column == 0 && (!next || next == '\n' || next == '\r');
        bool quoted = blank ? how->option || at + 1 == size
                            : byte > '~' || byte == '=' || (byte < ' ' && byte != '\r') || lone_dot;
        bool may_break = quoted || (at + 1 < size && next != '\n');
        if (may_break && column + (quoted ? 3 : 1) >= QUOTED_LINE) {
            usp_append_format(out, "=%s", ending);
            column = 0;
        }
        if (quoted || (blank && line_end(bytes, size, at + 1)))
            usp_append(out, (char[]){'=', how->digits[byte >> 4], how->digits[byte & 15]}, 3);
        else
            usp_append_char(out, (char)byte);
        column += quoted ? 3 : 1;
    }
}

/* With room for the worst case, the compressors can only fail for want of memory. */
static void to_gzip(const transformation *how, const uint8_t *bytes, size_t size, usp_buffer *out)
{
    (void)how;
    z_stream stream = {.next_in = (uint8_t *)bytes, .avail_in = (unsigned)size};
    if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        out->failed = true;
        return;
    }
    stream.avail_out = (unsigned)deflateBound(&stream, size);
    stream.next_out = (uint8_t *)usp_buffer_reserve(out, stream.avail_out);
    if (stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END)
        out->size += stream.total_out;
    else
        out->failed = true;
    deflateEnd(&stream);
}

static void to_bzip2(const transformation *how, const uint8_t *bytes, size_t size, usp_buffer *out)
{
    (void)how;
    unsigned room = (unsigned)(size + size / 100 + 600);
    char *to = usp_buffer_reserve(out, room), *from = size ? (char *)bytes : "";
    if (to && BZ2_bzBuffToBuffCompress(to, &room, from, (unsigned)size, 9, 0, 0) == BZ_OK)
        out->size += room;
    else
        out->failed = true;
}

#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DECIMAL "0123456789"
#define BASE85 DECIMAL UPPER LOWER "!#$%&()*+-;<=>?@^_`{|}~"

static const transformation transformations[] = {
    {"base64", "b64", to_base, UPPER LOWER DECIMAL "+/", false},
    {"base64u", "b64u", to_base, UPPER LOWER DECIMAL "-_", false},
    {"base32", "b32", to_base, UPPER "234567", false},
    {"base16", "b16", to_base, DECIMAL "ABCDEF", false},
    {"ascii85", "a85", to_base85, NULL, false},
    {"ascii85p", "a85p", to_base85, NULL, true},
    {"base85", "b85", to_base85, BASE85, false},
    {"base85p", "b85p", to_base85, BASE85, true},
    {"quopri", "qp", to_quoted, DECIMAL "ABCDEF", false},
    {"quoprit", "qpt", to_quoted, DECIMAL "ABCDEF", true},
    {"gzip", "gz", to_gzip, NULL, false},
    {"bzip2", "bz2", to_bzip2, NULL, false},
};

const transformation *normand_take_transformation(normand_parser *parser)
{
    for (size_t i = 0; i < USP_COUNT(transformations); i++)
        if (normand_take_word(parser, transformations[i].name) ||
            normand_take_word(parser, transformations[i].short_name))
            return &transformations[i];
    return NULL;
}

void normand_transform(const transformation *how, const uint8_t *bytes, size_t size,
                       usp_buffer *out)
{
    how->run(how, bytes, size, out);
}
