#include "parse.h"

#define TYPES "typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;"
#define START TYPES "trace { major = 1; minor = 8; byte_order = le; };\n"
#define EVENT START "event { name = e; fields := struct { %s }; };"
#define STREAM "stream { event.header := struct { u8 id; }; };"

static void fields_are(const char *members, const char *spelling)
{
    assert_string_equal(payload(accepted(EVENT, members), 0), spelling);
}

static void fields_fail(const char *members, const char *message)
{
    refused(UNSPOOL_ERROR_FORMAT, message, EVENT, members);
}

TEST(scalars)
{
    fields_are("integer { size = 5; } a; integer { size = 0x10; align = 020; signed = TRUE; "
               "base = p; byte_order = network; } b; integer { size = 64UL; base = 2; } c;",
               "{a:u5/1 b:s16be/16x c:u64b}");
    fields_are("floating_point { exp_dig = 5; mant_dig = 11; } a; string { encoding = ASCII; } b;"
               "floating_point { exp_dig = 11; mant_dig = 53; align = 64; byte_order = be; } c;",
               "{a:f16 b:str c:f64be/64}");
    fields_are("struct { } align(0) a;", "{a:{}}");
    fields_fail("integer { size = 0; } a;", "1 to 64 bits, not 0");
    fields_fail("integer { size = 8; size = 8; } a;", "`size` is given twice");
    fields_fail("integer { size = 8; align = 3; } a;", "power of two");
    refused(UNSPOOL_ERROR_UNSUPPORTED, "not 65", EVENT, "integer { size = 65; } a;");
    refused(UNSPOOL_ERROR_UNSUPPORTED, "IEEE 754", EVENT,
            "floating_point { exp_dig = 15; mant_dig = 113; } a;");
}

TEST(a_brace_in_a_comment_does_not_confuse_repeated_integers)
{
    fields_are("integer { /* } */ size = 8; } a; integer { /* } */ size = 16; } b;",
               "{a:u8 b:u16}");
}

TEST(native_order_waits_for_the_trace_block)
{
    const ctf_schema *schema = accepted(
        TYPES "event { fields := struct { u32 a; enum : u32 { x } b; "
              "integer { size = 8; byte_order = le; } c; }; }; trace { byte_order = be; };");
    assert_string_equal(payload(schema, 0), "{a:u32be b:u32be(x=0..0) c:u8}");
}

TEST(arrays_and_text)
{
    fields_are("u8 n; u8 a[2][n], (b)[3];", "{n:u8>k1 a:[2][k1]u8 b:[3]u8}");
    fields_are("typealias integer { size = 8; encoding = UTF8; } := char; u8 n; char a[n], b[2][4];"
               "integer { size = 8; align = 16; encoding = UTF8; } c[2]; char d;",
               "{n:u8>k1 a:str[k1] b:[2]str[4] c:[2]u8/16 d:u8}");
    assert_string_equal(payload(accepted(EVENT "env { n = 7; };", "u8 a[env.n];"), 0), "{a:[7]u8}");
    fields_fail("u8 a[env.n];", "`env.n` is not an integer");
}

TEST(one_underscore_goes_after_paths_are_resolved)
{
    fields_are("u8 __n; u8 _n; u8 n; u8 _a[_n];", "{_n:u8 n:u8>k1 n:u8 a:[k1]u8}");
    fields_fail("u8 _n; u8 a[n];", "`n` names no field");
}

TEST(labels_merge_in_declared_order)
{
    fields_are("enum : u8 { z, 'a b' = 5 ... 7, _c, z = 1, event, } e;",
               "{e:u8(z=0..0,1..1 a b=5..7 _c=8..8 event=2..2)}");
    fields_are("typealias integer { size = 8; signed = 1; } := int; enum { a = -2, b } e;",
               "{e:s8(a=-2..-2 b=-1..-1)}");
    fields_are("enum : u8 { a = -1, b, c = 999 } e;", "{e:u8(a=-1..-1 b=0..0 c=999..999)}");
    fields_fail("enum : u8 { a = 2 ... 1 } e;", "ends before it starts");
    fields_fail("typedef string s; enum : s { a } e;", "must be an integer");
}

