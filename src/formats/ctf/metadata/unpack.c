/* From the bytes of a metadata stream to its text. */
#include <inttypes.h>

#include "formats/ctf/metadata/schema.h"

#define PACKET_MAGIC 0x75D11D57u
#define HEADER_BYTES 37
#define CTF2_HEADER_BYTES 44

enum {
    UUID_AT = 4,
    CONTENT_BITS_AT = 24,
    TOTAL_BITS_AT = 28,
    COMPRESSION_AT = 32,
    ENCRYPTION_AT = 33,
    CHECKSUM_AT = 34,
    MAJOR_AT = 35,
    MINOR_AT = 36,
    HEADER_BITS_AT = 40
};

typedef struct packets {
    const uint8_t *bytes;
    size_t size;
    bool big_endian;
    const char *path;
    const usp_listener *listener;
    unspool_error *error;
} packets;

typedef struct packet_sizes {
    size_t header, content, total;
} packet_sizes;

static uint32_t load_word(const packets *stream, size_t at)
{
    const uint8_t *word = stream->bytes + at;
    return stream->big_endian ? usp_load_be32(word) : usp_load_le32(word);
}

static size_t without_zero_tail(const uint8_t *bytes, size_t size)
{
    while (size && !bytes[size - 1])
        size--;
    return size;
}

static unspool_status read_header(const packets *stream, size_t at, packet_sizes *sizes)
{
    const uint8_t *header = stream->bytes + at;
    usp_place place = USP_AT_OFFSET(stream->path, at);
    unsigned major = header[MAJOR_AT], minor = header[MINOR_AT];
    if (load_word(stream, at) != PACKET_MAGIC)
        return usp_fail(stream->error, UNSPOOL_ERROR_FORMAT, place,
                        "a metadata packet has the wrong magic number");
    if (!(major == 1 && minor == 8) && !(major == 2 && minor == 0))
        return usp_fail(stream->error, UNSPOOL_ERROR_UNSUPPORTED, place,
                        "a metadata packet is of version %u.%u, not 1.8 or 2.0", major, minor);
    if (header[COMPRESSION_AT] || header[ENCRYPTION_AT] || header[CHECKSUM_AT])
        return usp_fail(stream->error, UNSPOOL_ERROR_UNSUPPORTED, place,
                        "metadata packets with %s are not supported",
                        header[COMPRESSION_AT]  ? "compression"
                        : header[ENCRYPTION_AT] ? "encryption"
                                                : "a checksum");
    if (memcmp(header + UUID_AT, stream->bytes + UUID_AT, 16) != 0)
        return usp_fail(stream->error, UNSPOOL_ERROR_FORMAT, place,
                        "a metadata packet's UUID differs from that of the first");

    uint32_t content = load_word(stream, at + CONTENT_BITS_AT);
    uint32_t total = load_word(stream, at + TOTAL_BITS_AT);
    *sizes = (packet_sizes){HEADER_BYTES, content / 8, total / 8};
    /* Some CTF 2 producers write the shorter packet header of CTF 1.8. The two can be told apart
     * because the text never starts with a zero. */
    if (major == 2 && sizes->content >= CTF2_HEADER_BYTES &&
        stream->size - at >= CTF2_HEADER_BYTES && !header[HEADER_BYTES])
        sizes->header = USP_MAX(load_word(stream, at + HEADER_BITS_AT) / 8, CTF2_HEADER_BYTES);
    if (content % 8 || total % 8 || content > total || sizes->content < sizes->header)
        return usp_fail(stream->error, UNSPOOL_ERROR_FORMAT, place,
                        "a metadata packet has impossible sizes: %" PRIu32
                        " bits of content in %" PRIu32,
                        content, total);
    return UNSPOOL_OK;
}

static unspool_status unpack_packets(const packets *stream, usp_buffer *text)
{
    size_t used = without_zero_tail(stream->bytes, stream->size);
    for (size_t at = 0; at < stream->size;) {
        usp_place place = USP_AT_OFFSET(stream->path, at);
        size_t left = stream->size - at;
        if (at >= used || left < HEADER_BYTES) {
            usp_notify(stream->listener, UNSPOOL_NOTICE_WARNING, place,
                       "ignoring %s at the end of the metadata",
                       at >= used ? "zeros" : "a partial packet header");
            break;
        }
        packet_sizes sizes = {0};
        USP_TRY(read_header(stream, at, &sizes));
        if (sizes.content > left)
            usp_notify(stream->listener, UNSPOOL_NOTICE_FAULT, place,
                       "the metadata is cut short: its last packet has %zu of %zu bytes", left,
                       sizes.content);
        size_t end = USP_MIN(sizes.content, used - at);
        if (end > sizes.header)
            usp_append(text, stream->bytes + at + sizes.header, end - sizes.header);
        at += sizes.total;
    }
    return UNSPOOL_OK;
}

static bool starts_with(const uint8_t *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static unspool_status unpack_plain(const packets *stream, usp_buffer *text)
{
    const uint8_t *bytes = stream->bytes;
    /* With no byte order mark, one of each ASCII character's two bytes is zero. */
    bool is_wide = stream->size >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] &&
                   !bytes[1] == !bytes[3];
    if (is_wide || starts_with(bytes, stream->size, "\xFF\xFE") ||
        starts_with(bytes, stream->size, "\xFE\xFF"))
        return usp_fail(stream->error, UNSPOOL_ERROR_FORMAT, USP_AT_LINE(stream->path, 1, 1),
                        "the metadata is in UTF-16 or UTF-32; save it as UTF-8");
    size_t start = starts_with(bytes, stream->size, "\xEF\xBB\xBF") ? 3 : 0;
    size_t end = without_zero_tail(bytes, stream->size);
    if (end > start)
        usp_append(text, bytes + start, end - start);
    return UNSPOOL_OK;
}

bool ctf_metadata_is_packetized(const void *bytes, size_t size)
{
    return size >= 4 &&
           (usp_load_le32(bytes) == PACKET_MAGIC || usp_load_be32(bytes) == PACKET_MAGIC);
}

unspool_status ctf_metadata_unpack(const void *bytes, size_t size, const char *path,
                                   const usp_listener *listener, usp_buffer *text,
                                   unspool_error *error)
{
    if (size > CTF_MAX_METADATA_BYTES)
        return usp_fail(error, UNSPOOL_ERROR_LIMIT, USP_IN_FILE(path),
                        "the metadata is past the limit of %u MiB", CTF_MAX_METADATA_BYTES >> 20);
    if (!usp_buffer_reserve(text, size + 1))
        return usp_fail_memory(error);
    packets stream = {bytes, size, false, path, listener, error};
    if (!ctf_metadata_is_packetized(bytes, size))
        return unpack_plain(&stream, text);
    stream.big_endian = usp_load_be32(bytes) == PACKET_MAGIC;
    return unpack_packets(&stream, text);
}
