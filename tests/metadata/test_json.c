#include "parse.h"

#define FRAGMENT(type, rest) "\x1E{'type':'" type "'" rest "}\n"
#define PREAMBLE FRAGMENT("preamble", ",'version':2")
#define FIXED(kind, rest) "{'type':'fixed-length-" kind "','byte-order':'little-endian'," rest "}"
#define BYTE(kind, rest) FIXED(kind, "'length':8,'alignment':8" rest)
#define ALIAS(name, class) FRAGMENT("field-class-alias", ",'name':'" name "','field-class':" class)
#define START                                                                                      \
    PREAMBLE ALIAS("u8", BYTE("unsigned-integer", "")) ALIAS("s8", BYTE("signed-integer", ""))     \
        ALIAS("bool", BYTE("boolean", ""))
#define MEMBER(name, class) "{'name':'" name "','field-class':" class "}"
#define U8(name) MEMBER(name, "'u8'")
#define ROLE(name, role) MEMBER(name, BYTE("unsigned-integer", ",'roles':['" role "']"))
#define STRUCT(members) "{'type':'structure','member-classes':[" members "]}"
#define LIST(location)                                                                             \
    "{'type':'dynamic-length-array','element-field-class':'u8','length-field-location':{" location \
    "}}"
#define OPTION(ranges, class) "{'selector-field-ranges':" ranges ",'field-class':" class "}"
#define VARIANT(options)                                                                           \
    "{'type':'variant','selector-field-location':{'path':['t']},'options':[" options "]}"
#define OPTIONAL(rest)                                                                             \
    "{'type':'optional','selector-field-location':{'path':['t']},'field-class':'u8'" rest "}"
#define STREAM FRAGMENT("data-stream-class", "")
#define EVENT FRAGMENT("event-record-class", ",'payload-field-class':" STRUCT("%s"))

static void fields_are(const char *members, const char *spelling)
{
    assert_string_equal(payload(accepted(START STREAM EVENT, members), 0), spelling);
}

static void fields_fail(const char *members, const char *message)
{
    refused(UNSPOOL_ERROR_FORMAT, message, START STREAM EVENT, members);
}

TEST(numbers)
{
    fields_are(MEMBER("_a", FIXED("bit-array", "'length':3,'bit-order':'last-to-first'")),
               "{_a:bits3~/1}");
    fields_are(MEMBER("a", BYTE("bit-map", ",'flags':{'z':[[0,1],[7,7]],'b':[[2,2]]}")),
               "{a:bits8(z=0..1,7..7 b=2..2)}");
    fields_are(MEMBER("a", FIXED("floating-point-number", "'length':16")), "{a:f16/1}");
    fields_are(MEMBER("a", "{'type':'variable-length-signed-integer','preferred-display-base':8,"
                           "'mappings':{'m':[[-9223372036854775808,1]]}}"),
               "{a:slebo(m=-9223372036854775808..1)}");
    fields_are(
        MEMBER("a", BYTE("unsigned-integer", ",'mappings':{'m':[[1,18446744073709551615]]}")),
        "{a:u8(m=1..-1)}");
    fields_are(MEMBER("a", BYTE("unsigned-integer", ",'mappings':{}")), "{a:u8}");
    fields_fail(MEMBER("a", BYTE("bit-map", ",'flags':{'z':[[8,8]]}")), "past the field");
    fields_fail(MEMBER("a", BYTE("unsigned-integer", ",'mappings':{'m':[[-1,0]]}")), "cannot hold");
    fields_fail(MEMBER("a", BYTE("signed-integer", ",'mappings':{'m':[[0,-1]]}")), "ends before");
    fields_fail(MEMBER("a", FIXED("boolean", "'length':1.5")), "`length` must be an integer");
    refused(UNSPOOL_ERROR_UNSUPPORTED, "not 128", START STREAM EVENT,
            MEMBER("a", FIXED("floating-point-number", "'length':128")));
}

TEST(integers_past_64_bits_are_refused_but_in_attributes)
{
    fields_fail(
        MEMBER("a", BYTE("unsigned-integer", ",'mappings':{'m':[[1,18446744073709551616]]}")),
        "fit 64 bits");
    fields_fail(MEMBER("a", BYTE("signed-integer", ",'mappings':{'m':[[-9223372036854775809,0]]}")),
                "fit 64 bits");
    refused(UNSPOOL_ERROR_FORMAT, "`id` must be an integer that fits",
            PREAMBLE FRAGMENT("data-stream-class", ",'id':100000000000000000000000"));
    refused(UNSPOOL_ERROR_FORMAT, "`seconds` must be",
            PREAMBLE FRAGMENT("clock-class", ",'id':'c','frequency':1,'offset-from-origin':"
                                             "{'seconds':9223372036854775808}"));
    fields_are(MEMBER("18446744073709551616",
                      BYTE("unsigned-integer", ",'attributes':{'n':[18446744073709551616,"
                                               "0.18446744073709551616,1e18446744073709551616]}")),
               "{18446744073709551616:u8}");
}

