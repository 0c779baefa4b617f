/* The first byte picks a schema, and the rest is a data stream of it. Every way of reading must
 * agree, and so must a scan in the smallest windows. */
#include "ctf_check.h"

#define TSDL_EVENTS                                                                                \
    "event { name = fixed; id = 0; fields := struct { u16 a; integer { size = 8; base = 16; } b; " \
    "}; };"                                                                                        \
    "event { name = text; id = 1; fields := struct { string s; u8 n;"                              \
    "  integer { size = 8; encoding = UTF8; } t[n]; integer { size = 16; align = 32; } list[n]; "  \
    "}; };"                                                                                        \
    "event { name = choice; id = 2; fields := struct { enum : u8 { a, b, c = 2 ... 9 } tag;"       \
    "  variant <tag> { integer { size = 3; signed = true; } a; struct { u8 n; string s[n]; } b;"   \
    "  floating_point { exp_dig = 8; mant_dig = 24; align = 64; } c; } v[2]; }; };"                \
    "event { name = far; id = 70000; fields := struct { integer { size = 61; base = 8; } x; }; };"

static const char WIDE_FIELDS[] =
    "\x1e{\"type\":\"preamble\",\"version\":2}\x1e{\"type\":\"data-stream-class\"}"
    "\x1e{\"type\":\"event-record-class\",\"payload-field-class\":{\"type\":\"structure\",\"member-"
    "classes\":["
    "{\"name\":\"n\",\"field-class\":{\"type\":\"variable-length-unsigned-integer\"}},"
    "{\"name\":\"i\",\"field-class\":{\"type\":\"variable-length-signed-integer\"}},"
    "{\"name\":\"w\",\"field-class\":{\"type\":\"dynamic-length-string\",\"encoding\":\"utf-16le\","
    "  \"length-field-location\":{\"path\":[\"n\"]}}},"
    "{\"name\":\"b\",\"field-class\":{\"type\":\"dynamic-length-blob\","
    "  \"length-field-location\":{\"path\":[\"n\"]}}},"
    "{\"name\":\"o\",\"field-class\":{\"type\":\"optional\",\"selector-field-ranges\":[[-3,3]],"
    "  \"selector-field-location\":{\"path\":[\"i\"]},"
    "  \"field-class\":{\"type\":\"null-terminated-string\",\"encoding\":\"utf-32be\"}}}]}}";

static const char *const SCHEMAS[] = {
    TSDL_TYPES TSDL_PACKETS TSDL_EVENTS,
    TSDL_TYPES
    "trace { major = 1; minor = 8; byte_order = le; }; clock { name = c; freq = 32768; };"
    "stream { event.header := struct { u16 timestamp; u8 id; }; };" TSDL_EVENTS,
    TSDL_TYPES "trace { major = 1; minor = 8; byte_order = be; };"
               "stream { packet.context := struct { u16 packet_size; u16 content_size; u8 n; };"
               "event.header := struct { integer { size = 2; } id; integer { size = 7; } timestamp;"
               "integer { size = 2; } m; }; };" TSDL_EVENTS
               "event { name = keyed; id = 3; fields := struct { u8 p[stream.packet.context.n];"
               "integer { size = 5; byte_order = le; } h[stream.event.header.m]; }; };",
    WIDE_FIELDS};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    unspool_trace *trace = open_stream(SCHEMAS[data[0] % USP_COUNT(SCHEMAS)], data + 1, size - 1);
    if (read_every_way(trace, NULL) != scan_in_windows(trace, 16, 9, ALL_CLASSES).events)
        abort();
    unspool_close(trace);
    return 0;
}
