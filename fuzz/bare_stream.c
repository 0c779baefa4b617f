/* The first byte picks a schema and the size of the pieces, and the rest is a stream without
 * packets. The splitter must get through it piece by piece, and every way of reading must agree. */
#include "ctf_check.h"
#include "formats/ctf/stream/splitter.h"

#define SCHEMA(order, header)                                                                      \
    TSDL_TYPES "trace { major = 1; minor = 8; byte_order = " order "; };"                          \
               "stream { event.header := struct { " header " }; };"                                \
               "event { name = empty; id = 0; };"                                                  \
               "event { name = fixed; id = 1; fields := struct { u32 a; }; };"                     \
               "event { name = text; id = 2; fields := struct { string s; }; };"                   \
               "event { name = list; id = 3; fields := struct { u32 n; u8 bytes[n]; }; };"

static const char *const SCHEMAS[] = {
    SCHEMA("le", "u32 timestamp; u8 id;"),
    SCHEMA("be", "u8 id; u16 timestamp;"),
    SCHEMA("le", "u8 id; u64 timestamp;"),
    SCHEMA("le", "u8 id;"),
};

static void split_in_pieces(const ctf_decoder *decoder, const uint8_t *data, size_t size,
                            size_t piece)
{
    uint8_t *bytes = calloc(1, size + USP_SLACK);
    memcpy(bytes, data, size);
    ctf_splitter splitter = {.classes = decoder->streams};
    for (size_t done = 0, come = 0; done < size;) {
        ctf_more more = come == size       ? CTF_NO_MORE
                        : come / piece % 3 ? CTF_MORE_FOLLOWS
                                           : CTF_MORE_IS_LATE;
        ctf_cut cut = ctf_split(&splitter, bytes + done, come - done, more);
        if (cut.size > come - done)
            abort();
        if (!cut.size && come == size)
            break;
        done += cut.size;
        come = cut.size ? come : USP_MIN(size, come + piece);
    }
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    unspool_trace *trace = open_stream(SCHEMAS[data[0] % USP_COUNT(SCHEMAS)], data + 1, size - 1);
    read_every_way(trace, NULL);
    split_in_pieces(ctf_source_of(unspool_source_at(trace, 0))->decoder, data + 1, size - 1,
                    16 + data[0]);
    unspool_close(trace);
    return 0;
}