TEST(strings_and_blobs)
{
    fields_are(MEMBER("a", "{'type':'null-terminated-string','encoding':'utf-32be'}"),
               "{a:str32be}");
    fields_are(MEMBER("a", "{'type':'static-length-blob','length':0}"), "{a:blob[0]}");
    fields_are(U8("n") "," MEMBER("a", "{'type':'dynamic-length-string','encoding':'utf-16le',"
                                       "'length-field-location':{'path':['n']}}"),
               "{n:u8>k1 a:str16le[k1]}");
    fields_fail(MEMBER("a", "{'type':'null-terminated-string','encoding':'latin'}"),
                "`latin` is not a known `encoding`");
}

TEST(locations)
{
#define NESTED(location) U8("n") "," MEMBER("s", STRUCT(U8("m") "," MEMBER("a", LIST(location))))
    fields_are(NESTED("'path':['m']"), "{n:u8 s:{m:u8>k1 a:[k1]u8}}");
    fields_are(NESTED("'path':[null,'n']"), "{n:u8>k1 s:{m:u8 a:[k1]u8}}");
    fields_are(NESTED("'origin':'event-record-payload','path':['s',null,'s','m']"),
               "{n:u8 s:{m:u8>k1 a:[k1]u8}}");
    fields_fail(NESTED("'path':['n']"), "`n` names no field");
    fields_fail(NESTED("'path':[null,null,'n']"), "names no field");
    fields_fail(NESTED("'path':[null]"), "must end in a name");
    fields_fail(NESTED("'origin':'packet-context','path':['n']"), "names no field");
    fields_fail(MEMBER("n", "'bool'") "," MEMBER("a", LIST("'path':['n']")), "is a boolean");
}

TEST(an_alias_resolves_at_each_use)
{
    const ctf_schema *schema = accepted(
        START ALIAS("text", STRUCT(U8("n") "," MEMBER("a", LIST("'path':['n']")))) STREAM EVENT,
        MEMBER("x", "'text'") "," MEMBER("y", "'text'"));
    assert_string_equal(payload(schema, 0), "{x:{n:u8>k1 a:[k1]u8} y:{n:u8>k2 a:[k2]u8}}");
    fields_fail(MEMBER("x", "'text'"), "the alias `text` is not declared");
}

TEST(options_of_a_variant_share_the_key_of_a_member)
{
#define COUNTED STRUCT(U8("n") "," MEMBER("a", LIST("'path':['n']")))
#define AFTER(second)                                                                              \
    U8("t")                                                                                        \
    "," MEMBER("v", VARIANT(OPTION("[[0,0]]", COUNTED) "," OPTION("[[1,2]]", second))) "," MEMBER( \
        "b", LIST("'path':['v','n']"))
    fields_are(AFTER(COUNTED), "{t:u8>k1 v:<k1|=0..0:{n:u8>k2 a:[k2]u8} =1..2:{n:u8>k2 a:[k2]u8}> "
                               "b:[k2]u8}");
    fields_fail(AFTER(STRUCT("")), "is missing from an option");
    fields_fail(AFTER(STRUCT(MEMBER("n", "'s8'"))), "different kinds");
}

TEST(selectors)
{
    fields_are(MEMBER("t", "'bool'") "," MEMBER("o", OPTIONAL("")), "{t:bool8>k1 o:?k1:u8}");
    fields_are(MEMBER("t", "'s8'") "," MEMBER("o", OPTIONAL(",'selector-field-ranges':[[-1,1]]")),
               "{t:s8>k1 o:?k1=-1..1:u8}");
    fields_fail(U8("t") "," MEMBER("o", OPTIONAL("")), "needs `selector-field-ranges`");
    fields_fail(U8("t") "," MEMBER("v", VARIANT(OPTION("[[-1,0]]", "'u8'"))), "cannot hold");
    fields_fail(U8("t") "," MEMBER(
                    "v", VARIANT(OPTION("[[0,9],[1,1]]", "'u8'") "," OPTION("[[5,5]]", "'u8'"))),
                "overlap");
    fields_fail(U8("t") "," MEMBER("v", VARIANT("")), "`options` is empty");
}