TEST(variants_take_the_ranges_of_their_labels)
{
    fields_are("enum : u8 { a, b = 3 ... 4, a = 9, _c } t;"
               "variant <t> { u8 _b; string a; u8 _c; u8 unused; } v;",
               "{t:u8(a=0..0,9..9 b=3..4 _c=10..10)>k1 "
               "v:<k1|b=3..4:u8 a=0..0,9..9:str c=10..10:u8 unused:u8>}");
    fields_are("variant w { u8 a; }; enum : u8 { a } s; enum : u8 { a = 1 } t;"
               "variant w <s> x; variant w <t> y;",
               "{s:u8(a=0..0)>k1 t:u8(a=1..1)>k2 x:<k1|a=0..0:u8> y:<k2|a=1..1:u8>}");
    fields_fail("u8 t; variant <t> { u8 a; } v;", "is not an enumeration");
    fields_fail("variant { u8 a; } v[2];", "has no tag");
}

TEST(relative_paths)
{
    fields_are("u8 n; struct { u8 a[n]; u8 n; u8 b[n]; } s; u8 c[s.n];",
               "{n:u8>k1 s:{a:[k1]u8 n:u8>k2 b:[k2]u8} c:[k2]u8}");
    fields_are("struct { u8 n; u8 a[event.fields.s.n]; } s[2];", "{s:[2]{n:u8>k1 a:[k1]u8}}");
    fields_fail("u8 a[n]; u8 n;", "names no field that is decoded before it");
    fields_fail("u8 a[a];", "names no field");
    fields_fail("struct { u8 n; } s[2]; u8 a[s.n];", "names no field");
    fields_fail("string n; u8 a[n];", "is not an integer");
    fields_fail("integer { size = 8; signed = 1; } n; u8 a[n];", "must be unsigned");
    fields_fail("enum : u8 { a, b } t; variant <t> { struct { u8 n; } a; struct { } b; } v;"
                "u8 c[v.a.n];",
                "is missing from an option");
    fields_are(
        "enum : u8 { a } t; variant <t> { u8 a; string b; } v; variant <t> { u8 a[v.a]; } w;",
        "{t:u8(a=0..0)>k1 v:<k1|a=0..0:u8>k2 b:str> w:<k1|a=0..0:[k2]u8>}");
    fields_fail("enum : u8 { a, b = 0 } t; variant <t> { struct { } b; struct { u8 n; } a; } v;"
                "variant <t> { u8 a[v.a.n]; } w;",
                "is missing from an option");
}

TEST(a_path_in_an_alias_means_what_it_meant_where_written)
{
    fields_are("u8 n; typedef u8 list[n]; struct { u32 n; list a; } s;",
               "{n:u8>k1 s:{n:u32 a:[k1]u8}}");
    fields_are("typedef u8 list[n]; struct { u32 n; list a; } s;", "{s:{n:u32>k1 a:[k1]u8}}");
}

TEST(each_use_of_a_type_has_its_own_keys)
{
    fields_are("struct p { u8 n; }; struct p a, b; u8 c[b.n];", "{a:{n:u8} b:{n:u8>k1} c:[k1]u8}");
}

TEST(named_types_have_scopes)
{
    fields_are("struct { typealias string := u8; u8 a; } s; u8 b; u8 u8;",
               "{s:{a:str} b:u8 u8:u8}");
    fields_are("typealias u32 := unsigned long; typealias u32 := const char *; u8 typedef byte;"
               "typealias u8 := struct page *;"
               "const unsigned long a; const char *b; byte c; struct page *d;",
               "{a:u32 b:u32x c:u8 d:u8x}");
    fields_fail("struct { typedef u8 t; } s; t a;", "the type `t` is not declared");
    fields_fail("typedef u8 t; typedef u32 t;", "declared twice");
    fields_fail("u8 a; u32 a;", "the member `a` is declared twice");
    fields_fail("u8 stream;", "the keyword `stream`");
}

TEST(keys_across_scopes)
{
    const ctf_schema *schema = accepted(
        TYPES "trace { byte_order = le; packet.header := struct { u8 t; }; };"
              "stream { packet.context := struct { u8 p; };"
              "  event.header := struct { u8 id; u8 h; }; event.context := struct { u8 c; }; };"
              "event { id = 0; fields := struct { u8 n; u8 a[n]; }; };"
              "event { id = 1; fields := struct { u8 a[stream.event.context.c][p]; }; };"
              "event { id = 2; context := struct { u8 s; }; fields := struct { u8 n;"
              "  u8 a[event.context.s][n][stream.event.header.h][trace.packet.header.t]; }; };");
    const ctf_stream_class *stream = schema->streams;
    assert_string_equal(payload(schema, 0), "{n:u8>k1 a:[k1]u8}");
    assert_string_equal(payload(schema, 1), "{a:[k2][p1]u8}");
    assert_string_equal(payload(schema, 2), "{n:u8>k3 a:[k1][k3][k4][p2]u8}");
    assert_string_equal(spelled(stream->events[0]->scopes[UNSPOOL_SCOPE_COMMON_CONTEXT]),
                        "{c:u8>k2}");
    assert_string_equal(spelled(stream->event_header), "{id:u8!id h:u8>k4}");
    assert_string_equal(spelled(schema->packet_header), "{t:u8>p2}");
    assert_int_equal(schema->packet_key_count, 2);
    assert_null(stream->events[1]->header);
    assert_ptr_equal(stream->events[2]->header, stream->event_header);
    refused(UNSPOOL_ERROR_FORMAT, "names no field",
            START "event { context := struct { u8 a[event.fields.n]; };"
                  "fields := struct { u8 n; }; };");
}

