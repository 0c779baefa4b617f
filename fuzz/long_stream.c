/* The scout goes out only on long runs of sound events, which chance never makes. So the input is a
 * recipe for such a stream, with a little damage. A scan in windows that are too small for the
 * scout must agree with one in large windows. */
#include <stdio.h>

#include "ctf_check.h"

enum {
    STREAM_BYTES = 40000,
    LARGEST_EVENT = 1024,
    CONTEXT_BYTES = 16,
    SMALL_WINDOW = 4096
};

typedef enum event_kind {
    FIXED,
    EMPTY,
    TEXT,
    LIST,
    FAR_TEXT,
    KIND_COUNT
} event_kind;

static const char SCHEMA[] = TSDL_TYPES
    "trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; freq = %s; };"
    "stream { packet.context := struct { u64 timestamp_begin; u64 %s; };"
    "  event.header := struct { integer { size = %u; } id; integer { size = %u; } timestamp; }"
    "  align(8); };"
    "event { name = fixed; id = 0; fields := struct { u32 a; }; };"
    "event { name = empty; id = 1; };"
    "event { name = text; id = 2; fields := struct { u8 a; string s; u16 b; }; };"
    "event { name = list; id = 3; fields := struct { u8 n; u16 items[n]; }; };"
    "event { name = far; id = 4; fields := struct { u8 a[253]; string s; }; };";

static const struct header_form {
    unsigned id_bits, time_bits;
} FORMS[] = {{5, 27}, {16, 32}, {8, 16}, {8, 64}};

/* The input starts with this. Its other bytes make the events, and are read round and round. */
typedef struct settings {
    uint8_t choices; /* the header's form, the clock's rate, and whether the packet has an end */
    uint8_t kinds, wanted; /* a bit for each kind that is written, and that is read */
    uint8_t step_bits, window, records, cut;
    struct {
        uint8_t place[2], bits;
    } damage[3];
} settings;

typedef struct recipe {
    const uint8_t *bytes;
    size_t size, taken;
} recipe;

static uint8_t take(recipe *from)
{
    return from->bytes[from->taken++ % from->size];
}

static uint8_t *put_bytes(uint8_t *out, recipe *from, size_t count)
{
    while (count--)
        *out++ = take(from);
    return out;
}

static uint8_t *put_string(uint8_t *out, recipe *from)
{
    size_t size = take(from) % 70;
    memset(out, 'x', size);
    out[size] = '\0';
    return out + size + 1;
}

static uint8_t *put_fields(uint8_t *out, event_kind kind, recipe *from)
{
    switch (kind) {
    case FIXED:
        return put_bytes(out, from, 4);
    case TEXT:
        return put_bytes(put_string(put_bytes(out, from, 1), from), from, 2);
    case LIST:
        *out = take(from);
        return put_bytes(out + 1, from, 2 * (size_t)*out);
    case FAR_TEXT:
        return put_string(put_bytes(out, from, 253), from);
    default:
        return out;
    }
}

/* Gives the stream's size. */
static size_t write_stream(uint8_t *stream, const settings *set, struct header_form form,
                           recipe from)
{
    uint64_t time = (uint64_t)1 << 40;
    usp_store_le64(stream, time);
    uint8_t *out = stream + CONTEXT_BYTES;
    while (out < stream + STREAM_BYTES) {
        event_kind kind = take(&from) % KIND_COUNT;
        kind = set->kinds >> kind & 1 ? kind : FIXED;
        time += ((uint64_t)take(&from) << set->step_bits % 40) & usp_low_mask(form.time_bits);
        usp_store_le64(out, time << form.id_bits | kind);
        out[8] = (uint8_t)(time >> (64 - form.id_bits));
        out = put_fields(out + (form.id_bits + form.time_bits) / 8, kind, &from);
    }
    usp_store_le64(stream + 8, time);
    for (size_t i = 0; i < USP_COUNT(set->damage); i++)
        stream[usp_load_le16(set->damage[i].place) % STREAM_BYTES] ^= set->damage[i].bits;
    return (size_t)(out - stream) - set->cut;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    settings set;
    if (size <= sizeof set)
        return 0;
    memcpy(&set, data, sizeof set);
    struct header_form form = FORMS[set.choices % USP_COUNT(FORMS)];
    char schema[sizeof SCHEMA + 64];
    snprintf(schema, sizeof schema, SCHEMA, set.choices & 4 ? "32768" : "1000000000",
             set.choices & 8 ? "unused" : "timestamp_end", form.id_bits, form.time_bits);
    static uint8_t stream[STREAM_BYTES + LARGEST_EVENT];
    recipe from = {data + sizeof set, size - sizeof set};
    unspool_trace *trace = open_stream(schema, stream, write_stream(stream, &set, form, from));

    /* A window ends at a multiple of 64, so that the sanitizer sees a read past its slack. */
    size_t window = 10240 + 128 * (size_t)set.window, records = 64 + 64 * (size_t)set.records;
    scanned plain = scan_in_windows(trace, SMALL_WINDOW, SMALL_WINDOW, set.wanted),
            scouted = scan_in_windows(trace, window, records, set.wanted);
    usp_tally tally;
    if (plain.events != scouted.events || plain.digest != scouted.digest ||
        usp_tally_events(trace, NULL, &tally, NULL) != UNSPOOL_OK ||
        tally.total.events !=
            scan_in_windows(trace, SMALL_WINDOW, SMALL_WINDOW, ALL_CLASSES).events)
        abort();
    usp_tally_free(&tally);
    unspool_close(trace);
    return 0;
}