TEST(roles_and_clocks)
{
#define CLOCK                                                                                      \
    FRAGMENT("clock-class", ",'id':'c','frequency':10,'accuracy':3,'origin':%s,'offset-from-"      \
                            "origin':{'seconds':-4,'cycles':%d}")
#define TIMED(rest)                                                                                \
    FRAGMENT("data-stream-class", ",'event-record-header-field-class':" STRUCT(                    \
                                      ROLE("t", "default-clock-timestamp") "," U8("id")) rest)
    const ctf_schema *schema = accepted(START CLOCK TIMED(",'default-clock-class-id':'c'"),
                                        "{'name':'boot','uid':'7'}", 9);
    const usp_clock *clock = schema->streams->clock;
    assert_string_equal(spelled(schema->streams->event_header), "{t:u8!clock id:u8}");
    assert_true(clock->offset_seconds == -4 && clock->offset_cycles == 9 && !clock->from_epoch);
    assert_true(clock->has_accuracy && clock->accuracy == 3 && !clock->has_precision);
    assert_string_equal(clock->origin.name, "boot");
    assert_true(accepted(START CLOCK STREAM, "'unix-epoch'", 0)->clocks[0]->from_epoch);
    refused(UNSPOOL_ERROR_FORMAT, "below the clock", START CLOCK STREAM, "'unix-epoch'", 10);
    refused(UNSPOOL_ERROR_FORMAT, "no default clock", START TIMED(""));
    fields_fail(ROLE("a", "data-stream-id"), "`data-stream-id` is not allowed in the payload");
    fields_fail(ROLE("a", "king"), "cannot have the role `king`");
    refused(UNSPOOL_ERROR_FORMAT, "of 32 bits",
            START FRAGMENT("trace-class", ",'packet-header-field-class':" STRUCT(
                                              ROLE("m", "packet-magic-number"))) STREAM);
}

TEST(trace_and_event_properties)
{
    const ctf_schema *schema = accepted(
        FRAGMENT("preamble", ",'version':2,'uuid':[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,255]")
            FRAGMENT("trace-class", ",'name':'n','uid':'u','environment':{'z':-1,'a':'b'}")
                STREAM FRAGMENT(
                    "event-record-class",
                    ",'id':5,'name':'e','extensions':{},'attributes':{"
                    "'lttng.org,2009':{'log-level':'debug:line','emf-uri':'x'},'other':[null]}"));
    const unspool_class_info *event = &schema->streams->events[0]->info;
    assert_true(schema->version == 2 && schema->has_uuid && schema->uuid[15] == 255);
    assert_string_equal(schema->identity.uid, "u");
    assert_true(schema->env_count == 2 && schema->env[0].number == -1);
    assert_string_equal(schema->env[1].text, "b");
    assert_true(event->id == 5 && event->log_level == 13);
    assert_string_equal(event->emf_uri, "x");
}

TEST(faults_give_the_line_of_their_fragment)
{
    refused(UNSPOOL_ERROR_UNSUPPORTED, "m:1:2: the extension `zip` of `example.org` is not",
            FRAGMENT("preamble", ",'version':2,'extensions':{'example.org':{'zip':null}}"));
    refused(UNSPOOL_ERROR_FORMAT, "m:2:2: data-stream-class: unknown property `colour`",
            PREAMBLE FRAGMENT("data-stream-class", ",\n'colour':1"));
    refused(UNSPOOL_ERROR_FORMAT, "m:3:1: invalid JSON", PREAMBLE "\x1E{'type':\n]}");
    refused(UNSPOOL_ERROR_FORMAT, "m:2:2: this fragment is cut short", PREAMBLE "\x1E{'type':");
    refused(UNSPOOL_ERROR_FORMAT, "m:2:1: expected the byte 0x1E", PREAMBLE "{}");
    refused(UNSPOOL_ERROR_FORMAT, "must be the preamble", STREAM);
    refused(UNSPOOL_ERROR_FORMAT, "only one", PREAMBLE PREAMBLE);
    refused(UNSPOOL_ERROR_FORMAT, "no data-stream-class", PREAMBLE);
    refused(UNSPOOL_ERROR_FORMAT, "no data-stream-class before it", PREAMBLE EVENT STREAM, "");
    refused(UNSPOOL_ERROR_FORMAT, "must come before", PREAMBLE STREAM FRAGMENT("trace-class", ""));
    refused(UNSPOOL_ERROR_FORMAT, "plain JSON", "[{'type':'preamble'}]");
    fields_fail(U8("a") "," U8("a"), "two members are named `a`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers),
        cmocka_unit_test(integers_past_64_bits_are_refused_but_in_attributes),
        cmocka_unit_test(strings_and_blobs),
        cmocka_unit_test(locations),
        cmocka_unit_test(an_alias_resolves_at_each_use),
        cmocka_unit_test(options_of_a_variant_share_the_key_of_a_member),
        cmocka_unit_test(selectors),
        cmocka_unit_test(roles_and_clocks),
        cmocka_unit_test(trace_and_event_properties),
        cmocka_unit_test(faults_give_the_line_of_their_fragment),
    };
    return cmocka_run_group_tests(tests, NULL, forget_all);
}