TEST(special_names_get_roles)
{
    const ctf_schema *schema =
        accepted(TYPES "trace { byte_order = le; uuid = '00112233-4455-6677-8899-AABBCCDDEEFF';"
                       "  packet.header := struct { u32 magic; u8 uuid[16]; u8 stream_id;"
                       "  u8 stream_instance_id; }; };"
                       "stream { packet.context := struct { u8 timestamp_begin; u8 timestamp_end;"
                       "  u8 packet_size; u8 content_size; u8 events_discarded; u8 packet_seq_num;"
                       "  u8 cpu_id; };"
                       "  event.header := struct { enum : u8 { a, b } id; variant <id> {"
                       "  struct { u8 timestamp; } a; struct { u8 id; } b; } v; }; };"
                       "event { fields := struct { u8 id; u8 timestamp; }; };");
    assert_string_equal(spelled(schema->packet_header),
                        "{magic:u32!magic uuid:blob[16]!uuid stream_id:u8!class "
                        "stream_instance_id:u8!stream}");
    assert_string_equal(spelled(schema->streams->packet_context),
                        "{timestamp_begin:u8!clock timestamp_end:u8!end packet_size:u8!total "
                        "content_size:u8!content events_discarded:u8!lost "
                        "packet_seq_num:u8!sequence cpu_id:u8}");
    assert_string_equal(spelled(schema->streams->event_header),
                        "{id:u8(a=0..0 b=1..1)!id>k1 "
                        "v:<k1|a=0..0:{timestamp:u8!clock} b=1..1:{id:u8!id}>}");
    assert_string_equal(payload(schema, 0), "{id:u8 timestamp:u8}");
    assert_string_equal(schema->identity.uid, "00112233-4455-6677-8899-aabbccddeeff");
    assert_string_equal(schema->streams->clock->id, "default");
    assert_int_equal(schema->streams->clock->frequency, 1000000000);
    refused(UNSPOOL_ERROR_FORMAT, "`packet_size` in the packet context must be an integer",
            START "stream { packet.context := struct { string packet_size; }; };");
}

TEST(clocks)
{
    const ctf_schema *schema = accepted(
        START
        "stream { event.header := struct { integer { size = 8; map = clock.b.value; } t; }; };"
        "event { fields := struct { integer { size = 8; map = clock.b.value; } same;"
        "  integer { size = 8; map = clock.monotonic.value; } other; }; };"
        "clock { name = monotonic; freq = 10; offset_s = 5; offset = 123; };"
        "clock { name = 'b'; freq = 10; offset = -21; precision = 2; };"
        "env { tracer_name = 'lttng-ust'; };");
    const usp_clock *first = schema->clocks[0], *second = schema->clocks[1];
    assert_true(first->from_epoch && first->offset_seconds == 17 && first->offset_cycles == 3);
    assert_true(!second->from_epoch && second->offset_seconds == -3 && second->offset_cycles == 9);
    assert_true(second->has_precision && !first->has_precision);
    assert_ptr_equal(schema->streams->clock, second);
    assert_string_equal(payload(schema, 0), "{same:u8!clock other:u8}");
    assert_string_equal(schema->identity.name_space, "lttng.org,2009");

    assert_null(accepted(START "stream { event.header := struct { string timestamp; }; };")
                    ->streams->clock);
    assert_null(accepted(START "clock { name = c; };" STREAM)->streams->clock);
    refused(UNSPOOL_ERROR_FORMAT, "several clocks",
            START "clock { name = a; }; clock { name = b; };"
                  "stream { event.header := struct { u8 timestamp; }; };");
    refused(UNSPOOL_ERROR_FORMAT, "`freq` must be 1", START "clock { name = a; freq = 0; };");
    fields_fail("integer { size = 8; map = clock.c.value; } t;", "the clock `c` is not declared");
}

TEST(environment_and_strings)
{
    const ctf_schema *schema =
        accepted(START "env { a = 1; b.c = 'x\\x41\\1012\\n\\0cut'; a = -(2); d = word; };");
    assert_int_equal(schema->env_count, 3);
    assert_true(!schema->env[0].text && schema->env[0].number == -2);
    assert_string_equal(schema->env[1].name, "b.c");
    assert_string_equal(schema->env[1].text, "xAA2\n");
    assert_string_equal(schema->env[2].text, "word");
}

TEST(event_classes)
{
    const ctf_schema *schema = accepted(
        START "event { name = 'b'; id = 9; loglevel = 4; model.emf.uri = 'u'; };"
              "callsite { name = 'b'; line = 3; }; event { id = 2; loglevel = 99; };" STREAM);
    unspool_class *const *events = schema->streams->events;
    assert_true(events[0]->unnamed && events[0]->info.id == 2 && events[0]->info.log_level == -1);
    assert_string_equal(events[0]->info.name, "<unknown>");
    assert_true(events[1]->info.log_level == 4 && !events[1]->scopes[UNSPOOL_SCOPE_PAYLOAD]);
    assert_string_equal(events[1]->info.emf_uri, "u");
    refused(UNSPOOL_ERROR_FORMAT, "m:3:1: the event ID 1 is already used by `a` on line 2",
            START STREAM "event { name = a; id = 1; };\nevent { id = 1; };");
    refused(UNSPOOL_ERROR_FORMAT, "no ID to choose", START "event { id = 1; }; event { id = 2; };");
    refused(UNSPOOL_ERROR_FORMAT, "no stream has", START "event { stream_id = 1; };");
}

TEST(stream_classes)
{
#define STREAMS "stream { id = 7; }; stream { id = 3; };"
#define WITH_ID TYPES "trace { byte_order = le; packet.header := struct { u8 stream_id; }; };"
    const ctf_schema *schema = accepted(WITH_ID STREAMS "event { stream_id = 7; };");
    assert_true(schema->streams[0].id == 3 && schema->streams[0].event_count == 0);
    assert_int_equal(schema->streams[1].events[0]->info.stream_class_id, 7);
    refused(UNSPOOL_ERROR_FORMAT, "needs a `stream_id`", WITH_ID STREAMS "event { };");
    refused(UNSPOOL_ERROR_FORMAT, "already used", WITH_ID STREAMS STREAMS);
    refused(UNSPOOL_ERROR_FORMAT, "no stream class ID", START STREAMS);
}

TEST(messages_give_the_place)
{
    refused(UNSPOOL_ERROR_FORMAT, "m:3:11: expected `;`, but found `}`",
            "// one\r\ntrace {\r\n\tmajor = 1}");
    refused(UNSPOOL_ERROR_FORMAT, "m:2:2: this comment never ends", START " /*/");
    refused(UNSPOOL_ERROR_FORMAT, "m:2:11: this string never ends", START "env { a = 'b; };");
    refused(UNSPOOL_ERROR_FORMAT, "does not fit", START "env { a = 18446744073709551616; };");
    refused(UNSPOOL_ERROR_FORMAT, "byte 0xE2", START "env { a = \xE2\x80\x9Cz\xE2\x80\x9D; };");
    refused(UNSPOOL_ERROR_FORMAT, "no `trace` block", TYPES);
    refused(UNSPOOL_ERROR_FORMAT, "needs a `byte_order`", "trace { };");
    refused(UNSPOOL_ERROR_UNSUPPORTED, "version 0.1", "trace { major = 0; minor = 1; };");
    accepted(START "event { colour = red; };");
    assert_string_equal(notices(), "warning: line 2: ignoring the unknown attribute `colour`\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars),
        cmocka_unit_test(a_brace_in_a_comment_does_not_confuse_repeated_integers),
        cmocka_unit_test(native_order_waits_for_the_trace_block),
        cmocka_unit_test(arrays_and_text),
        cmocka_unit_test(one_underscore_goes_after_paths_are_resolved),
        cmocka_unit_test(labels_merge_in_declared_order),
        cmocka_unit_test(variants_take_the_ranges_of_their_labels),
        cmocka_unit_test(relative_paths),
        cmocka_unit_test(a_path_in_an_alias_means_what_it_meant_where_written),
        cmocka_unit_test(each_use_of_a_type_has_its_own_keys),
        cmocka_unit_test(named_types_have_scopes),
        cmocka_unit_test(keys_across_scopes),
        cmocka_unit_test(special_names_get_roles),
        cmocka_unit_test(clocks),
        cmocka_unit_test(environment_and_strings),
        cmocka_unit_test(event_classes),
        cmocka_unit_test(stream_classes),
        cmocka_unit_test(messages_give_the_place),
    };
    return cmocka_run_group_tests(tests, NULL, forget_all);
}
